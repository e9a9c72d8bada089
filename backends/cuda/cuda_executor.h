// One device, in its primary context, which the CUDA runtime and the libraries
// built on it share.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_EXECUTOR_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_EXECUTOR_H_

#include <memory>
#include <vector>

#include "stream_executor/backends/cuda/cuda_command_buffer.h"
#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/backends/cuda/cuda_module.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::cuda {

class CudaExecutor final : public internal::StreamExecutorInterface {
 public:
  static absl::StatusOr<std::unique_ptr<internal::StreamExecutorInterface>>
  Create(const CudaApi& api, CUdevice handle, DeviceDescription description);

  ~CudaExecutor() override;

  const DeviceDescription& description() const override { return description_; }

  absl::Span<const std::string_view> image_formats() const override;
  absl::StatusOr<std::vector<internal::ImagePart>> MatchImage(
      const internal::Image& image) override;
  absl::StatusOr<std::unique_ptr<internal::ModuleInterface>> LoadImage(
      const internal::Image& image, size_t part) override;

  absl::StatusOr<void*> Allocate(uint64_t size) override;
  void Deallocate(void* address, uint64_t size) override;
  absl::StatusOr<void*> AllocateHost(uint64_t size) override;
  void DeallocateHost(void* address, uint64_t size) override;
  absl::StatusOr<MemoryUsage> GetMemoryUsage() override;
  bool IsPageable(const void* host) override;
  bool IsDeviceAddress(const void* address) override;
  absl::StatusOr<void*> AllocateManaged(uint64_t size) override;
  void DeallocateManaged(void* address, uint64_t size) override;
  absl::StatusOr<void*> RegisterHost(void* host, uint64_t size) override;
  void UnregisterHost(void* host, uint64_t size) override;

  bool CanAccessPeer(internal::StreamExecutorInterface& peer) override;
  absl::Status EnablePeerAccess(
      internal::StreamExecutorInterface& peer) override;

  absl::StatusOr<std::unique_ptr<internal::StreamInterface>> CreateStream(
      const StreamOptions& options) override;
  absl::StatusOr<std::unique_ptr<internal::EventInterface>> CreateEvent(
      bool timing) override;
  absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
  CreateCommandBuffer(const internal::CommandList& commands) override;

  // In cuda_tensor_map.cc.
  absl::StatusOr<TensorMap> EncodeTensorMap(
      const DeviceMemoryBase& memory, const TensorLayout& layout) override;

  void* native_handle() override { return device_.context(); }
  absl::StatusOr<std::unique_ptr<internal::StreamInterface>> WrapStream(
      void* native_stream) override;

 private:
  CudaExecutor(const CudaDevice& device, CUdevice handle,
               images::CudaTarget target, DeviceDescription description);

  const CudaDevice device_;
  const CUdevice handle_;
  const DeviceDescription description_;
  const CudaLoader loader_;
  std::unique_ptr<OwnKernels> own_kernels_;
};

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_EXECUTOR_H_
