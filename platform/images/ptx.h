// Reads PTX text: its header, entries and variables. Instructions are left for
// the driver's compiler to judge.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_PTX_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_PTX_H_

#include <compare>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "stream_executor/platform/images/cuda_target.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::images {

struct PtxVersion {
  // "8.7".
  std::string ToString() const;

  // The first CUDA release whose driver compiles this version, numbered as
  // cuDriverGetVersion does: 12080 for PTX 8.7.
  int FirstCudaVersion() const;

  friend auto operator<=>(const PtxVersion&, const PtxVersion&) = default;

  int major = 0;
  int minor = 0;
};

struct PtxHeader {
  PtxVersion version;
  CudaTarget target;
};

// The text within `bytes`: after any byte-order mark, and up to the first NUL.
// The readers apply it themselves.
std::string_view PtxText(std::string_view bytes);

// That text as the driver takes it. It refuses anything but ASCII, even in a
// comment or a file's name, so each other byte becomes '?'.
std::string AsciiPtx(std::string_view bytes);

// Whether the first thing after any comments is `.version`.
bool IsPtx(std::string_view bytes);

// Reads no further than `.target`, which is enough to choose among images.
absl::StatusOr<PtxHeader> ReadPtxHeader(std::string_view bytes);

// False only if no function of the PTX names a variable that holds state.
bool PtxMayUseState(std::string_view bytes);

// Reads the whole text. An error names its line.
absl::StatusOr<ImageInfo> ReadPtx(std::string_view bytes);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_PTX_H_
