// Tensor maps, which tell a device how to copy the tiles of a tensor.
//
//   TensorMap map = *EncodeTensorMap(
//       *executor, matrix,
//       {.type = TensorType::kFloat32, .shape = {columns, rows},
//        .box = {32, 32}});
//   stream->Launch(dims, *kernel, map, out);
//
// In an Executable, use runtime/tensor_map.h, as examples/tma does.

#ifndef STREAM_EXECUTOR_PLATFORM_TENSOR_MAP_H_
#define STREAM_EXECUTOR_PLATFORM_TENSOR_MAP_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "stream_executor/platform/device_memory.h"

namespace stream_executor::inline v1 {

class StreamExecutor;

// A descriptor for the tensor memory accelerator (TMA): the bytes of a
// CUtensorMap. A kernel takes it as a `const __grid_constant__` parameter.
struct TensorMap {
  alignas(64) std::array<std::byte, 128> bytes = {};
};

enum class TensorType : uint8_t {
  kUint8,
  kUint16,
  kUint32,
  kInt32,
  kUint64,
  kInt64,
  kFloat16,
  kFloat32,
  kFloat64,
  kBfloat16,
};

// How a box's rows are shuffled over the banks of shared memory.
enum class TensorSwizzle : uint8_t { kNone, k32Bytes, k64Bytes, k128Bytes };

// How much the L2 cache fetches at a time.
enum class TensorPromotion : uint8_t { kNone, k64Bytes, k128Bytes, k256Bytes };

// A tensor of 1 to 5 dimensions, the innermost first, and how it is tiled.
struct TensorLayout {
  TensorType type = TensorType::kUint8;
  absl::InlinedVector<uint64_t, 5> shape = {};  // In elements.
  // For each dimension but the innermost, a multiple of 16 below 2^40. Empty
  // for a tensor without gaps.
  absl::InlinedVector<uint64_t, 4> stride_bytes = {};
  // The elements that one copy moves: 1 to 256 in each dimension, and in the
  // innermost a multiple of 16 bytes.
  absl::InlinedVector<uint32_t, 5> box = {};
  TensorSwizzle swizzle = TensorSwizzle::kNone;
  TensorPromotion promotion = TensorPromotion::kNone;
  // What lies outside reads as NaN instead of zero. Only for floating point.
  bool nan_outside = false;
};

// Describes the tensor at the start of `memory`, which is aligned to 16 bytes.
// kOutOfRange if it doesn't fit there, and kUnimplemented except on CUDA
// devices of compute capability 9.0 and later. Thread-safe.
absl::StatusOr<TensorMap> EncodeTensorMap(const StreamExecutor& executor,
                                          const DeviceMemoryBase& memory,
                                          const TensorLayout& layout);

// The same into `bytes`, which are as many as a TensorMap's.
absl::Status EncodeTensorMap(const StreamExecutor& executor,
                             const DeviceMemoryBase& memory,
                             const TensorLayout& layout,
                             absl::Span<std::byte> bytes);

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_TENSOR_MAP_H_
