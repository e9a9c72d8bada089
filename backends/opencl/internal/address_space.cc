#include "stream_executor/backends/opencl/internal/address_space.h"

#include <cstdlib>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::opencl {
namespace {

uintptr_t AlignUp(uintptr_t address) {
  return (address + kAlignment - 1) & ~(kAlignment - 1);
}

struct Regions {
  static Regions& Global() {
    static auto* const regions = new Regions;
    return *regions;
  }

  absl::Mutex mutex;
  std::map<uintptr_t, std::shared_ptr<const Region>> by_address
      ABSL_GUARDED_BY(mutex);
  uintptr_t next_made_up ABSL_GUARDED_BY(mutex) = uintptr_t{1} << 62;
};

void* Add(std::shared_ptr<const Region> region) {
  Regions& regions = Regions::Global();
  const absl::MutexLock lock(&regions.mutex);
  uintptr_t address = AlignUp(reinterpret_cast<uintptr_t>(region->pointer));
  if (region->pointer == nullptr) {
    address = regions.next_made_up;
    // The gap keeps one range's end from being the start of the next.
    regions.next_made_up += AlignUp(region->size) + kAlignment;
  }
  regions.by_address[address] = std::move(region);
  return reinterpret_cast<void*>(address);
}

}  // namespace

Region::~Region() {
  if (pointer == nullptr) return;
  const Driver& driver = device->driver();
  if (kind == kSvm) {
    const absl::MutexLock lock(&device->svm_mutex());
    driver.Try(&OpenClApi::SVMFree, device->context(), pointer);
    return;
  }
  if (!buffer) {
    std::free(pointer);
    return;
  }
  internal::WarnOfFailedRelease(
      driver.Enqueue(&OpenClApi::EnqueueUnmapMemObject, device->side_queue(),
                     buffer.get(), pointer));
  device->Finish(device->side_queue()).IgnoreError();
}

absl::StatusOr<void*> AllocateDeviceMemory(
    const std::shared_ptr<Device>& device, uint64_t size) {
  const DeviceInfo& info = device->info();
  if (size > info.description.max_allocation_bytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("can't allocate ", size,
                     " bytes: the device's limit for one allocation is ",
                     info.description.max_allocation_bytes));
  }
  if (!info.svm) {
    SE_ASSIGN_OR_RETURN(Owned<cl_mem> buffer, device->NewBuffer(size));
    return AddBuffer(device, std::move(buffer), size);
  }
  const cl_svm_mem_flags flags =
      CL_MEM_READ_WRITE |
      (info.shares_host_memory ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0);
  auto region = std::make_shared<Region>(Region::kSvm, device, size);
  // A driver needn't align to more than its largest type, of 128 bytes.
  {
    const absl::MutexLock lock(&device->svm_mutex());
    region->pointer = device->driver().Try(
        &OpenClApi::SVMAlloc, device->context(), flags, size + kAlignment, 0U);
  }
  if (region->pointer == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("clSVMAlloc failed for ", size, " bytes"));
  }
  return Add(std::move(region));
}

absl::StatusOr<void*> AllocatePinnedMemory(
    const std::shared_ptr<Device>& device, uint64_t size) {
  const Driver& driver = device->driver();
  const absl::Status too_large = absl::ResourceExhaustedError(
      absl::StrCat("can't allocate ", size, " bytes of host memory"));
  if (size > PTRDIFF_MAX - kAlignment) return too_large;
  auto region = std::make_shared<Region>(Region::kPinned, device, size);
  // Oclgrind gains nothing from a buffer, and would check it at each launch.
  if (device->info().serial) {
    region->pointer = std::malloc(size + kAlignment);
    if (region->pointer == nullptr) return too_large;
    return Add(std::move(region));
  }
  SE_ASSIGN_OR_RETURN(region->buffer,
                      driver.Create(&OpenClApi::CreateBuffer, device->context(),
                                    CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                    size + kAlignment, nullptr));
  cl_int result = CL_SUCCESS;
  void* mapped =
      driver.Try(&OpenClApi::EnqueueMapBuffer, device->side_queue(),
                 region->buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                 size_t{0}, size + kAlignment, 0U, nullptr, nullptr, &result);
  SE_RETURN_IF_ERROR(driver.Check(&OpenClApi::EnqueueMapBuffer, result));
  region->pointer = mapped;
  return Add(std::move(region));
}

void* AddBuffer(std::shared_ptr<Device> device, Owned<cl_mem> buffer,
                uint64_t size) {
  auto region =
      std::make_shared<Region>(Region::kBuffer, std::move(device), size);
  region->buffer = std::move(buffer);
  return Add(std::move(region));
}

void* AddGlobal(std::shared_ptr<Device> device,
                std::shared_ptr<GlobalAccessor> global, uint64_t size) {
  auto region =
      std::make_shared<Region>(Region::kGlobal, std::move(device), size);
  region->global = std::move(global);
  return Add(std::move(region));
}

void ForgetAddress(const void* address) {
  Regions& regions = Regions::Global();
  decltype(regions.by_address)::node_type freed_after_the_lock;
  const absl::MutexLock lock(&regions.mutex);
  freed_after_the_lock =
      regions.by_address.extract(reinterpret_cast<uintptr_t>(address));
}

Place FindAddress(const void* address) {
  Place place = {.pointer = const_cast<void*>(address)};
  const auto wanted = reinterpret_cast<uintptr_t>(address);
  Regions& regions = Regions::Global();
  const absl::ReaderMutexLock lock(&regions.mutex);
  auto entry = regions.by_address.upper_bound(wanted);
  if (entry == regions.by_address.begin()) return place;
  const auto& [start, region] = *--entry;
  if (wanted - start <= region->size) {
    place.region = region;
    place.offset = wanted - start;
  }
  return place;
}

absl::StatusOr<Place> FindDeviceMemory(const Device& device,
                                       const DeviceMemoryBase& memory) {
  Place place = FindAddress(memory.opaque());
  place.is_svm = !place.region || place.is(Region::kSvm);
  if (place.region ? memory.size() <= place.region->size - place.offset
                   : device.info().svm && !IsMadeUp(memory.opaque()))
    return place;
  return absl::InvalidArgumentError(absl::StrCat(
      "the ", memory.size(), " bytes at 0x", absl::Hex(memory.address()),
      " aren't within live OpenCL memory; a cl_mem of your own goes through "
      "opencl::WrapBuffer"));
}

absl::StatusOr<Place> NewScratch(std::shared_ptr<Device> device,
                                 uint64_t size) {
  auto region =
      std::make_shared<Region>(Region::kBuffer, std::move(device), size);
  SE_ASSIGN_OR_RETURN(region->buffer, region->device->NewBuffer(size));
  return Place{.region = std::move(region)};
}

}  // namespace stream_executor::inline v1::opencl
