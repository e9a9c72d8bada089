#include "stream_executor/platform/base/suggestions.h"

#include "gtest/gtest.h"

namespace stream_executor::inline v1::internal {
namespace {

TEST(Suggestions, NameTheNearestFirstOrElseListAll) {
  const std::string_view names[] = {"blocks", "grid", "block"};
  EXPECT_EQ(NearestNames("Blok", names),
            std::vector<std::string_view>{"block"});
  EXPECT_EQ(SuggestNames("bloc", names), "; did you mean 'block' or 'blocks'?");
  EXPECT_EQ(SuggestNames("zzz", names),
            "; there are 'blocks', 'grid' and 'block'");
}

}  // namespace
}  // namespace stream_executor::inline v1::internal
