// Remembers an executor's first device fault. Thread-safe.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_HEALTH_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_HEALTH_H_

#include <atomic>
#include <mutex>
#include <string>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/platform/base/process_state.h"

namespace stream_executor::inline v1::internal {

class Health {
 public:
  // `context` gives the end of a fault's message.
  explicit Health(absl::AnyInvocable<std::string()> context)
      : context_(std::move(context)) {}

  bool faulted() const { return faulted_.load(std::memory_order_acquire); }
  absl::Status Check() const { return faulted() ? fault_ : absl::OkStatus(); }

  // Whether this thread may call the backend now.
  bool IsUsable() const {
    return !faulted() && !ProcessState::Forked() && !ProcessState::InCallback();
  }
  absl::Status CheckUsable() const {
    if (IsUsable()) [[likely]]
      return absl::OkStatus();
    const absl::Status process = ProcessState::CheckMayCallDriver();
    return process.ok() ? fault_ : process;
  }

  // Passes on a backend's result, with any fault replaced by the first.
  absl::Status Observe(absl::Status status) {
    if (status.ok()) [[likely]]
      return status;
    return ObserveError(status);
  }
  template <typename T>
  absl::StatusOr<T> Observe(absl::StatusOr<T> result) {
    if (result.ok()) [[likely]]
      return result;
    return ObserveError(result.status());
  }

 private:
  absl::Status ObserveError(const absl::Status& error);

  absl::AnyInvocable<std::string()> context_;
  std::once_flag once_;
  absl::Status fault_;
  std::atomic<bool> faulted_ = false;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_HEALTH_H_
