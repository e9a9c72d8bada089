#include "stream_executor/backends/host/host_event.h"

#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::host {
namespace {

absl::Status StatusOf(const Fault& fault) {
  const std::string* message = fault.message();
  return message == nullptr ? absl::OkStatus()
                            : internal::DeviceFault(*message);
}

}  // namespace

absl::Status WaitUntilReached(Milestone milestone, const Fault& fault) {
  milestone.Wait();
  return StatusOf(fault);
}

absl::StatusOr<bool> IsReached(Milestone milestone, const Fault& fault) {
  if (!milestone.Reached()) return false;
  SE_RETURN_IF_ERROR(StatusOf(fault));
  return true;
}

void HostEvent::RecordOn(WorkQueue& queue) {
  absl::MutexLock lock(&mutex_);
  if (timing_) {
    nanos_ = std::make_shared<std::atomic<int64_t>>();
    queue.Prepare(WorkQueue::Operation::kTimestamp, fault_).nanos = nanos_;
    queue.Commit();
  }
  milestone_ = queue.End();
}

Milestone HostEvent::milestone() const {
  absl::MutexLock lock(&mutex_);
  return milestone_;
}

int64_t HostEvent::nanos() const {
  absl::MutexLock lock(&mutex_);
  return nanos_ == nullptr ? 0 : nanos_->load();
}

absl::StatusOr<absl::Duration> HostEvent::ElapsedSince(
    internal::EventInterface& start) {
  return absl::Nanoseconds(nanos() - static_cast<HostEvent&>(start).nanos());
}

}  // namespace stream_executor::inline v1::host
