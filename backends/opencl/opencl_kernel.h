// A kernel of a program. OpenCL keeps the arguments in the kernel object, so a
// launch holds a lock from setting the first until it is queued. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_KERNEL_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_KERNEL_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/opencl/internal/device.h"
#include "stream_executor/backends/opencl/internal/program_layout.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::opencl {

// PoCL puts "_cl_" before the name of a kernel that a built-in function shares.
inline std::string NameInSource(const KernelLayout& kernel) {
  return kernel.name.substr(kernel.name.starts_with("_cl_") ? 4 : 0);
}

class OpenClKernel final : public internal::KernelInterface {
 public:
  static absl::StatusOr<std::unique_ptr<internal::KernelInterface>> Create(
      std::shared_ptr<Device> device, cl_program program,
      const KernelLayout& layout);

  const std::string& name() const override { return name_; }
  const KernelMetadata& metadata() const override { return metadata_; }
  void* native_handle() override { return direct_.get(); }

  // Either each __local parameter has a LocalMemory argument, or none has, and
  // each gets the launch's shared bytes.
  absl::Status Enqueue(cl_command_queue queue, const LaunchDimensions& dims,
                       KernelArgs args);

 private:
  class Launch;

  OpenClKernel(std::shared_ptr<Device> device, cl_program program,
               const KernelLayout& layout)
      : device_(std::move(device)),
        program_(program),
        layout_(layout),
        name_(NameInSource(layout)) {}

  cl_kernel launched_entry() const {
    return with_offsets_ ? with_offsets_.get() : direct_.get();
  }
  absl::Status ReadMetadata();
  absl::Status CheckLocalMemory(const LaunchDimensions& dims,
                                KernelArgs args) const;
  // For a kernel with no signature: what the arguments suggest.
  std::vector<Parameter> GuessParameters(const LaunchDimensions& dims,
                                         KernelArgs args) const;

  const std::shared_ptr<Device> device_;
  const cl_program program_;
  const KernelLayout layout_;
  const std::string name_;
  KernelMetadata metadata_;
  size_t assured_threads_ = 0;  // The driver's own limit on a block.
  size_t parameter_count_ = 0;  // With the __local ones.
  size_t local_count_ = 0;
  size_t constant_count_ = 0;

  absl::Mutex arguments_mutex_;
  Owned<cl_kernel> direct_;
  Owned<cl_kernel> with_offsets_;  // Null unless the layout takes offsets.
  // PoCL gives `with_offsets_` no room for the __local variables of the kernel
  // that it calls, so all blocks share one copy. A launch of several blocks
  // then goes to `direct_`, with copies of its slices.
  bool offsets_share_locals_ = false;
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_KERNEL_H_
