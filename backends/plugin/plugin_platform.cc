#include "stream_executor/backends/plugin/plugin_platform.h"

#include <algorithm>
#include <climits>
#include <map>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/plugin/boundary.h"
#include "stream_executor/backends/plugin/plugin_executor.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::plugin {
namespace {

DeviceDescription DescriptionOf(const SePlugin& api, const SeDeviceInfo& info) {
  const auto can = [&](uint64_t flag) {
    return (info.capabilities & flag) != 0;
  };
  const auto limit = [](uint64_t value) {
    return value == 0 ? UINT64_MAX : value;
  };
  const auto count = [](uint32_t value) {
    return static_cast<int>(std::clamp<uint32_t>(value, 1, INT_MAX));
  };
  return {
      .name = Text(info.name),
      .vendor = Text(info.vendor),
      .target = Text(info.target),
      .driver_version = Text(info.driver_version),
      .kind = info.kind == SE_DEVICE_GPU   ? DeviceKind::kGpu
              : info.kind == SE_DEVICE_CPU ? DeviceKind::kCpu
                                           : DeviceKind::kOther,
      .core_count = count(info.core_count),
      .threads_per_warp = count(info.threads_per_warp),
      .memory_bytes = info.memory_bytes,
      .max_allocation_bytes = limit(info.max_allocation_bytes),
      .max_threads_per_block = info.max_threads_per_block,
      .max_threads_per_core = info.max_threads_per_core,
      .max_thread_dim = ThreadDim(info.max_threads[0], info.max_threads[1],
                                  info.max_threads[2]),
      .max_block_dim =
          BlockDim(info.max_blocks[0], info.max_blocks[1], info.max_blocks[2]),
      .max_threads_per_axis = limit(info.max_threads_per_axis),
      .max_shared_bytes_per_block = info.max_shared_bytes,
      .max_parameter_bytes = info.max_parameter_bytes,
      .capabilities = {.module_globals = api.get_global != nullptr,
                       .clusters = can(SE_CAN_LAUNCH_CLUSTERS),
                       .cooperative_launch = can(SE_CAN_LAUNCH_COOPERATIVELY),
                       .occupancy = api.occupancy != nullptr,
                       .memory_usage = api.memory_usage != nullptr,
                       .native_handles = api.wrap_stream != nullptr,
                       .stream_priorities = can(SE_CAN_PRIORITIZE_STREAMS),
                       .native_command_buffers = api.create_commands != nullptr,
                       .host_addressable = can(SE_CAN_BE_ADDRESSED_BY_HOST),
                       .indirect_addressing = can(SE_CAN_ADDRESS_INDIRECTLY),
                       .reports_faults = can(SE_CAN_REPORT_FAULTS),
                       .managed_memory = api.allocate_managed != nullptr ||
                                         can(SE_CAN_BE_ADDRESSED_BY_HOST),
                       .host_registration = api.register_host != nullptr ||
                                            can(SE_CAN_BE_ADDRESSED_BY_HOST),
                       .float16 = can(SE_CAN_COMPUTE_FLOAT16),
                       .bfloat16 = can(SE_CAN_COMPUTE_BFLOAT16),
                       .float64 = can(SE_CAN_COMPUTE_FLOAT64)},
      .features = absl::StrSplit(Text(info.features), ' ', absl::SkipEmpty()),
      .registers_per_core = info.registers_per_core,
      .shared_bytes_per_core = info.shared_bytes_per_core,
      .l2_cache_bytes = info.l2_cache_bytes,
      .pci_address = Text(info.pci_address),
      .uuid = Text(info.uuid)};
}

class PluginPlatform final : public internal::PlatformInterface {
 public:
  explicit PluginPlatform(const SePlugin& api) : api_(api), name_(api.name) {}

  const std::string& name() const override { return name_; }
  int priority() const override {
    return static_cast<int>(
        std::clamp<int64_t>(api_.priority, INT_MIN, INT_MAX));
  }
  bool is_plugin() const override { return true; }

  absl::StatusOr<int> DeviceCount() override {
    int32_t count = 0;
    const absl::Status status = ToStatus(api_.device_count(&count));
    if (!status.ok()) return absl::UnavailableError(status.message());
    if (count < 1) return absl::UnavailableError("the plugin found no device");
    return count;
  }

  absl::StatusOr<DeviceDescription> DescribeDevice(int ordinal) override {
    const SeDeviceInfo* info = nullptr;
    SE_RETURN_IF_ERROR(ToStatus(api_.describe_device(ordinal, &info)));
    if (info == nullptr || info->struct_size == 0)
      return NoResult("describe_device");
    return DescriptionOf(api_, Upgrade(info));
  }

  absl::StatusOr<std::unique_ptr<internal::StreamExecutorInterface>>
  CreateExecutor(int ordinal) override {
    SE_ASSIGN_OR_RETURN(DeviceDescription description, DescribeDevice(ordinal));
    SE_ASSIGN_OR_RETURN(SeDevice * opened, Retain(ordinal));
    std::shared_ptr<SeDevice> device(
        opened, [this, ordinal](SeDevice*) { Release(ordinal); });
    return AdaptDevice(api_, std::move(device), std::move(description));
  }

 private:
  struct OpenDevice {
    SeDevice* device = nullptr;
    int executors = 0;
  };

  absl::StatusOr<SeDevice*> Retain(int ordinal) {
    const absl::MutexLock lock(&mutex_);
    OpenDevice& open = devices_[ordinal];
    if (open.executors == 0) {
      open.device = nullptr;
      SE_RETURN_IF_ERROR(ToStatus(api_.open_device(ordinal, &open.device)));
      if (open.device == nullptr) return NoResult("open_device");
    }
    ++open.executors;
    return open.device;
  }

  void Release(int ordinal) {
    const absl::MutexLock lock(&mutex_);
    OpenDevice& open = devices_[ordinal];
    if (--open.executors == 0) api_.close_device(open.device);
  }

  const SePlugin api_;
  const std::string name_;
  absl::Mutex mutex_;
  std::map<int, OpenDevice> devices_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<internal::PlatformInterface>> AdaptPlugin(
    const SePlugin* table) {
  SE_ASSIGN_OR_RETURN(const SePlugin api, ReadTable(table));
  return std::make_unique<PluginPlatform>(api);
}

}  // namespace stream_executor::inline v1::plugin
