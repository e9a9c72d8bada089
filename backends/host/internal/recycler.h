// Keeps objects for reuse and never frees them, so that a stale pointer to one
// is always safe to follow. That is what lets threads share work without
// counting references. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_RECYCLER_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_RECYCLER_H_

#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace stream_executor::inline v1::host {

template <typename T>
class Recycler {
 public:
  static Recycler& Global() {
    static auto* const recycler = new Recycler;
    return *recycler;
  }

  T* Take() {
    absl::MutexLock lock(&mutex_);
    if (spare_.empty()) return all_.emplace_back(new T);
    T* object = spare_.back();
    spare_.pop_back();
    return object;
  }

  void GiveBack(T* object) {
    absl::MutexLock lock(&mutex_);
    spare_.push_back(object);
  }

 private:
  absl::Mutex mutex_;
  std::vector<T*> all_ ABSL_GUARDED_BY(mutex_);  // For leak checkers to see.
  std::vector<T*> spare_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_RECYCLER_H_
