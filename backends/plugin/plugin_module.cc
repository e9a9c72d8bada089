#include "stream_executor/backends/plugin/plugin_module.h"

#include <algorithm>
#include <array>
#include <vector>

#include "stream_executor/backends/plugin/boundary.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/mangled_variable.h"

namespace stream_executor::inline v1::plugin {
namespace {

std::vector<std::string> Names(const char* const* names, uint32_t count) {
  std::vector<std::string> copies;
  for (uint32_t i = 0; names != nullptr && i < count; ++i)
    copies.push_back(Text(names[i]));
  return copies;
}

KernelMetadata MetadataOf(const SeKernelInfo& info, uint64_t max_threads) {
  KernelMetadata metadata = {
      .max_threads_per_block = info.max_threads_per_block != 0
                                   ? info.max_threads_per_block
                                   : max_threads,
      .static_shared_bytes = info.static_shared_bytes};
  if ((info.flags & SE_KERNEL_NO_SIGNATURE) == 0 &&
      (info.parameter_sizes != nullptr || info.parameter_count == 0)) {
    metadata.parameter_sizes.emplace(
        info.parameter_sizes, info.parameter_sizes + info.parameter_count);
  }
  if (const auto [x, y, z] = info.required_threads; x != 0)
    metadata.required_threads = ThreadDim(x, y, z);
  if (info.registers_per_thread != 0)
    metadata.registers_per_thread = info.registers_per_thread;
  return metadata;
}

class PluginModule final : public internal::ModuleInterface {
 public:
  PluginModule(const SePlugin& api, Handle<SeModule> module,
               const SeModuleInfo& info, uint64_t max_threads)
      : api_(api),
        module_(std::move(module)),
        max_threads_(max_threads),
        globals_(Names(info.globals, info.global_count)),
        contents_{.stateful = (info.flags & SE_MODULE_STATELESS) == 0,
                  .listed = (info.flags & SE_MODULE_UNLISTED) == 0,
                  .kernels = Names(info.kernels, info.kernel_count)} {
    for (const std::string& global : globals_)
      contents_.globals.push_back(images::MangledVariable(global));
  }

  const Contents& contents() const override { return contents_; }

  absl::StatusOr<std::unique_ptr<internal::KernelInterface>> GetKernel(
      const std::string& name) override {
    SeKernel* kernel = nullptr;
    const SeKernelInfo* info = nullptr;
    SE_RETURN_IF_ERROR(
        ToStatus(api_.get_kernel(module_.get(), name.c_str(), &kernel, &info)));
    if (kernel == nullptr || info == nullptr || info->struct_size == 0)
      return NoResult("get_kernel");
    return std::make_unique<PluginKernel>(
        api_, kernel, name, MetadataOf(Upgrade(info), max_threads_));
  }

  absl::StatusOr<DeviceMemoryBase> GetGlobal(const std::string& name) override {
    if (api_.get_global == nullptr)
      return absl::UnimplementedError("this device has no module globals");
    const size_t index =
        std::ranges::find(contents_.globals, name) - contents_.globals.begin();
    const std::string& theirs =
        index < globals_.size() ? globals_[index] : name;
    SeAddress address = 0;
    uint64_t size = 0;
    SE_RETURN_IF_ERROR(ToStatus(
        api_.get_global(module_.get(), theirs.c_str(), &address, &size)));
    if (address == 0) return NoResult("get_global");
    return DeviceMemoryBase(reinterpret_cast<void*>(address), size);
  }

 private:
  const SePlugin& api_;
  const Handle<SeModule> module_;
  const uint64_t max_threads_;
  const std::vector<std::string> globals_;  // As the plugin names them.
  Contents contents_;
};

}  // namespace

absl::StatusOr<int> PluginKernel::MaxActiveBlocksPerCore(
    ThreadDim threads, uint64_t shared_bytes) {
  if (api_.occupancy == nullptr)
    return KernelInterface::MaxActiveBlocksPerCore(threads, shared_bytes);
  const std::array shape = {threads.x, threads.y, threads.z};
  int32_t blocks = 0;
  SE_RETURN_IF_ERROR(
      ToStatus(api_.occupancy(kernel_, shape.data(), shared_bytes, &blocks)));
  return blocks;
}

absl::StatusOr<std::unique_ptr<internal::ModuleInterface>> LoadPluginModule(
    const SePlugin& api, SeDevice* device, const DeviceDescription& description,
    const internal::Image& image) {
  std::vector<const char*> options;
  for (const std::string& option : image.compiler_options)
    options.push_back(option.c_str());
  const std::string format(image.format);
  const SeImage given = {.struct_size = sizeof(SeImage),
                         .option_count = static_cast<uint32_t>(options.size()),
                         .options = options.data(),
                         .format = format.c_str(),
                         .bytes = image.bytes.data(),
                         .size = image.bytes.size()};
  SeModule* loaded = nullptr;
  const SeModuleInfo* info = nullptr;
  SE_RETURN_IF_ERROR(ToStatus(api.load_module(device, &given, &loaded, &info)));
  Handle<SeModule> module(loaded, api.unload_module);
  if (!module || info == nullptr || info->struct_size == 0)
    return NoResult("load_module");
  return std::make_unique<PluginModule>(api, std::move(module), Upgrade(info),
                                        description.max_threads_per_block);
}

}  // namespace stream_executor::inline v1::plugin
