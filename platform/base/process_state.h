// The times at which a driver must not be called: in a host callback, after
// fork, and while the process exits.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_PROCESS_STATE_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_PROCESS_STATE_H_

#include <atomic>
#include <memory>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace stream_executor::inline v1::internal {

class ProcessState {
 public:
  // The longest that the exit waits for work, and then for our own threads.
  static constexpr absl::Duration kPatienceAtExit = absl::Seconds(2);

  // Follows the opening of each driver, so that our exit handler runs before
  // the driver's own.
  static void Watch();
  // The part of Watch that needs no executor.
  static void WatchForks();

  static bool InCallback() { return in_callback_; }
  static bool AnyCallbackRuns() { return running_callbacks_ > 0; }
  static bool Forked() { return forked_.load(std::memory_order_relaxed); }
  static bool Exiting() { return exiting_.load(); }
  // Whether this thread is running exit's handlers and destructors, which may
  // come before our own handler. It walks the stack.
  static bool InsideExit();
  // Destructors then leave everything as it is.
  static bool Gone() { return Forked() || Exiting(); }

  static absl::Status CheckNotForked() {
    return Forked() ? Refusal() : absl::OkStatus();
  }
  static absl::Status CheckMayCallDriver() {
    return Forked() || InCallback() ? Refusal() : absl::OkStatus();
  }

  // Whether any stream of the process has a callback that hasn't returned.
  static bool HasPendingCallback() { return has_pending_callback_; }
  static void SetHasPendingCallback(bool value) {
    has_pending_callback_ = value;
  }

  // Marks the thread as running a host callback.
  class CallbackScope {
   public:
    CallbackScope() {
      in_callback_ = true;
      ++running_callbacks_;
    }
    CallbackScope(const CallbackScope&) = delete;
    ~CallbackScope() {
      in_callback_ = false;
      --running_callbacks_;
    }
  };

  // Holds up the exit while a thread of ours is in a driver. The thread checks
  // Exiting() after it has entered.
  class BackgroundScope {
   public:
    BackgroundScope() { ++in_background_; }
    BackgroundScope(const BackgroundScope&) = delete;
    ~BackgroundScope() { --in_background_; }
  };

 private:
  static absl::Status Refusal();

  static inline thread_local constinit bool in_callback_ = false;
  static inline std::atomic<bool> has_pending_callback_ = false;
  static inline std::atomic<bool> forked_ = false;
  static inline std::atomic<bool> exiting_ = false;
  static inline std::atomic<int> in_background_ = 0;
  static inline std::atomic<int> running_callbacks_ = 0;
};

// Never destroys `object`, and keeps it in sight of leak checkers.
void Abandon(const void* object);

template <typename T>
bool AbandonIfGone(std::unique_ptr<T>& object) {
  if (!ProcessState::Gone()) return false;
  Abandon(object.release());
  return true;
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_PROCESS_STATE_H_
