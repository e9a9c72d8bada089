#include "stream_executor/backends/host/host_platform.h"

#include "stream_executor/backends/host/host_executor.h"
#include "stream_executor/backends/host/internal/thread_pool.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/plugin_registry.h"

namespace stream_executor::inline v1::host {
namespace {

[[maybe_unused]] const bool kRegistered =
    PluginRegistry::Global().Register(std::make_unique<HostPlatform>()).ok();

}  // namespace

absl::StatusOr<DeviceDescription> HostPlatform::DescribeDevice(
    int /*ordinal*/) {
  return DescribeHost();
}

absl::StatusOr<std::unique_ptr<internal::StreamExecutorInterface>>
HostPlatform::CreateExecutor(int /*ordinal*/) {
  SE_RETURN_IF_ERROR(ThreadPool::Global().Start());
  return std::make_unique<HostExecutor>();
}

}  // namespace stream_executor::inline v1::host
