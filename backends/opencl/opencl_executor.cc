#include "stream_executor/backends/opencl/opencl_executor.h"

#include "stream_executor/backends/opencl/internal/address_space.h"
#include "stream_executor/backends/opencl/internal/serial_stream.h"
#include "stream_executor/backends/opencl/opencl_command_buffer.h"
#include "stream_executor/backends/opencl/opencl_event.h"
#include "stream_executor/backends/opencl/opencl_module.h"
#include "stream_executor/backends/opencl/opencl_stream.h"

namespace stream_executor::inline v1::opencl {
namespace {

absl::StatusOr<std::unique_ptr<internal::StreamInterface>> SuitToDriver(
    absl::StatusOr<std::unique_ptr<OpenClStream>> stream) {
  if (!stream.ok() || !(*stream)->device()->info().serial) return stream;
  return std::make_unique<SerialStream>(*std::move(stream));
}

}  // namespace

absl::Span<const std::string_view> OpenClExecutor::image_formats() const {
  return ImageFormats();
}

absl::StatusOr<std::vector<internal::ImagePart>> OpenClExecutor::MatchImage(
    const internal::Image& image) {
  SE_ASSIGN_OR_RETURN(internal::ImagePart part,
                      MatchOpenClImage(device_->info(), image));
  return std::vector{std::move(part)};
}

absl::StatusOr<std::unique_ptr<internal::ModuleInterface>>
OpenClExecutor::LoadImage(const internal::Image& image, size_t /*part*/) {
  return LoadOpenClImage(device_, image);
}

absl::StatusOr<void*> OpenClExecutor::Allocate(uint64_t size) {
  return AllocateDeviceMemory(device_, size);
}

void OpenClExecutor::Deallocate(void* address, uint64_t /*size*/) {
  ForgetAddress(address);
}

absl::StatusOr<void*> OpenClExecutor::AllocateHost(uint64_t size) {
  return AllocatePinnedMemory(device_, size);
}

void OpenClExecutor::DeallocateHost(void* address, uint64_t /*size*/) {
  ForgetAddress(address);
}

bool OpenClExecutor::IsPageable(const void* host) {
  return IsPageableMemory(*device_, host);
}

absl::StatusOr<std::unique_ptr<internal::StreamInterface>>
OpenClExecutor::CreateStream(const StreamOptions& options) {
  return SuitToDriver(OpenClStream::Create(device_, options.priority));
}

absl::StatusOr<std::unique_ptr<internal::StreamInterface>>
OpenClExecutor::WrapStream(void* native_stream) {
  return SuitToDriver(OpenClStream::Wrap(
      device_, static_cast<cl_command_queue>(native_stream)));
}

absl::StatusOr<std::unique_ptr<internal::EventInterface>>
OpenClExecutor::CreateEvent(bool /*timing*/) {
  return std::make_unique<OpenClEvent>();
}

absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
OpenClExecutor::CreateCommandBuffer(const internal::CommandList& commands) {
  if (device_->info().serial)
    return StreamExecutorInterface::CreateCommandBuffer(commands);
  return OpenClCommandBuffer::Create(commands);
}

}  // namespace stream_executor::inline v1::opencl
