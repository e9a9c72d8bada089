#include "stream_executor/backends/cuda/cuda_compiler.h"

#include <nvrtc.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "stream_executor/backends/cuda/cuda_toolkit.h"
#include "stream_executor/backends/gpu/source_compiler.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/module_spec.h"
#include "stream_executor/platform/source/options.h"

namespace stream_executor::inline v1::cuda {
namespace {

struct Nvrtc {
  using Program = nvrtcProgram;
  static constexpr nvrtcResult kOutOfMemory = NVRTC_ERROR_OUT_OF_MEMORY;

  decltype(&nvrtcCreateProgram) CreateProgram = nullptr;
  decltype(&nvrtcCompileProgram) CompileProgram = nullptr;
  decltype(&nvrtcDestroyProgram) DestroyProgram = nullptr;
  decltype(&nvrtcGetErrorString) GetErrorString = nullptr;
  decltype(&nvrtcGetProgramLogSize) GetProgramLogSize = nullptr;
  decltype(&nvrtcGetProgramLog) GetProgramLog = nullptr;
  decltype(&nvrtcGetCUBINSize) GetCUBINSize = nullptr;
  decltype(&nvrtcGetCUBIN) GetCUBIN = nullptr;
  decltype(&nvrtcGetPTXSize) GetPTXSize = nullptr;
  decltype(&nvrtcGetPTX) GetPTX = nullptr;
  decltype(&nvrtcAddNameExpression) AddNameExpression = nullptr;
  decltype(&nvrtcGetLoweredName) GetLoweredName = nullptr;

  int version = 0;                 // Numbered as the driver's is.
  std::vector<int> architectures;  // 90 for sm_90.
  std::vector<std::string> include_folders;
};

absl::StatusOr<Nvrtc> OpenNvrtc(const CudaApi& api) {
  const int newest = api.version / 1000;
  const auto missing = [&](std::string_view why) {
    return absl::FailedPreconditionError(absl::StrCat(
        "compiling source needs NVRTC: ", why, ". Install cuda-nvrtc ", newest,
        ", and put it on the library path or name it in "
        "STREAMEXEC_NVRTC_LIBRARY"));
  };
  const absl::StatusOr<internal::SharedLibrary> library = OpenNvrtcLibrary(api);
  if (!library.ok()) return missing(library.status().message());

  Nvrtc nvrtc;
  decltype(&nvrtcVersion) get_version = nullptr;
  decltype(&nvrtcGetNumSupportedArchs) count_architectures = nullptr;
  decltype(&nvrtcGetSupportedArchs) get_architectures = nullptr;
  int major = 0;
  int minor = 0;
  int count = 0;
  const bool works =
      library->Bind("nvrtcCreateProgram", nvrtc.CreateProgram) &&
      library->Bind("nvrtcCompileProgram", nvrtc.CompileProgram) &&
      library->Bind("nvrtcDestroyProgram", nvrtc.DestroyProgram) &&
      library->Bind("nvrtcGetErrorString", nvrtc.GetErrorString) &&
      library->Bind("nvrtcGetProgramLogSize", nvrtc.GetProgramLogSize) &&
      library->Bind("nvrtcGetProgramLog", nvrtc.GetProgramLog) &&
      library->Bind("nvrtcGetCUBINSize", nvrtc.GetCUBINSize) &&
      library->Bind("nvrtcGetCUBIN", nvrtc.GetCUBIN) &&
      library->Bind("nvrtcGetPTXSize", nvrtc.GetPTXSize) &&
      library->Bind("nvrtcGetPTX", nvrtc.GetPTX) &&
      library->Bind("nvrtcAddNameExpression", nvrtc.AddNameExpression) &&
      library->Bind("nvrtcGetLoweredName", nvrtc.GetLoweredName) &&
      library->Bind("nvrtcVersion", get_version) &&
      library->Bind("nvrtcGetNumSupportedArchs", count_architectures) &&
      library->Bind("nvrtcGetSupportedArchs", get_architectures) &&
      get_version(&major, &minor) == NVRTC_SUCCESS &&
      count_architectures(&count) == NVRTC_SUCCESS;
  nvrtc.architectures.resize(count);
  if (!works || major < 12 ||
      get_architectures(nvrtc.architectures.data()) != NVRTC_SUCCESS)
    return missing(absl::StrCat(library->name(), " isn't NVRTC 12 or later"));
  nvrtc.version = major * 1000 + minor * 10;
  if (major > newest) {
    return missing(
        absl::StrCat(library->name(), " is ", CudaVersionText(nvrtc.version),
                     ", whose code is too new for a driver for CUDA ",
                     CudaVersionText(api.version)));
  }
  nvrtc.include_folders = IncludeFoldersOf(*library);
  return nvrtc;
}

// The caller's last -arch, whose value follows `=` or is the next word.
std::optional<std::string_view> OwnTarget(
    absl::Span<const std::string> options) {
  std::optional<std::string_view> target;
  for (size_t i = 0; i < options.size(); ++i) {
    std::string_view rest = options[i];
    if (!absl::ConsumePrefix(&rest, "-arch") &&
        !absl::ConsumePrefix(&rest, "--gpu-architecture"))
      continue;
    if (rest.empty() && i + 1 < options.size()) rest = options[i + 1];
    target = absl::StripPrefix(rest, "=");
  }
  return target;
}

// Whether NVRTC makes a cubin for `code`, and that runs on `device`.
bool GivesFittingCubin(std::string_view code, images::CudaTarget device) {
  const auto target = images::ParseCudaTarget(code);
  return code.starts_with("sm_") && target.ok() &&
         images::CheckCubinFits(*target, device).ok();
}

}  // namespace

absl::Status CompileSource(const CudaApi& api, images::CudaTarget target,
                           const internal::Image& image,
                           internal::UseOutput use) {
  SE_ASSIGN_OR_RETURN(const Nvrtc nvrtc, OpenNvrtc(api));
  const int wanted = target.major * 10 + target.minor;
  int nearest = 0;
  for (const int architecture : nvrtc.architectures) {
    if (architecture <= wanted) nearest = std::max(nearest, architecture);
  }
  if (nearest == 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "NVRTC ", CudaVersionText(nvrtc.version), " no longer compiles for ",
        target.ToString(), "; name an older one in STREAMEXEC_NVRTC_LIBRARY"));
  }

  // A driver runs the cubins of a later minor release, but refuses its PTX.
  const auto own_target = OwnTarget(image.compiler_options);
  const bool cubin_fits =
      own_target ? GivesFittingCubin(*own_target, target) : nearest == wanted;
  const bool to_ptx =
      !cubin_fits || (image.overlap && nvrtc.version <= api.version);
  std::vector<std::string> options(image.compiler_options.begin(),
                                   image.compiler_options.end());
  std::erase_if(options, [](const std::string& option) {
    return option.starts_with(internal::kOverlapOption);
  });
  if (!own_target) {
    // The code is for this device alone, so it may use all that the device has.
    const bool specific = image.format == image_format::kCudaSource &&
                          nearest == wanted && target.major >= 9;
    options.push_back(absl::StrCat(to_ptx ? "-arch=compute_" : "-arch=sm_",
                                   nearest, specific ? "a" : ""));
  }
  if (!gpu::HasOption(image.compiler_options, "-std", "--std"))
    options.emplace_back("-std=c++20");

  for (const std::string& folder : nvrtc.include_folders)
    options.push_back("--include-path=" + folder);

  const gpu::SourceJob job = {
      .source = image.bytes,
      .file_name = std::string(image.path.empty() ? "source.cu" : image.path),
      .options = std::move(options),
      .templates = image.templates,
      .headers = gpu::StandardHeaders(image.compiler_options),
      .header_advice = absl::StrCat(
          "For a header of CUDA's, install those of CUDA ",
          CudaVersionText(nvrtc.version),
          " beside NVRTC: conda's cuda-cudart-dev, cuda-crt and cuda-cccl, or "
          "the wheels nvidia-cuda-runtime, nvidia-cuda-crt and "
          "nvidia-cuda-cccl. "
          "For any other, give its folder with -I.")};
  return CompileThroughCache(
      image,
      {"nvrtc", CudaVersionText(nvrtc.version), target.ToString(),
       to_ptx ? "ptx" : "cubin", gpu::HashOfSettings(job)},
      [&] {
        return gpu::CompileSource(
            nvrtc, job, to_ptx ? nvrtc.GetPTXSize : nvrtc.GetCUBINSize,
            to_ptx ? nvrtc.GetPTX : nvrtc.GetCUBIN);
      },
      use);
}

}  // namespace stream_executor::inline v1::cuda
