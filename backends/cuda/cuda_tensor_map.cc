// Checks a tensor's layout, and has the driver encode it.

#include <cstring>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/backends/cuda/cuda_executor.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/cuda_target.h"

namespace stream_executor::inline v1::cuda {
namespace {

constexpr size_t kMaxRank = 5;
constexpr uint64_t kAlignment = 16;

// The enums have the driver's numbers.
static_assert(sizeof(TensorMap) == sizeof(CUtensorMap));
static_assert(int{CU_TENSOR_MAP_DATA_TYPE_BFLOAT16} ==
              static_cast<int>(TensorType::kBfloat16));
static_assert(int{CU_TENSOR_MAP_SWIZZLE_128B} ==
              static_cast<int>(TensorSwizzle::k128Bytes));
static_assert(int{CU_TENSOR_MAP_L2_PROMOTION_L2_256B} ==
              static_cast<int>(TensorPromotion::k256Bytes));

uint64_t ElementBytes(TensorType type) {
  switch (type) {
    case TensorType::kUint8:
      return 1;
    case TensorType::kUint16:
    case TensorType::kFloat16:
    case TensorType::kBfloat16:
      return 2;
    case TensorType::kUint32:
    case TensorType::kInt32:
    case TensorType::kFloat32:
      return 4;
    default:
      return 8;
  }
}

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("a tensor map's ", parts...));
}

// The driver checks these too, but doesn't say which one failed.
absl::Status CheckSizes(const TensorLayout& layout) {
  const size_t rank = layout.shape.size();
  if (rank < 1 || rank > kMaxRank)
    return Invalid("shape has ", rank, " dimensions; it takes 1 to ", kMaxRank);
  if (layout.box.size() != rank)
    return Invalid("box has ", layout.box.size(), " dimensions, its shape ",
                   rank);
  if (!layout.stride_bytes.empty() && layout.stride_bytes.size() != rank - 1) {
    return Invalid("shape of ", rank, " dimensions takes ", rank - 1,
                   " strides, not ", layout.stride_bytes.size());
  }
  for (size_t i = 0; i < rank; ++i) {
    if (layout.shape[i] < 1 || layout.shape[i] > uint64_t{1} << 32)
      return Invalid("shape[", i, "] is ", layout.shape[i],
                     "; it takes 1 to 2^32");
    if (layout.box[i] < 1 || layout.box[i] > 256)
      return Invalid("box[", i, "] is ", layout.box[i], "; it takes 1 to 256");
  }
  const uint64_t row_bytes = layout.box[0] * ElementBytes(layout.type);
  if (row_bytes % kAlignment != 0)
    return Invalid("box has rows of ", row_bytes,
                   " bytes, not a multiple of 16");
  const uint64_t span = kAlignment << static_cast<int>(layout.swizzle);
  if (layout.swizzle != TensorSwizzle::kNone && row_bytes > span) {
    return Invalid("box has rows of ", row_bytes,
                   " bytes, more than its swizzle of ", span);
  }
  return absl::OkStatus();
}

struct Footprint {
  std::array<cuuint64_t, kMaxRank> strides = {};  // The innermost included.
  uint64_t bytes = 0;  // From the first element to the end of the last.
};

absl::StatusOr<Footprint> FootprintWithin(const DeviceMemoryBase& memory,
                                          const TensorLayout& layout) {
  std::array<cuuint64_t, kMaxRank> strides = {ElementBytes(layout.type)};
  absl::uint128 extent = strides[0] * layout.shape[0];
  for (size_t i = 1; i < layout.shape.size() && extent <= memory.size(); ++i) {
    strides[i] = layout.stride_bytes.empty() ? absl::Uint128Low64(extent)
                                             : layout.stride_bytes[i - 1];
    if (strides[i] % kAlignment != 0 || strides[i] >= uint64_t{1} << 40) {
      return Invalid("dimension ", i, " has a stride of ", strides[i],
                     " bytes; it takes a multiple of 16 below 2^40");
    }
    extent += absl::uint128(strides[i]) * (layout.shape[i] - 1);
  }
  if (extent <= memory.size())
    return Footprint{strides, absl::Uint128Low64(extent)};
  return absl::OutOfRangeError(
      absl::StrCat("a tensor map covers at least ", extent,
                   " bytes, but its memory has ", memory.size()));
}

// On Blackwell, drivers can set bit 85, which is only for tensors of 128 KiB or
// more, on a smaller one. Copies then fault now and then. Clearing it is the
// cure in NVIDIA's notes for release 595.71.05.
void MendForBlackwell(const Footprint& footprint, CUtensorMap& map) {
  if (footprint.bytes < 128 << 10) map.opaque[1] &= ~(uint64_t{1} << 21);
}

}  // namespace

absl::StatusOr<TensorMap> CudaExecutor::EncodeTensorMap(
    const DeviceMemoryBase& memory, const TensorLayout& layout) {
  const int major = images::ParseCudaTarget(description_.target)
                        .value_or(images::CudaTarget())
                        .major;
  if (major < 9)
    return StreamExecutorInterface::EncodeTensorMap(memory, layout);
  SE_RETURN_IF_ERROR(CheckSizes(layout));
  if (layout.nan_outside && layout.type < TensorType::kFloat16)
    return Invalid("integers can't read as NaN");
  SE_ASSIGN_OR_RETURN(const Footprint footprint,
                      FootprintWithin(memory, layout));
  if (memory.address() % kAlignment != 0)
    return Invalid("memory must be aligned to 16 bytes");

  static constexpr std::array<cuuint32_t, kMaxRank> kEveryElement = {1, 1, 1, 1,
                                                                     1};
  CUtensorMap encoded = {};
  SE_RETURN_IF_ERROR(device_.Call(
      &CudaApi::TensorMapEncodeTiled, &encoded,
      static_cast<CUtensorMapDataType>(layout.type),
      static_cast<cuuint32_t>(layout.shape.size()), memory.opaque(),
      layout.shape.data(), &footprint.strides[1], layout.box.data(),
      kEveryElement.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
      static_cast<CUtensorMapSwizzle>(layout.swizzle),
      static_cast<CUtensorMapL2promotion>(layout.promotion),
      layout.nan_outside ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                         : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  if (major >= 10 && major <= 12) MendForBlackwell(footprint, encoded);
  TensorMap map;
  std::memcpy(map.bytes.data(), &encoded, sizeof(encoded));
  return map;
}

}  // namespace stream_executor::inline v1::cuda
