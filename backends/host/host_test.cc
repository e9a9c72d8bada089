// What the host backend promises beyond the conformance suite. The test runs
// with a pool of four threads.

#include <cfenv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <latch>
#include <memory>
#include <vector>

#include "gtest/gtest.h"
#include "stream_executor/backends/host/host_only_kernels.h"
#include "stream_executor/platform/base/cpu_limits.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::host {
namespace {

constexpr int kThreads = 4;

bool Mentions(const absl::Status& status, std::string_view text) {
  return status.message().find(text) != std::string_view::npos;
}

class HostTest : public testing::Test {
 protected:
  std::unique_ptr<Kernel> Get(std::string_view name) {
    return executor_->GetKernel(module_, name).value();
  }
  std::unique_ptr<Stream> NewStream() {
    return executor_->CreateStream().value();
  }

  const std::unique_ptr<StreamExecutor> executor_ =
      SelectExecutor("host").value()->GetPlatform()->CreateExecutor(0).value();
  const ModuleHandle module_ = executor_->LoadModule(HostOnlyKernels()).value();
  const std::unique_ptr<Stream> stream_ = NewStream();
  int arrived_ = 0;
  int met_ = 0;
  const KernelArgsArray<3> meeting_ =
      PackKernelArgs(&arrived_, &met_, kThreads);
};

TEST_F(HostTest, EnvironmentSetsTheSizeOfThePool) {
  EXPECT_EQ(executor_->GetDeviceDescription().core_count, kThreads);
}

TEST_F(HostTest, BlocksOfALaunchRunAtOnce) {
  ASSERT_TRUE(
      stream_->Launch({.blocks = BlockDim(kThreads)}, *Get("meet"), meeting_)
          .ok());
  ASSERT_TRUE(stream_->BlockHostUntilDone().ok());
  EXPECT_EQ(met_, kThreads);
}

TEST_F(HostTest, IndependentCommandsRunAtOnce) {
  const auto commands = executor_->CreateCommandBuffer().value();
  for (int i = 0; i < kThreads; ++i)
    ASSERT_TRUE(commands->AddLaunch({}, *Get("meet"), meeting_).ok());
  ASSERT_TRUE(commands->Finalize().ok());
  ASSERT_TRUE(commands->Submit(*stream_).ok());
  ASSERT_TRUE(stream_->BlockHostUntilDone().ok());
  EXPECT_EQ(met_, kThreads);
}

TEST_F(HostTest, MoreStreamsThanCoresRunAtOnce) {
  std::vector<std::unique_ptr<Stream>> streams(2 * kThreads);
  for (auto& stream : streams) {
    stream = NewStream();
    ASSERT_TRUE(
        stream->Launch({}, *Get("meet"), &arrived_, &met_, 2 * kThreads).ok());
  }
  ASSERT_TRUE(executor_->SynchronizeAllActivity().ok());
  EXPECT_EQ(met_, 2 * kThreads);
}

TEST_F(HostTest, BlockedCallbacksHoldUpOnlyTheirOwnStreams) {
  std::vector<std::unique_ptr<Stream>> streams(10 * kThreads);
  std::latch entered(std::ssize(streams));
  std::latch leave(1);
  for (auto& stream : streams) {
    stream = NewStream();
    ASSERT_TRUE(stream
                    ->DoHostCallback([&] {
                      entered.count_down();
                      leave.wait();
                    })
                    .ok());
  }
  entered.wait();
  EXPECT_TRUE(
      stream_->Launch({.blocks = BlockDim(kThreads)}, *Get("meet"), meeting_)
          .ok());
  EXPECT_TRUE(stream_->BlockHostUntilDone().ok());
  leave.count_down();
  streams.clear();
  EXPECT_EQ(met_, kThreads);
}

TEST_F(HostTest, WaitersRoundingModeNeitherReachesAKernelNorIsLost) {
  const auto divide = Get("divide");
  std::vector<float> thirds(100);
  std::fesetround(FE_DOWNWARD);
  for (float& third : thirds) {
    EXPECT_TRUE(stream_->Launch({}, *divide, 1.0f, 3.0f, &third).ok());
    EXPECT_TRUE(stream_->BlockHostUntilDone().ok());
  }
  const volatile float one = 1;
  const float rounded_down = one / 3;
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(thirds, std::vector<float>(100, 0x1.555556p-2f));
  EXPECT_EQ(rounded_down, 0x1.555554p-2f);
}

TEST_F(HostTest, ExceptionIsAFaultOfItsOwnExecutorAlone) {
  ASSERT_TRUE(stream_->Launch({}, *Get("throws")).ok());
  const absl::Status fault = stream_->BlockHostUntilDone();
  EXPECT_TRUE(absl::IsInternal(fault) && Mentions(fault, "out of cheese"))
      << fault;

  const auto other = executor_->GetPlatform()->CreateExecutor(0).value();
  int word = 0;
  ASSERT_TRUE(other->CreateStream()
                  .value()
                  ->Memset32(other->WrapMemory(&word, 4), 7)
                  .ok());
  EXPECT_EQ(word, 7);
}

TEST_F(HostTest, MissingCompilerIsNamed) {
  setenv("STREAMEXEC_CXX", "no-such-compiler", 1);
  const absl::Status status =
      executor_->LoadModule(MultiModuleLoaderSpec().AddSourceInMemory("int x;"))
          .status();
  unsetenv("STREAMEXEC_CXX");
  EXPECT_TRUE(absl::IsFailedPrecondition(status) &&
              Mentions(status, "no-such-compiler"))
      << status;
}

TEST(CoreCountTest, TightestQuotaOfEitherCgroupVersionCounts) {
  const std::string root = testing::TempDir();
  const auto write = [&](const char* name, const char* text) {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  };
  write("/proc/self/cgroup", "0::/pod/job\n4:cpu,cpuacct:/\n5:cpuset:/\n");
  write("/sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(internal::CgroupCpuQuota(root), std::nullopt);
  write("/sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(internal::CgroupCpuQuota(root), 3);
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(internal::CgroupCpuQuota(root), 1);
}

}  // namespace
}  // namespace stream_executor::inline v1::host
