// Lets one call at a time queue work on a stream, and numbers those calls, for
// one atomic instruction in all.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_QUEUE_LOCK_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_QUEUE_LOCK_H_

#include <atomic>
#include <cstdint>

namespace stream_executor::inline v1::internal {

// Stands for a stream's work up to some call. Later tickets are larger.
using Ticket = uint64_t;

class QueueLock {
 public:
  bool TryLock();
  void Lock() {
    if (IsOverdue() || !Take()) [[unlikely]]
      LockSlowly();
  }
  // Gives the ticket of the call that held the lock.
  Ticket Unlock() {
    const Ticket ticket = count_.load(std::memory_order_relaxed) + 1;
    count_.store(ticket, std::memory_order_release);
    return ticket;
  }

  // The last call that has returned, the last that has begun, and the next.
  Ticket Returned() const { return count_.load() & ~Ticket{1}; }
  Ticket Begun() const { return (count_.load() + 1) & ~Ticket{1}; }
  Ticket Next() const { return Begun() + 2; }

 private:
  // A thread that queues in a loop takes the lock again within nanoseconds.
  // After this many refusals of others, it gives way.
  static constexpr uint32_t kPatience = 100;

  bool Take() {
    Ticket free = count_.load(std::memory_order_relaxed) & ~Ticket{1};
    return count_.compare_exchange_strong(free, free + 1);
  }
  bool IsOverdue() const {
    return refusals_.load(std::memory_order_relaxed) >= kPatience;
  }
  void LockSlowly();

  std::atomic<Ticket> count_ = 0;  // Odd while held.
  std::atomic<uint32_t> refusals_ = 0;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_QUEUE_LOCK_H_
