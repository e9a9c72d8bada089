// What an image's reader found, in the terms of the backend interface.

#ifndef STREAM_EXECUTOR_BACKENDS_GPU_IMAGE_CONTENTS_H_
#define STREAM_EXECUTOR_BACKENDS_GPU_IMAGE_CONTENTS_H_

#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/platform/kernel_metadata.h"

namespace stream_executor::inline v1::gpu {

internal::ModuleInterface::Contents ContentsOf(const images::ImageInfo& image);

// The signature and the required shapes. The rest is the driver's to tell.
KernelMetadata MetadataOf(const images::KernelInfo& kernel);

}  // namespace stream_executor::inline v1::gpu

#endif  // STREAM_EXECUTOR_BACKENDS_GPU_IMAGE_CONTENTS_H_
