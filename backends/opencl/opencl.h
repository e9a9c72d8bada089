// For programs that use OpenCL themselves. This header needs none of OpenCL's.
//
//   int ordinal = *opencl::ShareContext(context, device);
//   StreamExecutor* executor = *platform->ExecutorForDevice(ordinal);
//   std::unique_ptr<Stream> stream = *executor->WrapStream(queue);
//   opencl::WrappedBuffer x = *opencl::WrapBuffer(*executor, buffer);
//   stream->Launch(dims, *kernel, x.memory());
//
// SVM needs none of this: StreamExecutor::WrapMemory takes it. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_H_

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::opencl {

// Has the executors of a cl_device_id use the caller's cl_context, which is
// retained for good, and returns the device's ordinal. kFailedPrecondition if
// the device already has an executor in another context.
absl::StatusOr<int> ShareContext(void* context, void* device);

// Retains a cl_mem, and gives it a device address. It must outlive the work and
// the command buffers that use that address.
class WrappedBuffer {
 public:
  const DeviceMemoryBase& memory() const { return memory_; }

 private:
  friend absl::StatusOr<WrappedBuffer> WrapBuffer(const StreamExecutor&, void*);
  WrappedBuffer(const DeviceMemoryBase& memory, std::shared_ptr<void> hold)
      : memory_(memory), hold_(std::move(hold)) {}

  DeviceMemoryBase memory_;
  std::shared_ptr<void> hold_;
};

// kInvalidArgument unless `buffer` is a buffer of the executor's context.
absl::StatusOr<WrappedBuffer> WrapBuffer(const StreamExecutor& executor,
                                         void* buffer);

struct BufferSlice {
  void* buffer = nullptr;  // A cl_mem, valid as long as the memory is.
  uint64_t offset = 0;     // In bytes.
};

// Where `memory` lies. The buffer is null if it is SVM, whose address OpenCL
// takes as it is. kInvalidArgument for a module's global, which is neither.
absl::StatusOr<BufferSlice> FindBuffer(const DeviceMemoryBase& memory);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_H_
