// Marks the waits and polls that the core makes for its own ends. Whether they
// happen depends on timing and on the backend, so they promise the caller no
// order, and the checker doesn't count them.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_OWN_WAIT_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_OWN_WAIT_H_

#include <utility>

namespace stream_executor::inline v1::internal {

class OwnWait {
 public:
  OwnWait() : outer_(std::exchange(active_, true)) {}
  OwnWait(const OwnWait&) = delete;
  ~OwnWait() { active_ = outer_; }

  // On this thread.
  static bool IsActive() { return active_; }

 private:
  static inline thread_local constinit bool active_ = false;
  const bool outer_;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_OWN_WAIT_H_
