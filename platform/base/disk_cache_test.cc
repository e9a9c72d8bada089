#include "stream_executor/platform/base/disk_cache.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <vector>

#include "gtest/gtest.h"

namespace stream_executor::inline v1::internal {
namespace {

namespace fs = std::filesystem;

class DiskCacheTest : public testing::Test {
 protected:
  // Whether it had to compile. The payload is made from the key.
  bool Compiles(const std::string& key, std::string_view second_part = "") {
    const std::string payload = key + std::string(1000, 'x');
    bool compiled = false;
    std::string used;
    const absl::Status status = DiskCache(folder_, 64'000)
                                    .GetOrCompile(
                                        {key, second_part},
                                        [&]() -> absl::StatusOr<std::string> {
                                          compiled = true;
                                          return payload;
                                        },
                                        [&](std::string_view bytes) {
                                          used = bytes;
                                          return absl::OkStatus();
                                        });
    EXPECT_TRUE(status.ok()) << status;
    EXPECT_EQ(used, payload);
    return compiled;
  }

  std::vector<fs::path> Files() const {
    return {fs::directory_iterator(folder_), fs::directory_iterator()};
  }

  const fs::path folder_ =
      fs::path(testing::TempDir()) / "caches" /
      testing::UnitTest::GetInstance()->current_test_info()->name();
};

TEST_F(DiskCacheTest, CompilesEachKeyOnceInAPrivateFolder) {
  EXPECT_TRUE(Compiles("ab", "c"));
  EXPECT_TRUE(Compiles("a", "bc"));
  EXPECT_FALSE(Compiles("ab", "c"));
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);
}

TEST_F(DiskCacheTest, TornOrForeignEntryCostsOneCompile) {
  Compiles("a");
  const fs::path entry = Files()[0];
  fs::resize_file(entry, 500);
  EXPECT_TRUE(Compiles("a"));
  std::ofstream(entry) << DiskCache::Encode({1, 2}, "another key's");
  EXPECT_TRUE(Compiles("a"));
  EXPECT_FALSE(Compiles("a"));
}

TEST_F(DiskCacheTest, FolderThatOthersCanWriteIsNotTrusted) {
  Compiles("a");
  fs::permissions(folder_, fs::perms::all);
  EXPECT_TRUE(Compiles("a"));
}

TEST_F(DiskCacheTest, StaysBoundedAndLeavesOtherFiles) {
  Compiles("first");
  std::ofstream(folder_ / "notes.txt") << "mine";
  for (int i = 0; i < 300; ++i) Compiles(std::to_string(i));
  uintmax_t total = 0;
  for (const fs::path& file : Files()) total += fs::file_size(file);
  EXPECT_LE(total, 64'000);
  EXPECT_GE(total, 32'000);
  EXPECT_TRUE(fs::exists(folder_ / "notes.txt"));
  EXPECT_TRUE(Compiles("first"));
}

TEST_F(DiskCacheTest, FullDiskLeavesNoFileAndTheCompileSucceeds) {
  EXPECT_EXIT(
      {
        std::signal(SIGXFSZ, SIG_IGN);
        rlimit limit = {};
        limit.rlim_cur = limit.rlim_max = 100;
        setrlimit(RLIMIT_FSIZE, &limit);
        _exit(Compiles("a") && Files().empty() && !HasFailure() ? 0 : 1);
      },
      testing::ExitedWithCode(0), "");
}

TEST_F(DiskCacheTest, TwoProcessesWriteTheSameEntries) {
  const pid_t child = fork();
  for (int i = 0; i < 30; ++i) Compiles(std::to_string(i));
  if (child == 0) _exit(HasFailure() ? 1 : 0);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(Files().size(), 30);
  for (int i = 0; i < 30; ++i) EXPECT_FALSE(Compiles(std::to_string(i)));
}

}  // namespace
}  // namespace stream_executor::inline v1::internal
