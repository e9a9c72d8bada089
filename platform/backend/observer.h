// The core's hooks, for the layers that ExecutorOptions puts round a backend:
// the checker and the trace.
//
// A layer wraps the backend's objects, and so sees every call that reaches
// them. Through these hooks the core tells it of the rest, such as an
// allocation that comes from the cache. Each hook does nothing by default, and
// the core calls it on every layer of the executor, from the outermost in.
//
// Hooks come from any thread. Those marked "no driver" may come from a host
// callback.

#ifndef STREAM_EXECUTOR_PLATFORM_BACKEND_OBSERVER_H_
#define STREAM_EXECUTOR_PLATFORM_BACKEND_OBSERVER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/platform.h"

namespace stream_executor::inline v1::internal {

class Observer {
 public:
  // Memory. `stream` is null outside stream order. No driver.

  virtual void OnAllocate(const DeviceMemoryBase& /*memory*/,
                          StreamInterface* /*stream*/) {}
  // An error refuses the free.
  virtual absl::Status BeforeFree(const DeviceMemoryBase& /*memory*/,
                                  StreamInterface* /*stream*/) {
    return absl::OkStatus();
  }
  virtual void OnFree(const DeviceMemoryBase& /*memory*/) {}
  virtual void OnHostAllocate(const void* /*address*/, uint64_t /*size*/) {}
  virtual void OnHostFree(const void* /*address*/, uint64_t /*size*/) {}

  // Modules.

  // A load was served by a module that was loaded already.
  virtual void OnSharedLoad() {}
  // The outermost layer's `module` has lost its last reference. No driver.
  virtual void OnUnload(ModuleInterface& /*module*/) {}
  // A compile, or the disk cache in its place, has just taken so long.
  virtual void OnCompile(absl::Duration /*time*/, bool /*from_cache*/) {}

  // Streams.

  // Gives this layer's `stream` its Stream::id(), before any work. The core's
  // own streams have none.
  virtual void OnNewStream(StreamInterface& /*stream*/, uint64_t /*id*/) {}
  // What this layer's `stream` wraps. The core follows a stream's progress
  // below all layers, since its polls promise the caller no order.
  virtual StreamInterface& InnerStream(StreamInterface& stream) {
    return stream;
  }

  // Whether a large copy may go through streams of the core's own.
  virtual bool AllowsStaging() const { return true; }

  enum class Wait : uint8_t {
    kAllWork,   // SynchronizeAllActivity.
    kInternal,  // For one stream, below all layers: before a flag is read, say.
  };
  // Must call `wait`.
  virtual absl::Status AroundWait(Wait /*kind*/,
                                  absl::FunctionRef<absl::Status()> wait) {
    return wait();
  }

  // Another executor, whose layers may differ, has been given something of
  // this one's. `user` is its backend, with those layers.

  virtual void OnUseBy(StreamExecutorInterface& /*user*/,
                       const DeviceMemoryBase& /*memory*/) {}
  // Gives the event in the form that `user`'s streams can wait for.
  virtual EventInterface& OnWaitBy(StreamExecutorInterface& /*user*/,
                                   EventInterface& event) {
    return event;
  }

  // Reports.

  // A kernel is given an argument of the wrong kind. An error refuses it. No
  // driver.
  virtual absl::Status OnWrongKind(std::string_view /*details*/) {
    return absl::OkStatus();
  }

  // After a wait: an error that was found after its own call had returned.
  virtual absl::Status TakeLateError() { return absl::OkStatus(); }
  // `modules` describes those that are still loaded. No driver.
  virtual absl::Status CheckForLeaks(
      absl::FunctionRef<std::vector<std::string>()> /*modules*/) {
    return absl::OkStatus();
  }
  // The process is exiting, and the drivers' own handlers come next.
  virtual void OnExit() {}

 protected:
  ~Observer() = default;
};

// An executor's layers, the outermost first. Most executors have none.
using Observers = absl::Span<Observer* const>;

// Calls `wait` inside each layer's AroundWait.
inline absl::Status ObservedWait(Observers observers, Observer::Wait kind,
                                 absl::FunctionRef<absl::Status()> wait) {
  if (observers.empty()) return wait();
  return observers[0]->AroundWait(
      kind, [&] { return ObservedWait(observers.subspan(1), kind, wait); });
}

struct LayeredBackend {
  std::unique_ptr<StreamExecutorInterface> outermost;
  StreamExecutorInterface* bare;  // The platform's own, inside `outermost`.
  std::vector<Observer*> observers = {};
};

// Wraps a backend in the layers that `options` asks for. It is defined in
// layers/, so that the core needs none of their headers. Executors with equal
// `platform` may share memory and events.
absl::StatusOr<LayeredBackend> AddLayers(
    std::unique_ptr<StreamExecutorInterface> backend,
    const ExecutorOptions& options, const std::string& executor_name,
    const void* platform);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BACKEND_OBSERVER_H_
