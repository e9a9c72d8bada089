// Events mark a point in a stream, and timers measure between two.
//
//   producer->RecordEvent(*event);
//   consumer->WaitFor(*event);
//
// Both are thread-safe, and may be destroyed with work in flight. Their
// executor must outlive them.

#ifndef STREAM_EXECUTOR_PLATFORM_EVENT_H_
#define STREAM_EXECUTOR_PLATFORM_EVENT_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace stream_executor::inline v1 {

class Stream;
class StreamExecutor;
namespace internal {
class EventInterface;
}  // namespace internal

// Stands for its latest recording. One that was never recorded is complete.
class Event final {
 public:
  ~Event();

  StreamExecutor* parent() const { return parent_; }

  // Whether the work before the recording has finished.
  absl::StatusOr<bool> Poll() const;
  // Blocks until it has, or gives kDeadlineExceeded.
  absl::Status Wait(absl::Duration timeout = absl::InfiniteDuration()) const;

 private:
  friend class Stream;
  friend class StreamExecutor;
  friend class Timer;
  Event(StreamExecutor* parent,
        std::unique_ptr<internal::EventInterface> backend);

  StreamExecutor* parent_;
  std::unique_ptr<internal::EventInterface> backend_;
};

// Device time between Stream::StartTimer and Stream::StopTimer.
class Timer final {
 public:
  // Waits for the stop. kFailedPrecondition unless started and then stopped.
  absl::StatusOr<absl::Duration> Elapsed() const;

 private:
  friend class Stream;
  friend class StreamExecutor;
  enum class Phase : uint8_t { kNew, kStarted, kStopped };
  Timer(std::unique_ptr<Event> start, std::unique_ptr<Event> stop)
      : start_(std::move(start)), stop_(std::move(stop)) {}

  std::unique_ptr<Event> start_;
  std::unique_ptr<Event> stop_;
  std::atomic<Phase> phase_ = Phase::kNew;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_EVENT_H_
