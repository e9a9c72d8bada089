#include "stream_executor/backends/cuda/cuda_compiler.h"

#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "stream_executor/backends/gpu/source_compiler.h"
#include "stream_executor/platform/base/shared_library.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/module_spec.h"

namespace stream_executor::inline v1::cuda {
namespace {

// The options that have the driver's compiler log its errors. The driver keeps
// pointers into this until the compile's end.
class JitLog {
 public:
  JitLog() = default;
  JitLog(const JitLog&) = delete;

  unsigned count() const { return options_.size(); }
  CUjit_option* options() { return options_.data(); }
  void** values() { return values_.data(); }

  // A compile's status, with the log if it failed.
  absl::Status Explain(const absl::Status& status) const {
    const std::string_view errors = absl::StripAsciiWhitespace(
        std::string_view(text_).substr(0, text_.find('\0')));
    if (status.ok() || errors.empty() || internal::IsDeviceFault(status))
      return status;
    // The driver has no code of its own for an undefined symbol.
    const bool is_input = absl::IsInternal(status) || absl::IsNotFound(status);
    return absl::Status(
        is_input ? absl::StatusCode::kInvalidArgument : status.code(),
        absl::StrCat(status.message(), "\n", errors));
  }

 private:
  static constexpr size_t kMaxBytes = 16384;

  std::string text_ = std::string(kMaxBytes, '\0');
  std::array<CUjit_option, 2> options_ = {CU_JIT_ERROR_LOG_BUFFER,
                                          CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values_ = {text_.data(),
                                  reinterpret_cast<void*>(kMaxBytes - 1)};
};

absl::StatusOr<std::string> Link(const CudaDevice& device,
                                 std::string_view ptx) {
  JitLog log;
  gpu::Owned<CudaTraits, CUlinkState, &CudaApi::LinkDestroy> link(device);
  SE_RETURN_IF_ERROR(device.CallRelaxed(&CudaApi::LinkCreate, log.count(),
                                        log.options(), log.values(),
                                        link.out()));
  std::string text(ptx);
  SE_RETURN_IF_ERROR(log.Explain(device.CallRelaxed(
      &CudaApi::LinkAddData, link.get(), CU_JIT_INPUT_PTX, text.data(),
      text.size() + 1, "ptx", 0U, nullptr, nullptr)));
  void* cubin = nullptr;
  size_t size = 0;
  SE_RETURN_IF_ERROR(log.Explain(
      device.CallRelaxed(&CudaApi::LinkComplete, link.get(), &cubin, &size)));
  return std::string(static_cast<const char*>(cubin), size);
}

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

  int version = 0;                 // Numbered as the driver's is.
  std::vector<int> architectures;  // 90 for sm_90.
};

absl::StatusOr<Nvrtc> OpenNvrtc(const CudaApi& api) {
  // A driver runs the code of no later major release than its own.
  const int newest = api.version / 1000;
  std::vector<std::string> names;
  for (int major = newest; major >= 12; --major)
    names.push_back(absl::StrCat("libnvrtc.so.", major));
  const auto missing = [&](std::string_view why) {
    return absl::FailedPreconditionError(absl::StrCat(
        "compiling source needs NVRTC: ", why, ". Install cuda-nvrtc ", newest,
        ", and put it on the library path or name it in "
        "STREAMEXEC_NVRTC_LIBRARY"));
  };
  const absl::StatusOr<internal::SharedLibrary> library =
      internal::SharedLibrary::Open(names, "STREAMEXEC_NVRTC_LIBRARY");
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

absl::Status LinkPtx(const CudaDevice& device, images::CudaTarget target,
                     const internal::Image& ptx, UseOutput use) {
  return CompileThroughCache(
      ptx, {"cuLink", CudaVersionText(device.api().version), target.ToString()},
      [&] { return Link(device, ptx.bytes); }, use);
}

absl::StatusOr<OwnedModule> LoadWholePtx(const CudaDevice& device,
                                         std::string_view ptx) {
  JitLog log;
  OwnedModule module(device);
  SE_RETURN_IF_ERROR(log.Explain(device.CallRelaxed(
      &CudaApi::ModuleLoadDataEx, module.out(), std::string(ptx).c_str(),
      log.count(), log.options(), log.values())));
  return module;
}

absl::Status CompileSource(const CudaApi& api, images::CudaTarget target,
                           const internal::Image& image, UseOutput use) {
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
  if (!own_target) {
    // The code is for this device alone, so it may use all that the device has.
    const bool specific = image.format == image_format::kCudaSource &&
                          nearest == wanted && target.major >= 9;
    options.push_back(absl::StrCat(to_ptx ? "-arch=compute_" : "-arch=sm_",
                                   nearest, specific ? "a" : ""));
  }
  if (!gpu::HasOption(image.compiler_options, "-std", "--std"))
    options.emplace_back("-std=c++20");

  const std::string file_name(image.path.empty() ? "source.cu" : image.path);
  return CompileThroughCache(
      image,
      {"nvrtc", CudaVersionText(nvrtc.version), target.ToString(),
       to_ptx ? "ptx" : "cubin"},
      [&] {
        return gpu::CompileSource(
            nvrtc, image.bytes, file_name.c_str(), options,
            to_ptx ? nvrtc.GetPTXSize : nvrtc.GetCUBINSize,
            to_ptx ? nvrtc.GetPTX : nvrtc.GetCUBIN);
      },
      use);
}

}  // namespace stream_executor::inline v1::cuda
