// The host as a device. Its memory is the process's, and all its executors
// share one pool of threads.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_HOST_EXECUTOR_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_HOST_EXECUTOR_H_

#include <memory>

#include "stream_executor/backends/host/internal/work.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::host {

DeviceDescription DescribeHost();

class HostExecutor final : public internal::StreamExecutorInterface {
 public:
  const DeviceDescription& description() const override { return description_; }

  absl::Span<const std::string_view> image_formats() const override;
  absl::StatusOr<std::vector<internal::ImagePart>> MatchImage(
      const internal::Image& image) override;
  absl::StatusOr<std::unique_ptr<internal::ModuleInterface>> LoadImage(
      const internal::Image& image, size_t part) override;

  absl::StatusOr<void*> Allocate(uint64_t size) override;
  void Deallocate(void* address, uint64_t size) override;
  absl::StatusOr<void*> AllocateHost(uint64_t size) override {
    return Allocate(size);
  }
  void DeallocateHost(void* address, uint64_t size) override {
    Deallocate(address, size);
  }
  absl::StatusOr<MemoryUsage> GetMemoryUsage() override;

  bool CanAccessPeer(internal::StreamExecutorInterface& /*peer*/) override {
    return true;
  }

  absl::StatusOr<std::unique_ptr<internal::StreamInterface>> CreateStream(
      const StreamOptions& options) override;
  absl::StatusOr<std::unique_ptr<internal::EventInterface>> CreateEvent(
      bool timing) override;
  absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
  CreateCommandBuffer(const internal::CommandList& commands) override;

 private:
  const DeviceDescription description_ = DescribeHost();
  Fault fault_;
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_HOST_EXECUTOR_H_
