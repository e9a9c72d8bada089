#include "stream_executor/backends/opencl/opencl.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "stream_executor/backends/opencl/internal/address_space.h"
#include "stream_executor/backends/opencl/internal/device.h"
#include "stream_executor/backends/opencl/opencl_platform.h"

namespace stream_executor::inline v1::opencl {

absl::StatusOr<int> ShareContext(void* context, void* device) {
  SE_ASSIGN_OR_RETURN(const auto* devices, ListDevices());
  const auto info =
      std::find_if(devices->begin(), devices->end(),
                   [&](const auto& each) { return each.id == device; });
  if (info == devices->end()) {
    return absl::NotFoundError(
        "the cl_device_id isn't a whole, usable device of OpenCL 1.2 or later");
  }
  const auto handle = static_cast<cl_context>(context);
  if (handle == nullptr)
    return absl::InvalidArgumentError("the cl_context is null");
  SE_ASSIGN_OR_RETURN(const auto members, info->driver.GetList<cl_device_id>(
                                              &OpenClApi::GetContextInfo,
                                              handle, CL_CONTEXT_DEVICES));
  if (std::find(members.begin(), members.end(), info->id) == members.end())
    return absl::InvalidArgumentError(
        "the cl_context doesn't have that device");
  SE_RETURN_IF_ERROR(Device::Adopt(*info, handle));
  return static_cast<int>(info - devices->begin());
}

absl::StatusOr<WrappedBuffer> WrapBuffer(const StreamExecutor& executor,
                                         void* buffer) {
  if (executor.GetPlatform()->Name() != OpenClPlatform::kName) {
    return absl::InvalidArgumentError(
        absl::StrCat(executor.name(), " isn't an OpenCL device"));
  }
  auto whole = static_cast<cl_mem>(buffer);
  if (whole == nullptr) return absl::InvalidArgumentError("the cl_mem is null");
  // Layers may hide the executor's own Device. Another has the same context.
  SE_ASSIGN_OR_RETURN(const auto* devices, ListDevices());
  SE_ASSIGN_OR_RETURN(std::shared_ptr<Device> device,
                      Device::Open((*devices)[executor.device_ordinal()]));
  const Driver driver = device->driver();
  constexpr auto kInfo = &OpenClApi::GetMemObjectInfo;
  SE_ASSIGN_OR_RETURN(const cl_context context,
                      driver.Get<cl_context>(kInfo, whole, CL_MEM_CONTEXT));
  SE_ASSIGN_OR_RETURN(const cl_uint type,
                      driver.Get<cl_uint>(kInfo, whole, CL_MEM_TYPE));
  if (context != device->context() || type != CL_MEM_OBJECT_BUFFER) {
    return absl::InvalidArgumentError(
        "the cl_mem is an image, or of another context; make a buffer in the "
        "executor's native_handle(), or call opencl::ShareContext first");
  }

  // Sub-buffers don't nest, so one is taken as a slice of its parent.
  SE_ASSIGN_OR_RETURN(const size_t size,
                      driver.Get<size_t>(kInfo, whole, CL_MEM_SIZE));
  SE_ASSIGN_OR_RETURN(const size_t offset,
                      driver.Get<size_t>(kInfo, whole, CL_MEM_OFFSET));
  SE_ASSIGN_OR_RETURN(
      const cl_mem parent,
      driver.Get<cl_mem>(kInfo, whole, CL_MEM_ASSOCIATED_MEMOBJECT));
  if (parent != nullptr) whole = parent;
  SE_RETURN_IF_ERROR(driver.Call(&OpenClApi::RetainMemObject, whole));
  auto* address = static_cast<char*>(AddBuffer(
      std::move(device), Owned<cl_mem>(driver, whole), offset + size));
  return WrappedBuffer(executor.WrapMemory(address + offset, size),
                       std::shared_ptr<void>(address, ForgetAddress));
}

absl::StatusOr<BufferSlice> FindBuffer(const DeviceMemoryBase& memory) {
  if (!IsMadeUp(memory.opaque())) return BufferSlice();
  const Place place = FindAddress(memory.opaque());
  if (place.is(Region::kBuffer))
    return BufferSlice{place.region->buffer.get(), place.offset};
  return absl::InvalidArgumentError(
      "the memory is a module's global, or has been freed, so no buffer holds "
      "it");
}

}  // namespace stream_executor::inline v1::opencl
