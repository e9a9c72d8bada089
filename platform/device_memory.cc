#include "stream_executor/platform/device_memory.h"

#include "absl/strings/str_format.h"

namespace stream_executor::inline v1 {

absl::StatusOr<DeviceMemoryBase> DeviceMemoryBase::ByteSlice(
    uint64_t offset, uint64_t size) const {
  return ElementSlice(offset, size, 1);
}

absl::StatusOr<DeviceMemoryBase> DeviceMemoryBase::ElementSlice(
    uint64_t first, uint64_t count, uint64_t element_size) const {
  const uint64_t available = size_ / element_size;
  if (first > available || count > available - first) {
    return absl::OutOfRangeError(absl::StrFormat(
        "a slice of %d %s at offset %d lies outside memory of %d", count,
        element_size == 1 ? "bytes" : "elements", first, available));
  }
  return DeviceMemoryBase(static_cast<char*>(opaque_) + first * element_size,
                          count * element_size, owner_);
}

}  // namespace stream_executor::inline v1
