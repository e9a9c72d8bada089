// How much an allocator may hold before it waits for frees, and that wait.
//
// The work ahead of a free may itself be waiting for the thread that allocates,
// as behind a gate. So a wait gives up once the work stands still, and the
// budget then doubles until that work moves again. Thread-safe.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_MEMORY_BUDGET_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_MEMORY_BUDGET_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "stream_executor/platform/internal/streams/fence.h"

namespace stream_executor::inline v1::internal {

class Budget {
 public:
  // How long work may stand still: a long kernel does too.
  static constexpr absl::Duration kPatience = absl::Seconds(2);

  // `peak` is the most bytes that have been live at once.
  uint64_t For(uint64_t peak);

  // Waits until `fence` is reached or `done` holds, which is asked first, last,
  // and whenever the work advances. False if it gave up.
  bool Await(Fence fence, absl::FunctionRef<bool()> done);
  // Whether work that a wait gave up on still hasn't moved.
  bool IsStalled() { return Doublings() > 0; }

 private:
  int Doublings();

  absl::Mutex mutex_;
  int doublings_ ABSL_GUARDED_BY(mutex_) = 0;
  Fence stalled_ ABSL_GUARDED_BY(mutex_);
  uint64_t stalled_at_ ABSL_GUARDED_BY(mutex_) = 0;  // Its progress.
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_MEMORY_BUDGET_H_
