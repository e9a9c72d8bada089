// Compiles PTX with the driver, and source with NVRTC, through the disk cache.
// Thread-safe, and compiles on several threads run at once.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMPILER_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMPILER_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/images/cuda_target.h"

namespace stream_executor::inline v1::cuda {

// Takes a compiler's output. If it refuses one from the cache, it is called
// again with a fresh one.
using UseOutput = absl::FunctionRef<absl::Status(std::string_view)>;

// Gives a cubin for `target`, which is the device's.
absl::Status CompilePtx(const CudaDevice& device, images::CudaTarget target,
                        std::string_view ptx, UseOutput use);

// Gives a cubin for `target`. It gives PTX instead where NVRTC is older than
// the device, and where the image asks for overlap and the driver can compile
// it.
absl::Status CompileSource(const CudaApi& api, images::CudaTarget target,
                           const internal::Image& image, UseOutput use);

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMPILER_H_
