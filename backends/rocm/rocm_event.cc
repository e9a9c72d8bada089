#include "stream_executor/backends/rocm/rocm_event.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "absl/memory/memory.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::rocm {
namespace {

using Clock = std::chrono::steady_clock;

// A wait spins this long. Then its naps add at most a sixteenth to it.
constexpr Clock::duration kSpin = std::chrono::microseconds(500);
constexpr Clock::duration kLongestNap = std::chrono::milliseconds(1);

}  // namespace

absl::StatusOr<std::unique_ptr<internal::EventInterface>> RocmEvent::Create(
    const RocmDevice& device) {
  SE_ASSIGN_OR_RETURN(auto event, NewHandle(device));
  return absl::WrapUnique(new RocmEvent(std::move(event)));
}

absl::StatusOr<std::shared_ptr<const RocmEvent::Handle>> RocmEvent::NewHandle(
    const RocmDevice& device) {
  auto event = std::make_shared<Handle>(device);
  SE_RETURN_IF_ERROR(device.Call(&RocmApi::EventCreate, event->out(), 0U));
  return event;
}

// The time from an event to itself is "not ready" until it completes.
absl::StatusOr<bool> RocmEvent::IsComplete(const Handle& event) {
  float milliseconds = 0;
  const hipError_t result = event.device().TryRelaxed(
      &RocmApi::EventElapsedTime, &milliseconds, event.get(), event.get());
  if (result == hipErrorNotReady) return false;
  SE_RETURN_IF_ERROR(event.device().Check(&RocmApi::EventElapsedTime, result));
  return true;
}

std::shared_ptr<const RocmEvent::Handle> RocmEvent::Latest() {
  absl::MutexLock lock(&mutex_);
  return recorded_ ? event_ : nullptr;
}

absl::Status RocmEvent::RecordOn(hipStream_t stream) {
  absl::MutexLock lock(&mutex_);
  const bool is_held = event_.use_count() > 1;
  std::shared_ptr<const Handle> event = event_;
  if (is_held) {
    SE_ASSIGN_OR_RETURN(event, NewHandle(event_->device()));
  }
  SE_RETURN_IF_ERROR(
      event->device().Call(&RocmApi::EventRecord, event->get(), stream));
  event_ = std::move(event);
  recorded_ = true;
  return absl::OkStatus();
}

absl::Status RocmEvent::HoldBack(const RocmDevice& device, hipStream_t stream) {
  const std::shared_ptr<const Handle> event = Latest();
  if (event == nullptr) return absl::OkStatus();
  // HIP 5 would read the recording stream, which may be gone by now.
  SE_ASSIGN_OR_RETURN(const bool complete, IsComplete(*event));
  if (complete) return absl::OkStatus();
  const hipError_t result =
      device.Try(&RocmApi::StreamWaitEvent, stream, event->get(), 0U);
  // The recording is older than a capture that its stream now has open.
  if (result == hipErrorStreamCaptureIsolation) return Wait();
  return device.Check(&RocmApi::StreamWaitEvent, result);
}

absl::StatusOr<bool> RocmEvent::Poll() {
  const std::shared_ptr<const Handle> event = Latest();
  if (event == nullptr) return true;
  return IsComplete(*event);
}

absl::Status RocmEvent::Wait() {
  const std::shared_ptr<const Handle> event = Latest();
  if (event == nullptr) return absl::OkStatus();
  for (const Clock::time_point start = Clock::now();;) {
    SE_ASSIGN_OR_RETURN(const bool complete, IsComplete(*event));
    if (complete) return absl::OkStatus();
    if (const Clock::duration waited = Clock::now() - start; waited < kSpin) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(waited / 16, kLongestNap));
    }
  }
}

absl::StatusOr<absl::Duration> RocmEvent::ElapsedSince(
    internal::EventInterface& start) {
  const auto first = static_cast<RocmEvent&>(start).Latest();
  const auto last = Latest();
  if (first == nullptr || last == nullptr)
    return absl::FailedPreconditionError("an event was never recorded");
  float milliseconds = 0;
  SE_RETURN_IF_ERROR(last->device().CallRelaxed(
      &RocmApi::EventElapsedTime, &milliseconds, first->get(), last->get()));
  return absl::Milliseconds(milliseconds);
}

}  // namespace stream_executor::inline v1::rocm
