// A mutex that every run takes, and that threads seldom compete for. Locking
// and unlocking cost one atomic exchange, where absl::Mutex needs two. A
// waiting thread polls.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_COMMANDS_LIGHT_MUTEX_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_COMMANDS_LIGHT_MUTEX_H_

#include "absl/base/thread_annotations.h"
#include "stream_executor/platform/internal/streams/queue_lock.h"

namespace stream_executor::inline v1::internal {

class ABSL_LOCKABLE LightMutex {
 public:
  class ABSL_SCOPED_LOCKABLE Lock {
   public:
    explicit Lock(LightMutex* mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex)
        : lock_(mutex->lock_) {
      lock_.Lock();
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() ABSL_UNLOCK_FUNCTION() { lock_.Unlock(); }

   private:
    QueueLock& lock_;
  };

  // For the compiler's analysis alone.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

 private:
  QueueLock lock_;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_COMMANDS_LIGHT_MUTEX_H_
