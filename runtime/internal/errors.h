// Says where in an Executable or a plan an error arose.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_ERRORS_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_ERRORS_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "stream_executor/platform/base/exceptions.h"
#include "stream_executor/runtime/thunk.h"

namespace stream_executor::inline v1::internal {

// "place: message", with the same code and payloads.
absl::Status Prefixed(std::string_view place, const absl::Status& error);

// The same for a status that may be OK. An empty `place` adds nothing.
inline absl::Status WithContext(std::string_view place, absl::Status status) {
  if (status.ok() || place.empty()) [[likely]]
    return status;
  return Prefixed(place, status);
}
inline absl::Status WithContext(const Thunk& thunk, absl::Status status) {
  return WithContext(thunk.label(), std::move(status));
}

// Calls a thunk's code. An exception's message says only "it", since the caller
// puts the thunk's label in front.
inline absl::Status CallUser(absl::FunctionRef<absl::Status()> call) {
  return CallUser("it", call);
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_ERRORS_H_
