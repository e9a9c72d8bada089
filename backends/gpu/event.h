// An event of the driver's.
//
// Calls EventCreate, EventDestroy, EventQuery, EventSynchronize and
// EventElapsedTime.

#ifndef STREAM_EXECUTOR_BACKENDS_GPU_EVENT_H_
#define STREAM_EXECUTOR_BACKENDS_GPU_EVENT_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "stream_executor/backends/gpu/device.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::gpu {

template <typename Traits>
class Event final : public internal::EventInterface {
 public:
  using Api = typename Traits::Api;
  using Handle = Owned<Traits, typename Traits::Event, &Api::EventDestroy>;

  static absl::StatusOr<std::unique_ptr<internal::EventInterface>> Create(
      const Device<Traits>& device, bool timing) {
    Handle event(device);
    SE_RETURN_IF_ERROR(device.Call(&Api::EventCreate, event.out(),
                                   timing ? 0U : Traits::kEventWithoutTiming));
    return std::make_unique<Event>(std::move(event));
  }

  explicit Event(Handle event) : event_(std::move(event)) {}

  static typename Traits::Event HandleOf(internal::EventInterface& event) {
    return static_cast<Event&>(event).event_.get();
  }

  absl::StatusOr<bool> Poll() override {
    const auto result =
        event_.device().TryRelaxed(&Api::EventQuery, event_.get());
    if (result == Traits::kNotReady) return false;
    SE_RETURN_IF_ERROR(event_.device().Check(&Api::EventQuery, result));
    return true;
  }

  absl::Status Wait() override {
    return event_.device().CallRelaxed(&Api::EventSynchronize, event_.get());
  }

  absl::StatusOr<absl::Duration> ElapsedSince(
      internal::EventInterface& start) override {
    float milliseconds = 0;
    SE_RETURN_IF_ERROR(event_.device().CallRelaxed(
        &Api::EventElapsedTime, &milliseconds, HandleOf(start), event_.get()));
    return absl::Milliseconds(milliseconds);
  }

 private:
  Handle event_;
};

}  // namespace stream_executor::inline v1::gpu

#endif  // STREAM_EXECUTOR_BACKENDS_GPU_EVENT_H_
