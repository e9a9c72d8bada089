// A CUstream, ours or the caller's.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_STREAM_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_STREAM_H_

#include <memory>

#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/backends/gpu/stream.h"

namespace stream_executor::inline v1::cuda {

class CudaStream final : public gpu::Stream<CudaTraits> {
 public:
  using Stream::Stream;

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
};

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_STREAM_H_
