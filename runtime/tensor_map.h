// A tensor map as the argument of a KernelThunk. It follows its buffer from run
// to run, and unlike other computed arguments it can be saved in a plan.
//
//   KernelThunk(module, "transpose", dims,
//               {TensorMapArgument{Read(in), layout}, Write(out)});

#ifndef STREAM_EXECUTOR_RUNTIME_TENSOR_MAP_H_
#define STREAM_EXECUTOR_RUNTIME_TENSOR_MAP_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "stream_executor/platform/tensor_map.h"
#include "stream_executor/runtime/kernel_thunk.h"

namespace stream_executor::inline v1 {

namespace internal {

// What plans and Python call the values of a layout's enums, in their order.
inline constexpr std::array<std::string_view, 10> kTensorTypeNames = {
    "uint8", "uint16",  "uint32",  "int32",   "uint64",
    "int64", "float16", "float32", "float64", "bfloat16"};
inline constexpr std::array<uint64_t, 4> kTensorSwizzleBytes = {0, 32, 64, 128};
inline constexpr std::array<uint64_t, 4> kTensorPromotionBytes = {0, 64, 128,
                                                                  256};

}  // namespace internal

// A run fails as EncodeTensorMap does, if the layout is wrong.
struct TensorMapArgument {
  operator KernelArgument() const;  // NOLINT(google-explicit-constructor)

  // As ComputedArgument::compute.
  absl::Status operator()(const ExecuteParams& params,
                          absl::Span<std::byte> bytes) const;

  BufferUse tensor;  // Its start, and how the kernel uses it through the map.
  TensorLayout layout;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_RUNTIME_TENSOR_MAP_H_
