// NVIDIA doesn't document the layout below. It is what `fatbinary` writes, and
// the tests hold it to that tool's output.

#include "stream_executor/platform/images/fatbin.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/bytes.h"
#include "stream_executor/platform/images/cuda_target.h"
#include "stream_executor/platform/images/decompress.h"

namespace stream_executor::inline v1::images {
namespace {

constexpr uint32_t kMagic = 0xba55ed50;

struct FileHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};
static_assert(sizeof(FileHeader) == 16);

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t compressed_size;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
  uint64_t reserved;
  uint64_t decompressed_size;
};
static_assert(sizeof(EntryHeader) == 64);

constexpr uint16_t kPtxKind = 1;
constexpr uint16_t kCubinKind = 2;
constexpr uint16_t kLtoIrKind = 8;

constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kArchitectureFlag = 0x100000;
constexpr uint64_t kFamilyFlag = 0x200000;

// Reads the entry at the start of `rest`, and moves past it.
absl::StatusOr<FatbinEntry> ConsumeEntry(std::string_view& rest) {
  const auto header = Load<EntryHeader>(rest, 0);
  if (header.header_size < sizeof(EntryHeader)) {
    return absl::InvalidArgumentError(
        "damaged fatbin: an entry's header is too short");
  }
  FatbinEntry entry;
  SE_ASSIGN_OR_RETURN(entry.stored,
                      SliceOrError(rest, header.header_size, header.padded_size,
                                   "a fatbin's entry"));
  rest.remove_prefix(header.header_size + header.padded_size);

  if (header.kind == kPtxKind) entry.kind = FatbinEntry::Kind::kPtx;
  if (header.kind == kCubinKind) entry.kind = FatbinEntry::Kind::kCubin;
  if (header.kind == kLtoIrKind) entry.kind = FatbinEntry::Kind::kLtoIr;
  entry.target.major = static_cast<int>(header.architecture / 10);
  entry.target.minor = static_cast<int>(header.architecture % 10);
  if ((header.flags & kArchitectureFlag) != 0) {
    entry.target.suffix = CudaTarget::Suffix::kArchitecture;
  } else if ((header.flags & kFamilyFlag) != 0) {
    entry.target.suffix = CudaTarget::Suffix::kFamily;
  }
  entry.size = entry.stored.size();
  if ((header.flags & (kLz4Flag | kZstdFlag)) != 0) {
    entry.compression = (header.flags & kZstdFlag) != 0
                            ? FatbinEntry::Compression::kZstd
                            : FatbinEntry::Compression::kLz4;
    entry.size = header.decompressed_size;
    SE_ASSIGN_OR_RETURN(entry.stored,
                        SliceOrError(entry.stored, 0, header.compressed_size,
                                     "a fatbin's compressed entry"));
  }
  return entry;
}

}  // namespace

bool IsFatbin(std::string_view bytes) {
  return Load<uint32_t>(bytes, 0) == kMagic;
}

absl::StatusOr<std::string_view> FirstFatbin(std::string_view bytes) {
  SE_RETURN_IF_ERROR(CheckImageSize(bytes));
  if (!IsFatbin(bytes)) {
    return absl::InvalidArgumentError("not a fatbin: wrong magic number");
  }
  const auto header = Load<FileHeader>(bytes, 0);
  if (header.header_size < sizeof(FileHeader)) {
    return absl::InvalidArgumentError(
        "truncated or damaged fatbin: its header is too short");
  }
  SE_ASSIGN_OR_RETURN(const std::string_view entries,
                      SliceOrError(bytes, header.header_size,
                                   header.entries_size, "the fatbin"));
  return bytes.substr(0, header.header_size + entries.size());
}

absl::StatusOr<std::vector<FatbinEntry>> ReadFatbin(std::string_view bytes) {
  SE_ASSIGN_OR_RETURN(std::string_view rest, FirstFatbin(bytes));
  rest.remove_prefix(Load<FileHeader>(rest, 0).header_size);
  std::vector<FatbinEntry> entries;
  while (!rest.empty()) {
    SE_ASSIGN_OR_RETURN(entries.emplace_back(), ConsumeEntry(rest));
  }
  return entries;
}

absl::StatusOr<std::string> ExtractFatbinEntry(const FatbinEntry& entry) {
  std::string image;
  if (entry.compression == FatbinEntry::Compression::kNone) {
    image = entry.stored;
  } else {
    const auto codec = entry.compression == FatbinEntry::Compression::kLz4
                           ? Codec::kLz4Block
                           : Codec::kZstd;
    SE_ASSIGN_OR_RETURN(image, Decompress(codec, entry.stored, entry.size));
  }
  if (entry.kind == FatbinEntry::Kind::kPtx) {
    image.resize(image.find_last_not_of('\0') + 1);
  }
  return image;
}

}  // namespace stream_executor::inline v1::images
