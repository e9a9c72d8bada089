#include "stream_executor/platform/base/worker.h"

#include <cstdint>
#include <deque>
#include <thread>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/thread.h"

namespace stream_executor::inline v1::internal {

struct Worker::State {
  void Run() {
    // Lingering saves a thread for each of a series of callbacks.
    constexpr absl::Duration kLinger = absl::Milliseconds(20);
    const auto has_task = [this] { return !tasks.empty(); };
    const absl::MutexLock lock(&mutex);
    while (mutex.AwaitWithTimeout(absl::Condition(&has_task), kLinger)) {
      absl::AnyInvocable<void() &&> task = std::move(tasks.front());
      tasks.pop_front();
      mutex.Unlock();
      std::exchange(task, nullptr)();
      mutex.Lock();
      ++finished;
    }
    has_thread = false;
  }

  absl::Mutex mutex;  // Guards the rest.
  std::deque<absl::AnyInvocable<void() &&>> tasks;
  uint64_t posted = 0;
  uint64_t finished = 0;
  bool has_thread = false;
};

Worker::Worker() : state_(std::make_shared<State>()) {}

absl::Status Worker::Post(absl::AnyInvocable<void() &&> task) {
  const absl::MutexLock lock(&state_->mutex);
  if (!state_->has_thread) {
    SE_ASSIGN_OR_RETURN(
        std::thread thread,
        StartThread("se-worker", [state = state_] { state->Run(); }));
    thread.detach();
    state_->has_thread = true;
  }
  state_->tasks.push_back(std::move(task));
  ++state_->posted;
  return absl::OkStatus();
}

bool Worker::IsIdle() const {
  const absl::MutexLock lock(&state_->mutex);
  return state_->finished == state_->posted;
}

void Worker::Drain() const {
  const absl::MutexLock lock(&state_->mutex);
  const auto drained = [this, posted = state_->posted] {
    return state_->finished >= posted;
  };
  state_->mutex.Await(absl::Condition(&drained));
}

}  // namespace stream_executor::inline v1::internal
