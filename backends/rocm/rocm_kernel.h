// A hipFunction_t, and the parameters of its launches.

#ifndef STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_KERNEL_H_
#define STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_KERNEL_H_

#include <cstdint>
#include <memory>
#include <string>

#include "stream_executor/backends/rocm/rocm_driver.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::rocm {

class RocmKernel final : public internal::KernelInterface {
 public:
  static absl::StatusOr<std::unique_ptr<internal::KernelInterface>> Create(
      const RocmDevice& device, hipModule_t module,
      const images::KernelInfo& info);

  const std::string& name() const override { return name_; }
  const KernelMetadata& metadata() const override { return metadata_; }
  absl::StatusOr<int> MaxActiveBlocksPerCore(ThreadDim threads,
                                             uint64_t shared_bytes) override;
  void* native_handle() override { return function_; }

  hipFunction_t function() const { return function_; }

  // The result borrows `args`.
  hipKernelNodeParams Parameters(const LaunchDimensions& dims,
                                 KernelArgs args) const {
    return {.blockDim = dim3(dims.threads.x, dims.threads.y, dims.threads.z),
            .extra = nullptr,
            .func = function_,
            .gridDim = dim3(dims.blocks.x, dims.blocks.y, dims.blocks.z),
            .kernelParams = const_cast<void**>(args.values()),
            .sharedMemBytes = static_cast<unsigned>(dims.shared_bytes)};
  }

 private:
  RocmKernel(const RocmDevice& device, hipFunction_t function,
             const images::KernelInfo& info);

  absl::Status ReadAttributes();

  const RocmDevice device_;
  const hipFunction_t function_;
  const std::string name_;
  KernelMetadata metadata_;
};

}  // namespace stream_executor::inline v1::rocm

#endif  // STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_KERNEL_H_
