// The OpenCL loader, opened at run time: its functions, its errors, and owners
// for its handles.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_DRIVER_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_DRIVER_H_

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/gpu/device.h"
#include "stream_executor/platform/base/status_macros.h"

// Every function that the backend calls, with the version that brought it.
// Those after 1.2 may be null. The loader passes a call on unchecked, so one
// must also not be made of a device that is too old for it.
#define SE_OPENCL_FUNCTIONS(X)             \
  X(GetPlatformIDs, 100)                   \
  X(GetPlatformInfo, 100)                  \
  X(GetDeviceIDs, 100)                     \
  X(GetDeviceInfo, 100)                    \
  X(CreateContext, 100)                    \
  X(RetainContext, 100)                    \
  X(ReleaseContext, 100)                   \
  X(GetContextInfo, 100)                   \
  X(CreateCommandQueue, 100)               \
  X(CreateCommandQueueWithProperties, 200) \
  X(RetainCommandQueue, 100)               \
  X(ReleaseCommandQueue, 100)              \
  X(GetCommandQueueInfo, 100)              \
  X(Flush, 100)                            \
  X(Finish, 100)                           \
  X(CreateBuffer, 100)                     \
  X(CreateSubBuffer, 110)                  \
  X(RetainMemObject, 100)                  \
  X(ReleaseMemObject, 100)                 \
  X(GetMemObjectInfo, 100)                 \
  X(SVMAlloc, 200)                         \
  X(SVMFree, 200)                          \
  X(CreateProgramWithSource, 100)          \
  X(CreateProgramWithBinary, 100)          \
  X(CreateProgramWithIL, 210)              \
  X(BuildProgram, 100)                     \
  X(ReleaseProgram, 100)                   \
  X(GetProgramInfo, 100)                   \
  X(GetProgramBuildInfo, 100)              \
  X(CreateKernel, 100)                     \
  X(ReleaseKernel, 100)                    \
  X(GetKernelInfo, 100)                    \
  X(GetKernelArgInfo, 120)                 \
  X(GetKernelWorkGroupInfo, 100)           \
  X(SetKernelArg, 100)                     \
  X(SetKernelArgSVMPointer, 200)           \
  X(CreateUserEvent, 110)                  \
  X(SetUserEventStatus, 110)               \
  X(ReleaseEvent, 100)                     \
  X(WaitForEvents, 100)                    \
  X(GetEventInfo, 100)                     \
  X(GetEventProfilingInfo, 100)            \
  X(EnqueueNDRangeKernel, 100)             \
  X(EnqueueReadBuffer, 100)                \
  X(EnqueueWriteBuffer, 100)               \
  X(EnqueueCopyBuffer, 100)                \
  X(EnqueueFillBuffer, 120)                \
  X(EnqueueMapBuffer, 100)                 \
  X(EnqueueUnmapMemObject, 100)            \
  X(EnqueueSVMMemcpy, 200)                 \
  X(EnqueueSVMMemFill, 200)                \
  X(EnqueueMarkerWithWaitList, 120)        \
  X(EnqueueBarrierWithWaitList, 120)

namespace stream_executor::inline v1::opencl {

struct OpenClApi {
#define SE_DECLARE(name, version) \
  gpu::Function<decltype(&::cl##name)> name = {"cl" #name};
  SE_OPENCL_FUNCTIONS(SE_DECLARE)
#undef SE_DECLARE
};

// Opens the loader once. kUnavailable says what was looked for.
absl::StatusOr<const OpenClApi*> OpenOpenClDriver();

// "clFinish failed: CL_OUT_OF_RESOURCES (-5)", with the code that fits.
absl::Status OpenClError(cl_int result, const char* function);

template <typename Handle>
class Owned;

// Calls into one OpenCL platform. A small value; thread-safe.
//
//   driver.Call(&OpenClApi::Flush, queue);
class Driver {
 public:
  template <typename Pointer>
  using Member = gpu::Function<Pointer> OpenClApi::*;

  Driver() = default;
  // Calls hold `lock`, unless it is null.
  Driver(const OpenClApi& api, absl::Mutex* lock) : api_(&api), lock_(lock) {}

  const OpenClApi& api() const { return *api_; }

  // Returns what the function does.
  template <typename Pointer, typename... Args>
  auto Try(Member<Pointer> function, Args... args) const {
    const absl::MutexLockMaybe lock(lock_);
    return (api_->*function).pointer(args...);
  }

  template <typename Pointer>
  absl::Status Check(Member<Pointer> function, cl_int result) const {
    if (result == CL_SUCCESS) return absl::OkStatus();
    return OpenClError(result, (api_->*function).name);
  }

  template <typename Pointer, typename... Args>
  absl::Status Call(Member<Pointer> function, Args... args) const {
    return Check(function, Try(function, args...));
  }

  // For a clEnqueue function, less its last three arguments.
  template <typename Pointer, typename... Args>
  absl::Status Enqueue(Member<Pointer> function, Args... args) const {
    return Call(function, args..., 0U, nullptr, nullptr);
  }

  // For a clCreate function, less its last argument.
  template <typename Pointer, typename... Args,
            typename Handle = std::invoke_result_t<Pointer, Args..., cl_int*>>
  absl::StatusOr<Owned<Handle>> Create(Member<Pointer> function,
                                       Args... args) const {
    cl_int result = CL_SUCCESS;
    Owned<Handle> handle(*this, Try(function, args..., &result));
    SE_RETURN_IF_ERROR(Check(function, result));
    return handle;
  }

  // These are for a clGet...Info function, less its last three arguments.
  template <typename T, typename Pointer, typename... Args>
  absl::StatusOr<T> Get(Member<Pointer> function, Args... args) const {
    T value = {};
    SE_RETURN_IF_ERROR(Call(function, args..., sizeof(T), &value, nullptr));
    return value;
  }
  template <typename T, typename Pointer, typename... Args>
  absl::StatusOr<std::vector<T>> GetList(Member<Pointer> function,
                                         Args... args) const {
    size_t bytes = 0;
    SE_RETURN_IF_ERROR(Call(function, args..., size_t{0}, nullptr, &bytes));
    std::vector<T> list(bytes / sizeof(T));
    if (!list.empty())
      SE_RETURN_IF_ERROR(Call(function, args..., bytes, list.data(), nullptr));
    return list;
  }
  template <typename Pointer, typename... Args>
  absl::StatusOr<std::string> GetText(Member<Pointer> function,
                                      Args... args) const {
    SE_ASSIGN_OR_RETURN(std::vector<char> text,
                        GetList<char>(function, args...));
    text.push_back('\0');
    return std::string(text.data());
  }

  void Release(cl_context context) const;
  void Release(cl_command_queue queue) const;
  void Release(cl_mem buffer) const;
  void Release(cl_program program) const;
  void Release(cl_kernel kernel) const;
  void Release(cl_event event) const;

 private:
  const OpenClApi* api_ = nullptr;
  absl::Mutex* lock_ = nullptr;
};

// One reference to an OpenCL object, or none.
template <typename Handle>
class Owned {
 public:
  Owned() = default;
  Owned(const Driver& driver, Handle handle)
      : driver_(driver), handle_(handle) {}
  Owned(Owned&& other) noexcept
      : driver_(other.driver_), handle_(std::exchange(other.handle_, {})) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(driver_, other.driver_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ != nullptr) driver_.Release(handle_);
  }

  Handle get() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  Driver driver_;
  Handle handle_ = nullptr;
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_DRIVER_H_
