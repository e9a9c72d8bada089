// Reads a Clang offload bundle: code objects for several AMD targets in one
// file, plain or compressed (CCOB versions 1 to 3, with zlib or zstd).
//
//   SE_ASSIGN_OR_RETURN(OffloadBundle bundle, ReadOffloadBundle(bytes));
//   for (const OffloadBundleEntry& entry : bundle.entries) {
//     if (!entry.target.empty()) Consider(entry.target, entry.image);
//   }

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_OFFLOAD_BUNDLE_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_OFFLOAD_BUNDLE_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace stream_executor::inline v1::images {

struct OffloadBundleEntry {
  std::string_view id;  // "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-".
  // "gfx90a:xnack-", for ParseAmdgpuTarget. Empty if the entry isn't for an AMD
  // GPU, as the host's isn't.
  std::string_view target;
  std::string_view image;
};

// The entries point into `decompressed` if there is one, and otherwise into
// the bytes given to ReadOffloadBundle.
struct OffloadBundle {
  std::vector<OffloadBundleEntry> entries;
  std::shared_ptr<const std::string> decompressed;
};

// Whether `bytes` start as a plain or a compressed bundle.
bool IsOffloadBundle(std::string_view bytes);

// The bundle at the start of `bytes`, without what follows it.
absl::StatusOr<std::string_view> FirstOffloadBundle(std::string_view bytes);

absl::StatusOr<OffloadBundle> ReadOffloadBundle(std::string_view bytes);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_OFFLOAD_BUNDLE_H_
