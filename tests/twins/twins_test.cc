#include "stream_executor/tests/twins/twins.h"

#include <fstream>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace stream_executor::twins {
namespace {

using ::testing::HasSubstr;
using ::testing::TempDir;

void Write(const std::string& name, const std::string& bytes) {
  std::ofstream(TempDir() + "/" + name, std::ios::binary) << bytes;
}

TEST(Twins, FindsTheHostObjectOfAnImageInAnyManifest) {
  Write("a.ptx", "text");
  Write("b.ptx", "text and more");
  Write("a.so", std::string("a\0a", 3));
  Write("b.so", "b");
  Write("a.twins", "a.ptx a.so\n");
  Write("b.twins", "b.ptx b.so\n");
  const auto twins = ReadTwins("a.twins b.twins:", TempDir());
  ASSERT_TRUE(twins.ok()) << twins.status();

  EXPECT_EQ(FindTwin(*twins, std::string("text\0", 5))->host_object,
            std::string("a\0a", 3));
  EXPECT_EQ(FindTwin(*twins, "text and more")->host_object, "b");
  EXPECT_EQ(FindTwin(*twins, "tex"), nullptr);
}

TEST(Twins, NamesAMissingFileOrABadLine) {
  Write("gone.twins", "gone.ptx gone.so\n");
  Write("bad.twins", "alone.ptx\n");
  EXPECT_THAT(ReadTwins("gone.twins", TempDir()).status().message(),
              HasSubstr("gone.ptx"));
  EXPECT_THAT(ReadTwins("bad.twins", TempDir()).status().message(),
              HasSubstr("'alone.ptx' isn't"));
}

}  // namespace
}  // namespace stream_executor::twins
