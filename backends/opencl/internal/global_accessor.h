// Reaches one global of a program. OpenCL has no call for that, so it goes
// through a kernel that was generated for the global. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_GLOBAL_ACCESSOR_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_GLOBAL_ACCESSOR_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/opencl/internal/device.h"
#include "stream_executor/platform/device_memory.h"

namespace stream_executor::inline v1::opencl {

class GlobalAccessor {
 public:
  // The kernel's name is this and then the global's.
  static constexpr std::string_view kPrefix = "se__global_";
  // The kernel's source, on one line.
  static std::string Source(std::string_view global);

  GlobalAccessor(const Driver& driver, cl_program program,
                 Owned<cl_kernel> kernel)
      : driver_(driver), program_(program), kernel_(std::move(kernel)) {}

  cl_program program() const { return program_; }

  // The global's size, and its address as kernels see it. It blocks.
  absl::StatusOr<DeviceMemoryBase> Locate(Device& device);

  // Copy between part of the global and the start of `buffer`.
  absl::Status EnqueueRead(cl_command_queue queue, uint64_t offset,
                           uint64_t size, cl_mem buffer) {
    return Enqueue(queue, kRead, offset, size, buffer);
  }
  absl::Status EnqueueWrite(cl_command_queue queue, uint64_t offset,
                            uint64_t size, cl_mem buffer) {
    return Enqueue(queue, kWrite, offset, size, buffer);
  }

 private:
  enum Task : cl_int { kLocate, kRead, kWrite };

  absl::Status Enqueue(cl_command_queue queue, Task task, cl_ulong offset,
                       cl_ulong size, cl_mem buffer);

  const Driver driver_;
  const cl_program program_;
  absl::Mutex arguments_mutex_;
  const Owned<cl_kernel> kernel_;
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_GLOBAL_ACCESSOR_H_
