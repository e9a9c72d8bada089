// A device, as one executor and all that it makes have it open. The executors
// of a device share one context, so that they share memory and events.
// Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_DEVICE_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_DEVICE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/opencl/internal/device_list.h"
#include "stream_executor/backends/opencl/opencl_driver.h"

namespace stream_executor::inline v1::opencl {

class Device {
 public:
  using SharedContext = std::shared_ptr<const Owned<cl_context>>;

  static absl::StatusOr<std::shared_ptr<Device>> Open(const DeviceInfo& info);
  // Makes `context` the device's for good. kFailedPrecondition if the device is
  // open in another.
  static absl::Status Adopt(const DeviceInfo& info, cl_context context);

  Device(const DeviceInfo& info, SharedContext context,
         Owned<cl_command_queue> side_queue)
      : info_(info),
        context_(std::move(context)),
        side_queue_(std::move(side_queue)) {}

  const DeviceInfo& info() const { return info_; }
  const Driver& driver() const { return info_.driver; }
  cl_context context() const { return context_->get(); }
  // For the backend's own short commands, which never wait for a stream.
  cl_command_queue side_queue() const { return side_queue_.get(); }

  // Held while SVM is allocated or freed. NVIDIA's driver can lose track of an
  // allocation that reuses an address which another thread is still freeing.
  absl::Mutex& svm_mutex() { return svm_mutex_; }

  absl::StatusOr<Owned<cl_mem>> NewBuffer(uint64_t size) const;
  // Reads the start of `buffer`, after the work on the side queue.
  absl::Status ReadNow(cl_mem buffer, void* destination, uint64_t size);

  // These fail only with the device's fault: work that is queued can't be taken
  // back, and OpenCL reports a failed kernel as a failed wait.
  absl::Status Flush(cl_command_queue queue);
  absl::Status Finish(cl_command_queue queue);
  absl::Status Wait(cl_event event);
  absl::StatusOr<bool> Poll(cl_event event);
  absl::Status Complete(cl_event user_event);

  // Makes `error` the device's fault, unless it is ok or there is one. Returns
  // the fault, if any.
  absl::Status Escalate(const absl::Status& error);
  absl::Status Fault() { return Escalate(absl::OkStatus()); }

 private:
  absl::Status Insist(const char* function, absl::FunctionRef<cl_int()> call);

  const DeviceInfo& info_;
  const SharedContext context_;
  const Owned<cl_command_queue> side_queue_;

  absl::Mutex svm_mutex_;
  std::atomic<bool> faulted_ = false;
  absl::Mutex mutex_;
  absl::Status fault_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_DEVICE_H_
