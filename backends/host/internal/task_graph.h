// A graph of work, with loops and branches, and what runs it.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_TASK_GRAPH_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_TASK_GRAPH_H_

#include <atomic>
#include <cstdint>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/inlined_vector.h"
#include "stream_executor/backends/host/internal/thread_pool.h"
#include "stream_executor/backends/host/internal/waiting.h"
#include "stream_executor/backends/host/internal/work.h"

namespace stream_executor::inline v1::host {

// What may change between the runs of a task.
struct TaskOperands {
  Work work;  // With no routine, there is none.
  // If set, the task is a test: it signals its first successor if the int32
  // there isn't zero, and else its second.
  const void* flag = nullptr;
};

// A task starts each time that it has had `signals_needed` signals, and signals
// its successors when it is done. So a task that needs one signal and has two
// predecessors is where branches meet, or a loop returns. A graph is its tasks:
// a run starts at one, and ends at the only one with no successor, to which all
// others lead. It has one run at a time.
struct Task {
  TaskOperands operands;
  absl::InlinedVector<Task*, 2> successors;
  uint32_t signals_needed = 0;
  std::atomic<uint32_t> signals = 0;
};

// New operands for a task, to apply between runs.
struct TaskUpdate {
  Task* task = nullptr;
  TaskOperands operands;
};

// Runs one graph at a time. A thread follows a chain of tasks by itself, and
// leaves the other sides of each fork here for others to take.
class GraphRunner final : public WorkSource {
 public:
  GraphRunner() : WorkSource(Kind::kShared), pool_(ThreadPool::Global()) {}

  // For a worker or a guest. After the job's fault, work is skipped and tests
  // fail, so the run soon ends.
  void Run(Task& start, const Job& job);

  State Probe() const override;
  bool Help(const Scope& scope) override;

 private:
  void Follow(Task* task, const Job& job);
  // Returns one of those that became ready, or null.
  Task* SignalSuccessors(const Task& task);

  ThreadPool& pool_;

  alignas(kCacheLine) SpinLock lock_;
  std::vector<Task*> ready_ ABSL_GUARDED_BY(lock_);
  Job job_;  // Constant while a task is ready or running.
  std::atomic<int> ready_count_ = 0;
  std::atomic<uint32_t> refills_ = 0;  // Times that ready_ ceased to be empty.

  alignas(kCacheLine) std::atomic<bool> finished_ = false;
  Wakeup finish_;
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_TASK_GRAPH_H_
