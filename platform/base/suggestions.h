// "Did you mean", for messages about a name that wasn't found.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_SUGGESTIONS_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_SUGGESTIONS_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace stream_executor::inline v1::internal {

// Up to `limit` of `names` that `wanted` may be a misspelling or a part of,
// nearest first.
std::vector<std::string_view> NearestNames(
    std::string_view wanted, absl::Span<const std::string_view> names,
    size_t limit = 3);

// The end of a message about a name that isn't among `names`: "; did you mean
// 'a' or 'b'?", or with none near "; there are 'x', 'y' and 7 more", or "".
std::string SuggestNames(std::string_view wanted,
                         absl::Span<const std::string_view> names);

// "'a', 'b' or 'c'", if `last_separator` is " or ". A long list is cut short.
std::string QuotedList(absl::Span<const std::string_view> names,
                       std::string_view last_separator);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_SUGGESTIONS_H_
