// The platform "opencl": the devices of every installed OpenCL driver, GPUs
// first. Linking it registers it.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_PLATFORM_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_PLATFORM_H_

#include <memory>
#include <string>

#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::opencl {

class OpenClPlatform final : public internal::PlatformInterface {
 public:
  static constexpr char kName[] = "opencl";

  const std::string& name() const override { return name_; }
  int priority() const override { return 100; }

  absl::StatusOr<int> DeviceCount() override;
  // Makes no context.
  absl::StatusOr<DeviceDescription> DescribeDevice(int ordinal) override;
  absl::StatusOr<std::unique_ptr<internal::StreamExecutorInterface>>
  CreateExecutor(int ordinal) override;

 private:
  const std::string name_ = kName;
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_PLATFORM_H_
