#include "stream_executor/backends/cuda/cuda_driver.h"

#include <memory>
#include <string_view>

#include "absl/base/const_init.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/base/shared_library.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::cuda {
namespace {

constexpr int kOldestDriver = 12000;

bool RuinsTheContext(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:  // As by cudaDeviceReset.
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
      return true;
    default:
      return false;
  }
}

absl::StatusCode CodeOf(CUresult result) {
  switch (result) {
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
      return absl::StatusCode::kInvalidArgument;
    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_TOO_MANY_PEERS:
      return absl::StatusCode::kResourceExhausted;
    case CUDA_ERROR_NOT_FOUND:
      return absl::StatusCode::kNotFound;
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC:
    case CUDA_ERROR_CDP_NOT_SUPPORTED:
    case CUDA_ERROR_CDP_VERSION_MISMATCH:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_MERGE:
    case CUDA_ERROR_STREAM_CAPTURE_UNMATCHED:
    case CUDA_ERROR_STREAM_CAPTURE_UNJOINED:
    case CUDA_ERROR_STREAM_CAPTURE_ISOLATION:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
    case CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD:
    case CUDA_ERROR_CAPTURED_EVENT:
    case CUDA_ERROR_ILLEGAL_STATE:
      return absl::StatusCode::kFailedPrecondition;
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
      return absl::StatusCode::kUnimplemented;
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_DEVICE_NOT_LICENSED:
    case CUDA_ERROR_SYSTEM_NOT_READY:
    case CUDA_ERROR_MPS_CONNECTION_FAILED:
    case CUDA_ERROR_MPS_SERVER_NOT_READY:
    case CUDA_ERROR_MPS_MAX_CLIENTS_REACHED:
    case CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED:
      return absl::StatusCode::kUnavailable;
    default:
      return absl::StatusCode::kInternal;
  }
}

std::string_view CureForInit(CUresult result) {
  switch (result) {
    case CUDA_ERROR_NO_DEVICE:
      return "; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "; libcuda and the kernel module must be of one release: reboot "
             "after an upgrade, and take other copies off the library path";
    case CUDA_ERROR_SYSTEM_NOT_READY:
      return "; check that the driver's daemons run, such as "
             "nvidia-fabricmanager on a machine with NVSwitch";
    default:
      return "; check that nvidia-smi works";
  }
}

absl::StatusOr<int> DriverVersion(const internal::SharedLibrary& library) {
  PFN_cuDriverGetVersion_v2020 get_version = nullptr;
  if (!library.Bind("cuDriverGetVersion", get_version)) {
    return absl::UnavailableError(
        absl::StrCat(library.name(), " isn't a CUDA driver"));
  }
  int version = 0;
  const CUresult result = get_version(&version);
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    return absl::UnavailableError(absl::StrCat(
        library.name(),
        " is the CUDA toolkit's stub, which is only for linking; install "
        "NVIDIA's driver, and take the stubs folder off the library path"));
  }
  if (result != CUDA_SUCCESS) {
    return absl::UnavailableError(
        absl::StrCat("cuDriverGetVersion failed with error ", result));
  }
  if (version < kOldestDriver) {
    return absl::UnavailableError(
        absl::StrCat("the driver supports CUDA ", CudaVersionText(version),
                     "; install one for ", CudaVersionText(kOldestDriver),
                     " or later (release 525)"));
  }
  return version;
}

absl::Status BindFunctions(const internal::SharedLibrary& library,
                           CudaApi& api) {
  std::string_view missing;
  PFN_cuGetProcAddress_v12000 get_address = nullptr;
  const auto find = [&](const char* name, int version) -> void* {
    if (version > api.version) return nullptr;
    void* address = nullptr;
    CUdriverProcAddressQueryResult found = {};
    // A function that the driver lacks gives success and a null pointer.
    if (get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                    &found) != CUDA_SUCCESS)
      address = nullptr;
    if (address == nullptr && version <= kOldestDriver) missing = name;
    return address;
  };
  if (library.Bind("cuGetProcAddress_v2", get_address)) {
#define SE_CUDA_BIND(member, version)                                  \
  api.member.pointer = reinterpret_cast<decltype(api.member.pointer)>( \
      find(api.member.name, version));
    SE_CUDA_FUNCTIONS(SE_CUDA_BIND)
    SE_CUDA_BIND(StreamGetCaptureEdges, 12030)
#undef SE_CUDA_BIND
  } else {
    missing = "cuGetProcAddress_v2";
  }
  if (missing.empty()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      library.name(), " has no ", missing, "; reinstall NVIDIA's driver"));
}

absl::Status Open(CudaApi& api) {
  // The name without a version can find the toolkit's stub.
  const absl::StatusOr<internal::SharedLibrary> library =
      internal::SharedLibrary::Open({"libcuda.so.1"},
                                    "STREAMEXEC_CUDA_LIBRARY");
  if (!library.ok()) {
    return absl::UnavailableError(
        absl::StrCat(library.status().message(), "; install NVIDIA's driver"));
  }
  SE_ASSIGN_OR_RETURN(api.version, DriverVersion(*library));
  SE_RETURN_IF_ERROR(BindFunctions(*library, api));
  const CUresult result = api.Init.pointer(0);
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(CudaTraits::Error(api, result, api.Init.name).message(),
                   CureForInit(result)));
}

}  // namespace

absl::StatusOr<const CudaApi*> OpenCudaDriver() {
  static constinit absl::Mutex mutex(absl::kConstInit);
  static const CudaApi* opened = nullptr;
  absl::MutexLock lock(&mutex);
  if (opened == nullptr) {
    auto api = std::make_unique<CudaApi>();
    SE_RETURN_IF_ERROR(Open(*api));
    opened = api.release();
  }
  return opened;
}

std::string CudaVersionText(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

// The earlier form fails after a wait for a programmatic event.
absl::Status CudaTraits::GetCaptureInfo(const CudaDevice& device, Stream stream,
                                        CaptureStatus* status, CaptureId* id,
                                        Graph* graph, const GraphNode** last,
                                        size_t* count) {
  const CUgraphEdgeData* edges = nullptr;
  return device.api().StreamGetCaptureEdges
             ? device.Call(&Api::StreamGetCaptureEdges, stream, status, id,
                           graph, last, &edges, count)
             : device.Call(&Api::StreamGetCaptureInfo, stream, status, id,
                           graph, last, count);
}

absl::Status CudaTraits::Error(const Api& api, Result result,
                               const char* function) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  api.GetErrorName.pointer(result, &name);
  api.GetErrorString.pointer(result, &meaning);
  const std::string message = absl::StrCat(
      function, ": ", meaning == nullptr ? "failed" : meaning, " (",
      name == nullptr ? absl::StrCat("error ", result) : name, ")");
  if (RuinsTheContext(result)) return internal::DeviceFault(message);
  return {CodeOf(result), message};
}

}  // namespace stream_executor::inline v1::cuda
