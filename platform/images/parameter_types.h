// The kinds of kernels' parameters, from the names of their types.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_PARAMETER_TYPES_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_PARAMETER_TYPES_H_

#include <string_view>
#include <vector>

#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/platform/kernel_metadata.h"

namespace stream_executor::inline v1::images {

// Of a type of C, C++ or OpenCL C, such as "const float*". A name of the user's
// own gives kUnknown, since it may stand for anything.
ParameterType ParameterTypeNamed(std::string_view name);

// What the image says of each parameter, with what the mangled name adds.
std::vector<ParameterType> ParameterTypesOf(const KernelInfo& kernel);

// "pointer", "integer" and so on.
std::string_view KindName(ParameterKind kind);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_PARAMETER_TYPES_H_
