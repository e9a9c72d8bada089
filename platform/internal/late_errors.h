// For work that another library has queued on a stream, and that fails later.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_LATE_ERRORS_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_LATE_ERRORS_H_

#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1::internal {

// The stream's next BlockHostUntilDone returns what the result is given, as it
// would a host callback's error. Any thread may call it, even after the stream
// is destroyed.
inline std::function<void(absl::Status)> LateErrorsOf(const Stream& stream) {
  return [state = Access::State(stream).weak_from_this()](absl::Status error) {
    if (const auto live = state.lock())
      live->callbacks().Report(std::move(error));
  };
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_LATE_ERRORS_H_
