#include "stream_executor/backends/opencl/opencl_platform.h"

#include <utility>

#include "stream_executor/backends/opencl/internal/device_list.h"
#include "stream_executor/backends/opencl/opencl_executor.h"
#include "stream_executor/platform/plugin_registry.h"

namespace stream_executor::inline v1::opencl {
namespace {

[[maybe_unused]] const bool kRegistered =
    PluginRegistry::Global().Register(std::make_unique<OpenClPlatform>()).ok();

}  // namespace

absl::StatusOr<int> OpenClPlatform::DeviceCount() {
  SE_ASSIGN_OR_RETURN(const auto* devices, ListDevices());
  return static_cast<int>(devices->size());
}

absl::StatusOr<DeviceDescription> OpenClPlatform::DescribeDevice(int ordinal) {
  SE_ASSIGN_OR_RETURN(const auto* devices, ListDevices());
  return (*devices)[ordinal].description;
}

absl::StatusOr<std::unique_ptr<internal::StreamExecutorInterface>>
OpenClPlatform::CreateExecutor(int ordinal) {
  SE_ASSIGN_OR_RETURN(const auto* devices, ListDevices());
  SE_ASSIGN_OR_RETURN(std::shared_ptr<Device> device,
                      Device::Open((*devices)[ordinal]));
  return std::make_unique<OpenClExecutor>(std::move(device));
}

}  // namespace stream_executor::inline v1::opencl
