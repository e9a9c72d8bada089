// Reads a cubin: NVIDIA machine code in an ELF file.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_CUBIN_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_CUBIN_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::images {

// Whether `bytes` start as an ELF file for an NVIDIA GPU.
bool IsCubin(std::string_view bytes);

// Checks the file's extents, and reads its target (for ParseCudaTarget),
// kernels and globals. A cubin for a family, such as sm_100f, is the same file
// as one for sm_100, fits the same devices, and is reported as sm_100.
absl::StatusOr<ImageInfo> ReadCubin(std::string_view bytes);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_CUBIN_H_
