// The layouts are those of Clang's "Clang Offload Bundler" manual.

#include "stream_executor/platform/images/offload_bundle.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/bytes.h"
#include "stream_executor/platform/images/decompress.h"

namespace stream_executor::inline v1::images {
namespace {

constexpr std::string_view kPlainMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kCompressedMagic = "CCOB";

// After the magic come a version and a method; the size of the whole (from
// version 2); the decompressed size; and a hash. Version 3 has 64-bit sizes.
absl::StatusOr<std::string> DecompressBundle(std::string_view bytes) {
  const auto version = Load<uint16_t>(bytes, 4);
  const auto method = Load<uint16_t>(bytes, 6);
  uint64_t header_size = 20;
  uint64_t total_size = bytes.size();
  uint64_t size = Load<uint32_t>(bytes, 8);
  if (version == 2) {
    header_size = 24;
    total_size = Load<uint32_t>(bytes, 8);
    size = Load<uint32_t>(bytes, 12);
  } else if (version == 3) {
    header_size = 32;
    total_size = Load<uint64_t>(bytes, 8);
    size = Load<uint64_t>(bytes, 16);
  }
  SE_ASSIGN_OR_RETURN(const std::string_view whole,
                      SliceOrError(bytes, 0, std::max(total_size, header_size),
                                   "the compressed offload bundle"));
  if (version < 1 || version > 3 || method > 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the compressed offload bundle has version ", version, " and method ",
        method, "; versions 1 to 3 with zlib (0) or zstd (1) can be read"));
  }
  return Decompress(method == 0 ? Codec::kZlib : Codec::kZstd,
                    whole.substr(header_size), size);
}

// The triple tells nothing more, and changes: LLVM 22 writes amdgcn-amd-amdhsa,
// and its successors amdgpu9.0a-amd-amdhsa.
std::string_view TargetOf(std::string_view id) {
  const size_t start = id.find("-gfx");
  return start == std::string_view::npos ? "" : id.substr(start + 1);
}

}  // namespace

bool IsOffloadBundle(std::string_view bytes) {
  return bytes.starts_with(kPlainMagic) || bytes.starts_with(kCompressedMagic);
}

absl::StatusOr<std::string_view> FirstOffloadBundle(std::string_view bytes) {
  if (bytes.starts_with(kCompressedMagic)) {
    const auto version = Load<uint16_t>(bytes, 4);
    // Version 1 doesn't give its size, so it ends where another like it starts.
    const uint64_t size = version == 2   ? Load<uint32_t>(bytes, 8)
                          : version == 3 ? Load<uint64_t>(bytes, 8)
                                         : bytes.find(bytes.substr(0, 8), 1);
    return bytes.substr(0, std::max<uint64_t>(size, kCompressedMagic.size()));
  }
  SE_ASSIGN_OR_RETURN(const OffloadBundle bundle, ReadOffloadBundle(bytes));
  const char* end = bytes.data() + kPlainMagic.size() + sizeof(uint64_t);
  for (const OffloadBundleEntry& entry : bundle.entries) {
    end = std::max({end, entry.id.data() + entry.id.size(),
                    entry.image.data() + entry.image.size()});
  }
  return std::string_view(bytes.data(), end);
}

absl::StatusOr<OffloadBundle> ReadOffloadBundle(std::string_view bytes) {
  SE_RETURN_IF_ERROR(CheckImageSize(bytes));
  OffloadBundle bundle;
  if (bytes.starts_with(kCompressedMagic)) {
    SE_ASSIGN_OR_RETURN(std::string plain, DecompressBundle(bytes));
    bundle.decompressed = std::make_shared<const std::string>(std::move(plain));
    bytes = *bundle.decompressed;
  }
  if (!bytes.starts_with(kPlainMagic)) {
    return absl::InvalidArgumentError(
        "not an offload bundle: wrong magic number");
  }
  uint64_t at = kPlainMagic.size();
  const auto take = [&](uint64_t size) {
    return SliceOrError(bytes, std::exchange(at, at + size), size,
                        "the offload bundle's table");
  };
  SE_ASSIGN_OR_RETURN(const std::string_view count, take(8));
  uint64_t total = 0;
  for (auto left = Load<uint64_t>(count, 0); left > 0; --left) {
    SE_ASSIGN_OR_RETURN(const std::string_view fields, take(24));
    OffloadBundleEntry& entry = bundle.entries.emplace_back();
    SE_ASSIGN_OR_RETURN(entry.id, take(Load<uint64_t>(fields, 16)));
    SE_ASSIGN_OR_RETURN(
        entry.image,
        SliceOrError(bytes, Load<uint64_t>(fields, 0),
                     Load<uint64_t>(fields, 8), "an offload bundle's entry"));
    entry.target = TargetOf(entry.id);
    // Or reading every entry would take quadratic time.
    total += entry.image.size();
    if (total > bytes.size()) {
      return absl::InvalidArgumentError(
          "damaged offload bundle: its entries overlap");
    }
  }
  return bundle;
}

}  // namespace stream_executor::inline v1::images
