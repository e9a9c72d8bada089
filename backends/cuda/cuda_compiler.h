// Compiles source with NVRTC. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMPILER_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMPILER_H_

#include "absl/status/status.h"
#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/images/cuda_target.h"
#include "stream_executor/platform/source/compile.h"

namespace stream_executor::inline v1::cuda {

// Gives a cubin for `target`, through the disk cache. It gives PTX instead
// where NVRTC or the caller's -arch makes no cubin that fits, and where the
// image asks for overlap and the driver can compile NVRTC's PTX.
absl::Status CompileSource(const CudaApi& api, images::CudaTarget target,
                           const internal::Image& image,
                           internal::UseOutput use);

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMPILER_H_
