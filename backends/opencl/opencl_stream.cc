#include "stream_executor/backends/opencl/opencl_stream.h"

#include <array>
#include <utility>

#include "stream_executor/backends/opencl/internal/transfers.h"
#include "stream_executor/backends/opencl/opencl_kernel.h"

namespace stream_executor::inline v1::opencl {
namespace {

// The device works on one batch while the host queues the next.
constexpr size_t kCommandsPerFlush = 32;

absl::StatusOr<Owned<cl_command_queue>> NewQueue(const Device& device,
                                                 StreamPriority priority) {
  const DeviceInfo& info = device.info();
  if (priority == StreamPriority::kDefault ||
      !info.description.capabilities.stream_priorities) {
    return info.driver.Create(&OpenClApi::CreateCommandQueue, device.context(),
                              info.id, CL_QUEUE_PROFILING_ENABLE);
  }
  const std::array<cl_queue_properties, 5> properties = {
      CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PRIORITY_KHR,
      static_cast<cl_queue_properties>(priority == StreamPriority::kHighest
                                           ? CL_QUEUE_PRIORITY_HIGH_KHR
                                           : CL_QUEUE_PRIORITY_LOW_KHR),
      0};
  return info.driver.Create(&OpenClApi::CreateCommandQueueWithProperties,
                            device.context(), info.id, properties.data());
}

}  // namespace

bool IsPageableMemory(const Device& device, const void* host) {
  return device.info().description.kind == DeviceKind::kGpu &&
         !FindAddress(host).is(Region::kPinned);
}

absl::StatusOr<std::unique_ptr<OpenClStream>> OpenClStream::Create(
    std::shared_ptr<Device> device, StreamPriority priority) {
  SE_ASSIGN_OR_RETURN(Owned<cl_command_queue> queue,
                      NewQueue(*device, priority));
  return std::make_unique<OpenClStream>(std::move(device), std::move(queue),
                                        /*wrapped=*/false);
}

absl::StatusOr<std::unique_ptr<OpenClStream>> OpenClStream::Wrap(
    std::shared_ptr<Device> device, cl_command_queue queue) {
  if (queue == nullptr)
    return absl::InvalidArgumentError("OpenCL has no null queue to wrap");
  const Driver& driver = device->driver();
  constexpr auto kInfo = &OpenClApi::GetCommandQueueInfo;
  SE_ASSIGN_OR_RETURN(const cl_context context,
                      driver.Get<cl_context>(kInfo, queue, CL_QUEUE_CONTEXT));
  SE_ASSIGN_OR_RETURN(const cl_device_id id,
                      driver.Get<cl_device_id>(kInfo, queue, CL_QUEUE_DEVICE));
  SE_ASSIGN_OR_RETURN(
      const cl_bitfield properties,
      driver.Get<cl_bitfield>(kInfo, queue, CL_QUEUE_PROPERTIES));
  if (context != device->context() || id != device->info().id) {
    return absl::InvalidArgumentError(
        "the queue is of another context or device; make it in the executor's "
        "native_handle(), or call opencl::ShareContext first");
  }
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    return absl::InvalidArgumentError(
        "the queue runs commands out of order, and a stream runs them in "
        "order");
  }
  SE_RETURN_IF_ERROR(driver.Call(&OpenClApi::RetainCommandQueue, queue));
  Owned<cl_command_queue> retained(driver, queue);
  return std::make_unique<OpenClStream>(std::move(device), std::move(retained),
                                        /*wrapped=*/true);
}

OpenClStream::OpenClStream(std::shared_ptr<Device> device,
                           Owned<cl_command_queue> queue, bool wrapped)
    : device_(std::move(device)), queue_(std::move(queue)), wrapped_(wrapped) {}

OpenClStream::~OpenClStream() {
  // A task lets the queue go on just before it lets go of the device.
  if (!wrapped_) worker_.Drain();
}

absl::Status OpenClStream::Launch(internal::KernelInterface& kernel,
                                  const LaunchDimensions& dims,
                                  KernelArgs args) {
  return Flush(static_cast<OpenClKernel&>(kernel).Enqueue(queue(), dims, args));
}

absl::Status OpenClStream::CopyToDevice(const void* source,
                                        const DeviceMemoryBase& destination) {
  SE_ASSIGN_OR_RETURN(const Place to, FindDeviceMemory(*device_, destination));
  return Flush(
      Copy({.pointer = const_cast<void*>(source)}, to, destination.size()));
}

absl::Status OpenClStream::CopyToHost(const DeviceMemoryBase& source,
                                      void* destination) {
  SE_ASSIGN_OR_RETURN(const Place from, FindDeviceMemory(*device_, source));
  SE_RETURN_IF_ERROR(
      Flush(Copy(from, {.pointer = destination}, source.size())));
  // A later upload may read pageable memory when it is queued.
  return IsPageableMemory(*device_, destination) ? Synchronize()
                                                 : absl::OkStatus();
}

absl::Status OpenClStream::CopyOnDevice(const DeviceMemoryBase& source,
                                        const DeviceMemoryBase& destination) {
  return Flush(EnqueueCopyOnDevice(source, destination));
}

absl::Status OpenClStream::Fill(const DeviceMemoryBase& memory,
                                FillPattern pattern) {
  return Flush(EnqueueFillOnDevice(memory, pattern));
}

absl::Status OpenClStream::EnqueueAll(const internal::CommandList& commands) {
  absl::Status status;
  size_t count = 0;
  for (const internal::Command& command : commands) {
    status = Enqueue(command);
    if (status.ok() && ++count % kCommandsPerFlush == 0)
      status = device_->Flush(queue());
    if (!status.ok()) break;
  }
  return Flush(std::move(status));
}

absl::Status OpenClStream::Enqueue(const internal::Command& command) {
  switch (command.kind) {
    case internal::Command::kLaunch:
      return static_cast<OpenClKernel*>(command.kernel)
          ->Enqueue(queue(), command.dims, command.args);
    case internal::Command::kCopy:
      return EnqueueCopyOnDevice(command.source, command.destination);
    case internal::Command::kFill:
      return EnqueueFillOnDevice(command.destination, command.pattern);
    default:
      return absl::OkStatus();
  }
}

absl::Status OpenClStream::EnqueueCopyOnDevice(
    const DeviceMemoryBase& source, const DeviceMemoryBase& destination) {
  SE_ASSIGN_OR_RETURN(const Place from, FindDeviceMemory(*device_, source));
  SE_ASSIGN_OR_RETURN(const Place to, FindDeviceMemory(*device_, destination));
  return Copy(from, to, source.size());
}

absl::Status OpenClStream::EnqueueFillOnDevice(const DeviceMemoryBase& memory,
                                               FillPattern pattern) {
  SE_ASSIGN_OR_RETURN(const Place to, FindDeviceMemory(*device_, memory));
  if (!IsWithinReach(*device_, to))
    return absl::InvalidArgumentError("can't fill another device's memory");
  return EnqueueFill(device_, queue(), to, memory.size(), pattern);
}

absl::Status OpenClStream::Copy(const Place& from, const Place& to,
                                uint64_t size) {
  // OpenCL refuses a copy onto itself.
  if (from.pointer == to.pointer) return absl::OkStatus();
  if (CanEnqueueCopy(*device_, from, to))
    return EnqueueCopy(device_, queue(), from, to, size);
  return OnHost([device = device_, from, to, size] {
    return CopyThroughHost(device, from, to, size);
  });
}

absl::Status OpenClStream::Record(internal::EventInterface& event) {
  auto marker = std::make_shared<Marker>(device_);
  SE_RETURN_IF_ERROR(marker->Place(queue()));
  static_cast<OpenClEvent&>(event).set_marker(std::move(marker));
  return absl::OkStatus();
}

absl::Status OpenClStream::WaitFor(internal::EventInterface& event) {
  std::shared_ptr<const Marker> marker =
      static_cast<OpenClEvent&>(event).marker();
  if (!marker) return absl::OkStatus();
  if (marker->device().context() != device_->context())
    return Flush(
        OnHost([marker = std::move(marker)] { return marker->Wait(); }));
  const cl_event handle = marker->handle();
  return Flush(device_->driver().Call(&OpenClApi::EnqueueBarrierWithWaitList,
                                      queue(), 1U, &handle, nullptr));
}

absl::Status OpenClStream::CallHost(void (*function)(void*), void* argument) {
  return Flush(OnHost([=] {
    function(argument);
    return absl::OkStatus();
  }));
}

// An event's own callback mustn't block, so a thread waits for a marker, while
// a user event holds the queue back.
absl::Status OpenClStream::OnHost(absl::AnyInvocable<absl::Status() &&> step) {
  if (device_->info().serial) {
    SE_RETURN_IF_ERROR(device_->Finish(queue()));
    return std::move(step)();
  }
  const Driver& driver = device_->driver();
  auto before = std::make_unique<Marker>(device_);
  SE_RETURN_IF_ERROR(before->Place(queue()));
  SE_ASSIGN_OR_RETURN(
      Owned<cl_event> user_event,
      driver.Create(&OpenClApi::CreateUserEvent, device_->context()));
  const cl_event gate = user_event.get();
  const auto kept = std::make_shared<Owned<cl_event>>(std::move(user_event));
  absl::Status status = driver.Call(&OpenClApi::EnqueueBarrierWithWaitList,
                                    queue(), 1U, &gate, nullptr);
  if (status.ok()) {
    status = worker_.Post([device = device_, before = std::move(before), kept,
                           step = std::move(step)]() mutable {
      if (before->Wait().ok())
        device->Escalate(std::exchange(step, nullptr)()).IgnoreError();
      device->Complete(kept->get()).IgnoreError();
    });
  }
  if (!status.ok()) device_->Complete(gate).IgnoreError();
  return status;
}

absl::Status OpenClStream::Flush(absl::Status queued) {
  absl::Status flushed = device_->Flush(queue());
  return flushed.ok() ? std::move(queued) : std::move(flushed);
}

absl::Status OpenClStream::Synchronize() {
  // clFinish may also wait for what other threads queue after it has begun.
  Marker marker(device_);
  return marker.Place(queue()).ok() ? marker.Wait() : device_->Finish(queue());
}

}  // namespace stream_executor::inline v1::opencl
