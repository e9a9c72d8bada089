// Turns exceptions into statuses, so that none crosses the API.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_EXCEPTIONS_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_EXCEPTIONS_H_

#include <new>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace stream_executor::inline v1::internal {

// For the user's code. An exception gives kInternal: "`who` threw: ...".
absl::Status CallUser(std::string_view who,
                      absl::FunctionRef<absl::Status()> call);

// For our own code, where the input sets how much memory it takes.
template <typename Call>
auto CatchOutOfMemory(Call&& call) -> decltype(call()) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the host is out of memory");
  }
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_EXCEPTIONS_H_
