// What the CUDA tests share. Each test has an executor of its own, on device 0.
// On the stand-in driver, anything that it leaves behind fails it.

#ifndef STREAM_EXECUTOR_TESTS_CUDA_FIXTURE_H_
#define STREAM_EXECUTOR_TESTS_CUDA_FIXTURE_H_

#include <gtest/gtest.h>

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/runtime/executable.h"
#include "stream_executor/tests/stand_in_cuda/controls.h"
#include "stream_executor/tests/support/must.h"

namespace stream_executor::inline v1::cuda {

using Ints = DeviceMemory<int>;
using Values = std::vector<int>;
using stand_in_cuda::Driver;

inline constexpr LaunchDimensions kOneThread = {};

inline bool OnStandIn() { return stand_in_cuda::FindDriver() != nullptr; }

// Whether `status` has that code, and each of `words` in its message.
testing::AssertionResult Fails(const absl::Status& status,
                               absl::StatusCode code,
                               std::initializer_list<std::string_view> words);
#define EXPECT_FAILS(status, code, ...) \
  EXPECT_TRUE(Fails(status, absl::StatusCode::code, {__VA_ARGS__}))

// Runs statements in a new process, where the driver isn't open yet.
#define IN_NEW_PROCESS(...)                       \
  GTEST_FLAG_SET(death_test_style, "threadsafe"); \
  EXPECT_EXIT(RunAndExit([&] { __VA_ARGS__; }), testing::ExitedWithCode(0), "")
[[noreturn]] void RunAndExit(absl::FunctionRef<void()> body);

Platform& Cuda();

// PTX with one kernel, `name`, that takes nothing and runs `body`.
std::string Ptx(std::string_view version, std::string_view target,
                std::string_view name = "k", std::string_view body = "");

// One thread for each of `count` items.
LaunchDimensions Over(uint64_t count);

// An executor and a stream, with short forms of common calls.
class Rig {
 public:
  explicit Rig(int ordinal = 0);
  ~Rig();

  // They last as long as this does. `spec` is portable.cc's by default.
  Ints Upload(const Values& values);
  Kernel& GetKernel(std::string_view name);
  Kernel& GetKernel(const MultiModuleLoaderSpec& spec, std::string_view name);

  // After the work of `stream`.
  Values Read(const DeviceMemoryBase& memory);
  // The part of `spec` that loads: "PTX sm_90".
  absl::StatusOr<std::string> Chosen(const MultiModuleLoaderSpec& spec);

  const std::unique_ptr<StreamExecutor> executor;
  const std::unique_ptr<Stream> stream;
  const CudaDevice native;  // For the calls that a caller would make itself.

 private:
  std::vector<ScopedDeviceMemory<int>> memory_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
};

class CudaTest : public testing::Test, public Rig {};

// Two chains of two kernels. A run turns x into 6x + 5, and y into 10y + 9.
std::unique_ptr<Executable> TwoChains(const ExecutableOptions& options = {});
// While allocation 0 isn't zero, counts it down and doubles allocation 1. Then
// adds 1 to that if allocation 2 is set, and otherwise 100.
std::unique_ptr<Executable> LoopThenBranch();

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_TESTS_CUDA_FIXTURE_H_
