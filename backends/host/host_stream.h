// A stream of the host: the backend interface over a WorkQueue.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_HOST_STREAM_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_HOST_STREAM_H_

#include "stream_executor/backends/host/internal/work.h"
#include "stream_executor/backends/host/internal/work_queue.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::host {

class HostStream final : public internal::StreamInterface {
 public:
  explicit HostStream(Fault& fault)
      : fault_(fault), queue_(WorkQueue::Acquire()) {}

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

  // Queues a run of the graph that begins at `start`, after `previous`. Takes
  // the contents of `updates`, to apply first.
  Milestone RunGraph(Task& start, std::vector<TaskUpdate>& updates,
                     Milestone previous);

 private:
  using Operation = WorkQueue::Operation;

  absl::Status Copy(const void* source, void* destination, uint64_t size);
  void Follow(Milestone milestone);

  Fault& fault_;
  const WorkQueue::Lease queue_;
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_HOST_STREAM_H_
