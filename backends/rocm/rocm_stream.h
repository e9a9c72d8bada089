// A hipStream_t, ours or the caller's.

#ifndef STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_STREAM_H_
#define STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_STREAM_H_

#include <memory>

#include "stream_executor/backends/gpu/stream.h"
#include "stream_executor/backends/rocm/rocm_driver.h"

namespace stream_executor::inline v1::rocm {

class RocmStream final : public gpu::Stream<RocmTraits> {
 public:
  using Stream::Stream;

  // `stream` must be of this device. Null is its default stream.
  static absl::StatusOr<std::unique_ptr<internal::StreamInterface>> Wrap(
      const RocmDevice& device, hipStream_t stream);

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

  absl::Status Record(internal::EventInterface& event) override;
  absl::Status WaitFor(internal::EventInterface& event) override;
  absl::Status CallHost(void (*function)(void*), void* argument) override;
  absl::Status Synchronize() override;
  absl::Status RetainInCapture(std::shared_ptr<const void> object) override;
};

}  // namespace stream_executor::inline v1::rocm

#endif  // STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_STREAM_H_
