// Compiles PTX with the driver, and source with NVRTC. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMPILER_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMPILER_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/images/cuda_target.h"
#include "stream_executor/platform/source/compile.h"

namespace stream_executor::inline v1::cuda {

using internal::UseOutput;

// Gives a cubin for `target`, which is the device's, through the disk cache.
// Links on several threads run at once, but compile PTX as relocatable code.
absl::Status LinkPtx(const CudaDevice& device, images::CudaTarget target,
                     const internal::Image& ptx, UseOutput use);

// Compiles PTX as a whole program and loads it. The driver holds a lock of the
// context's meanwhile, and gives no cubin to cache.
absl::StatusOr<OwnedModule> LoadWholePtx(const CudaDevice& device,
                                         std::string_view ptx);

// Gives a cubin for `target`, through the disk cache. It gives PTX instead
// where NVRTC or the caller's -arch makes no cubin that fits, and where the
// image asks for overlap and the driver can compile NVRTC's PTX.
absl::Status CompileSource(const CudaApi& api, images::CudaTarget target,
                           const internal::Image& image, UseOutput use);

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMPILER_H_
