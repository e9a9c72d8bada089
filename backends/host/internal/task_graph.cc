// Invariants:
//   - A thread that leaves tasks in ready_ comes back for them, so a run never
//     depends on help.
//   - The graph may be freed once its last task has run. So a thread that has
//     sent its last signal, and holds no ready task, doesn't touch it again.

#include "stream_executor/backends/host/internal/task_graph.h"

#include <cstring>

#include "stream_executor/backends/host/internal/block_loop.h"

namespace stream_executor::inline v1::host {
namespace {

// Returns whether the task can now start.
bool Signal(Task& task) {
  const uint32_t needed = task.signals_needed;
  if (needed == 1) return true;
  if (task.signals.fetch_add(1, std::memory_order_acq_rel) + 1 < needed)
    return false;
  task.signals.store(0, kRelaxed);
  return true;
}

bool IsSet(const void* flag) {
  int32_t value = 0;
  std::memcpy(&value, flag, sizeof(value));
  return value != 0;
}

}  // namespace

void GraphRunner::Run(Task& start, const Job& job) {
  job_ = job;
  finished_.store(false, kRelaxed);
  Follow(&start, job);
  const Scope scope = {.queue = job.queue, .last_ticket = job.ticket};
  Help(scope);
  pool_.Await([this] { return finished_.load(); }, &scope, finish_);
}

void GraphRunner::Follow(Task* task, const Job& job) {
  BlockLoop& loop = BlockLoop::ForThisThread();
  while (task != nullptr) {
    const auto& [work, flag] = task->operands;
    if (work.routine != nullptr) loop.Run(work, job);
    if (task->successors.empty()) {
      finished_ = true;
      finish_.Notify();
      return;
    }
    if (flag == nullptr && task->successors.size() > 1) {
      task = SignalSuccessors(*task);
    } else {
      const bool second =
          flag != nullptr && (job.fault->raised() || !IsSet(flag));
      Task* next = task->successors[second ? 1 : 0];
      task = Signal(*next) ? next : nullptr;
    }
  }
}

Task* GraphRunner::SignalSuccessors(const Task& task)
    ABSL_NO_THREAD_SAFETY_ANALYSIS {
  Task* kept = nullptr;
  bool locked = false;
  // Backwards, so that the stack gives them out in program order.
  Task* const* const successors = task.successors.data();
  for (size_t i = task.successors.size(); i-- > 0;) {
    Task* const successor = successors[i];
    if (!Signal(*successor)) continue;
    if (kept != nullptr) {
      if (!locked) lock_.Lock();
      locked = true;
      if (ready_.empty()) refills_.store(refills_.load(kRelaxed) + 1, kRelaxed);
      ready_.push_back(kept);
    }
    kept = successor;
  }
  if (locked) {
    ready_count_.store(static_cast<int>(ready_.size()), kRelaxed);
    lock_.Unlock();
    pool_.Offer(*this);
  }
  return kept;
}

WorkSource::State GraphRunner::Probe() const {
  const int ready = ready_count_;
  return {.stamp = refills_.load(kRelaxed),
          .helpers_wanted = ready,
          .active = ready > 0};
}

bool GraphRunner::Help(const Scope& scope) {
  bool helped = false;
  while (ready_count_.load(kRelaxed) > 0) {
    lock_.Lock();
    if (ready_.empty() || !scope.Covers(job_)) {
      lock_.Unlock();
      break;
    }
    Task* const task = ready_.back();
    ready_.pop_back();
    ready_count_.store(static_cast<int>(ready_.size()), kRelaxed);
    const Job job = job_;
    lock_.Unlock();
    Follow(task, job);
    helped = true;
  }
  return helped;
}

}  // namespace stream_executor::inline v1::host
