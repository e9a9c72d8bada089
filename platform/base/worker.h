// Runs tasks in order, on a thread that exists only while there are
// some. Tasks may block. They still run if the worker is destroyed first.
// Thread-safe.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_WORKER_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_WORKER_H_

#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

namespace stream_executor::inline v1::internal {

class Worker {
 public:
  Worker();

  // kResourceExhausted, with the task dropped, if no thread can be started.
  absl::Status Post(absl::AnyInvocable<void() &&> task);

  // A task is finished when it has run and has been destroyed.
  bool IsIdle() const;
  // Waits for the tasks that were posted before this call.
  void Drain() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_WORKER_H_
