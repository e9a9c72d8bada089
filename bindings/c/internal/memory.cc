// The C API's memory.

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/bindings/c/internal/boundary.h"
#include "stream_executor/bindings/c/internal/objects.h"
#include "stream_executor/platform/tensor_map.h"

namespace stream_executor::inline v1::c_api {

absl::StatusOr<DeviceMemoryBase> MemoryAt(const StreamExecutor& executor,
                                          void* address,
                                          std::optional<uint64_t> size) {
  if (address == nullptr) {
    if (size != 0) return NullError("the device address");
    return DeviceMemoryBase();
  }
  const auto number = reinterpret_cast<uintptr_t>(address);
  const absl::StatusOr<DeviceMemoryBase> whole =
      executor.FindAllocation(address);
  const uint64_t rest =
      (whole.ok() ? whole->address() + whole->size() : UINTPTR_MAX) - number;
  if (!size) size = rest;
  if (*size > rest) {
    return absl::OutOfRangeError(
        absl::StrCat(*size, " bytes at 0x", absl::Hex(number),
                     " don't fit: only ", rest, " are left of that memory"));
  }
  return DeviceMemoryBase(address, *size,
                          whole.ok() ? whole->owner() : nullptr);
}

absl::StatusOr<TensorLayout> ReadLayout(const se_tensor_layout* layout) {
  SE_RETURN_IF_ERROR(CheckInput(layout, "se_tensor_layout"));
  SE_RETURN_IF_ERROR(CheckCode(layout->type,
                               static_cast<int>(TensorType::kBfloat16),
                               "the tensor's type"));
  SE_RETURN_IF_ERROR(CheckCode(layout->swizzle,
                               static_cast<int>(TensorSwizzle::k128Bytes),
                               "the swizzle"));
  SE_RETURN_IF_ERROR(CheckCode(layout->promotion,
                               static_cast<int>(TensorPromotion::k256Bytes),
                               "the promotion"));
  const uint32_t rank = layout->rank;
  if (rank == 0 || rank > std::size(layout->shape))
    return absl::InvalidArgumentError(
        absl::StrCat("a tensor has 1 to 5 dimensions, and not ", rank));
  return TensorLayout{
      .type = static_cast<TensorType>(layout->type),
      .shape = {layout->shape, layout->shape + rank},
      .stride_bytes = {layout->stride_bytes, layout->stride_bytes + rank - 1},
      .box = {layout->box, layout->box + rank},
      .swizzle = static_cast<TensorSwizzle>(layout->swizzle),
      .promotion = static_cast<TensorPromotion>(layout->promotion),
      .nan_outside = layout->nan_outside != 0};
}

extern "C" {

se_status se_allocate(se_device device, uint64_t size, void** address) {
  return Enter([&]() -> absl::Status {
    SE_RETURN_IF_ERROR(ClearResults(address));
    SE_ASSIGN_OR_RETURN(auto* executor, GetExecutor(device));
    SE_ASSIGN_OR_RETURN(const auto memory, executor->Allocate(size));
    *address = memory.opaque();
    return absl::OkStatus();
  });
}

se_status se_allocate_managed(se_device device, uint64_t size, void** address) {
  return Enter([&]() -> absl::Status {
    SE_RETURN_IF_ERROR(ClearResults(address));
    SE_ASSIGN_OR_RETURN(auto* executor, GetExecutor(device));
    SE_ASSIGN_OR_RETURN(const auto memory, executor->AllocateManaged(size));
    *address = memory.opaque();
    return absl::OkStatus();
  });
}

se_status se_free(se_device device, void* address) {
  return Enter([&]() -> absl::Status {
    SE_ASSIGN_OR_RETURN(auto* executor, GetExecutor(device));
    return executor->DeallocateAt(address);
  });
}

se_status se_find_allocation(se_device device, const void* address,
                             void** start, uint64_t* size) {
  return Enter([&]() -> absl::Status {
    SE_RETURN_IF_ERROR(ClearResults(start, size));
    SE_ASSIGN_OR_RETURN(auto* executor, GetExecutor(device));
    SE_ASSIGN_OR_RETURN(const auto memory, executor->FindAllocation(address));
    *start = memory.opaque();
    *size = memory.size();
    return absl::OkStatus();
  });
}

se_status se_allocate_host(se_device device, uint64_t size, void** host) {
  return Enter([&]() -> absl::Status {
    SE_RETURN_IF_ERROR(ClearResults(host));
    SE_ASSIGN_OR_RETURN(DeviceObject * object, Get(device));
    SE_ASSIGN_OR_RETURN(HostMemory memory,
                        object->executor->AllocateHostMemory(size));
    void* data = memory.data();
    absl::MutexLock lock(&object->mutex);
    if (data != nullptr) object->pinned.emplace(data, std::move(memory));
    *host = data;
    return absl::OkStatus();
  });
}

se_status se_free_host(se_device device, void* host) {
  return Enter([&]() -> absl::Status {
    SE_ASSIGN_OR_RETURN(DeviceObject * object, Get(device));
    absl::ReleasableMutexLock lock(&object->mutex);
    const auto memory = object->pinned.extract(host);
    lock.Release();
    if (host == nullptr || !memory.empty()) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "can't free 0x", absl::Hex(host),
        ": it was freed already, or isn't from se_allocate_host on ",
        object->executor->name()));
  });
}

se_status se_register_host(se_device device, void* host, uint64_t size,
                           void** address) {
  return Enter([&]() -> absl::Status {
    SE_RETURN_IF_ERROR(ClearResults(address));
    SE_ASSIGN_OR_RETURN(auto* executor, GetExecutor(device));
    SE_ASSIGN_OR_RETURN(const auto memory,
                        executor->RegisterHostMemory(host, size));
    *address = memory.opaque();
    return absl::OkStatus();
  });
}

se_status se_unregister_host(se_device device, void* host) {
  return Enter([&]() -> absl::Status {
    SE_ASSIGN_OR_RETURN(auto* executor, GetExecutor(device));
    return executor->UnregisterHostMemory(host);
  });
}

se_status se_memory_usage(se_device device, uint64_t* free_bytes,
                          uint64_t* total_bytes) {
  return Enter([&]() -> absl::Status {
    SE_RETURN_IF_ERROR(ClearResults(free_bytes, total_bytes));
    SE_ASSIGN_OR_RETURN(auto* executor, GetExecutor(device));
    SE_ASSIGN_OR_RETURN(const MemoryUsage usage, executor->DeviceMemoryUsage());
    *free_bytes = usage.free_bytes;
    *total_bytes = usage.total_bytes;
    return absl::OkStatus();
  });
}

se_status se_trim_memory(se_device device) {
  return Enter([&]() -> absl::Status {
    SE_ASSIGN_OR_RETURN(auto* executor, GetExecutor(device));
    return executor->TrimMemory();
  });
}

se_status se_encode_tensor_map(se_device device, void* address,
                               const se_tensor_layout* layout, void* map) {
  return Enter([&]() -> absl::Status {
    SE_ASSIGN_OR_RETURN(auto* executor, GetExecutor(device));
    SE_ASSIGN_OR_RETURN(const TensorLayout read, ReadLayout(layout));
    if (map == nullptr) return NullError("the place for the map");
    SE_ASSIGN_OR_RETURN(const auto memory,
                        MemoryAt(*executor, address, std::nullopt));
    SE_ASSIGN_OR_RETURN(const TensorMap encoded,
                        EncodeTensorMap(*executor, memory, read));
    std::memcpy(map, encoded.bytes.data(), encoded.bytes.size());
    return absl::OkStatus();
  });
}

}  // extern "C"
}  // namespace stream_executor::inline v1::c_api
