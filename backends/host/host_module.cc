#include "stream_executor/backends/host/host_module.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/backends/host/host_compiler.h"
#include "stream_executor/backends/host/host_kernel.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/mangled_variable.h"
#include "stream_executor/platform/module_spec.h"

namespace stream_executor::inline v1::host {

absl::StatusOr<std::vector<internal::ImagePart>> HostModule::Match(
    const internal::Image& image) {
  if (image.format == image_format::kSource) {
    return std::vector<internal::ImagePart>{
        {.description = "source",
         .misfit = std::string(HostCompiler::Find().status().message()),
         .rank = 1}};
  }
  const absl::Status status = CheckHostObject(image.bytes);
  if (!status.ok() && !absl::IsFailedPrecondition(status)) return status;
  return std::vector<internal::ImagePart>{
      {.description = "host object", .misfit = std::string(status.message())}};
}

absl::StatusOr<std::unique_ptr<internal::ModuleInterface>> HostModule::Load(
    const internal::Image& image, const DeviceDescription& device) {
  std::unique_ptr<HostLibrary> library;
  const auto load = [&](std::string_view object) -> absl::Status {
    SE_ASSIGN_OR_RETURN(library, HostLibrary::Load(object));
    return absl::OkStatus();
  };
  if (image.format == image_format::kSource) {
    SE_ASSIGN_OR_RETURN(const HostCompiler compiler, HostCompiler::Find());
    SE_RETURN_IF_ERROR(compiler.Compile(image, device, load));
  } else {
    SE_RETURN_IF_ERROR(load(image.bytes));
  }
  return std::make_unique<HostModule>(std::move(library));
}

HostModule::HostModule(std::unique_ptr<HostLibrary> library)
    : library_(std::move(library)),
      contents_{.stateful = !library_->stateless()} {
  for (const auto& kernel : library_->kernels())
    contents_.kernels.emplace_back(kernel.name);
  for (const auto& variable : library_->variables())
    contents_.globals.push_back(images::MangledVariable(variable.name));
}

absl::StatusOr<std::unique_ptr<internal::KernelInterface>>
HostModule::GetKernel(const std::string& name) {
  const HostLibrary::Kernel* kernel = library_->FindKernel(name);
  if (kernel == nullptr)
    return absl::NotFoundError(absl::StrCat("no kernel '", name, "'"));
  return std::make_unique<HostKernel>(*kernel);
}

absl::StatusOr<DeviceMemoryBase> HostModule::GetGlobal(
    const std::string& name) {
  for (size_t i = 0; i < contents_.globals.size(); ++i) {
    if (contents_.globals[i] != name) continue;
    const HostLibrary::Variable& variable = library_->variables()[i];
    return DeviceMemoryBase(variable.address, variable.size);
  }
  return absl::NotFoundError(absl::StrCat("no global '", name, "'"));
}

}  // namespace stream_executor::inline v1::host
