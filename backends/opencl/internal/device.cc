#include "stream_executor/backends/opencl/internal/device.h"

#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/base/thread.h"

namespace stream_executor::inline v1::opencl {
namespace {

struct Contexts {
  struct Entry {
    std::weak_ptr<const Owned<cl_context>> current;
    Device::SharedContext adopted;
  };

  static Contexts& Global() {
    static auto* const contexts = new Contexts;
    return *contexts;
  }

  absl::Mutex mutex;
  std::map<cl_device_id, Entry> entries ABSL_GUARDED_BY(mutex);
};

absl::StatusOr<Device::SharedContext> ContextOf(const DeviceInfo& info) {
  Contexts& contexts = Contexts::Global();
  const absl::MutexLock lock(&contexts.mutex);
  Contexts::Entry& entry = contexts.entries[info.id];
  if (Device::SharedContext context = entry.current.lock()) return context;
  const internal::SignalHandlersKept handlers;
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM,
      reinterpret_cast<cl_context_properties>(info.platform), 0};
  SE_ASSIGN_OR_RETURN(
      Owned<cl_context> handle,
      info.driver.Create(&OpenClApi::CreateContext, properties.data(), 1U,
                         &info.id, nullptr, nullptr));
  auto context = std::make_shared<const Owned<cl_context>>(std::move(handle));
  entry.current = context;
  return context;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Device>> Device::Open(const DeviceInfo& info) {
  SE_ASSIGN_OR_RETURN(SharedContext context, ContextOf(info));
  SE_ASSIGN_OR_RETURN(Owned<cl_command_queue> queue,
                      info.driver.Create(&OpenClApi::CreateCommandQueue,
                                         context->get(), info.id, 0U));
  return std::make_shared<Device>(info, std::move(context), std::move(queue));
}

absl::Status Device::Adopt(const DeviceInfo& info, cl_context context) {
  Contexts& contexts = Contexts::Global();
  const absl::MutexLock lock(&contexts.mutex);
  Contexts::Entry& entry = contexts.entries[info.id];
  if (const SharedContext current = entry.current.lock()) {
    if (current->get() != context) {
      return absl::FailedPreconditionError(absl::StrCat(
          info.description.name,
          " is open in another context; share yours before the device's first "
          "executor is made"));
    }
    entry.adopted = current;
    return absl::OkStatus();
  }
  SE_RETURN_IF_ERROR(info.driver.Call(&OpenClApi::RetainContext, context));
  entry.adopted =
      std::make_shared<const Owned<cl_context>>(info.driver, context);
  entry.current = entry.adopted;
  return absl::OkStatus();
}

absl::StatusOr<Owned<cl_mem>> Device::NewBuffer(uint64_t size) const {
  return driver().Create(&OpenClApi::CreateBuffer, context(), CL_MEM_READ_WRITE,
                         size, nullptr);
}

absl::Status Device::ReadNow(cl_mem buffer, void* destination, uint64_t size) {
  absl::Status status =
      driver().Enqueue(&OpenClApi::EnqueueReadBuffer, side_queue(), buffer,
                       CL_FALSE, size_t{0}, size, destination);
  status.Update(Finish(side_queue()));
  return status;
}

absl::Status Device::Flush(cl_command_queue queue) {
  return Insist("clFlush",
                [&] { return driver().Try(&OpenClApi::Flush, queue); });
}

absl::Status Device::Finish(cl_command_queue queue) {
  return Insist("clFinish",
                [&] { return driver().Try(&OpenClApi::Finish, queue); });
}

absl::Status Device::Wait(cl_event event) {
  return Insist("clWaitForEvents", [&] {
    const cl_int result = driver().Try(&OpenClApi::WaitForEvents, 1U, &event);
    // Only the event says why its command failed. That becomes the fault.
    if (result == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
      Poll(event).IgnoreError();
    return result;
  });
}

absl::StatusOr<bool> Device::Poll(cl_event event) {
  cl_int state = CL_QUEUED;
  const absl::Status status = Insist("clGetEventInfo", [&] {
    return driver().Try(&OpenClApi::GetEventInfo, event,
                        CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state),
                        &state, nullptr);
  });
  // No command lacks a device. This is PoCL's number for any failure.
  if (state == CL_DEVICE_NOT_FOUND) {
    return Escalate(absl::InternalError(
        "a queued command failed (-1). With PoCL, a kernel most likely didn't "
        "link: see its messages on standard error. Its linker needs a writable "
        "cache folder, and SIGCHLD not to be ignored"));
  }
  if (state < 0) return Escalate(OpenClError(state, "a queued command"));
  SE_RETURN_IF_ERROR(status);
  return state == CL_COMPLETE;
}

absl::Status Device::Complete(cl_event user_event) {
  return Insist("clSetUserEventStatus", [&] {
    return driver().Try(&OpenClApi::SetUserEventStatus, user_event,
                        CL_COMPLETE);
  });
}

// A call that failed may have done nothing. Without a second try, waiters would
// hang, or memory would be freed under running work.
absl::Status Device::Insist(const char* function,
                            absl::FunctionRef<cl_int()> call) {
  cl_int result = call();
  if (result == CL_SUCCESS) return Fault();
  const cl_int second = call();
  if (result == CL_OUT_OF_HOST_MEMORY) result = second;
  return result == CL_SUCCESS ? Fault()
                              : Escalate(OpenClError(result, function));
}

absl::Status Device::Escalate(const absl::Status& error) {
  if (error.ok() && !faulted_.load(std::memory_order_acquire)) return error;
  const absl::MutexLock lock(&mutex_);
  if (fault_.ok()) {
    fault_ = internal::IsDeviceFault(error)
                 ? error
                 : internal::DeviceFault(error.message());
    faulted_.store(true, std::memory_order_release);
  }
  return fault_;
}

}  // namespace stream_executor::inline v1::opencl
