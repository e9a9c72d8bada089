// Pauses between tries: at first not at all, later for up to a millisecond.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_BACKOFF_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_BACKOFF_H_

#include <algorithm>
#include <thread>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace stream_executor::inline v1::internal {

class Backoff {
 public:
  void Pause() {
    if (++tries_ <= kQuickTries) {
      std::this_thread::yield();
    } else {
      absl::SleepFor(NextSleep());
    }
  }

  // For a caller that sleeps in its own way.
  absl::Duration NextSleep() {
    sleep_ = std::min(sleep_ + sleep_ / 4, absl::Milliseconds(1));
    return sleep_;
  }

 private:
  static constexpr unsigned kQuickTries = 64;
  unsigned tries_ = 0;
  absl::Duration sleep_ = absl::Microseconds(10);
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_BACKOFF_H_
