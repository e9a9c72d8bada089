#include "stream_executor/backends/gpu/source_compiler.h"

#include "gtest/gtest.h"

namespace stream_executor::inline v1::gpu {
namespace {

TEST(SourceJob, ItsHashChangesWithAHeadersTextOrAnOption) {
  SourceJob job;
  job.headers = StandardHeaders({});
  const std::string hash = HashOfSettings(job);
  SourceJob other = job;
  EXPECT_EQ(HashOfSettings(other), hash);
  other.headers.back().text += "typedef int added;";
  EXPECT_NE(HashOfSettings(other), hash);
  job.options.emplace_back("-std=c++23");
  EXPECT_NE(HashOfSettings(job), hash);
}

}  // namespace
}  // namespace stream_executor::inline v1::gpu
