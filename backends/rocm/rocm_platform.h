// The platform "rocm": AMD GPUs, through the HIP runtime. Linking it
// registers it.

#ifndef STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_PLATFORM_H_
#define STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_PLATFORM_H_

#include <memory>
#include <string>

#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::rocm {

class RocmPlatform final : public internal::PlatformInterface {
 public:
  const std::string& name() const override { return name_; }
  int priority() const override { return 200; }

  absl::StatusOr<int> DeviceCount() override;
  absl::StatusOr<DeviceDescription> DescribeDevice(int ordinal) override;
  absl::StatusOr<std::unique_ptr<internal::StreamExecutorInterface>>
  CreateExecutor(int ordinal) override;

 private:
  const std::string name_ = "rocm";
};

}  // namespace stream_executor::inline v1::rocm

#endif  // STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_PLATFORM_H_
