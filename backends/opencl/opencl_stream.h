// An in-order command queue. OpenCL needn't start work before a flush, so each
// call ends with one.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_STREAM_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_STREAM_H_

#include <cstdint>
#include <memory>

#include "absl/functional/any_invocable.h"
#include "stream_executor/backends/opencl/internal/address_space.h"
#include "stream_executor/backends/opencl/internal/device.h"
#include "stream_executor/backends/opencl/opencl_event.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/base/worker.h"

namespace stream_executor::inline v1::opencl {

// As StreamExecutorInterface::IsPageable.
bool IsPageableMemory(const Device& device, const void* host);

class OpenClStream final : public internal::StreamInterface {
 public:
  static absl::StatusOr<std::unique_ptr<OpenClStream>> Create(
      std::shared_ptr<Device> device, StreamPriority priority);
  // kInvalidArgument unless `queue` is in order, and of the device's context.
  static absl::StatusOr<std::unique_ptr<OpenClStream>> Wrap(
      std::shared_ptr<Device> device, cl_command_queue queue);

  OpenClStream(std::shared_ptr<Device> device, Owned<cl_command_queue> queue,
               bool wrapped);
  ~OpenClStream() override;

  absl::Status Launch(internal::KernelInterface& kernel,
                      const LaunchDimensions& dims, KernelArgs args) override;
  absl::Status CopyToDevice(const void* source,
                            const DeviceMemoryBase& destination) override;
  absl::Status CopyToHost(const DeviceMemoryBase& source,
                          void* destination) override;
  absl::Status CopyOnDevice(const DeviceMemoryBase& source,
                            const DeviceMemoryBase& destination) override;
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override;

  absl::Status Record(internal::EventInterface& event) override;
  absl::Status WaitFor(internal::EventInterface& event) override;
  absl::Status CallHost(void (*function)(void*), void* argument) override;

  absl::Status Synchronize() override;
  void* native_handle() override { return queue(); }

  // Queues launches, copies and fills, with one flush for many.
  absl::Status EnqueueAll(const internal::CommandList& commands);

  const std::shared_ptr<Device>& device() const { return device_; }
  cl_command_queue queue() const { return queue_.get(); }

 private:
  absl::Status Enqueue(const internal::Command& command);
  absl::Status EnqueueCopyOnDevice(const DeviceMemoryBase& source,
                                   const DeviceMemoryBase& destination);
  absl::Status EnqueueFillOnDevice(const DeviceMemoryBase& memory,
                                   FillPattern pattern);
  absl::Status Copy(const Place& from, const Place& to, uint64_t size);
  // Runs `step` on the host, in stream order. Its failure is a device fault.
  absl::Status OnHost(absl::AnyInvocable<absl::Status() &&> step);
  // Ends a call that has queued work, or may have before it failed.
  absl::Status Flush(absl::Status queued);

  const std::shared_ptr<Device> device_;
  const Owned<cl_command_queue> queue_;
  const bool wrapped_;
  internal::Worker worker_;
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_STREAM_H_
