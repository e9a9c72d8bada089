#include "stream_executor/collectives/internal/nccl_library.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::nccl {

using internal::SharedLibrary;

absl::StatusOr<Library> Library::Open(StreamExecutor& executor) {
  const std::string& platform = executor.GetPlatform()->Name();
  const bool is_cuda = platform == "cuda";
  if (!is_cuda && platform != "rocm") {
    return absl::UnimplementedError(absl::StrCat(
        "NCCL is for cuda and RCCL for rocm; use MPI on ", executor.name()));
  }
  const char* variable =
      is_cuda ? "STREAMEXEC_NCCL_LIBRARY" : "STREAMEXEC_RCCL_LIBRARY";
  const auto unavailable = [&](std::string_view why) {
    return absl::UnavailableError(absl::StrCat(
        why, "; install ", is_cuda ? "NCCL" : "RCCL",
        " 2.14 or later, and put it on the library path or name it in ",
        variable));
  };
  const absl::StatusOr<SharedLibrary> file =
      is_cuda ? SharedLibrary::Open({"libnccl.so.2"}, variable)
              : SharedLibrary::Open(
                    {"librccl.so.1", "/opt/rocm/lib/librccl.so.1"}, variable);
  if (!file.ok()) return unavailable(file.status().message());

  // The newest of these functions came with 2.14.
  Library library;
#define SE_NCCL_BIND(type, function, parameters)       \
  if (!file->Bind("nccl" #function, library.function)) \
    return unavailable(file->name() + " has no nccl" #function);
  SE_NCCL_FUNCTIONS(SE_NCCL_BIND)
#undef SE_NCCL_BIND
  SE_RETURN_IF_ERROR(library.BindDeviceCalls(executor, is_cuda, *file));
  return library;
}

absl::Status Library::BindDeviceCalls(StreamExecutor& executor, bool is_cuda,
                                      const SharedLibrary& library) {
  SE_ASSIGN_OR_RETURN(context_, executor.native_handle());
  ordinal_ = executor.device_ordinal();
  bool bound = false;
  if (is_cuda) {
    SE_ASSIGN_OR_RETURN(
        const SharedLibrary driver,
        SharedLibrary::Open({"libcuda.so.1"}, "STREAMEXEC_CUDA_LIBRARY"));
    bound = driver.Bind("cuCtxPushCurrent_v2", push_context_) &&
            driver.Bind("cuCtxPopCurrent_v2", pop_context_);
  } else {
    // RCCL depends on HIP, so a look-up in it finds HIP's functions.
    bound = library.Bind("hipGetDevice", get_device_) &&
            library.Bind("hipSetDevice", set_device_);
  }
  if (bound) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("can't set the current device for ", library.name()));
}

absl::Status Library::OnDevice(absl::FunctionRef<absl::Status()> call) const {
  int previous = 0;
  const int error = push_context_ != nullptr      ? push_context_(context_)
                    : get_device_(&previous) == 0 ? set_device_(ordinal_)
                                                  : -1;
  if (error != 0) {
    return absl::InternalError(
        absl::StrCat("making the device current failed with error ", error));
  }
  absl::Status status = call();
  void* popped = nullptr;
  push_context_ != nullptr ? pop_context_(&popped) : set_device_(previous);
  return status;
}

absl::Status Library::Check(std::string_view what, Result result) const {
  if (result == kSuccess || result == kInProgress) return absl::OkStatus();
  absl::StatusCode code = absl::StatusCode::kInternal;
  if (result == kInvalidArgument || result == kInvalidUsage)
    code = absl::StatusCode::kInvalidArgument;
  if (result == kSystemError || result == kRemoteError)
    code = absl::StatusCode::kUnavailable;
  if (result == kTimeout) code = absl::StatusCode::kDeadlineExceeded;
  // NCCL never clears this text, so it may be of an earlier call.
  const std::string_view detail =
      absl::NullSafeStringView(GetLastError(nullptr));
  return {code,
          absl::StrCat(what, " failed: ", GetErrorString(result),
                       detail.empty() ? "" : ". Its last message: ", detail)};
}

}  // namespace stream_executor::inline v1::nccl
