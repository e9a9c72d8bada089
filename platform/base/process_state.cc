#include "stream_executor/platform/base/process_state.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unwind.h>

#include <cstdlib>

#include "absl/time/clock.h"
#include "stream_executor/platform/base/backoff.h"

namespace stream_executor::inline v1::internal {

void ProcessState::WatchForks() {
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { forked_ = true; });
}

void ProcessState::Watch() {
  WatchForks();
  std::atexit([] {
    if (exiting_.exchange(true) || Forked()) return;
    // An unload waits for running kernels, which may never end.
    const absl::Time deadline = absl::Now() + kPatienceAtExit;
    for (Backoff backoff; in_background_ > 0 && absl::Now() < deadline;)
      backoff.Pause();
  });
}

bool ProcessState::InsideExit() {
  static const auto kExit =
      reinterpret_cast<_Unwind_Ptr>(dlsym(RTLD_DEFAULT, "exit"));
  bool found = false;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* result) {
        if (_Unwind_GetRegionStart(frame) != kExit) return _URC_NO_REASON;
        *static_cast<bool*>(result) = true;
        return _URC_END_OF_STACK;
      },
      &found);
  return found;
}

absl::Status ProcessState::Refusal() {
  return absl::FailedPreconditionError(
      Forked() ? "a device can't be used after fork, once the parent has "
                 "opened a platform; fork earlier, or exec in the child"
               : "a host callback can't make a call that needs the device; "
                 "hand the work to another thread");
}

void Abandon(const void* object) {
  // Without a lock, which a thread that fork left behind might hold.
  struct Entry {
    const void* object;
    Entry* next;
  };
  static std::atomic<Entry*> last = nullptr;
  auto* entry = new Entry{object, nullptr};
  entry->next = last.exchange(entry);
}

}  // namespace stream_executor::inline v1::internal
