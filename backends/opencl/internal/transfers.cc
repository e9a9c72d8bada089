#include "stream_executor/backends/opencl/internal/transfers.h"

#include <algorithm>
#include <new>

#include "stream_executor/backends/opencl/internal/global_accessor.h"

namespace stream_executor::inline v1::opencl {
namespace {

constexpr uint64_t kStagingBytes = uint64_t{16} << 20;

// Copies between `place` and the host, on the side queue of its own device.
absl::Status CopyNow(const std::shared_ptr<Device>& fallback,
                     const Place& place, const Place& from, const Place& to,
                     uint64_t size) {
  const std::shared_ptr<Device>& device =
      place.region && !place.is(Region::kPinned) ? place.region->device
                                                 : fallback;
  if (place.is_pointer() && !device->info().svm) {
    std::copy_n(static_cast<const char*>(from.pointer), size,
                static_cast<char*>(to.pointer));
    return absl::OkStatus();
  }
  absl::Status status =
      EnqueueCopy(device, device->side_queue(), from, to, size);
  status.Update(device->Finish(device->side_queue()));
  return status;
}

}  // namespace

bool IsWithinReach(const Device& device, const Place& place) {
  return !place.region || place.is(Region::kPinned) ||
         place.region->device->context() == device.context();
}

bool CanEnqueueCopy(const Device& device, const Place& from, const Place& to) {
  if (!IsWithinReach(device, from) || !IsWithinReach(device, to)) return false;
  if (from.is_pointer() && to.is_pointer()) return device.info().svm;
  // A buffer is read and written through host pointers, and unmapped SVM is
  // none.
  return device.info().shares_host_memory || (!from.is_svm && !to.is_svm);
}

absl::Status EnqueueCopy(const std::shared_ptr<Device>& device,
                         cl_command_queue queue, const Place& from,
                         const Place& to, uint64_t size) {
  const Driver& driver = device->driver();
  // A global is copied only to and from the start of a buffer.
  if (from.is(Region::kGlobal) && to.is(Region::kBuffer) && to.offset == 0) {
    return from.region->global->EnqueueRead(queue, from.offset, size,
                                            to.region->buffer.get());
  }
  if (to.is(Region::kGlobal) && from.is(Region::kBuffer) && from.offset == 0) {
    return to.region->global->EnqueueWrite(queue, to.offset, size,
                                           from.region->buffer.get());
  }
  if (from.is(Region::kGlobal) || to.is(Region::kGlobal)) {
    SE_ASSIGN_OR_RETURN(const Place scratch, NewScratch(device, size));
    SE_RETURN_IF_ERROR(EnqueueCopy(device, queue, from, scratch, size));
    return EnqueueCopy(device, queue, scratch, to, size);
  }
  if (from.is_pointer() && to.is_pointer()) {
    return driver.Enqueue(&OpenClApi::EnqueueSVMMemcpy, queue, CL_FALSE,
                          to.pointer, from.pointer, size);
  }
  if (from.is_pointer()) {
    return driver.Enqueue(&OpenClApi::EnqueueWriteBuffer, queue,
                          to.region->buffer.get(), CL_FALSE, to.offset, size,
                          from.pointer);
  }
  if (to.is_pointer()) {
    return driver.Enqueue(&OpenClApi::EnqueueReadBuffer, queue,
                          from.region->buffer.get(), CL_FALSE, from.offset,
                          size, to.pointer);
  }
  return driver.Enqueue(&OpenClApi::EnqueueCopyBuffer, queue,
                        from.region->buffer.get(), to.region->buffer.get(),
                        from.offset, to.offset, size);
}

absl::Status EnqueueFill(const std::shared_ptr<Device>& device,
                         cl_command_queue queue, const Place& to, uint64_t size,
                         FillPattern pattern) {
  const Driver& driver = device->driver();
  if (to.is(Region::kBuffer)) {
    return driver.Enqueue(&OpenClApi::EnqueueFillBuffer, queue,
                          to.region->buffer.get(), &pattern.value, pattern.size,
                          to.offset, size);
  }
  // PoCL crashes on a fill of memory that it didn't allocate as SVM.
  if (to.is(Region::kSvm) ||
      (!to.region && !device->info().shares_host_memory)) {
    return driver.Enqueue(&OpenClApi::EnqueueSVMMemFill, queue, to.pointer,
                          &pattern.value, pattern.size, size);
  }
  SE_ASSIGN_OR_RETURN(const Place scratch, NewScratch(device, size));
  SE_RETURN_IF_ERROR(EnqueueFill(device, queue, scratch, size, pattern));
  return EnqueueCopy(device, queue, scratch, to, size);
}

absl::Status CopyThroughHost(const std::shared_ptr<Device>& device,
                             const Place& from, const Place& to,
                             uint64_t size) {
  const std::unique_ptr<char[]> staging(
      new (std::nothrow) char[std::min(size, kStagingBytes)]);
  if (!staging)
    return absl::ResourceExhaustedError("no host memory to stage a copy in");
  const Place host = {.pointer = staging.get()};
  for (uint64_t done = 0; done < size; done += kStagingBytes) {
    const uint64_t bytes = std::min(size - done, kStagingBytes);
    SE_RETURN_IF_ERROR(CopyNow(device, from, from.After(done), host, bytes));
    SE_RETURN_IF_ERROR(CopyNow(device, to, host, to.After(done), bytes));
  }
  return absl::OkStatus();
}

}  // namespace stream_executor::inline v1::opencl
