#include "stream_executor/backends/opencl/opencl_event.h"

#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::opencl {
namespace {

absl::StatusOr<cl_ulong> EndInNanoseconds(const OpenClEvent& event) {
  const std::shared_ptr<const Marker> marker = event.marker();
  if (!marker || marker->handle() == nullptr)
    return absl::FailedPreconditionError("the event was never recorded");
  const absl::StatusOr<cl_ulong> time = marker->device().driver().Get<cl_ulong>(
      &OpenClApi::GetEventProfilingInfo, marker->handle(),
      CL_PROFILING_COMMAND_END);
  if (!absl::IsFailedPrecondition(time.status())) return time;
  return absl::FailedPreconditionError(absl::StrCat(
      time.status().message(),
      "; a wrapped queue needs CL_QUEUE_PROFILING_ENABLE for timers"));
}

}  // namespace

absl::Status Marker::Place(cl_command_queue queue) {
  const Driver& driver = device_->driver();
  cl_event event = nullptr;
  SE_RETURN_IF_ERROR(driver.Call(&OpenClApi::EnqueueMarkerWithWaitList, queue,
                                 0U, nullptr, &event));
  event_ = Owned<cl_event>(driver, event);
  SE_RETURN_IF_ERROR(device_->Flush(queue));
  placed_.Notify();
  return absl::OkStatus();
}

absl::StatusOr<bool> Marker::Poll() const {
  if (!placed_.HasBeenNotified()) return false;
  if (event_) return device_->Poll(event_.get());
  SE_RETURN_IF_ERROR(device_->Fault());
  return true;
}

absl::Status Marker::Wait() const {
  placed_.WaitForNotification();
  return event_ ? device_->Wait(event_.get()) : device_->Fault();
}

absl::StatusOr<bool> OpenClEvent::Poll() {
  const std::shared_ptr<const Marker> latest = marker();
  if (!latest) return true;
  return latest->Poll();
}

absl::Status OpenClEvent::Wait() {
  const std::shared_ptr<const Marker> latest = marker();
  return latest ? latest->Wait() : absl::OkStatus();
}

absl::StatusOr<absl::Duration> OpenClEvent::ElapsedSince(
    internal::EventInterface& start) {
  SE_ASSIGN_OR_RETURN(const cl_ulong first,
                      EndInNanoseconds(static_cast<OpenClEvent&>(start)));
  SE_ASSIGN_OR_RETURN(const cl_ulong last, EndInNanoseconds(*this));
  return absl::Nanoseconds(static_cast<int64_t>(last - first));
}

std::shared_ptr<const Marker> OpenClEvent::marker() const {
  const absl::MutexLock lock(&mutex_);
  return marker_;
}

void OpenClEvent::set_marker(std::shared_ptr<const Marker> marker) {
  const absl::MutexLock lock(&mutex_);
  marker_.swap(marker);
}

}  // namespace stream_executor::inline v1::opencl
