// A count that one thread at a time raises, without a locked instruction, and
// that any thread reads.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_COUNTER_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_COUNTER_H_

#include <atomic>
#include <cstdint>

namespace stream_executor::inline v1::internal {

class Counter {
 public:
  void Add(uint64_t amount) {
    count_.store(get() + amount, std::memory_order_relaxed);
  }
  uint64_t get() const { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> count_ = 0;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_COUNTER_H_
