// A value for each executor, found without a lock. Thread-safe, though the
// values needn't be.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_PER_EXECUTOR_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_PER_EXECUTOR_H_

#include <atomic>
#include <utility>

#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::internal {

template <typename T>
class PerExecutor {
 public:
  PerExecutor() = default;
  PerExecutor(PerExecutor&& other) noexcept
      : head_(other.head_.exchange(nullptr)) {}
  ~PerExecutor() {
    for (Entry* entry = head_; entry != nullptr;) {
      delete std::exchange(entry, entry->next);
    }
  }

  T* Find(const StreamExecutor* executor) const {
    return FindFrom(head_, executor);
  }

  T& FindOrAdd(const StreamExecutor* executor) {
    for (Entry* head = head_;;) {
      if (T* found = FindFrom(head, executor)) return *found;
      auto* entry = new Entry{executor, head};
      if (head_.compare_exchange_strong(head, entry)) return entry->value;
      delete entry;
    }
  }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (Entry* entry = head_; entry != nullptr; entry = entry->next) {
      visit(entry->value);
    }
  }

 private:
  struct Entry {
    const StreamExecutor* executor;
    Entry* next;
    T value = {};
  };

  static T* FindFrom(Entry* entry, const StreamExecutor* executor) {
    while (entry != nullptr && entry->executor != executor) entry = entry->next;
    return entry == nullptr ? nullptr : &entry->value;
  }

  std::atomic<Entry*> head_ = nullptr;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_PER_EXECUTOR_H_
