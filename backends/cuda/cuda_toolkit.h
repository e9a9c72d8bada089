// Finds the parts of CUDA that come with no driver. They may lie in a toolkit,
// a conda prefix or NVIDIA's wheels. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_TOOLKIT_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_TOOLKIT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/platform/base/shared_library.h"

namespace stream_executor::inline v1::cuda {

// The newest release whose code the driver runs.
absl::StatusOr<internal::SharedLibrary> OpenNvrtcLibrary(const CudaApi& api);
absl::StatusOr<internal::SharedLibrary> OpenNvJitLinkLibrary(
    const CudaApi& api);

// The folders of the headers that were installed with `nvrtc`.
std::vector<std::string> IncludeFoldersOf(const internal::SharedLibrary& nvrtc);

// The bytes of libcudadevrt.a. kFailedPrecondition says what to install.
absl::StatusOr<std::string> ReadDeviceRuntime(const CudaApi& api);

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_TOOLKIT_H_
