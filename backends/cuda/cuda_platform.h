// The platform "cuda": NVIDIA GPUs, through the driver API. Linking it
// registers it.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_PLATFORM_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_PLATFORM_H_

#include <memory>
#include <string>

#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::cuda {

class CudaPlatform final : public internal::PlatformInterface {
 public:
  const std::string& name() const override { return name_; }
  int priority() const override { return 300; }

  absl::StatusOr<int> DeviceCount() override;
  // Makes no context.
  absl::StatusOr<DeviceDescription> DescribeDevice(int ordinal) override;
  absl::StatusOr<std::unique_ptr<internal::StreamExecutorInterface>>
  CreateExecutor(int ordinal) override;

 private:
  const std::string name_ = "cuda";
};

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_PLATFORM_H_
