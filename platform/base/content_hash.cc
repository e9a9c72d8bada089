#include "stream_executor/platform/base/content_hash.h"

#include <xxhash.h>

#include <vector>

#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::internal {

ContentHash ContentHash::Of(absl::Span<const std::string_view> parts) {
  std::vector<XXH128_hash_t> hashes;
  hashes.reserve(parts.size());
  for (const std::string_view part : parts)
    hashes.push_back(XXH3_128bits(part.data(), part.size()));
  const XXH128_hash_t hash =
      XXH3_128bits(hashes.data(), hashes.size() * sizeof(XXH128_hash_t));
  return {hash.low64, hash.high64};
}

std::string ContentHash::ToHex() const {
  return absl::StrCat(absl::Hex(high, absl::kZeroPad16),
                      absl::Hex(low, absl::kZeroPad16));
}

}  // namespace stream_executor::inline v1::internal
