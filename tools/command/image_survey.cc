#include "stream_executor/tools/command/image_survey.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "stream_executor/platform/backend/read_file.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/images/amdgpu.h"
#include "stream_executor/platform/images/cubin.h"
#include "stream_executor/platform/images/elf.h"
#include "stream_executor/platform/images/fatbin.h"
#include "stream_executor/platform/images/offload_bundle.h"
#include "stream_executor/platform/images/ptx.h"
#include "stream_executor/platform/images/spirv.h"
#include "stream_executor/platform/images/symbol_names.h"
#include "stream_executor/platform/internal/status_macros.h"
#include "stream_executor/platform/kernels/host_library.h"
#include "stream_executor/platform/stream_executor.h"
#include "stream_executor/tools/command/inputs.h"
#include "stream_executor/tools/with_context.h"

namespace stream_executor::inline v1::tools {
namespace {

using Part = ImageSurvey::Part;
using Parts = std::vector<Part>;

absl::StatusOr<std::string_view> DetectFormat(std::string_view bytes,
                                              std::string_view path) {
  if (images::IsCubin(bytes)) return image_format::kCubin;
  if (images::IsFatbin(bytes)) return image_format::kFatbin;
  if (images::IsAmdgpuCodeObject(bytes) || images::IsOffloadBundle(bytes))
    return image_format::kHsaco;
  if (images::IsElf(bytes)) return image_format::kHost;
  if (images::IsPtx(bytes)) return image_format::kPtx;
  if (images::IsSpirv(bytes)) return image_format::kSpirv;
  if (path.ends_with(".cl")) return image_format::kOpenCL;
  if (absl::StrContains(bytes, "SE_KERNEL")) return image_format::kSource;
  if (path.ends_with(".cu")) return image_format::kCudaSource;
  if (path.ends_with(".hip")) return image_format::kHipSource;
  return absl::InvalidArgumentError(
      "it isn't a cubin, PTX, a fatbin, an AMD code object or bundle, SPIR-V, "
      "a host module or a kernel's source. For another format, give --format");
}

absl::StatusOr<Part> ReadCudaPart(bool is_ptx, std::string_view bytes) {
  Part part;
  SE_ASSIGN_OR_RETURN(
      part.info, is_ptx ? images::ReadPtx(bytes) : images::ReadCubin(bytes));
  if (is_ptx) {
    SE_ASSIGN_OR_RETURN(const images::PtxHeader header,
                        images::ReadPtxHeader(bytes));
    const int cuda = header.version.FirstCudaVersion();
    part.note = absl::StrCat("PTX ", header.version.ToString(), ", for CUDA ",
                             cuda / 1000, ".", cuda % 1000 / 10, " and later");
  }
  return part;
}

absl::StatusOr<Parts> ReadFatbinParts(std::string_view bytes) {
  using Entry = images::FatbinEntry;
  SE_ASSIGN_OR_RETURN(const std::vector<Entry> entries,
                      images::ReadFatbin(bytes));
  Parts parts;
  for (const Entry& entry : entries) {
    Part& part = parts.emplace_back();
    if (entry.kind == Entry::Kind::kOther) {
      part.info.format = "other";
      part.info.target = entry.target.ToString();
      part.unread = "it is neither a cubin nor PTX";
      continue;
    }
    SE_ASSIGN_OR_RETURN(const std::string image, ExtractFatbinEntry(entry));
    SE_ASSIGN_OR_RETURN(part,
                        ReadCudaPart(entry.kind == Entry::Kind::kPtx, image));
    if (entry.compression == Entry::Compression::kNone) continue;
    absl::StrAppend(
        &part.note, part.note.empty() ? "" : "; ", "compressed with ",
        entry.compression == Entry::Compression::kLz4 ? "LZ4" : "zstd");
  }
  return parts;
}

absl::StatusOr<Parts> ReadAmdParts(std::string_view bytes) {
  images::OffloadBundle bundle;
  std::string note;
  if (images::IsOffloadBundle(bytes)) {
    SE_ASSIGN_OR_RETURN(bundle, images::ReadOffloadBundle(bytes));
    std::erase_if(bundle.entries,
                  [](const auto& entry) { return entry.target.empty(); });
    note = bundle.decompressed ? "in a compressed bundle" : "in a bundle";
  } else {
    bundle.entries.emplace_back().image = bytes;
  }
  Parts parts;
  for (const images::OffloadBundleEntry& entry : bundle.entries) {
    SE_ASSIGN_OR_RETURN(images::ImageInfo info,
                        images::ReadAmdgpuCodeObject(entry.image));
    parts.push_back({.info = std::move(info), .note = note});
  }
  return parts;
}

absl::StatusOr<Parts> ReadSpirvParts(std::string_view bytes) {
  SE_ASSIGN_OR_RETURN(const images::SpirvInfo module, images::ReadSpirv(bytes));
  Part part;
  part.info.format = image_format::kSpirv;
  part.info.target = module.version;
  part.info.stateful = module.stateful;
  part.note = absl::StrCat(module.address_bits,
                           "-bit addresses; globals aren't listed");
  for (const auto& [name, parameters] : module.kernels) {
    images::KernelInfo& kernel = part.info.kernels.emplace_back();
    kernel.name = name;
    kernel.parameters.emplace();
    for (const images::OpenClParameter& parameter : parameters)
      kernel.parameters->push_back({.size = parameter.size});
  }
  return Parts{std::move(part)};
}

// Nothing for a format that only a device can read.
absl::StatusOr<Parts> ReadParts(std::string_view format,
                                std::string_view bytes) {
  if (format == image_format::kFatbin) return ReadFatbinParts(bytes);
  if (format == image_format::kHsaco) return ReadAmdParts(bytes);
  if (format == image_format::kSpirv) return ReadSpirvParts(bytes);
  if (format == image_format::kCubin || format == image_format::kPtx) {
    SE_ASSIGN_OR_RETURN(Part part,
                        ReadCudaPart(format == image_format::kPtx, bytes));
    return Parts{std::move(part)};
  }
  if (format == image_format::kHost) {
    const absl::Status status = kernels::CheckHostObject(bytes);
    if (absl::IsInvalidArgument(status)) return status;
  }
  return Parts();
}

absl::StatusOr<images::ImageInfo> ReadByLoading(StreamExecutor& executor,
                                                const internal::Image& image) {
  MultiModuleLoaderSpec spec;
  spec.AddImageOnDisk(image.format, image.path);
  SE_ASSIGN_OR_RETURN(const ModuleHandle handle, executor.LoadModule(spec));
  const ScopedModuleHandle module(&executor, handle);
  SE_ASSIGN_OR_RETURN(const ModuleInfo loaded, executor.GetModuleInfo(handle));
  images::ImageInfo info;
  info.format = image.format;
  info.target = executor.GetDeviceDescription().target;
  info.stateful = loaded.stateful;
  for (const std::string& name : loaded.kernels) {
    SE_ASSIGN_OR_RETURN(const auto kernel, executor.GetKernel(handle, name));
    const KernelMetadata& metadata = kernel->metadata();
    images::KernelInfo& described = info.kernels.emplace_back();
    described.name = name;
    if (const std::optional<ThreadDim>& threads = metadata.required_threads) {
      described.required_threads = {static_cast<uint32_t>(threads->x),
                                    static_cast<uint32_t>(threads->y),
                                    static_cast<uint32_t>(threads->z)};
    }
    if (!metadata.parameter_sizes) continue;
    described.parameters.emplace();
    for (const uint32_t size : *metadata.parameter_sizes)
      described.parameters->push_back({.size = size});
  }
  for (const std::string& name : loaded.globals) {
    SE_ASSIGN_OR_RETURN(const DeviceMemoryBase memory,
                        executor.GetUntypedSymbol(name, handle));
    info.globals.push_back({name, memory.size()});
  }
  return info;
}

// The part that would be tried first, or why none fits.
absl::StatusOr<std::string> Match(StreamExecutor& executor,
                                  const internal::Image& image) {
  const absl::Span<const std::string_view> formats =
      executor.implementation().image_formats();
  if (std::ranges::find(formats, image.format) == formats.end()) {
    return absl::FailedPreconditionError(
        absl::StrCat("it takes only ", absl::StrJoin(formats, ", ")));
  }
  SE_ASSIGN_OR_RETURN(std::vector<internal::ImagePart> parts,
                      executor.implementation().MatchImage(image));
  std::ranges::stable_sort(parts, {}, &internal::ImagePart::rank);
  std::vector<std::string> misfits;
  for (const internal::ImagePart& part : parts) {
    if (part.misfit.empty()) return part.description;
    misfits.push_back(part.misfit);
  }
  return absl::FailedPreconditionError(
      misfits.empty() ? "it has no code" : absl::StrJoin(misfits, "; "));
}

// Fills in `survey.fits`, and `survey.parts` if it is empty and a device can.
// Returns the first failure to load.
absl::Status TryDevices(const internal::Image& image, ImageSurvey& survey) {
  absl::Status load_failure;
  for (Platform* platform : PluginRegistry::Global().AllPlatforms()) {
    const int count = platform->VisibleDeviceCount().value_or(0);
    if (count == 0) {
      survey.fits.push_back(
          {.device = platform->Name(),
           .detail = "no device; 'streamexec devices' says why"});
    }
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      const std::string name = absl::StrCat(platform->Name(), ":", ordinal);
      const absl::StatusOr<StreamExecutor*> executor =
          platform->ExecutorForDevice(ordinal);
      absl::StatusOr<std::string> match =
          executor.ok() ? Match(**executor, image) : executor.status();
      if (match.ok() && survey.parts.empty()) {
        absl::StatusOr<images::ImageInfo> info =
            ReadByLoading(**executor, image);
        load_failure.Update(info.status());
        if (info.ok()) {
          survey.parts.push_back(
              {.info = *std::move(info), .note = "as loaded on " + name});
        } else {
          match = info.status();
        }
      }
      survey.fits.push_back(
          {name, match.ok(),
           match.value_or(std::string(match.status().message()))});
    }
  }
  return load_failure;
}

}  // namespace

absl::StatusOr<ImageSurvey> SurveyImage(const std::string& path,
                                        std::string_view format) {
  const absl::StatusOr<std::string> bytes =
      internal::ReadFile(path, images::kMaxImageBytes);
  SE_RETURN_IF_ERROR(AsBadInput(bytes.status()));
  if (format.empty()) {
    const absl::StatusOr<std::string_view> detected =
        DetectFormat(*bytes, path);
    SE_RETURN_IF_ERROR(WithContext(path, detected.status()));
    format = *detected;
  }
  absl::StatusOr<Parts> parts = ReadParts(format, *bytes);
  SE_RETURN_IF_ERROR(WithContext(path, AsBadInput(parts.status())));
  ImageSurvey survey = {.format = std::string(format),
                        .bytes = bytes->size(),
                        .parts = *std::move(parts)};
  const absl::Status load_failure =
      TryDevices({.format = format, .bytes = *bytes, .path = path}, survey);
  if (survey.parts.empty()) {
    SE_RETURN_IF_ERROR(WithContext(path, load_failure));
    if (std::ranges::count(kBuiltInFormats, format) == 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("no device takes the format '", format, "'",
                       images::SuggestNames(format, kBuiltInFormats)));
    }
    Part& part = survey.parts.emplace_back();
    part.info.format = format;
    part.unread = "only a device that takes it can list its kernels";
  }
  return survey;
}

}  // namespace stream_executor::inline v1::tools
