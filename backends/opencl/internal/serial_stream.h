// A stream for a driver that runs work inside clFlush, as Oclgrind does. There,
// a queue that waits for a user event would hold up every thread. So what has
// to wait stays here, in a backlog, and reaches the driver when it can run.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_SERIAL_STREAM_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_SERIAL_STREAM_H_

#include <memory>

#include "absl/functional/any_invocable.h"
#include "stream_executor/backends/opencl/opencl_stream.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/base/worker.h"

namespace stream_executor::inline v1::opencl {

class SerialStream final : public internal::StreamInterface {
 public:
  explicit SerialStream(std::unique_ptr<OpenClStream> stream);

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
  void* native_handle() override { return stream_->native_handle(); }

 private:
  using Work = absl::AnyInvocable<absl::Status(OpenClStream&) &&>;

  // Does the work at once, unless there is a backlog.
  absl::Status Run(Work work);
  // A failure in the backlog is a device fault.
  absl::Status Defer(Work work);

  const std::shared_ptr<OpenClStream> stream_;
  // Shared by all the streams that wrap one queue.
  const std::shared_ptr<internal::Worker> backlog_;
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_SERIAL_STREAM_H_
