// Events. An OpenCL event stands for one command, so each recording is a new
// marker. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_EVENT_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_EVENT_H_

#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "stream_executor/backends/opencl/internal/device.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::opencl {

// One point in a queue. It can be waited for before it is placed.
class Marker {
 public:
  explicit Marker(std::shared_ptr<Device> device)
      : device_(std::move(device)) {}

  // Called once. It flushes, as another queue's wait for the marker requires.
  absl::Status Place(cl_command_queue queue);
  // Lets waiters go on after Place has failed.
  void Abandon() { placed_.Notify(); }

  absl::StatusOr<bool> Poll() const;
  absl::Status Wait() const;

  const Device& device() const { return *device_; }
  // Null unless it is placed.
  cl_event handle() const {
    return placed_.HasBeenNotified() ? event_.get() : nullptr;
  }

 private:
  const std::shared_ptr<Device> device_;
  Owned<cl_event> event_;
  absl::Notification placed_;
};

class OpenClEvent final : public internal::EventInterface {
 public:
  absl::StatusOr<bool> Poll() override;
  absl::Status Wait() override;
  absl::StatusOr<absl::Duration> ElapsedSince(
      internal::EventInterface& start) override;

  // Null before the first recording.
  std::shared_ptr<const Marker> marker() const;
  void set_marker(std::shared_ptr<const Marker> marker);

 private:
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Marker> marker_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_EVENT_H_
