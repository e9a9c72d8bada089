// Says what lies behind a device address, for all OpenCL devices at once.
//
// SVM has addresses of its own. A buffer or a module's global has none, and is
// given a range that no host pointer can be in. Such ranges are never reused.
// Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_ADDRESS_SPACE_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_ADDRESS_SPACE_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "stream_executor/backends/opencl/internal/device.h"
#include "stream_executor/backends/opencl/opencl_driver.h"
#include "stream_executor/platform/device_memory.h"

namespace stream_executor::inline v1::opencl {

class GlobalAccessor;

// One of the driver's allocations, which is freed with this.
struct Region {
  enum Kind : uint8_t { kSvm, kPinned, kBuffer, kGlobal };

  Region(Kind region_kind, std::shared_ptr<Device> owner, uint64_t bytes)
      : kind(region_kind), device(std::move(owner)), size(bytes) {}
  ~Region();

  const Kind kind;
  const std::shared_ptr<Device> device;
  const uint64_t size;
  void* pointer = nullptr;  // kSvm and kPinned: as the driver gave it.
  Owned<cl_mem> buffer;     // kBuffer; kPinned, unless it is from malloc.
  std::shared_ptr<GlobalAccessor> global;  // kGlobal.
};

// An address, looked up.
struct Place {
  bool is(Region::Kind kind) const { return region && region->kind == kind; }
  // Whether `pointer` is an address to the driver, too.
  bool is_pointer() const {
    return !is(Region::kBuffer) && !is(Region::kGlobal);
  }
  Place After(uint64_t bytes) const {
    return {static_cast<char*>(pointer) + bytes, region, offset + bytes,
            is_svm};
  }

  void* pointer = nullptr;
  // Null for memory that the backend doesn't know: the host's, a caller's SVM.
  std::shared_ptr<const Region> region = {};
  uint64_t offset = 0;
  bool is_svm = false;  // As FindDeviceMemory takes it, so a caller's too.
};

// Whether the address was made up for a buffer or a global. It takes no lock.
inline bool IsMadeUp(const void* address) {
  return reinterpret_cast<uintptr_t>(address) >> 62 == 1;
}

// Each gives an address that is aligned to 256 bytes, until it is forgotten.
absl::StatusOr<void*> AllocateDeviceMemory(
    const std::shared_ptr<Device>& device, uint64_t size);
absl::StatusOr<void*> AllocatePinnedMemory(
    const std::shared_ptr<Device>& device, uint64_t size);
void* AddBuffer(std::shared_ptr<Device> device, Owned<cl_mem> buffer,
                uint64_t size);
void* AddGlobal(std::shared_ptr<Device> device,
                std::shared_ptr<GlobalAccessor> global, uint64_t size);

// The memory is freed once no Place refers to it.
void ForgetAddress(const void* address);

Place FindAddress(const void* address);
// kInvalidArgument for memory that `device` can't reach, even through the host.
absl::StatusOr<Place> FindDeviceMemory(const Device& device,
                                       const DeviceMemoryBase& memory);

// A buffer without an address, for the length of a few commands.
absl::StatusOr<Place> NewScratch(std::shared_ptr<Device> device, uint64_t size);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_ADDRESS_SPACE_H_
