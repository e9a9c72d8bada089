// Turns the encodings that editors and shells write into UTF-8.

#ifndef STREAM_EXECUTOR_TOOLS_PLAN_UNICODE_H_
#define STREAM_EXECUTOR_TOOLS_PLAN_UNICODE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace stream_executor::inline v1::tools {

// Drops a byte-order mark, and converts UTF-16 of either byte order. Without a
// mark, UTF-16 is known by its first character being ASCII.
absl::StatusOr<std::string> ToUtf8(std::string bytes);

// False if `units` have half of a surrogate pair.
bool AppendUtf16(std::u16string_view units, std::string& utf8);

}  // namespace stream_executor::inline v1::tools

#endif  // STREAM_EXECUTOR_TOOLS_PLAN_UNICODE_H_
