// What the scheduler waits with: a clock, a pause, a spin lock and a wake-up.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WAITING_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WAITING_H_

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"

namespace stream_executor::inline v1::host {

inline constexpr size_t kCacheLine = 64;
inline constexpr auto kRelaxed = std::memory_order_relaxed;

inline int64_t NowNanos() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

inline void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// For sections of a few instructions, where sleeping costs more than it saves.
class ABSL_LOCKABLE SpinLock {
 public:
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int turn = 0; held_.load(std::memory_order_relaxed); ++turn) {
        turn < kTurnsBeforeYield ? Pause() : static_cast<void>(sched_yield());
      }
    }
  }
  void Unlock() ABSL_UNLOCK_FUNCTION() {
    held_.store(false, std::memory_order_release);
  }

 private:
  static constexpr int kTurnsBeforeYield = 256;
  std::atomic<bool> held_ = false;
};

// Lets threads sleep until a condition holds. The condition is made of
// sequentially consistent atomics, and Notify follows each change to it. With
// nobody asleep, Notify is one load.
class Wakeup {
 public:
  void SleepUntil(absl::FunctionRef<bool()> condition) {
    ++sleepers_;
    for (uint32_t round = round_; !condition(); round = round_) {
      syscall(SYS_futex, &round_, FUTEX_WAIT_PRIVATE, round, nullptr);
    }
    --sleepers_;
  }

  void Notify() {
    if (sleepers_ == 0) return;
    ++round_;
    syscall(SYS_futex, &round_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

 private:
  std::atomic<uint32_t> sleepers_ = 0;
  std::atomic<uint32_t> round_ = 0;
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WAITING_H_
