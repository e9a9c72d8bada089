// A stream's operations, which run in order on whichever thread claims them: a
// worker, or a thread that waits.
//
//   queue.Prepare(WorkQueue::Operation::kWork, fault).work.SetFill(...);
//   Milestone done = queue.Commit();
//   done.Wait();
//
// Prepare and Commit come from one thread at a time, and the rest from any.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WORK_QUEUE_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WORK_QUEUE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/host/internal/task_graph.h"
#include "stream_executor/backends/host/internal/thread_pool.h"
#include "stream_executor/backends/host/internal/waiting.h"
#include "stream_executor/backends/host/internal/work.h"

namespace stream_executor::inline v1::host {

// The point at which a queue has run its first `ticket` operations. Queues are
// recycled and their tickets only rise, so it stays valid for ever.
struct Milestone {
  bool Reached() const;
  void Wait() const;

  WorkQueue* queue = nullptr;  // With none, it is reached.
  uint64_t ticket = 0;
};

class WorkQueue final : public WorkSource {
 public:
  // Operations are reused, so set every field of the kind.
  struct Operation {
    enum Kind : uint8_t { kWork, kGraph, kWait, kCallback, kTimestamp };

    Operation* next = nullptr;
    Kind kind = kWork;
    Fault* fault = nullptr;

    Work work;                          // kWork.
    Task* start = nullptr;              // kGraph, after its updates.
    std::vector<TaskUpdate> updates;    // Left empty.
    Milestone milestone;                // kWait.
    void (*callback)(void*) = nullptr;  // kCallback.
    void* argument = nullptr;
    std::shared_ptr<std::atomic<int64_t>> nanos;  // kTimestamp. Left null.
  };

  struct Release {
    void operator()(WorkQueue* queue) const;
  };
  // Releasing a queue waits for its work.
  using Lease = std::unique_ptr<WorkQueue, Release>;
  static Lease Acquire();

  WorkQueue();

  // Allocates only when the queue is longer than it has been.
  Operation& Prepare(Operation::Kind kind, Fault& fault);
  Milestone Commit();

  // The end of all that is committed.
  Milestone End() {
    return {.queue = this,
            .ticket = committed_.load(std::memory_order_acquire)};
  }

  State Probe() const override;
  bool Help(const Scope& scope) override;

 private:
  friend struct Milestone;

  // A claimed queue is kRunning, or kBlocked in a callback or at a milestone.
  enum class Claim : uint8_t { kFree, kRunning, kBlocked };
  // Who wants to know of a ticket: a parked queue or, if null, a sleeper.
  struct Listener {
    uint64_t ticket = 0;
    WorkQueue* parked = nullptr;
  };

  bool TryClaim();
  void Unclaim();
  // `depth` counts the waits of this thread that the call lies within.
  void WaitUntil(uint64_t ticket, int depth);
  void RunUntil(uint64_t ticket, int depth);
  bool RunOperation(Operation& operation, uint64_t ticket, int depth);
  bool Listen(Listener listener);
  void NotifyListeners();
  void FreeSpareOperations(uint64_t keep);

  ThreadPool& pool_;

  // The list runs from oldest_ through current_, the last that has run, to
  // newest_. Those before current_ are spare.
  alignas(kCacheLine) Operation* oldest_;
  Operation* newest_;
  uint64_t oldest_ticket_ = 0;
  uint64_t known_completed_ = 0;
  std::atomic<uint64_t> committed_ = 0;

  alignas(kCacheLine) Operation* current_;
  std::atomic<uint64_t> completed_ = 0;
  std::atomic<uint64_t> first_listened_ticket_ = UINT64_MAX;
  std::atomic<Claim> claim_ = Claim::kFree;

  alignas(kCacheLine) absl::Mutex mutex_;
  std::vector<Listener> listeners_ ABSL_GUARDED_BY(mutex_);
  Wakeup progress_;

  GraphRunner graph_runner_;
};

inline bool Milestone::Reached() const {
  return queue == nullptr || queue->completed_ >= ticket;
}

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WORK_QUEUE_H_
