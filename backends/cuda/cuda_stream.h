// A CUstream, ours or the caller's.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_STREAM_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_STREAM_H_

#include <atomic>
#include <memory>
#include <utility>

#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/backends/cuda/cuda_kernel.h"
#include "stream_executor/backends/gpu/stream.h"

namespace stream_executor::inline v1::cuda {

class CudaStream final : public gpu::Stream<CudaTraits> {
 public:
  explicit CudaStream(OwnedHandle owned) : Stream(std::move(owned)) {}
  CudaStream(const CudaDevice& device, CUstream handle)
      : Stream(device, handle), exported_(true) {}

  // `stream` must be of the device's primary context. Null is the legacy
  // default stream.
  static absl::StatusOr<std::unique_ptr<internal::StreamInterface>> Wrap(
      const CudaDevice& device, CUstream stream);

  absl::Status Launch(internal::KernelInterface& kernel,
                      const LaunchDimensions& dims, KernelArgs args) override;
  absl::Status CopyToDevice(const void* source,
                            const DeviceMemoryBase& destination) override;
  absl::Status CopyToHost(const DeviceMemoryBase& source,
                          void* destination) override;
  absl::Status CopyOnDevice(const DeviceMemoryBase& source,
                            const DeviceMemoryBase& destination) override;
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override;
  void* native_handle() override;

 private:
  absl::Status LaunchAlone(CudaKernel& kernel, const LaunchDimensions& dims,
                           KernelArgs args);

  // A rewritten kernel lets the next one start early. Where that may be the
  // caller's own, a barrier comes between them.
  std::atomic<bool> exported_ = false;
  std::atomic<bool> owes_barrier_ = false;
};

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_STREAM_H_
