#include "stream_executor/platform/images/decompress.h"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <climits>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::images {
namespace {

bool ExpandLz4(std::string_view from, std::string& to) {
  const int size = static_cast<int>(to.size());
  return from.size() <= INT_MAX &&
         LZ4_decompress_safe(from.data(), to.data(),
                             static_cast<int>(from.size()), size) == size;
}

bool ExpandZlib(std::string_view from, std::string& to) {
  uLongf size = to.size();
  return uncompress(reinterpret_cast<Bytef*>(to.data()), &size,
                    reinterpret_cast<const Bytef*>(from.data()),
                    from.size()) == Z_OK &&
         size == to.size();
}

bool ExpandZstd(std::string_view from, std::string& to) {
  // Padding may follow the frame.
  const size_t frame = ZSTD_findFrameCompressedSize(from.data(), from.size());
  return ZSTD_isError(frame) == 0 &&
         ZSTD_decompress(to.data(), to.size(), from.data(), frame) == to.size();
}

struct CodecTraits {
  std::string_view name;
  uint64_t best_ratio;  // What the format allows, rounded up.
  bool (*expand)(std::string_view from, std::string& to);
};

// In the order of Codec.
constexpr CodecTraits kCodecs[] = {
    {"LZ4", 256, ExpandLz4},
    {"zlib", 1032, ExpandZlib},
    {"zstd", 32768, ExpandZstd},
};

}  // namespace

absl::StatusOr<std::string> Decompress(Codec codec, std::string_view compressed,
                                       uint64_t size) {
  if (size > kMaxDecompressedBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the compressed image expands to ", size,
                     " bytes; the limit is ", kMaxDecompressedBytes));
  }
  const CodecTraits& traits = kCodecs[static_cast<size_t>(codec)];
  if (size <= compressed.size() * traits.best_ratio) {
    std::string image;
    try {
      image.resize(size);
    } catch (const std::bad_alloc&) {
      return absl::ResourceExhaustedError(
          absl::StrCat("no memory to expand an image to ", size, " bytes"));
    }
    if (traits.expand(compressed, image)) return image;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "damaged image: its ", compressed.size(), " bytes of ", traits.name,
      " data don't expand to the ", size, " that its header gives"));
}

}  // namespace stream_executor::inline v1::images
