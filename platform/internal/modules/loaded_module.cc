#include "stream_executor/platform/internal/modules/loaded_module.h"

#include <algorithm>
#include <new>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/images/symbol_names.h"
#include "stream_executor/platform/internal/status_macros.h"

namespace stream_executor::inline v1::internal {

LoadedModule::Names::Names(const std::vector<std::string>& names, bool listed)
    : listed_(listed), sorted_(names.begin(), names.end()) {
  std::ranges::sort(sorted_);
}

absl::StatusOr<std::string> LoadedModule::Names::Resolve(
    std::string_view name, std::string_view kind) const {
  if (name.find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("the name of a ", kind, " can't hold a NUL"));
  }
  if (!listed_ || std::ranges::binary_search(sorted_, name))
    return std::string(name);
  SE_ASSIGN_OR_RETURN(const size_t index,
                      images::FindSymbol(name, sorted_, kind));
  return std::string(sorted_[index]);
}

LoadedModule::LoadedModule(const Candidate& candidate)
    : bytes_(candidate.prepared != nullptr
                 ? candidate.prepared
                 : std::make_shared<const std::string>(candidate.image.bytes)),
      image_index_(candidate.image_index),
      format_(candidate.image.format),
      chosen_(candidate.part.description) {}

absl::StatusOr<std::unique_ptr<LoadedModule>> LoadedModule::Load(
    StreamExecutorInterface& device, const Candidate& candidate) {
  std::unique_ptr<LoadedModule> module;
  try {
    module.reset(new LoadedModule(candidate));
    Image image = candidate.image;
    image.bytes = *module->bytes_;
    SE_ASSIGN_OR_RETURN(module->backend_,
                        device.LoadImage(image, candidate.part_index));
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the host is out of memory");
  }
  const ModuleInterface::Contents& contents = module->backend_->contents();
  module->kernel_names_ = Names(contents.kernels, contents.listed);
  module->global_names_ = Names(contents.globals, contents.listed);
  return module;
}

ModuleInfo LoadedModule::Info() const {
  const ModuleInterface::Contents& contents = backend_->contents();
  return {.image_index = image_index_,
          .format = format_,
          .chosen = chosen_,
          .stateful = contents.stateful,
          .kernels = contents.kernels,
          .globals = contents.globals};
}

absl::StatusOr<KernelInterface*> LoadedModule::GetKernel(
    std::string_view name) {
  SE_ASSIGN_OR_RETURN(std::string exact, kernel_names_.Resolve(name, "kernel"));
  absl::MutexLock lock(&mutex_);
  auto found = kernels_.find(exact);
  if (found == kernels_.end()) {
    SE_ASSIGN_OR_RETURN(auto kernel, backend_->GetKernel(exact));
    found = kernels_.emplace(std::move(exact), std::move(kernel)).first;
  }
  return found->second.get();
}

absl::StatusOr<DeviceMemoryBase> LoadedModule::GetGlobal(
    std::string_view name) {
  SE_ASSIGN_OR_RETURN(std::string exact, global_names_.Resolve(name, "global"));
  absl::MutexLock lock(&mutex_);
  auto found = globals_.find(exact);
  if (found == globals_.end()) {
    SE_ASSIGN_OR_RETURN(const auto memory, backend_->GetGlobal(exact));
    found = globals_.emplace(std::move(exact), memory).first;
  }
  return found->second;
}

}  // namespace stream_executor::inline v1::internal
