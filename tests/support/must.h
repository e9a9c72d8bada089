// These throw on an error, which ends the test.

#ifndef STREAM_EXECUTOR_TESTS_SUPPORT_MUST_H_
#define STREAM_EXECUTOR_TESTS_SUPPORT_MUST_H_

#include <source_location>
#include <stdexcept>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1 {

inline void Must(const absl::Status& status,
                 std::source_location at = std::source_location::current()) {
  if (status.ok()) return;
  throw std::runtime_error(
      absl::StrCat(at.file_name(), ":", at.line(), ": ", status.ToString()));
}

template <typename T>
T Must(absl::StatusOr<T> result,
       std::source_location at = std::source_location::current()) {
  Must(result.status(), at);
  return *std::move(result);
}

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_TESTS_SUPPORT_MUST_H_
