// Calls into a driver of the CUDA and HIP family. The templates of this folder
// hold what the two backends share, and take a traits class like this:
//
//   struct Traits {
//     struct Api;  // A Function for each call, named as in CUDA without `cu`.
//     using Result = ...;  // Zero is success.
//     using Context = ...;
//     using Stream = ...;  // And Event, Graph, GraphNode, GraphExec,
//                          // UserObject, CaptureStatus and CaptureId.
//     static constexpr Result kNotReady, kCaptureImplicit;
//     static constexpr auto kRelaxedCapture;  // The capture mode.
//     static constexpr unsigned kNonBlockingStream, kEventWithoutTiming,
//         kSetCaptureDependencies, kNoDestructorSync, kMoveUserObject;
//
//     // Runs `call` with `context` current, and restores the old one.
//     static Result WhileCurrent(const Api&, Context context, auto call);
//     // Takes the six parameters of StreamGetCaptureInfo.
//     static absl::Status GetCaptureInfo(const Device<Traits>&, ...);
//     static absl::Status Error(const Api&, Result, const char* function);
//   };
//
// Each header lists the members of Api that it calls.

#ifndef STREAM_EXECUTOR_BACKENDS_GPU_DEVICE_H_
#define STREAM_EXECUTOR_BACKENDS_GPU_DEVICE_H_

#include <utility>

#include "absl/status/status.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::gpu {

// One function of a vendor's library. It is null if the library is too old.
template <typename Pointer>
struct Function {
  explicit operator bool() const { return pointer != nullptr; }

  const char* name = "";
  Pointer pointer = nullptr;
};

// kUnimplemented, for a call of a null Function.
absl::Status MissingFunction(const char* name);

// A driver and one of its devices. A small value; thread-safe.
//
//   device.Call(&Api::StreamWaitEvent, stream, event, 0U);
//
// Calls ThreadExchangeStreamCaptureMode, if the driver has it.
template <typename Traits>
class Device {
 public:
  using Api = typename Traits::Api;
  using Context = typename Traits::Context;
  using Result = typename Traits::Result;

  Device(const Api& api, Context context) : api_(&api), context_(context) {}

  const Api& api() const { return *api_; }
  Context context() const { return context_; }

  // For calls that queue work, and others that can't disturb a capture.
  template <typename Pointer, typename... Args>
  absl::Status Call(Function<Pointer> Api::* function, Args... args) const {
    if (!(api_->*function)) [[unlikely]]
      return MissingFunction((api_->*function).name);
    return Check(function, Try(function, args...));
  }

  // For calls that wait, query, allocate, free, load or unload. In the default
  // capture mode, they would break a capture that any thread has open.
  template <typename Pointer, typename... Args>
  absl::Status CallRelaxed(Function<Pointer> Api::* function,
                           Args... args) const {
    if (!(api_->*function)) return MissingFunction((api_->*function).name);
    return Check(function, TryRelaxed(function, args...));
  }

  // For a free, an unload or a destruction.
  template <typename Pointer, typename Handle>
  void Release(Function<Pointer> Api::* function, Handle handle) const {
    internal::WarnOfFailedRelease(CallRelaxed(function, handle));
  }

  // Calls with the driver's own result, for a function that exists.
  template <typename Pointer, typename... Args>
  Result Try(Function<Pointer> Api::* function, Args... args) const {
    return Traits::WhileCurrent(
        *api_, context_, [&] { return (api_->*function).pointer(args...); });
  }

  template <typename Pointer, typename... Args>
  Result TryRelaxed(Function<Pointer> Api::* function, Args... args) const {
    const auto exchange = api_->ThreadExchangeStreamCaptureMode.pointer;
    auto mode = Traits::kRelaxedCapture;
    const bool exchanged = exchange != nullptr && exchange(&mode) == Result{};
    const Result result = Try(function, args...);
    if (exchanged) static_cast<void>(exchange(&mode));
    return result;
  }

  template <typename Pointer>
  absl::Status Check(Function<Pointer> Api::* function, Result result) const {
    if (result == Result{}) [[likely]]
      return absl::OkStatus();
    return Traits::Error(*api_, result, (api_->*function).name);
  }

 private:
  const Api* api_;
  Context context_;
};

// Owns a driver's handle, which it gives to the Api member `kDestroy` unless it
// is null.
//
//   Owned<Traits, Graph, &Api::GraphDestroy> graph(device);
//   SE_RETURN_IF_ERROR(device.Call(&Api::GraphCreate, graph.out(), 0U));
template <typename Traits, typename Handle, auto kDestroy>
class Owned {
 public:
  explicit Owned(const Device<Traits>& device) : device_(device) {}
  Owned(Owned&& other) noexcept
      : device_(other.device_), handle_(std::exchange(other.handle_, {})) {}
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    if (handle_ != Handle{}) device_.Release(kDestroy, handle_);
  }

  const Device<Traits>& device() const { return device_; }
  Handle get() const { return handle_; }
  // For the call that makes the handle.
  Handle* out() { return &handle_; }

 private:
  Device<Traits> device_;
  Handle handle_ = {};
};

}  // namespace stream_executor::inline v1::gpu

#endif  // STREAM_EXECUTOR_BACKENDS_GPU_DEVICE_H_
