// Bounds-checked access to an image's bytes, at any alignment.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_BYTES_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_BYTES_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::images {

static_assert(std::endian::native == std::endian::little);

// bytes[offset, offset + size), if all of that is there.
inline std::optional<std::string_view> Slice(std::string_view bytes,
                                             uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return {};
  return bytes.substr(offset, size);
}

// The little-endian number at `offset`, or 0 if it isn't all there.
template <typename T>
T Load(std::string_view bytes, uint64_t offset) {
  T value{};
  if (Slice(bytes, offset, sizeof(T))) {
    std::memcpy(&value, bytes.data() + offset, sizeof(T));
  }
  return value;
}

// Slice, or an error saying that `what` ("the fatbin's entry 2") is cut short.
inline absl::StatusOr<std::string_view> SliceOrError(std::string_view bytes,
                                                     uint64_t offset,
                                                     uint64_t size,
                                                     std::string_view what) {
  if (auto slice = Slice(bytes, offset, size)) return *slice;
  return absl::InvalidArgumentError(
      absl::StrCat("truncated or damaged image: ", what, " needs ", size,
                   " bytes at offset ", offset, ", but there are ",
                   bytes.size(), " in all"));
}

inline absl::Status CheckImageSize(std::string_view bytes) {
  if (bytes.size() <= kMaxImageBytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the image has ", bytes.size(), " bytes; the limit is ", kMaxImageBytes));
}

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_BYTES_H_
