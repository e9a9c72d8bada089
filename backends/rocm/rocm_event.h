// A hipEvent_t. It never calls hipEventQuery or hipEventSynchronize, which read
// the stream that recorded the event even after that is destroyed, and in HIP 6
// break a capture that the stream has begun since. The latter also locks the
// event against other threads until it completes.

#ifndef STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_EVENT_H_
#define STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_EVENT_H_

#include <memory>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/rocm/rocm_driver.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::rocm {

class RocmEvent final : public internal::EventInterface {
 public:
  // Every event of HIP's keeps time.
  static absl::StatusOr<std::unique_ptr<internal::EventInterface>> Create(
      const RocmDevice& device);

  absl::Status RecordOn(hipStream_t stream);
  // Has `stream`, which is of `device`, wait for the latest recording.
  absl::Status HoldBack(const RocmDevice& device, hipStream_t stream);

  absl::StatusOr<bool> Poll() override;
  absl::Status Wait() override;
  absl::StatusOr<absl::Duration> ElapsedSince(
      internal::EventInterface& start) override;

 private:
  using Handle = gpu::Owned<RocmTraits, hipEvent_t, &RocmApi::EventDestroy>;

  explicit RocmEvent(std::shared_ptr<const Handle> event)
      : event_(std::move(event)) {}

  static absl::StatusOr<std::shared_ptr<const Handle>> NewHandle(
      const RocmDevice& device);
  static absl::StatusOr<bool> IsComplete(const Handle& event);
  // Null if there is no recording.
  std::shared_ptr<const Handle> Latest();

  absl::Mutex mutex_;
  // A recording that others still hold is replaced rather than overwritten.
  std::shared_ptr<const Handle> event_ ABSL_GUARDED_BY(mutex_);
  bool recorded_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace stream_executor::inline v1::rocm

#endif  // STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_EVENT_H_
