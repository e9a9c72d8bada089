// The names of platform/tensor_map.h, in the namespace where release 1.0 has
// them.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_H_

#include "stream_executor/platform/stream_executor.h"
#include "stream_executor/platform/tensor_map.h"

namespace stream_executor::inline v1::cuda {

// NOLINTBEGIN(misc-unused-using-decls)
using v1::EncodeTensorMap;
using v1::TensorLayout;
using v1::TensorMap;
using v1::TensorPromotion;
using v1::TensorSwizzle;
using v1::TensorType;
// NOLINTEND(misc-unused-using-decls)

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_H_
