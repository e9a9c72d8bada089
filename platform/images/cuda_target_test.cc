#include "stream_executor/platform/images/cuda_target.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"

namespace stream_executor::inline v1::images {
namespace {

CudaTarget Target(std::string_view text) {
  return ParseCudaTarget(text).value();
}

TEST(CudaTarget, ParsesAndPrints) {
  EXPECT_EQ(Target("compute_86"), (CudaTarget{8, 6}));
  for (const char* text : {"sm_75", "sm_90a", "sm_100f", "sm_121"}) {
    EXPECT_EQ(Target(text).ToString(), text);
  }
  for (const char* text : {"", "sm_", "sm_9", "90", "sm_90b", "sm_+90"}) {
    EXPECT_FALSE(ParseCudaTarget(text).ok()) << text;
  }
}

TEST(CudaTarget, FitsByTheVendorsRules) {
  const struct {
    const char* code;
    CudaTarget device;
    bool cubin;
    bool ptx;
  } cases[] = {
      {"sm_80", {8, 9}, true, true},      {"sm_86", {8, 0}, false, false},
      {"sm_90", {10, 0}, false, true},    {"sm_100", {9, 0}, false, false},
      {"sm_90a", {9, 0}, true, true},     {"sm_90a", {10, 0}, false, false},
      {"sm_100a", {10, 3}, false, false}, {"sm_100f", {10, 3}, true, true},
      {"sm_100f", {12, 0}, false, false}, {"sm_103f", {10, 0}, false, false},
      {"sm_100f", {10, 1}, false, false}, {"sm_100f", {11, 0}, false, false},
      {"sm_101a", {11, 0}, false, true},  {"sm_101f", {11, 0}, false, true},
      {"sm_101f", {10, 3}, false, false}, {"sm_120f", {12, 1}, true, true},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(CheckCubinFits(Target(c.code), c.device).ok(), c.cubin) << c.code;
    EXPECT_EQ(CheckPtxFits(Target(c.code), c.device).ok(), c.ptx) << c.code;
  }
}

TEST(CudaTarget, SaysWhyCodeDoesNotFit) {
  EXPECT_EQ(CheckCubinFits(Target("sm_90"), {8, 9}).message(),
            "cubin sm_90 is for another architecture");
  EXPECT_EQ(CheckPtxFits(Target("sm_90a"), {8, 9}).message(),
            "PTX sm_90a runs only on 9.0");
}

TEST(CudaTarget, OrdersAsNumbersThenBySuffix) {
  std::vector targets = {Target("sm_90"), Target("sm_100"), Target("sm_100a"),
                         Target("sm_100f")};
  std::ranges::sort(targets, {}, [](CudaTarget code) {
    return CudaTargetDistance(code, {10, 0});
  });
  EXPECT_EQ(CudaTargetDistance(targets[0], {10, 0}), 0);
  EXPECT_EQ(targets, (std::vector{Target("sm_100a"), Target("sm_100f"),
                                  Target("sm_100"), Target("sm_90")}));
}

}  // namespace

}  // namespace stream_executor::inline v1::images
