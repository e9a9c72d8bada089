#include "stream_executor/backends/rocm/rocm_module.h"

#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/backends/gpu/image_contents.h"
#include "stream_executor/backends/gpu/source_module.h"
#include "stream_executor/backends/rocm/rocm_compiler.h"
#include "stream_executor/backends/rocm/rocm_kernel.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/offload_bundle.h"
#include "stream_executor/platform/images/units.h"
#include "stream_executor/platform/module_spec.h"

namespace stream_executor::inline v1::rocm {
namespace {

using images::AmdgpuTarget;
using internal::ImagePart;

// After every distance between targets.
constexpr int kHipSourceRank = 100;
constexpr int kPortableSourceRank = 101;

// The bundle with only its entries for AMD GPUs, which are an image's parts.
absl::StatusOr<images::OffloadBundle> ReadGpuEntries(std::string_view bytes) {
  SE_ASSIGN_OR_RETURN(auto bundle, images::ReadOffloadBundle(bytes));
  std::erase_if(bundle.entries, [](const images::OffloadBundleEntry& entry) {
    return entry.target.empty();
  });
  return bundle;
}

// The code object that is one of a unit's parts.
absl::StatusOr<std::string> CodeOf(std::string_view unit, size_t part) {
  if (!images::IsOffloadBundle(unit)) return std::string(unit);
  SE_ASSIGN_OR_RETURN(const auto bundle, ReadGpuEntries(unit));
  return std::string(bundle.entries[part].image);
}

class RocmModule final : public internal::ModuleInterface {
 public:
  static RocmLoader::Loaded Load(const RocmDevice& device,
                                 std::string_view code,
                                 images::ImageInfo info) {
    auto module =
        absl::WrapUnique(new RocmModule(device, code, std::move(info)));
    // A failed load may leave a freed handle here.
    hipModule_t handle = nullptr;
    SE_RETURN_IF_ERROR(device.CallRelaxed(&RocmApi::ModuleLoadData, &handle,
                                          module->code_.data()));
    *module->module_.out() = handle;
    return module;
  }

  const Contents& contents() const override { return contents_; }

  absl::StatusOr<std::unique_ptr<internal::KernelInterface>> GetKernel(
      const std::string& name) override {
    const auto kernel = kernels_.find(name);
    if (kernel == kernels_.end())
      return absl::NotFoundError(absl::StrCat("no kernel '", name, "'"));
    return RocmKernel::Create(module_.device(), module_.get(), *kernel->second);
  }

  absl::StatusOr<DeviceMemoryBase> GetGlobal(const std::string& name) override {
    hipDeviceptr_t address = nullptr;
    size_t size = 0;
    SE_RETURN_IF_ERROR(
        module_.device().CallRelaxed(&RocmApi::ModuleGetGlobal, &address, &size,
                                     module_.get(), name.c_str()));
    return DeviceMemoryBase(address, size);
  }

 private:
  RocmModule(const RocmDevice& device, std::string_view code,
             images::ImageInfo info)
      : code_(code),
        module_(device),
        info_(std::move(info)),
        contents_(gpu::ContentsOf(info_)) {
    for (const images::KernelInfo& kernel : info_.kernels)
      kernels_[kernel.name] = &kernel;
  }

  // HIP reads it in place, so aligned, for as long as it is loaded.
  const std::string code_;
  gpu::Owned<RocmTraits, hipModule_t, &RocmApi::ModuleUnload> module_;
  const images::ImageInfo info_;
  const Contents contents_;
  absl::flat_hash_map<std::string_view, const images::KernelInfo*> kernels_;
};

}  // namespace

ImagePart RocmLoader::MatchTarget(std::string_view target) const {
  const absl::StatusOr<AmdgpuTarget> code = images::ParseAmdgpuTarget(target);
  const absl::Status fits =
      code.ok() ? images::CheckAmdgpuFits(*code, target_) : code.status();
  return {.description = absl::StrCat("hsaco ", target),
          .misfit = std::string(fits.message()),
          .rank = fits.ok() ? images::AmdgpuTargetDistance(*code) : 0};
}

absl::StatusOr<gpu::ImageParts> RocmLoader::MatchUnit(
    std::string_view unit) const {
  if (!images::IsOffloadBundle(unit)) {
    SE_ASSIGN_OR_RETURN(const auto info, images::ReadAmdgpuCodeObject(unit));
    return gpu::ImageParts{MatchTarget(info.target)};
  }
  gpu::ImageParts parts;
  SE_ASSIGN_OR_RETURN(const auto bundle, ReadGpuEntries(unit));
  for (const images::OffloadBundleEntry& entry : bundle.entries)
    parts.push_back(MatchTarget(entry.target));
  if (parts.empty()) {
    parts.push_back({.description = "offload bundle",
                     .misfit = "the bundle has no code for an AMD GPU"});
  }
  return parts;
}

absl::StatusOr<std::vector<ImagePart>> RocmLoader::Match(
    const internal::Image& image) const {
  if (image.format == image_format::kHipSource)
    return gpu::ImageParts{
        {.description = "HIP source", .rank = kHipSourceRank}};
  if (image.format == image_format::kSource)
    return gpu::ImageParts{
        {.description = "source", .rank = kPortableSourceRank}};
  SE_ASSIGN_OR_RETURN(const auto found, images::FindAmdUnits(image.bytes));
  if (found.units.size() == 1) return MatchUnit(found.units[0]);
  SE_ASSIGN_OR_RETURN(
      const ImagePart all,
      gpu::MatchUnits(found.units,
                      std::bind_front(&RocmLoader::MatchUnit, this)));
  return gpu::ImageParts{all};
}

RocmLoader::Loaded RocmLoader::Load(const internal::Image& image,
                                    size_t part) const {
  if (image.format != image_format::kHsaco) {
    return gpu::LoadSource(
        image,
        {.compile =
             [*this](const internal::Image& source, internal::UseOutput use) {
               return CompileSource(device_.api(), target_, source, use);
             },
         .load = [*this](
                     std::string_view code,
                     const internal::Image&) { return LoadCodeObject(code); }});
  }
  SE_ASSIGN_OR_RETURN(const auto found, images::FindAmdUnits(image.bytes));
  return found.units.size() == 1 ? LoadUnit(found.units[0], part)
                                 : LoadUnits(found.units);
}

RocmLoader::Loaded RocmLoader::LoadUnits(
    absl::Span<const std::string_view> units) const {
  std::vector<gpu::Unit> fitting;
  for (const std::string_view unit : units) {
    SE_ASSIGN_OR_RETURN(const gpu::ImageParts parts, MatchUnit(unit));
    const absl::StatusOr<size_t> part = gpu::BestPart(parts);
    if (!part.ok()) continue;
    SE_ASSIGN_OR_RETURN(const std::string code, CodeOf(unit, *part));
    SE_ASSIGN_OR_RETURN(const auto info, images::ReadAmdgpuCodeObject(code));
    fitting.push_back(
        {gpu::ContentsOf(info),
         std::bind_front(&RocmLoader::LoadUnit, *this, unit, *part)});
  }
  return gpu::JoinModules(std::move(fitting));
}

RocmLoader::Loaded RocmLoader::LoadUnit(std::string_view unit,
                                        size_t part) const {
  SE_ASSIGN_OR_RETURN(const std::string code, CodeOf(unit, part));
  return LoadCodeObject(code);
}

RocmLoader::Loaded RocmLoader::LoadCodeObject(std::string_view code) const {
  // HIP takes no length, so the reader must check the extents first.
  SE_ASSIGN_OR_RETURN(auto info, images::ReadAmdgpuCodeObject(code));
  // A bundle's label may be wrong, and HIP's error would name no target.
  SE_ASSIGN_OR_RETURN(const auto target,
                      images::ParseAmdgpuTarget(info.target));
  SE_RETURN_IF_ERROR(images::CheckAmdgpuFits(target, target_));

  Loaded module = RocmModule::Load(device_, code, std::move(info));
  if (!absl::IsFailedPrecondition(module.status())) return module;
  return absl::FailedPreconditionError(absl::StrCat(
      module.status().message(),
      ". HIP says so of any failed load, though the target fits: the code "
      "object may be too new for HIP ",
      HipVersionText(device_.api().version),
      ", or have an undefined symbol. AMD_LOG_LEVEL=1 shows why"));
}

}  // namespace stream_executor::inline v1::rocm
