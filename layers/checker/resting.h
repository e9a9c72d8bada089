// Holds what was freed for a while, so that its addresses aren't used again and
// a late use is seen as one. Thread-safe.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_RESTING_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_RESTING_H_

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"

namespace stream_executor::inline v1::internal::layers {

class Resting {
 public:
  using Release = absl::AnyInvocable<void() &&>;

  explicit Resting(uint64_t capacity) : capacity_(capacity) {}
  ~Resting() { ReleaseAll(); }

  // The oldest are released to make room. The newest always stays.
  void Add(uint64_t size, Release release) {
    {
      absl::MutexLock lock(&mutex_);
      entries_.emplace_back(size, std::move(release));
      total_ += size;
    }
    ReleaseBeyond(std::max(capacity_, size));
  }
  void ReleaseAll() { ReleaseBeyond(0); }

 private:
  void ReleaseBeyond(uint64_t size) {
    while (true) {
      absl::ReleasableMutexLock lock(&mutex_);
      if (total_ <= size) return;
      auto [oldest_size, release] = std::move(entries_.front());
      entries_.pop_front();
      total_ -= oldest_size;
      lock.Release();
      std::move(release)();
    }
  }

  const uint64_t capacity_;
  absl::Mutex mutex_;
  std::deque<std::pair<uint64_t, Release>> entries_ ABSL_GUARDED_BY(mutex_);
  uint64_t total_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_RESTING_H_
