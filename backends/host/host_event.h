// A point in a host stream.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_HOST_EVENT_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_HOST_EVENT_H_

#include <atomic>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/host/internal/work.h"
#include "stream_executor/backends/host/internal/work_queue.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::host {

// Both give the executor's fault, once the work before `milestone` has stopped.
absl::Status WaitUntilReached(Milestone milestone, const Fault& fault);
absl::StatusOr<bool> IsReached(Milestone milestone, const Fault& fault);

class HostEvent final : public internal::EventInterface {
 public:
  HostEvent(Fault& fault, bool timing) : fault_(fault), timing_(timing) {}

  // Counts as queuing work on `queue`, though only a timing event adds to it.
  void RecordOn(WorkQueue& queue);
  Milestone milestone() const;

  absl::StatusOr<bool> Poll() override {
    return IsReached(milestone(), fault_);
  }
  absl::Status Wait() override { return WaitUntilReached(milestone(), fault_); }
  absl::StatusOr<absl::Duration> ElapsedSince(
      internal::EventInterface& start) override;

 private:
  int64_t nanos() const;

  Fault& fault_;
  const bool timing_;
  mutable absl::Mutex mutex_;
  Milestone milestone_ ABSL_GUARDED_BY(mutex_);
  // Shared with the queue, since the event may be destroyed first.
  std::shared_ptr<std::atomic<int64_t>> nanos_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_HOST_EVENT_H_
