// NCCL or RCCL, opened at run time for one executor's device.

#ifndef STREAM_EXECUTOR_COLLECTIVES_INTERNAL_NCCL_LIBRARY_H_
#define STREAM_EXECUTOR_COLLECTIVES_INTERNAL_NCCL_LIBRARY_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/collectives/internal/nccl_abi.h"
#include "stream_executor/platform/base/shared_library.h"

namespace stream_executor::inline v1::nccl {

// A value; thread-safe.
class Library : public Functions {
 public:
  // libnccl.so.2 or librccl.so.1, or the file that STREAMEXEC_NCCL_LIBRARY or
  // STREAMEXEC_RCCL_LIBRARY names.
  static absl::StatusOr<Library> Open(StreamExecutor& executor);

  // Returns `call()`, run with the device current, and restores the old one.
  absl::Status OnDevice(absl::FunctionRef<absl::Status()> call) const;

  // kInProgress is no error. `what` is "an all-reduce".
  absl::Status Check(std::string_view what, Result result) const;

 private:
  absl::Status BindDeviceCalls(StreamExecutor& executor, bool is_cuda,
                               const internal::SharedLibrary& library);

  // For CUDA.
  void* context_ = nullptr;
  int (*push_context_)(void*) = nullptr;
  int (*pop_context_)(void**) = nullptr;
  // For HIP.
  int ordinal_ = 0;
  int (*get_device_)(int*) = nullptr;
  int (*set_device_)(int) = nullptr;
};

}  // namespace stream_executor::inline v1::nccl

#endif  // STREAM_EXECUTOR_COLLECTIVES_INTERNAL_NCCL_LIBRARY_H_
