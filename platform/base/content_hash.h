// A 128-bit hash of a list of strings, which is the same in every process. It
// tells contents apart, and is no defence against a forger.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_CONTENT_HASH_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_CONTENT_HASH_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/types/span.h"

namespace stream_executor::inline v1::internal {

struct ContentHash {
  // Moving bytes from one part to the next changes it.
  static ContentHash Of(absl::Span<const std::string_view> parts);

  std::string ToHex() const;

  friend bool operator==(const ContentHash&, const ContentHash&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const ContentHash& hash) {
    return H::combine(std::move(state), hash.low);
  }

  uint64_t low = 0;
  uint64_t high = 0;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_CONTENT_HASH_H_
