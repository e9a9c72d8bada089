// Expands the compressed parts of fatbins and offload bundles.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_DECOMPRESS_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_DECOMPRESS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace stream_executor::inline v1::images {

enum class Codec : uint8_t { kLz4Block, kZlib, kZstd };

// Fails unless `compressed` expands to exactly `size` bytes. A size past the
// limit, or one that the data can't reach, is refused before it is allocated.
absl::StatusOr<std::string> Decompress(Codec codec, std::string_view compressed,
                                       uint64_t size);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_DECOMPRESS_H_
