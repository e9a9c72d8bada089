// The layout of a tensor map in a plan, whose outermost dimension comes first.

#ifndef STREAM_EXECUTOR_RUNTIME_PLANS_INTERNAL_TENSOR_LAYOUTS_H_
#define STREAM_EXECUTOR_RUNTIME_PLANS_INTERNAL_TENSOR_LAYOUTS_H_

#include "absl/status/statusor.h"
#include "stream_executor/platform/base/json.h"
#include "stream_executor/runtime/plans/internal/json.h"
#include "stream_executor/runtime/tensor_map.h"

namespace stream_executor::inline v1::plans {

// Of an argument with the key "tensor_map", whose value is left to the caller.
absl::StatusOr<TensorLayout> ReadTensorLayout(JsonValue argument);
absl::Status WriteTensorLayout(const TensorLayout& layout,
                               internal::Json& argument);

}  // namespace stream_executor::inline v1::plans

#endif  // STREAM_EXECUTOR_RUNTIME_PLANS_INTERNAL_TENSOR_LAYOUTS_H_
