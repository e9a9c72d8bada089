// The platform "host": one device, made of the cores that the process may use.
// Linking it registers it.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_HOST_PLATFORM_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_HOST_PLATFORM_H_

#include <memory>
#include <string>

#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::host {

class HostPlatform final : public internal::PlatformInterface {
 public:
  const std::string& name() const override { return name_; }
  int priority() const override { return 0; }
  bool has_driver() const override { return false; }

  absl::StatusOr<int> DeviceCount() override { return 1; }
  absl::StatusOr<DeviceDescription> DescribeDevice(int ordinal) override;
  absl::StatusOr<std::unique_ptr<internal::StreamExecutorInterface>>
  CreateExecutor(int ordinal) override;

 private:
  const std::string name_ = "host";
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_HOST_PLATFORM_H_
