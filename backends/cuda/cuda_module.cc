#include "stream_executor/backends/cuda/cuda_module.h"

#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/backends/cuda/cuda_compiler.h"
#include "stream_executor/backends/cuda/cuda_kernel.h"
#include "stream_executor/backends/cuda/internal/ptx_overlap.h"
#include "stream_executor/backends/gpu/image_contents.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/cubin.h"
#include "stream_executor/platform/images/fatbin.h"
#include "stream_executor/platform/module_spec.h"

namespace stream_executor::inline v1::cuda {
namespace {

using images::CudaTarget;
using images::FatbinEntry;
using internal::ImagePart;

// Far enough apart for any distance between targets.
constexpr int kOverlapPtxRank = 0;
constexpr int kCubinRank = 10000;
constexpr int kPtxRank = 20000;
constexpr int kCudaSourceRank = 30000;
constexpr int kPortableSourceRank = 30001;

ImagePart NewPart(std::string_view kind, CudaTarget code, CudaTarget device,
                  const absl::Status& fits, int rank) {
  return {.description = absl::StrCat(kind, " ", code.ToString()),
          .misfit = std::string(fits.message()),
          .rank = rank +
                  (fits.ok() ? images::CudaTargetDistance(code, device) : 0)};
}

class CudaModule final : public internal::ModuleInterface {
 public:
  CudaModule(OwnedModule module, images::ImageInfo info,
             const CudaKernel::Options& options,
             const std::vector<std::string>& rewritten = {})
      : module_(std::move(module)),
        info_(std::move(info)),
        contents_(gpu::ContentsOf(info_)) {
    for (const images::KernelInfo& kernel : info_.kernels)
      entries_[kernel.name] = {&kernel, options};
    for (const std::string& name : rewritten) {
      if (const auto entry = entries_.find(name); entry != entries_.end())
        entry->second.options.waits_by_itself = true;
    }
  }

  const Contents& contents() const override { return contents_; }

  absl::StatusOr<std::unique_ptr<internal::KernelInterface>> GetKernel(
      const std::string& name) override {
    const auto entry = entries_.find(name);
    if (entry == entries_.end())
      return absl::NotFoundError(absl::StrCat("no kernel '", name, "'"));
    return CudaKernel::Create(module_.device(), module_.get(),
                              *entry->second.info, entry->second.options);
  }

  absl::StatusOr<DeviceMemoryBase> GetGlobal(const std::string& name) override {
    CUdeviceptr address = 0;
    size_t size = 0;
    SE_RETURN_IF_ERROR(
        module_.device().CallRelaxed(&CudaApi::ModuleGetGlobal, &address, &size,
                                     module_.get(), name.c_str()));
    return DeviceMemoryBase(reinterpret_cast<void*>(address), size);
  }

 private:
  struct Entry {
    const images::KernelInfo* info = nullptr;
    CudaKernel::Options options;
  };

  const OwnedModule module_;
  const images::ImageInfo info_;
  const Contents contents_;
  absl::flat_hash_map<std::string_view, Entry> entries_;
};

}  // namespace

ImagePart CudaLoader::MatchCubin(CudaTarget code) const {
  return NewPart("cubin", code, target_, images::CheckCubinFits(code, target_),
                 kCubinRank);
}

ImagePart CudaLoader::MatchPtx(CudaTarget code, bool overlap) const {
  return NewPart("PTX", code, target_, images::CheckPtxFits(code, target_),
                 overlap && code.major >= kFirstMajorToRewrite ? kOverlapPtxRank
                                                               : kPtxRank);
}

// The driver's own error for this names neither version.
absl::Status CudaLoader::CheckPtxVersion(images::PtxVersion version) const {
  const int driver = device_.api().version;
  if (version.FirstCudaVersion() <= driver) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "PTX ", version.ToString(), " needs a driver for CUDA ",
      CudaVersionText(version.FirstCudaVersion()), ", and this one is for ",
      CudaVersionText(driver), ": update it, or add a cubin"));
}

absl::StatusOr<std::vector<ImagePart>> CudaLoader::Match(
    const internal::Image& image) const {
  std::vector<ImagePart> parts;
  if (image.format == image_format::kCubin) {
    SE_ASSIGN_OR_RETURN(const auto info, images::ReadCubin(image.bytes));
    SE_ASSIGN_OR_RETURN(const auto code, images::ParseCudaTarget(info.target));
    parts.push_back(MatchCubin(code));
  } else if (image.format == image_format::kPtx) {
    SE_ASSIGN_OR_RETURN(const auto header, images::ReadPtxHeader(image.bytes));
    ImagePart& part =
        parts.emplace_back(MatchPtx(header.target, image.overlap));
    if (part.misfit.empty())
      part.misfit = CheckPtxVersion(header.version).message();
  } else if (image.format == image_format::kFatbin) {
    SE_ASSIGN_OR_RETURN(const auto entries, images::ReadFatbin(image.bytes));
    for (const FatbinEntry& entry : entries) {
      if (entry.kind == FatbinEntry::Kind::kCubin) {
        parts.push_back(MatchCubin(entry.target));
      } else if (entry.kind == FatbinEntry::Kind::kPtx) {
        parts.push_back(MatchPtx(entry.target, image.overlap));
      } else {
        parts.push_back({.description = "fatbin entry",
                         .misfit = "an entry is neither a cubin nor PTX"});
      }
    }
  } else if (image.format == image_format::kCudaSource) {
    parts.push_back({.description = "CUDA source", .rank = kCudaSourceRank});
  } else {
    parts.push_back({.description = "source", .rank = kPortableSourceRank});
  }
  return parts;
}

CudaLoader::Loaded CudaLoader::Load(const internal::Image& image,
                                    size_t part) const {
  if (image.format == image_format::kCubin) return LoadCubin(image.bytes);
  if (image.format == image_format::kPtx) return LoadPtx(image.bytes, image);

  const auto load_either = [&](std::string_view code) {
    return images::IsCubin(code) ? LoadCubin(code) : LoadPtx(code, image);
  };
  if (image.format == image_format::kFatbin) {
    SE_ASSIGN_OR_RETURN(const auto entries, images::ReadFatbin(image.bytes));
    SE_ASSIGN_OR_RETURN(const std::string code,
                        images::ExtractFatbinEntry(entries[part]));
    return load_either(code);
  }
  Loaded module;
  SE_RETURN_IF_ERROR(
      CompileSource(device_.api(), target_, image, [&](std::string_view code) {
        module = load_either(code);
        return module.status();
      }));
  return module;
}

CudaLoader::Loaded CudaLoader::LoadCubin(std::string_view cubin) const {
  // The driver takes no length, so the reader must check the extents first.
  SE_ASSIGN_OR_RETURN(images::ImageInfo info, images::ReadCubin(cubin));
  SE_ASSIGN_OR_RETURN(OwnedModule module, LoadCompiled(cubin));
  return std::make_unique<CudaModule>(std::move(module), std::move(info),
                                      kernel_options_);
}

CudaLoader::Loaded CudaLoader::LoadPtx(std::string_view ptx,
                                       const internal::Image& image) const {
  SE_ASSIGN_OR_RETURN(const auto header, images::ReadPtxHeader(ptx));
  SE_RETURN_IF_ERROR(images::CheckPtxFits(header.target, target_));
  SE_RETURN_IF_ERROR(CheckPtxVersion(header.version));
  SE_ASSIGN_OR_RETURN(images::ImageInfo info, images::ReadPtx(ptx));
  if (image.overlap) {
    SE_ASSIGN_OR_RETURN(const auto rewrite, RewritePtxForOverlap(ptx));
    if (!rewrite.entries.empty()) {
      absl::StatusOr<OwnedModule> module = CompileAndLoad(rewrite.text, image);
      if (module.ok()) {
        return std::make_unique<CudaModule>(*std::move(module), std::move(info),
                                            kernel_options_, rewrite.entries);
      }
      if (!absl::IsInvalidArgument(module.status())) return module.status();
      VLOG(1) << "loading PTX without overlap: " << module.status();
    }
  }
  SE_ASSIGN_OR_RETURN(OwnedModule module,
                      CompileAndLoad(images::PtxText(ptx), image));
  return std::make_unique<CudaModule>(std::move(module), std::move(info),
                                      kernel_options_);
}

// The linker comes first, since it holds no lock and its output can be cached.
// But its relocatable code has two faults. It ignores setmaxnreg, on which
// warp-specialised kernels rely. And it compiles a visible function apart from
// its callers, and then refuses a kernel whose launch bounds leave fewer
// registers than the function took.
absl::StatusOr<OwnedModule> CudaLoader::CompileAndLoad(
    std::string_view ptx, const internal::Image& image) const {
  if (absl::StrContains(ptx, "setmaxnreg")) return LoadWholePtx(device_, ptx);
  std::optional<OwnedModule> linked;
  const absl::Status status =
      LinkPtx(device_, target_,
              {.format = image_format::kPtx,
               .bytes = ptx,
               .observers = image.observers},
              [&](std::string_view cubin) -> absl::Status {
                SE_ASSIGN_OR_RETURN(OwnedModule module, LoadCompiled(cubin));
                linked.emplace(std::move(module));
                return absl::OkStatus();
              });
  if (linked) return *std::move(linked);
  if (!absl::IsInvalidArgument(status)) return status;
  absl::StatusOr<OwnedModule> whole = LoadWholePtx(device_, ptx);
  // Of two complaints about the text, the linker's names undefined symbols.
  if (absl::IsInvalidArgument(whole.status()) ||
      absl::IsNotFound(whole.status()))
    return status;
  return whole;
}

absl::StatusOr<OwnedModule> CudaLoader::LoadCompiled(
    std::string_view cubin) const {
  // The driver reads the ELF structures in place.
  std::string aligned;
  if (reinterpret_cast<uintptr_t>(cubin.data()) % alignof(uint64_t) != 0)
    cubin = aligned.assign(cubin);
  OwnedModule module(device_);
  SE_RETURN_IF_ERROR(device_.CallRelaxed(&CudaApi::ModuleLoadData, module.out(),
                                         cubin.data()));
  return module;
}

}  // namespace stream_executor::inline v1::cuda
