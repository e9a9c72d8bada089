#include "stream_executor/backends/host/host_stream.h"

#include "stream_executor/backends/host/host_event.h"
#include "stream_executor/backends/host/host_kernel.h"

namespace stream_executor::inline v1::host {

absl::Status HostStream::Launch(internal::KernelInterface& kernel,
                                const LaunchDimensions& dims, KernelArgs args) {
  static_cast<HostKernel&>(kernel).Describe(
      dims, args, queue_->Prepare(Operation::kWork, fault_).work);
  queue_->Commit();
  return absl::OkStatus();
}

absl::Status HostStream::Copy(const void* source, void* destination,
                              uint64_t size) {
  queue_->Prepare(Operation::kWork, fault_)
      .work.SetCopy(source, destination, size);
  queue_->Commit();
  return absl::OkStatus();
}

absl::Status HostStream::CopyToDevice(const void* source,
                                      const DeviceMemoryBase& destination) {
  return Copy(source, destination.opaque(), destination.size());
}

absl::Status HostStream::CopyToHost(const DeviceMemoryBase& source,
                                    void* destination) {
  return Copy(source.opaque(), destination, source.size());
}

absl::Status HostStream::CopyOnDevice(const DeviceMemoryBase& source,
                                      const DeviceMemoryBase& destination) {
  return Copy(source.opaque(), destination.opaque(), source.size());
}

absl::Status HostStream::Fill(const DeviceMemoryBase& memory,
                              FillPattern pattern) {
  queue_->Prepare(Operation::kWork, fault_).work.SetFill(memory, pattern);
  queue_->Commit();
  return absl::OkStatus();
}

absl::Status HostStream::Record(internal::EventInterface& event) {
  static_cast<HostEvent&>(event).RecordOn(*queue_);
  return absl::OkStatus();
}

void HostStream::Follow(Milestone milestone) {
  if (milestone.queue == queue_.get() || milestone.Reached()) return;
  queue_->Prepare(Operation::kWait, fault_).milestone = milestone;
  queue_->Commit();
}

absl::Status HostStream::WaitFor(internal::EventInterface& event) {
  Follow(static_cast<HostEvent&>(event).milestone());
  return absl::OkStatus();
}

absl::Status HostStream::CallHost(void (*function)(void*), void* argument) {
  Operation& operation = queue_->Prepare(Operation::kCallback, fault_);
  operation.callback = function;
  operation.argument = argument;
  queue_->Commit();
  return absl::OkStatus();
}

Milestone HostStream::RunGraph(Task& start, std::vector<TaskUpdate>& updates,
                               Milestone previous) {
  Follow(previous);
  Operation& operation = queue_->Prepare(Operation::kGraph, fault_);
  operation.start = &start;
  // The caller gets an emptied vector's capacity in exchange.
  if (!updates.empty()) operation.updates.swap(updates);
  return queue_->Commit();
}

absl::Status HostStream::Synchronize() {
  return WaitUntilReached(queue_->End(), fault_);
}

}  // namespace stream_executor::inline v1::host
