#include "stream_executor/backends/rocm/rocm_compiler.h"

#include <dlfcn.h>
#include <hip/hiprtc.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/backends/gpu/source_compiler.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/base/shared_library.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::rocm {
namespace {

constexpr char kOverrideVariable[] = "STREAMEXEC_HIPRTC_LIBRARY";

struct Hiprtc {
  using Program = hiprtcProgram;
  static constexpr hiprtcResult kOutOfMemory = HIPRTC_ERROR_OUT_OF_MEMORY;

  decltype(&hiprtcCreateProgram) CreateProgram = nullptr;
  decltype(&hiprtcCompileProgram) CompileProgram = nullptr;
  decltype(&hiprtcDestroyProgram) DestroyProgram = nullptr;
  decltype(&hiprtcGetErrorString) GetErrorString = nullptr;
  decltype(&hiprtcGetProgramLogSize) GetProgramLogSize = nullptr;
  decltype(&hiprtcGetProgramLog) GetProgramLog = nullptr;
  decltype(&hiprtcGetCodeSize) GetCodeSize = nullptr;
  decltype(&hiprtcGetCode) GetCode = nullptr;

  decltype(&hiprtcAddNameExpression) AddNameExpression = nullptr;
  decltype(&hiprtcGetLoweredName) GetLoweredName = nullptr;

  std::string library;
  std::string include_folder = {};  // Empty if HIP's headers aren't installed.
};

// Before HIP 7, the runtime's own library has hiprtc too. Since, it lies beside
// that, in a folder which needn't be on the library path.
absl::StatusOr<internal::SharedLibrary> FindHiprtc(const RocmApi& api) {
  if (internal::EnvironmentVariable(kOverrideVariable).empty() &&
      api.library.Find("hiprtcCreateProgram") != nullptr)
    return api.library;
  const std::string name = absl::StrCat("libhiprtc.so.", api.major());
  Dl_info hip = {};
  dladdr(reinterpret_cast<void*>(api.Init.pointer), &hip);
  return internal::SharedLibrary::Open(
      {std::filesystem::path(hip.dli_fname).replace_filename(name), name},
      kOverrideVariable);
}

absl::StatusOr<Hiprtc> OpenHiprtc(const RocmApi& api) {
  const auto missing = [&](std::string_view why) {
    return absl::FailedPreconditionError(absl::StrCat(
        "compiling source needs hiprtc: ", why, ". Install that of HIP ",
        HipVersionText(api.version),
        ", and put it on the library path or name it in ", kOverrideVariable));
  };
  const absl::StatusOr<internal::SharedLibrary> library = FindHiprtc(api);
  if (!library.ok()) return missing(library.status().message());

  Hiprtc hiprtc = {.library = library->name()};
  const bool works =
      library->Bind("hiprtcCreateProgram", hiprtc.CreateProgram) &&
      library->Bind("hiprtcCompileProgram", hiprtc.CompileProgram) &&
      library->Bind("hiprtcDestroyProgram", hiprtc.DestroyProgram) &&
      library->Bind("hiprtcGetErrorString", hiprtc.GetErrorString) &&
      library->Bind("hiprtcGetProgramLogSize", hiprtc.GetProgramLogSize) &&
      library->Bind("hiprtcGetProgramLog", hiprtc.GetProgramLog) &&
      library->Bind("hiprtcAddNameExpression", hiprtc.AddNameExpression) &&
      library->Bind("hiprtcGetLoweredName", hiprtc.GetLoweredName) &&
      library->Bind("hiprtcGetCodeSize", hiprtc.GetCodeSize) &&
      library->Bind("hiprtcGetCode", hiprtc.GetCode);
  if (!works) return missing(absl::StrCat(library->name(), " isn't hiprtc"));
  for (const std::string& folder : library->FoldersOf("hiprtcCreateProgram")) {
    std::error_code unused;
    if (std::filesystem::exists(folder + "/../include/hip/hip_runtime.h",
                                unused))
      hiprtc.include_folder = folder + "/../include";
  }
  return hiprtc;
}

}  // namespace

absl::Status CompileSource(const RocmApi& api,
                           const images::AmdgpuTarget& target,
                           const internal::Image& image,
                           internal::UseOutput use) {
  SE_ASSIGN_OR_RETURN(const Hiprtc hiprtc, OpenHiprtc(api));
  std::vector<std::string> options(image.compiler_options.begin(),
                                   image.compiler_options.end());
  if (!gpu::HasOption(options, "--offload-arch", "--gpu-architecture"))
    options.push_back("--offload-arch=" + target.ToString());
  if (!gpu::HasOption(options, "-std", "--std"))
    options.emplace_back("-std=c++20");

  // hiprtc makes a file of the name that it is given. The text's own #line
  // directives have the user's.
  gpu::SourceJob job = {.source = image.bytes,
                        .file_name = "source.hip",
                        .options = options,
                        .templates = image.templates,
                        .headers = gpu::StandardHeaders(options),
                        .header_advice =
                            "For a header of HIP's, install hip-dev beside "
                            "hiprtc. For any other, "
                            "give its folder with -I."};
  if (!hiprtc.include_folder.empty()) {
    job.options.push_back("-I" + hiprtc.include_folder);
  } else {
    // hiprtc has what these declare built in.
    for (const char* name : {"hip/hip_runtime.h", "hip/hip_fp16.h"})
      job.headers.push_back({name, "\n"});
  }
  // hiprtcVersion is the same in every release.
  return CompileThroughCache(
      image,
      {"hiprtc", absl::StrCat(api.version), hiprtc.library, target.ToString(),
       gpu::HashOfSettings(job)},
      [&] {
        return gpu::CompileSource(hiprtc, job, hiprtc.GetCodeSize,
                                  hiprtc.GetCode);
      },
      use);
}

}  // namespace stream_executor::inline v1::rocm
