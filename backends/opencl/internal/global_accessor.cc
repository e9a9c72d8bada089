#include "stream_executor/backends/opencl/internal/global_accessor.h"

#include <array>

#include "absl/strings/substitute.h"

namespace stream_executor::inline v1::opencl {

std::string GlobalAccessor::Source(std::string_view global) {
  return absl::Substitute(
      " __kernel void $0$1(__global uchar* se__buffer, int se__task,"
      " ulong se__offset, ulong se__size) {"
      " __global uchar* se__global = (__global uchar*)&$1 + se__offset;"
      " if (se__task == $2) {"
      " ((__global ulong*)se__buffer)[0] = (ulong)(size_t)se__global;"
      " ((__global ulong*)se__buffer)[1] = sizeof($1); }"
      " for (ulong se__i = get_global_id(0); se__i < se__size;"
      " se__i += get_global_size(0)) {"
      " if (se__task == $3) se__buffer[se__i] = se__global[se__i];"
      " else se__global[se__i] = se__buffer[se__i]; } } ",
      kPrefix, global, int{kLocate}, int{kRead});
}

absl::StatusOr<DeviceMemoryBase> GlobalAccessor::Locate(Device& device) {
  std::array<cl_ulong, 2> found = {};
  SE_ASSIGN_OR_RETURN(const Owned<cl_mem> buffer,
                      device.NewBuffer(sizeof(found)));
  SE_RETURN_IF_ERROR(Enqueue(device.side_queue(), kLocate, 0, 0, buffer.get()));
  SE_RETURN_IF_ERROR(device.ReadNow(buffer.get(), found.data(), sizeof(found)));
  return DeviceMemoryBase(reinterpret_cast<void*>(found[0]), found[1]);
}

absl::Status GlobalAccessor::Enqueue(cl_command_queue queue, Task task,
                                     cl_ulong offset, cl_ulong size,
                                     cl_mem buffer) {
  const auto set = [&](cl_uint index, const auto& value) {
    return driver_.Call(&OpenClApi::SetKernelArg, kernel_.get(), index,
                        sizeof(value), &value);
  };
  const absl::MutexLock lock(&arguments_mutex_);
  SE_RETURN_IF_ERROR(set(0, buffer));
  SE_RETURN_IF_ERROR(set(1, task));
  SE_RETURN_IF_ERROR(set(2, offset));
  SE_RETURN_IF_ERROR(set(3, size));
  // Few shapes, because a driver may compile the kernel again for each.
  const size_t threads = size < 256 ? 1 : 1024;
  return driver_.Enqueue(&OpenClApi::EnqueueNDRangeKernel, queue, kernel_.get(),
                         1U, nullptr, &threads, nullptr);
}

}  // namespace stream_executor::inline v1::opencl
