// The library leaves the program that it lives in as it was. Each test has a
// new process, since a process opens its drivers and starts its pool once.

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "gtest/gtest.h"
#include "stream_executor/platform/base/cpu_limits.h"
#include "stream_executor/platform/stream_executor.h"
#include "stream_executor/tests/support/must.h"

namespace stream_executor::inline v1 {
namespace {

#define IN_NEW_PROCESS(body)                      \
  GTEST_FLAG_SET(death_test_style, "threadsafe"); \
  EXPECT_EXIT((body(), Finish()), testing::ExitedWithCode(0), "")

[[noreturn]] void Finish() { _exit(testing::Test::HasFailure() ? 1 : 0); }

void CompileOnHost(const std::string& option) {
  setenv("STREAMEXEC_CACHE_DIR", "off", 1);
  Must(Must(SelectExecutor("host"))
           ->LoadModule(
               MultiModuleLoaderSpec()
                   .AddSourceInMemory("#include "
                                      "\"stream_executor/platform/"
                                      "portable_kernel.h\"\nSE_KERNEL(k) {}")
                   .AddCompilerOption(option)));
}

void UseOpenCl() {
  StreamExecutor& executor = *Must(SelectExecutor("opencl"));
  const auto kernel =
      Must(executor.GetKernel(MultiKernelLoaderSpec(1).AddOpenCLTextInMemory(
          "kernel void k(global int* x) { x[1] = 7 / x[0]; }", "k")));
  const auto stream = Must(executor.CreateStream());
  const DeviceMemoryBase x = Must(executor.Allocate(8));
  Must(stream->MemZero(x));
  Must(stream->Launch({}, *kernel, x));
  Must(stream->BlockHostUntilDone());
}

void Ours(int /*signal*/) {}

TEST(Embedding, TheProgramKeepsItsSignalHandlers) {
  const auto test = [] {
    const auto signals = {SIGUSR1, SIGUSR2, SIGINT, SIGTERM, SIGSEGV};
    for (const int signal : signals) std::signal(signal, Ours);
    Must(SelectExecutor());
    UseOpenCl();
    for (const int signal : signals)
      EXPECT_EQ(std::signal(signal, SIG_DFL), Ours) << signal;
  };
  IN_NEW_PROCESS(test);
}

TEST(Embedding, OnlyTheProgramsOwnThreadsTakeItsSignals) {
  const auto test = [] {
    Must(SelectExecutor("host"));
    UseOpenCl();
    int threads = 0;
    for (const auto& task :
         std::filesystem::directory_iterator("/proc/self/task")) {
      std::ifstream status(task.path() / "status");
      std::string word;
      while (status >> word && word != "SigBlk:") continue;
      uint64_t blocked = 0;
      if (!(status >> std::hex >> blocked)) continue;  // It has just ended.
      ++threads;
      EXPECT_EQ((blocked >> (SIGTERM - 1) & 1) == 0,
                task.path().filename() == std::to_string(getpid()));
    }
    EXPECT_GT(threads, 3);
  };
  IN_NEW_PROCESS(test);
}

TEST(Embedding, FastMathCodeLeavesTheCallersDenormals) {
  const auto test = [] {
    // With this, g++ 12 links code that turns on flush-to-zero as it loads.
    CompileOnHost("-ffast-math");
    volatile float tiny = 1e-38F;
    EXPECT_NE(tiny / 4, 0);
  };
  IN_NEW_PROCESS(test);
}

TEST(Embedding, APinnedMainThreadLeavesTheHostAllItsCpus) {
  cpu_set_t cpus;
  ASSERT_EQ(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
  const int all = std::min(CPU_COUNT(&cpus),
                           internal::CgroupCpuQuota().value_or(CPU_SETSIZE));
  const auto test = [&] {
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    ASSERT_EQ(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
    EXPECT_EQ(Must(SelectExecutor("host"))->GetDeviceDescription().core_count,
              all);
  };
  IN_NEW_PROCESS(test);
}

TEST(Embedding, SourceCompilesAfterTheMainThreadHasEnded) {
  const auto test = [] {
    std::thread([] {
      while (access("/proc/self/fd/0", F_OK) == 0) std::this_thread::yield();
      CompileOnHost("-O0");
      Finish();
    }).detach();
    // As pthread_exit does, but without unwinding through the test framework.
    syscall(SYS_exit, 0);
  };
  IN_NEW_PROCESS(test);
}

}  // namespace
}  // namespace stream_executor::inline v1
