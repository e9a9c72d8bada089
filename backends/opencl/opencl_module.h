// Chooses among OpenCL images, and loads them as programs. A program binary
// comes first, then SPIR-V, OpenCL C and portable source.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_MODULE_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_MODULE_H_

#include <memory>

#include "stream_executor/backends/opencl/internal/device.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::opencl {

absl::Span<const std::string_view> ImageFormats();

// An image has one part.
absl::StatusOr<internal::ImagePart> MatchOpenClImage(
    const DeviceInfo& device, const internal::Image& image);

absl::StatusOr<std::unique_ptr<internal::ModuleInterface>> LoadOpenClImage(
    std::shared_ptr<Device> device, const internal::Image& image);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_MODULE_H_
