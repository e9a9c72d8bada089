// Reads an AMD GPU code object (versions 3 and later), and says which devices
// it runs on.
//
//   SE_ASSIGN_OR_RETURN(ImageInfo info, ReadAmdgpuCodeObject(bytes));
//   SE_ASSIGN_OR_RETURN(AmdgpuTarget code, ParseAmdgpuTarget(info.target));
//   SE_RETURN_IF_ERROR(CheckAmdgpuFits(code, device));

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_AMDGPU_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_AMDGPU_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::images {

// A target ID, of code or of a device.
struct AmdgpuTarget {
  // "gfx90a:sramecc+:xnack-".
  std::string ToString() const;

  friend bool operator==(const AmdgpuTarget&, const AmdgpuTarget&) = default;

  std::string processor;  // "gfx90a", or a generic one: "gfx9-4-generic".
  // Absent in code that runs either way, and on a device without the feature.
  std::optional<bool> sramecc;
  std::optional<bool> xnack;
};

// Parses "gfx90a:xnack-", alone or after a triple ("amdgcn-amd-amdhsa--").
absl::StatusOr<AmdgpuTarget> ParseAmdgpuTarget(std::string_view text);

// OK if the code runs on `device`, else kFailedPrecondition with the reason.
absl::Status CheckAmdgpuFits(const AmdgpuTarget& code,
                             const AmdgpuTarget& device);

// Orders code that fits one device, from 0 to 5, the nearest lowest: a real
// processor before a generic one, then the one that states more features.
int AmdgpuTargetDistance(const AmdgpuTarget& code);

// Whether `bytes` start as an ELF file for an AMD GPU.
bool IsAmdgpuCodeObject(std::string_view bytes);

// Checks the file's extents, and reads its target, kernels and globals. A
// kernel's parameters leave out the hidden ones, which the runtime supplies.
absl::StatusOr<ImageInfo> ReadAmdgpuCodeObject(std::string_view bytes);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_AMDGPU_H_
