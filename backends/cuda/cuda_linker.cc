#include "stream_executor/backends/cuda/cuda_linker.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/backends/cuda/cuda_toolkit.h"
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

// PTX is passed with its NUL.
size_t SizeOf(const LinkInput& input) {
  return input.bytes.size() + (input.kind == LinkInput::kPtx ? 1 : 0);
}

absl::StatusOr<std::string> LinkWithDriver(const CudaDevice& device,
                                           std::vector<LinkInput>& inputs) {
  // In the order of LinkInput::Kind.
  constexpr CUjitInputType kTypes[] = {CU_JIT_INPUT_CUBIN, CU_JIT_INPUT_PTX,
                                       CU_JIT_INPUT_FATBINARY,
                                       CU_JIT_INPUT_LIBRARY};
  JitLog log;
  gpu::Owned<CudaTraits, CUlinkState, &CudaApi::LinkDestroy> link(device);
  SE_RETURN_IF_ERROR(device.CallRelaxed(&CudaApi::LinkCreate, log.count(),
                                        log.options(), log.values(),
                                        link.out()));
  for (LinkInput& input : inputs) {
    SE_RETURN_IF_ERROR(log.Explain(device.CallRelaxed(
        &CudaApi::LinkAddData, link.get(), kTypes[input.kind],
        input.bytes.data(), SizeOf(input), input.name.c_str(), 0U, nullptr,
        nullptr)));
  }
  void* cubin = nullptr;
  size_t size = 0;
  SE_RETURN_IF_ERROR(log.Explain(
      device.CallRelaxed(&CudaApi::LinkComplete, link.get(), &cubin, &size)));
  return std::string(static_cast<const char*>(cubin), size);
}

// The calls of nvJitLink.h. Each returns 0 for success.
class NvJitLink {
 public:
  static absl::StatusOr<NvJitLink> Open(const CudaApi& api) {
    const auto missing = [&](std::string_view why) {
      return absl::FailedPreconditionError(
          absl::StrCat("linking LTO IR needs nvJitLink: ", why,
                       ". Install libnvjitlink ", api.version / 1000,
                       ", and put it on the library path or name it in "
                       "STREAMEXEC_NVJITLINK_LIBRARY"));
    };
    const auto library = OpenNvJitLinkLibrary(api);
    if (!library.ok()) return missing(library.status().message());
    // Early releases have only the names with a version.
    const auto bind = [&](std::string_view name, auto& function) {
      return library->Bind(absl::StrCat("nvJitLink", name).c_str(), function) ||
             library->Bind(absl::StrCat("__nvJitLink", name, "_12_0").c_str(),
                           function);
    };
    NvJitLink linker;
    if (bind("Create", linker.create_) && bind("Destroy", linker.destroy_) &&
        bind("AddData", linker.add_) && bind("Complete", linker.complete_) &&
        bind("GetErrorLogSize", linker.log_size_) &&
        bind("GetErrorLog", linker.log_) &&
        bind("GetLinkedCubinSize", linker.cubin_size_) &&
        bind("GetLinkedCubin", linker.cubin_))
      return linker;
    return missing(absl::StrCat(library->name(), " isn't nvJitLink"));
  }

  absl::StatusOr<std::string> Link(const std::vector<LinkInput>& inputs,
                                   images::CudaTarget target) const {
    constexpr int kTypes[] = {1, 2, 4, 6};  // In the order of LinkInput::Kind.
    const std::string architecture = "-arch=" + target.ToString();
    std::array<const char*, 2> options = {"-lto", architecture.c_str()};
    void* handle = nullptr;
    int result = create_(&handle, options.size(), options.data());
    const absl::Cleanup destroy = [&] { destroy_(&handle); };
    for (const LinkInput& input : inputs) {
      if (result != 0) break;
      result = add_(handle, kTypes[input.kind], input.bytes.data(),
                    SizeOf(input), input.name.c_str());
    }
    if (result == 0) result = complete_(handle);
    size_t size = 0;
    (result == 0 ? cubin_size_ : log_size_)(handle, &size);
    std::string output(size, '\0');
    if (size != 0) (result == 0 ? cubin_ : log_)(handle, output.data());
    if (result == 0) return output;
    return absl::InvalidArgumentError(absl::StrCat(
        "the LTO IR doesn't link (nvJitLink's error ", result, "):\n",
        absl::StripAsciiWhitespace(output.substr(0, output.find('\0')))));
  }

 private:
  int (*create_)(void**, uint32_t, const char**) = nullptr;
  int (*destroy_)(void**) = nullptr;
  int (*add_)(void*, int, const void*, size_t, const char*) = nullptr;
  int (*complete_)(void*) = nullptr;
  int (*log_size_)(void*, size_t*) = nullptr;
  int (*log_)(void*, char*) = nullptr;
  int (*cubin_size_)(void*, size_t*) = nullptr;
  int (*cubin_)(void*, char*) = nullptr;
};

bool NamesDeviceRuntime(const LinkInput& input) {
  return absl::StrContains(input.bytes, "__cudaCDP") ||
         absl::StrContains(input.bytes, "cudaLaunchDevice") ||
         absl::StrContains(input.bytes, "cudaCGGetIntrinsicHandle");
}

absl::Status AddDeviceRuntime(const CudaApi& api, bool has_lto,
                              std::vector<LinkInput>& inputs) {
  const bool needed = std::ranges::any_of(inputs, NamesDeviceRuntime);
  const bool listed = std::ranges::any_of(inputs, [](const LinkInput& input) {
    return input.kind == LinkInput::kArchive &&
           absl::StrContains(input.bytes, "cuda_device_runtime");
  });
  // What LTO IR calls can't be seen.
  if (listed || !(needed || has_lto)) return absl::OkStatus();
  absl::StatusOr<std::string> library = ReadDeviceRuntime(api);
  if (!library.ok()) return needed ? library.status() : absl::OkStatus();
  inputs.push_back(
      {LinkInput::kArchive, *std::move(library), "libcudadevrt.a"});
  return absl::OkStatus();
}

}  // namespace

absl::Status Link(const CudaDevice& device, images::CudaTarget target,
                  std::vector<LinkInput> inputs, internal::Observers observers,
                  internal::UseOutput use) {
  const bool has_lto =
      std::ranges::count(inputs, LinkInput::kLtoFatbin, &LinkInput::kind) != 0;
  SE_RETURN_IF_ERROR(AddDeviceRuntime(device.api(), has_lto, inputs));
  std::vector<std::string_view> all;
  for (const LinkInput& input : inputs) all.push_back(input.bytes);
  const std::string hash = internal::ContentHash::Of(all).ToHex();
  return internal::CompileThroughCache(
      {.format = image_format::kCudaLink,
       .bytes = hash,
       .observers = observers},
      {"cuLink", CudaVersionText(device.api().version), target.ToString()},
      [&]() -> absl::StatusOr<std::string> {
        if (!has_lto) return LinkWithDriver(device, inputs);
        SE_ASSIGN_OR_RETURN(const NvJitLink linker,
                            NvJitLink::Open(device.api()));
        return linker.Link(inputs, target);
      },
      use);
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

}  // namespace stream_executor::inline v1::cuda
