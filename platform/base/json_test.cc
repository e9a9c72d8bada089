#include "stream_executor/platform/base/json.h"

#include <cmath>
#include <vector>

#include "gtest/gtest.h"

namespace stream_executor::inline v1::internal {
namespace {

TEST(Json, KeepsTheOrderOfKeysAndEveryDigit) {
  Json json = {{"b", UINT64_MAX}, {"a", std::vector{-1, 2}}};
  json.Set("c", {{"yes", true}, {"half", 0.5}});
  EXPECT_EQ(
      json.ToText(),
      R"({"b":18446744073709551615,"a":[-1,2],"c":{"yes":true,"half":0.5}})");
}

TEST(Json, WhatStrictJsonLacksIsReplaced) {
  EXPECT_EQ(Json(std::vector{HUGE_VAL, std::nan("")}).ToText(), "[null,null]");
  EXPECT_EQ(Json(std::string_view("\"\0é\xE2\x82\"\xFF", 8)).ToText(),
            "\"\\\"\\u0000é\uFFFD\uFFFD\\\"\uFFFD\"");
}

}  // namespace
}  // namespace stream_executor::inline v1::internal
