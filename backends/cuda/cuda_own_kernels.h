// The kernels that the backend itself puts in graphs.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_OWN_KERNELS_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_OWN_KERNELS_H_

#include <cstdint>

#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/cuda/cuda_driver.h"

namespace stream_executor::inline v1::cuda {

// It is loaded on first use. Thread-safe.
class OwnKernel {
 public:
  OwnKernel(const CudaDevice& device, const char* ptx, const char* name)
      : ptx_(ptx), name_(name), module_(device) {}

  // kUnimplemented if the driver has no PTX compiler.
  absl::StatusOr<CUfunction> Get();
  bool IsLoaded();

 private:
  const char* const ptx_;
  const char* const name_;
  absl::Mutex mutex_;
  OwnedModule module_ ABSL_GUARDED_BY(mutex_);
  CUfunction function_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

// The one argument of the kernel that copies or fills.
struct CopyOrFill {
  // Each thread writes this many bytes. Both addresses are multiples of it.
  static constexpr uint64_t kThreadBytes = 16;

  CUdeviceptr to = 0;
  CUdeviceptr from = 0;  // 0 for a fill.
  uint64_t bytes = 0;
  uint32_t pattern = 0;
};

struct OwnKernels {
  explicit OwnKernels(const CudaDevice& device);

  // Sets a conditional node's condition from a flag.
  OwnKernel set_condition;
  OwnKernel copy_or_fill;
};

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_OWN_KERNELS_H_
