// A plugin's modules and kernels, behind the backend interface.

#ifndef STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_MODULE_H_
#define STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_MODULE_H_

#include <memory>
#include <string>
#include <utility>

#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/plugin/plugin_abi.h"

namespace stream_executor::inline v1::plugin {

class PluginKernel final : public internal::KernelInterface {
 public:
  PluginKernel(const SePlugin& api, SeKernel* kernel, std::string name,
               KernelMetadata metadata)
      : api_(api),
        kernel_(kernel),
        name_(std::move(name)),
        metadata_(std::move(metadata)) {}

  const std::string& name() const override { return name_; }
  const KernelMetadata& metadata() const override { return metadata_; }
  absl::StatusOr<int> MaxActiveBlocksPerCore(ThreadDim threads,
                                             uint64_t shared_bytes) override;
  void* native_handle() override {
    return api_.native_kernel ? api_.native_kernel(kernel_) : nullptr;
  }

  SeKernel* handle() const { return kernel_; }

 private:
  const SePlugin& api_;
  SeKernel* const kernel_;
  const std::string name_;
  const KernelMetadata metadata_;
};

absl::StatusOr<std::unique_ptr<internal::ModuleInterface>> LoadPluginModule(
    const SePlugin& api, SeDevice* device, const DeviceDescription& description,
    const internal::Image& image);

}  // namespace stream_executor::inline v1::plugin

#endif  // STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_MODULE_H_
