// Invariants:
//   - Only the holder of the claim touches current_ and later operations.
//   - Once its ticket is complete, all that an operation names may be freed.
//   - A queue that is parked at a milestone keeps its claim and has no thread.
//     The queue that reaches the milestone frees the claim.

#include "stream_executor/backends/host/internal/work_queue.h"

#include <algorithm>
#include <utility>

#include "stream_executor/backends/host/internal/block_loop.h"
#include "stream_executor/backends/host/internal/recycler.h"

namespace stream_executor::inline v1::host {
namespace {

// A waiting thread follows waits into other queues this far. A worker parks the
// queue at once, as it has better things to do.
constexpr int kMaxDepth = 16;
constexpr uint64_t kMaxSpareOperations = 4096;

}  // namespace

void Milestone::Wait() const {
  if (Reached()) return;
  const ThreadPool::Guest guest(queue->pool_);
  queue->WaitUntil(ticket, /*depth=*/0);
}

WorkQueue::WorkQueue()
    : WorkSource(Kind::kUnowned),
      pool_(ThreadPool::Global()),
      oldest_(new Operation),
      newest_(oldest_),
      current_(oldest_) {}

WorkQueue::Lease WorkQueue::Acquire() {
  Lease queue(Recycler<WorkQueue>::Global().Take());
  // So that whether a short series allocates doesn't depend on the pool's pace.
  for (int spare = 0; spare < 16; ++spare, --queue->oldest_ticket_) {
    auto* operation = new Operation;
    operation->next = std::exchange(queue->oldest_, operation);
  }
  return queue;
}

void WorkQueue::Release::operator()(WorkQueue* queue) const {
  queue->End().Wait();
  queue->FreeSpareOperations(/*keep=*/0);
  Recycler<WorkQueue>::Global().GiveBack(queue);
}

void WorkQueue::FreeSpareOperations(uint64_t keep) {
  known_completed_ = completed_.load(std::memory_order_acquire);
  for (; known_completed_ - oldest_ticket_ > keep; ++oldest_ticket_) {
    delete std::exchange(oldest_, oldest_->next);
  }
}

WorkQueue::Operation& WorkQueue::Prepare(Operation::Kind kind, Fault& fault) {
  if (oldest_ticket_ == known_completed_)
    FreeSpareOperations(kMaxSpareOperations);
  if (oldest_ticket_ == known_completed_) {
    newest_->next = new Operation;
  } else {
    ++oldest_ticket_;
    newest_->next = std::exchange(oldest_, oldest_->next);
  }
  Operation& operation = *newest_->next;
  operation.kind = kind;
  operation.fault = &fault;
  return operation;
}

Milestone WorkQueue::Commit() {
  newest_ = newest_->next;
  const uint64_t ticket = committed_.load(kRelaxed) + 1;
  committed_ = ticket;
  if (claim_ == Claim::kFree) {
    pool_.Offer(*this);
  } else {
    pool_.Watch(*this);
  }
  return {.queue = this, .ticket = ticket};
}

WorkSource::State WorkQueue::Probe() const {
  const uint64_t completed = completed_;
  const bool has_work = committed_ > completed;
  const Claim claim = claim_;
  return {.stamp = completed,
          .helpers_wanted = has_work && claim == Claim::kFree ? 1 : 0,
          .active = has_work && claim != Claim::kBlocked};
}

bool WorkQueue::Help(const Scope& scope) {
  if (!scope.unlimited() || Probe().helpers_wanted == 0 || !TryClaim())
    return false;
  RunUntil(UINT64_MAX, kMaxDepth);
  return true;
}

bool WorkQueue::TryClaim() {
  Claim free = Claim::kFree;
  return claim_.compare_exchange_strong(free, Claim::kRunning,
                                        std::memory_order_acquire);
}

void WorkQueue::Unclaim() {
  claim_ = Claim::kFree;
  if (committed_ > completed_.load(kRelaxed)) pool_.Offer(*this);
}

// NOLINTBEGIN(misc-no-recursion): kMaxDepth bounds it.
void WorkQueue::WaitUntil(uint64_t ticket, int depth) {
  const auto reached = [&] { return completed_ >= ticket; };
  const Scope scope = {.queue = this, .last_ticket = ticket};
  while (!reached()) {
    if (TryClaim()) {
      RunUntil(ticket, depth);
    } else if (!pool_.SpinUntil(
                   [&] {
                     return reached() || claim_.load(kRelaxed) == Claim::kFree;
                   },
                   &scope) &&
               Listen({.ticket = ticket})) {
      const ThreadPool::Blocking blocking(pool_);
      progress_.SleepUntil(reached);
    }
  }
}

// Takes over the claim.
void WorkQueue::RunUntil(uint64_t ticket, int depth) {
  uint64_t completed = completed_.load(kRelaxed);
  // Reading committed_ once for many operations leaves its line to the writer.
  for (uint64_t end = 0; completed < ticket;) {
    if (completed >= end) end = committed_.load(std::memory_order_acquire);
    if (completed == end) break;
    if (!RunOperation(*current_->next, completed + 1, depth)) return;
    current_ = current_->next;
    completed_ = ++completed;
    if (completed >= first_listened_ticket_) NotifyListeners();
  }
  Unclaim();
}

// Returns false if it parked the queue instead.
bool WorkQueue::RunOperation(Operation& operation, uint64_t ticket, int depth) {
  const Job job = {.queue = this, .ticket = ticket, .fault = operation.fault};
  const auto resume = [this] {
    claim_ = Claim::kRunning;
    pool_.Watch(*this);
  };
  switch (operation.kind) {
    case Operation::kWork:
      BlockLoop::ForThisThread().Run(operation.work, job);
      break;
    case Operation::kGraph:
      for (TaskUpdate& update : operation.updates)
        update.task->operands = std::move(update.operands);
      operation.updates.clear();
      graph_runner_.Run(*operation.start, job);
      break;
    case Operation::kWait: {
      const Milestone milestone = operation.milestone;
      if (milestone.Reached()) break;
      claim_ = Claim::kBlocked;
      if (depth < kMaxDepth) {
        milestone.queue->WaitUntil(milestone.ticket, depth + 1);
      } else if (milestone.queue->Listen(
                     {.ticket = milestone.ticket, .parked = this})) {
        return false;
      }
      resume();
      break;
    }
    case Operation::kCallback:
      if (!job.fault->raised()) {
        claim_ = Claim::kBlocked;
        const ThreadPool::Blocking blocking(pool_);
        operation.callback(operation.argument);
        resume();
      }
      break;
    case Operation::kTimestamp:
      std::exchange(operation.nanos, nullptr)->store(NowNanos(), kRelaxed);
      break;
  }
  return true;
}
// NOLINTEND(misc-no-recursion)

// Returns false, and adds nobody, if the ticket is already complete.
bool WorkQueue::Listen(Listener listener) {
  absl::MutexLock lock(&mutex_);
  first_listened_ticket_ =
      std::min(listener.ticket, first_listened_ticket_.load());
  if (completed_ >= listener.ticket) return false;
  listeners_.push_back(listener);
  return true;
}

void WorkQueue::NotifyListeners() {
  {
    absl::MutexLock lock(&mutex_);
    const uint64_t completed = completed_;
    uint64_t first = UINT64_MAX;
    std::erase_if(listeners_, [&](const Listener& listener) {
      if (listener.ticket > completed) {
        first = std::min(first, listener.ticket);
        return false;
      }
      if (listener.parked != nullptr) listener.parked->Unclaim();
      return true;
    });
    first_listened_ticket_ = first;
  }
  progress_.Notify();
}

}  // namespace stream_executor::inline v1::host
