// Converts device memory to and from DLPack tensors, without a copy.
//
//   DeviceMemory<float> x = *FromDLPack<float>(*executor, managed->dl_tensor);
//   DLManagedTensor* y = ToDLPack(*executor, memory, {m, n})->release();
//
// It needs <dlpack/dlpack.h>, 0.6 or later, or a framework's copy included
// first. The library itself doesn't, so stream_executor.h leaves this header
// out. A conversion orders no work. Thread-safe.

#ifndef STREAM_EXECUTOR_PLATFORM_DLPACK_H_
#define STREAM_EXECUTOR_PLATFORM_DLPACK_H_

#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1 {

// Owns a DLManagedTensor or a DLManagedTensorVersioned.
struct DLPackDeleter {
  template <typename Managed>
  void operator()(Managed* tensor) const {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};
template <typename Managed = DLManagedTensor>
using DLPackPtr = std::unique_ptr<Managed, DLPackDeleter>;

namespace internal {

template <typename T>
constexpr DLDataType DLPackType() {
  static_assert(std::is_arithmetic_v<T>, "use the form that takes no type");
  constexpr uint8_t kBool = 6;  // kDLBool, which came with DLPack 0.8.
  constexpr uint8_t kCode = std::is_floating_point_v<T> ? kDLFloat
                            : std::is_signed_v<T>       ? kDLInt
                                                        : kDLUInt;
  return {std::is_same_v<std::remove_cv_t<T>, bool> ? kBool : kCode,
          8 * sizeof(T), 1};
}

inline std::string DLPackTypeText(DLDataType type) {
  return absl::StrCat("(code ", type.code, ", ", type.bits, " bits, ",
                      type.lanes, " lanes)");
}

inline absl::StatusOr<uint64_t> DLPackBytes(absl::Span<const int64_t> shape,
                                            DLDataType type) {
  if (type.bits == 0 || type.lanes == 0 || type.bits * type.lanes % 8 != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the DLPack type ", DLPackTypeText(type), " isn't whole bytes"));
  }
  int64_t bytes = type.bits * type.lanes / 8;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the shape [", absl::StrJoin(shape, ", "),
                       "] is negative or too large"));
    }
  }
  return bytes;
}

// Pinned and managed memory is also the host's. Managed is every CUDA device's.
inline bool DLPackReaches(DLDevice device, DLDevice memory) {
  if (memory.device_type == kDLCUDAManaged)
    return device.device_type == kDLCPU || device.device_type == kDLCUDA;
  if (memory.device_type == kDLCUDAHost || memory.device_type == kDLROCMHost)
    return device.device_type == kDLCPU ||
           device.device_type ==
               (memory.device_type == kDLCUDAHost ? kDLCUDA : kDLROCM);
  return memory.device_type == device.device_type &&
         memory.device_id == device.device_id;
}

}  // namespace internal

// kUnimplemented unless DLPack's `data` is a plain address on the platform.
inline absl::StatusOr<DLDevice> ToDLDevice(const StreamExecutor& executor) {
  for (const auto& [name, type] :
       {std::pair("host", kDLCPU), {"cuda", kDLCUDA}, {"rocm", kDLROCM}}) {
    if (executor.GetPlatform()->Name() == name)
      return DLDevice{type, executor.device_ordinal()};
  }
  return absl::UnimplementedError(
      absl::StrCat("DLPack has no device type for ", executor.name()));
}

// A view of a tensor's bytes, which its producer still owns. kInvalidArgument
// unless the executor's device can reach it, and it is row-major and without
// gaps.
inline absl::StatusOr<DeviceMemoryBase> FromDLPack(
    const StreamExecutor& executor, const DLTensor& tensor) {
  const absl::StatusOr<DLDevice> device = ToDLDevice(executor);
  if (!device.ok()) return device.status();
  if (!internal::DLPackReaches(*device, tensor.device)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the tensor is on DLPack device (", tensor.device.device_type, ", ",
        tensor.device.device_id, "), and ", executor.name(), " is (",
        device->device_type, ", ", device->device_id, ")"));
  }
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr))
    return absl::InvalidArgumentError("the tensor has no shape");
  const absl::Span<const int64_t> shape(tensor.shape, tensor.ndim);
  const absl::StatusOr<uint64_t> bytes =
      internal::DLPackBytes(shape, tensor.dtype);
  if (!bytes.ok()) return bytes.status();
  if (*bytes == 0) return DeviceMemoryBase();
  if (tensor.data == nullptr)
    return absl::InvalidArgumentError("the tensor has no data");
  int64_t dense = 1;
  for (int i = tensor.ndim - 1; i >= 0 && tensor.strides != nullptr; --i) {
    if (shape[i] != 1 && tensor.strides[i] != dense) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the tensor's dimension ", i, " has the stride ", tensor.strides[i],
          " instead of ", dense, "; make it contiguous"));
    }
    dense *= shape[i];
  }
  return executor.WrapMemory(
      static_cast<char*>(tensor.data) + tensor.byte_offset, *bytes);
}

// Also checks the type of the elements.
template <typename T>
absl::StatusOr<DeviceMemory<T>> FromDLPack(const StreamExecutor& executor,
                                           const DLTensor& tensor) {
  constexpr DLDataType kType = internal::DLPackType<T>();
  if (tensor.dtype.code != kType.code || tensor.dtype.bits != kType.bits ||
      tensor.dtype.lanes != kType.lanes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the tensor has the DLPack type ",
                     internal::DLPackTypeText(tensor.dtype), " instead of ",
                     internal::DLPackTypeText(kType)));
  }
  return internal::Typed<T>(FromDLPack(executor, tensor));
}

// A row-major tensor over all of `memory`. It keeps `owner`, which may be what
// frees the memory, until its deleter is called. `Managed` may also be
// DLManagedTensorVersioned.
template <typename Managed = DLManagedTensor>
absl::StatusOr<DLPackPtr<Managed>> ToDLPack(
    const StreamExecutor& executor, const DeviceMemoryBase& memory,
    DLDataType type, absl::Span<const int64_t> shape,
    std::shared_ptr<const void> owner = nullptr) {
  const absl::StatusOr<DLDevice> device = ToDLDevice(executor);
  if (!device.ok()) return device.status();
  const absl::StatusOr<uint64_t> bytes = internal::DLPackBytes(shape, type);
  if (!bytes.ok()) return bytes.status();
  if (*bytes != memory.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the shape [", absl::StrJoin(shape, ", "), "] has ",
                     *bytes, " bytes, and the memory ", memory.size()));
  }
  if (memory.owner() != nullptr &&
      memory != executor.WrapMemory(memory.opaque(), memory.size())) {
    return absl::InvalidArgumentError(
        absl::StrCat("the memory isn't that of ", executor.name()));
  }

  struct Holder {
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    std::shared_ptr<const void> owner;
    Managed managed = {};
  };
  auto* holder = new Holder{{shape.begin(), shape.end()},
                            std::vector<int64_t>(shape.size(), 1),
                            std::move(owner)};
  for (size_t i = shape.size(); i > 1 && *bytes != 0; --i)
    holder->strides[i - 2] = holder->strides[i - 1] * shape[i - 1];
  Managed& managed = holder->managed;
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>)
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
#endif
  managed.dl_tensor = {memory.opaque(),
                       *device,
                       static_cast<int>(shape.size()),
                       type,
                       holder->shape.data(),
                       holder->strides.data(),
                       /*byte_offset=*/0};
  managed.manager_ctx = holder;
  managed.deleter = [](Managed* self) {
    delete static_cast<Holder*>(self->manager_ctx);
  };
  return DLPackPtr<Managed>(&managed);
}

// A versioned tensor of const elements is marked read-only.
template <typename Managed = DLManagedTensor, typename T>
absl::StatusOr<DLPackPtr<Managed>> ToDLPack(
    const StreamExecutor& executor, const DeviceMemory<T>& memory,
    absl::Span<const int64_t> shape,
    std::shared_ptr<const void> owner = nullptr) {
  auto tensor = ToDLPack<Managed>(executor, memory, internal::DLPackType<T>(),
                                  shape, std::move(owner));
#ifdef DLPACK_FLAG_BITMASK_READ_ONLY
  if constexpr (std::is_const_v<T> &&
                std::is_same_v<Managed, DLManagedTensorVersioned>) {
    if (tensor.ok()) (*tensor)->flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
  }
#endif
  return tensor;
}

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_DLPACK_H_
