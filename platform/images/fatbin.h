// Reads a fatbin: NVIDIA's container of cubins and PTX for several targets.
//
//   SE_ASSIGN_OR_RETURN(std::vector<FatbinEntry> entries, ReadFatbin(bytes));
//   SE_ASSIGN_OR_RETURN(std::string image, ExtractFatbinEntry(entries[0]));

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_FATBIN_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_FATBIN_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/platform/images/cuda_target.h"

namespace stream_executor::inline v1::images {

// Borrows the bytes given to ReadFatbin.
struct FatbinEntry {
  enum class Kind : uint8_t { kPtx, kCubin, kLtoIr, kOther };
  enum class Compression : uint8_t { kNone, kLz4, kZstd };

  Kind kind = Kind::kOther;
  CudaTarget target;
  Compression compression = Compression::kNone;
  std::string_view stored;  // As it lies in the file.
  uint64_t size = 0;        // After decompression.
};

bool IsFatbin(std::string_view bytes);

// The fatbin at the start of `bytes`, without what follows it.
absl::StatusOr<std::string_view> FirstFatbin(std::string_view bytes);

// Lists the first fatbin's entries, decompressing none.
absl::StatusOr<std::vector<FatbinEntry>> ReadFatbin(std::string_view bytes);

// The entry's image, for ReadCubin or ReadPtx. PTX comes without final NULs.
absl::StatusOr<std::string> ExtractFatbinEntry(const FatbinEntry& entry);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_FATBIN_H_
