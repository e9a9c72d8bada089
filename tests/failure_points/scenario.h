// A tour of the API: load, look up, allocate, copy, launch, record, replay,
// loop and unload. It checks every result.

#ifndef STREAM_EXECUTOR_TESTS_FAILURE_POINTS_SCENARIO_H_
#define STREAM_EXECUTOR_TESTS_FAILURE_POINTS_SCENARIO_H_

#include <array>
#include <memory>

#include "absl/status/status.h"
#include "stream_executor/runtime/executable.h"

namespace stream_executor::inline v1::failure_points {

class Scenario {
 public:
  Scenario(Platform& platform, const MultiModuleLoaderSpec& kernels);

  // Stops at the first error. A wrong result is kDataLoss. The executor, the
  // streams and the Executable are kept for the next call.
  absl::Status Run();
  // Destroys the Executable. kDataLoss if a reference or memory is left then.
  absl::Status CheckNothingIsHeld();

 private:
  using Ints = DeviceMemory<int>;
  using Values = std::array<int, 4>;

  absl::Status Prepare();
  absl::Status UseGlobal(ModuleHandle module, const Ints& x);
  absl::Status UseStreams(const Kernel& affine, const Ints& x, const Ints& y);
  absl::Status UseCommandBuffer(const Kernel& affine, const Ints& x,
                                const Ints& y);
  absl::Status UseExecutable(const Ints& x, const Ints& y);
  absl::Status Expect(const Ints& memory, const Values& expected);

  Platform& platform_;
  const MultiModuleLoaderSpec& kernels_;
  // Work that an error left in flight may still use these.
  Values host_ = {};
  int callbacks_ = 0;

  std::unique_ptr<StreamExecutor> executor_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Stream> other_stream_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace stream_executor::inline v1::failure_points

#endif  // STREAM_EXECUTOR_TESTS_FAILURE_POINTS_SCENARIO_H_
