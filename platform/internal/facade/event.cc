#include "stream_executor/platform/event.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "stream_executor/platform/base/backoff.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1 {

using internal::Access;

Event::Event(StreamExecutor* parent,
             std::unique_ptr<internal::EventInterface> backend)
    : parent_(parent), backend_(std::move(backend)) {}

Event::~Event() {
  if (!internal::AbandonIfGone(backend_) &&
      internal::ProcessState::InCallback())
    Access::State(*parent_).reaper->Destroy({}, std::move(backend_));
}

absl::StatusOr<bool> Event::Poll() const {
  internal::Health& health = *Access::State(*parent_).health;
  SE_RETURN_IF_ERROR(health.CheckUsable());
  return health.Observe(backend_->Poll());
}

absl::Status Event::Wait(absl::Duration timeout) const {
  if (timeout == absl::InfiniteDuration()) {
    internal::Health& health = *Access::State(*parent_).health;
    SE_RETURN_IF_ERROR(internal::ProcessState::CheckMayCallDriver());
    SE_RETURN_IF_ERROR(health.Observe(backend_->Wait()));
    SE_RETURN_IF_ERROR(health.Check());
    return Access::State(*parent_).TakeLateError();
  }
  const absl::Time deadline = absl::Now() + timeout;
  for (internal::Backoff backoff;; backoff.Pause()) {
    SE_ASSIGN_OR_RETURN(const bool done, Poll());
    if (done) return Access::State(*parent_).TakeLateError();
    if (absl::Now() >= deadline) {
      return absl::DeadlineExceededError(absl::StrCat(
          "the event wasn't reached in ", absl::FormatDuration(timeout)));
    }
  }
}

absl::StatusOr<absl::Duration> Timer::Elapsed() const {
  if (phase_ != Phase::kStopped) {
    return absl::FailedPreconditionError(phase_ == Phase::kNew
                                             ? "the timer was never started"
                                             : "the timer wasn't stopped");
  }
  SE_RETURN_IF_ERROR(start_->Wait());
  SE_RETURN_IF_ERROR(stop_->Wait());
  return Access::State(*stop_->parent_)
      .health->Observe(stop_->backend_->ElapsedSince(*start_->backend_));
}

}  // namespace stream_executor::inline v1
