#include "stream_executor/backends/rocm/rocm_driver.h"

#include <memory>
#include <string_view>
#include <utility>

#include "absl/base/const_init.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::rocm {
namespace {

constexpr int kOldestRuntime = 5'02'00000;
// A major release may change the layout of what we pass it, as 6 did.
constexpr int kNewestMajor = 7;

// After a fault on any device, HIP 7 gives one error from every call of the
// process. That may be as ordinary as hipErrorInvalidValue.
bool HasFaulted(const RocmApi& api) {
  int device = 0;
  return api.GetDevice.pointer(&device) != hipSuccess;
}

// HIP also refuses a launch with hipErrorLaunchFailure.
bool IsRefusedLaunch(const RocmApi& api, hipError_t result,
                     std::string_view function) {
  return result == hipErrorLaunchFailure &&
         (function == api.LaunchKernel.name ||
          function == api.LaunchCooperativeKernel.name ||
          function == api.GraphAddKernelNode.name ||
          function == api.GraphExecKernelNodeSetParams.name);
}

bool RuinsTheDevice(hipError_t result) {
  switch (result) {
    case hipErrorECCNotCorrectable:
    case hipErrorIllegalAddress:
    case hipErrorLaunchTimeOut:
    case hipErrorAssert:
    case hipErrorLaunchFailure:
      return true;
    default:
      return false;
  }
}

absl::StatusCode CodeOf(hipError_t result) {
  switch (result) {
    case hipErrorInvalidValue:
    case hipErrorInvalidConfiguration:
    case hipErrorInvalidImage:
    case hipErrorInvalidKernelFile:
    case hipErrorSharedObjectSymbolNotFound:
    case hipErrorLaunchOutOfResources:
    case hipErrorCooperativeLaunchTooLarge:
      return absl::StatusCode::kInvalidArgument;
    case hipErrorOutOfMemory:
      return absl::StatusCode::kResourceExhausted;
    case hipErrorNotFound:
      return absl::StatusCode::kNotFound;
    case hipErrorNoBinaryForGpu:
    case hipErrorSharedObjectInitFailed:
    case hipErrorStreamCaptureUnsupported:
    case hipErrorStreamCaptureInvalidated:
    case hipErrorStreamCaptureMerge:
    case hipErrorStreamCaptureUnmatched:
    case hipErrorStreamCaptureUnjoined:
    case hipErrorStreamCaptureIsolation:
    case hipErrorStreamCaptureImplicit:
    case hipErrorStreamCaptureWrongThread:
    case hipErrorCapturedEvent:
    case hipErrorIllegalState:
      return absl::StatusCode::kFailedPrecondition;
    case hipErrorNotSupported:
    case hipErrorPeerAccessUnsupported:
      return absl::StatusCode::kUnimplemented;
    case hipErrorDeinitialized:
    case hipErrorNoDevice:
      return absl::StatusCode::kUnavailable;
    default:
      return absl::StatusCode::kInternal;
  }
}

absl::Status BindFunctions(RocmApi& api) {
  std::string_view missing;
#define SE_HIP_BIND(member, symbol) \
  api.library.Bind(#symbol, api.member.pointer);
#define SE_HIP_REQUIRE(member, symbol) \
  if (!api.member && missing.empty()) missing = #symbol;
  SE_HIP_FUNCTIONS(SE_HIP_BIND)
  SE_HIP_REQUIRED_FUNCTIONS(SE_HIP_REQUIRE)
#undef SE_HIP_REQUIRE
#undef SE_HIP_BIND
  if (missing.empty()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      api.library.name(), " has no ", missing, "; install AMD's HIP runtime, ",
      HipVersionText(kOldestRuntime), " or later"));
}

absl::Status Initialize(RocmApi& api) {
  const auto unavailable = [&](hipError_t result, const char* function) {
    return absl::UnavailableError(absl::StrCat(
        RocmTraits::Error(api, result, function).message(),
        "; check rocminfo, HIP_VISIBLE_DEVICES, and that you may open "
        "/dev/kfd"));
  };
  if (const hipError_t result = api.Init.pointer(0); result != hipSuccess) {
    // Without a GPU, some releases call the device invalid.
    return unavailable(
        result == hipErrorInvalidDevice ? hipErrorNoDevice : result,
        api.Init.name);
  }
  hipError_t result = api.RuntimeGetVersion.pointer(&api.version);
  if (result != hipSuccess)
    return unavailable(result, api.RuntimeGetVersion.name);
  if (api.version < kOldestRuntime || api.major() > kNewestMajor) {
    return absl::UnavailableError(absl::StrCat(
        api.library.name(), " is HIP ", HipVersionText(api.version),
        "; install one from ", HipVersionText(kOldestRuntime), " to ",
        kNewestMajor, ".x, and name it in STREAMEXEC_HIP_LIBRARY"));
  }
  result = api.GetDeviceCount.pointer(&api.device_count);
  if (result == hipSuccess && api.device_count < 1) result = hipErrorNoDevice;
  if (result != hipSuccess) return unavailable(result, api.GetDeviceCount.name);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<const RocmApi*> OpenRocmDriver() {
  static constinit absl::Mutex mutex(absl::kConstInit);
  static const RocmApi* opened = nullptr;
  absl::MutexLock lock(&mutex);
  if (opened != nullptr) return opened;

  // ROCm's installer doesn't always put its folder on the library path.
  absl::StatusOr<internal::SharedLibrary> library =
      internal::SharedLibrary::Open(
          {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
           "/opt/rocm/lib/libamdhip64.so"},
          "STREAMEXEC_HIP_LIBRARY");
  if (!library.ok()) {
    return absl::UnavailableError(absl::StrCat(
        library.status().message(), "; install AMD's HIP runtime (ROCm)"));
  }
  auto api = std::make_unique<RocmApi>(RocmApi{.library = *std::move(library)});
  SE_RETURN_IF_ERROR(BindFunctions(*api));
  SE_RETURN_IF_ERROR(Initialize(*api));
  return opened = api.release();
}

std::string HipVersionText(int version) {
  return absl::StrCat(version / 10'000'000, ".", version / 100'000 % 100);
}

absl::Status RocmTraits::Error(const Api& api, Result result,
                               const char* function) {
  const std::string message =
      absl::StrCat(function, ": ", api.GetErrorString.pointer(result), " (",
                   api.GetErrorName.pointer(result), ")");
  if (HasFaulted(api)) return internal::DeviceFault(message);
  if (IsRefusedLaunch(api, result, function))
    return absl::InvalidArgumentError(message);
  if (RuinsTheDevice(result)) return internal::DeviceFault(message);
  return {CodeOf(result), message};
}

}  // namespace stream_executor::inline v1::rocm
