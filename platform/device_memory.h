// Views of device memory. They are small values that own nothing.
//
//   DeviceMemory<float> x = *executor->AllocateArray<float>(1024);
//   DeviceMemory<const float> tail = *x.Slice(1000, 24);

#ifndef STREAM_EXECUTOR_PLATFORM_DEVICE_MEMORY_H_
#define STREAM_EXECUTOR_PLATFORM_DEVICE_MEMORY_H_

#include <cstdint>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace stream_executor::inline v1 {

// A range of bytes on a device. The host may do arithmetic on the address, but
// dereference it only with DeviceCapabilities::host_addressable.
class DeviceMemoryBase {
 public:
  constexpr DeviceMemoryBase() = default;
  // Memory with no `owner` is accepted by every executor, unchecked.
  constexpr explicit DeviceMemoryBase(void* opaque, uint64_t size = 0,
                                      const void* owner = nullptr)
      : opaque_(opaque), size_(size), owner_(owner) {}

  void* opaque() const { return opaque_; }
  uintptr_t address() const { return reinterpret_cast<uintptr_t>(opaque_); }
  uint64_t size() const { return size_; }  // In bytes.
  bool is_null() const { return opaque_ == nullptr; }
  // Stands for the executor that the memory came from.
  const void* owner() const { return owner_; }

  // kOutOfRange unless the slice lies within this memory.
  absl::StatusOr<DeviceMemoryBase> ByteSlice(uint64_t offset,
                                             uint64_t size) const;

  bool Overlaps(const DeviceMemoryBase& other) const {
    return size_ != 0 && other.size_ != 0 &&
           address() < other.address() + other.size_ &&
           other.address() < address() + size_;
  }

  friend bool operator==(const DeviceMemoryBase&,
                         const DeviceMemoryBase&) = default;

 protected:
  absl::StatusOr<DeviceMemoryBase> ElementSlice(uint64_t first, uint64_t count,
                                                uint64_t element_size) const;

 private:
  // First, so that a pointer to this object is a pointer to a kernel argument.
  void* opaque_ = nullptr;
  uint64_t size_ = 0;
  const void* owner_ = nullptr;
};

template <typename T>
class DeviceMemory;

namespace internal {
template <typename T>
absl::StatusOr<DeviceMemory<T>> Typed(
    const absl::StatusOr<DeviceMemoryBase>& memory) {
  if (!memory.ok()) return memory.status();
  return DeviceMemory<T>(*memory);
}
}  // namespace internal

// An array of T on a device. Passing DeviceMemory<const T> to a kernel promises
// that the kernel only reads it.
template <typename T>
class DeviceMemory final : public DeviceMemoryBase {
 public:
  constexpr DeviceMemory() = default;
  constexpr explicit DeviceMemory(const DeviceMemoryBase& bytes)
      : DeviceMemoryBase(bytes) {}

  template <typename U>
    requires(std::is_same_v<const U, T> && !std::is_same_v<U, T>)
  constexpr DeviceMemory(
      const DeviceMemory<U>& other)  // NOLINT(google-explicit-constructor)
      : DeviceMemoryBase(other) {}

  static DeviceMemory MakeFromByteSize(void* opaque, uint64_t bytes) {
    return DeviceMemory(DeviceMemoryBase(opaque, bytes));
  }

  T* base() const { return static_cast<T*>(opaque()); }
  uint64_t ElementCount() const { return size() / sizeof(T); }

  // `count` elements from element `first`, or kOutOfRange.
  absl::StatusOr<DeviceMemory> Slice(uint64_t first, uint64_t count) const {
    return internal::Typed<T>(ElementSlice(first, count, sizeof(T)));
  }
};

// The bytes that a fill repeats. The filled memory's address and size must be
// multiples of `size`.
struct FillPattern {
  uint32_t value = 0;
  uint32_t size = 1;  // 1, 2 or 4 bytes.

  friend bool operator==(const FillPattern&, const FillPattern&) = default;
};

// What the driver says of the whole device.
struct MemoryUsage {
  uint64_t free_bytes = 0;
  uint64_t total_bytes = 0;
};

// What one executor's allocator holds. Sizes are rounded up to 256 bytes.
struct AllocatorStatistics {
  uint64_t live_allocations = 0;
  uint64_t live_bytes = 0;
  uint64_t peak_live_bytes = 0;
  uint64_t reserved_bytes = 0;  // Taken from the driver.
  uint64_t peak_reserved_bytes = 0;
  uint64_t largest_free_block = 0;
  uint64_t driver_allocations = 0;  // Since the start.
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_DEVICE_MEMORY_H_
