#include "stream_executor/layers/wrappers/forwarding.h"

#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal {
namespace {

void UnwrapKernel(Command& command) {
  if (command.kernel != nullptr) command.kernel = &Unwrap(*command.kernel);
}

StreamExecutorInterface& UnwrapPeer(StreamExecutorInterface& peer) {
  return static_cast<ForwardingExecutor&>(peer).inner();
}

template <typename Interface>
absl::StatusOr<std::unique_ptr<Interface>> WrapResult(
    ForwardingExecutor& executor,
    absl::StatusOr<std::unique_ptr<Interface>> result) {
  if (!result.ok()) return result;
  return executor.Wrap(*std::move(result));
}

}  // namespace

const std::string& ForwardingKernel::name() const { return inner().name(); }
const KernelMetadata& ForwardingKernel::metadata() const {
  return inner().metadata();
}
absl::StatusOr<int> ForwardingKernel::MaxActiveBlocksPerCore(
    ThreadDim threads, uint64_t shared_bytes) {
  return inner().MaxActiveBlocksPerCore(threads, shared_bytes);
}
void* ForwardingKernel::native_handle() { return inner().native_handle(); }

const ModuleInterface::Contents& ForwardingModule::contents() const {
  return inner().contents();
}
absl::StatusOr<std::unique_ptr<KernelInterface>> ForwardingModule::GetKernel(
    const std::string& name) {
  return WrapResult(executor(), inner().GetKernel(name));
}
absl::StatusOr<DeviceMemoryBase> ForwardingModule::GetGlobal(
    const std::string& name) {
  return inner().GetGlobal(name);
}

absl::StatusOr<bool> ForwardingEvent::Poll() { return inner().Poll(); }
absl::Status ForwardingEvent::Wait() { return inner().Wait(); }
absl::StatusOr<absl::Duration> ForwardingEvent::ElapsedSince(
    EventInterface& start) {
  return inner().ElapsedSince(Unwrap(start));
}

absl::Status ForwardingStream::Launch(KernelInterface& kernel,
                                      const LaunchDimensions& dims,
                                      KernelArgs args) {
  return inner().Launch(Unwrap(kernel), dims, args);
}
absl::Status ForwardingStream::CopyToDevice(
    const void* source, const DeviceMemoryBase& destination) {
  return inner().CopyToDevice(source, destination);
}
absl::Status ForwardingStream::CopyToHost(const DeviceMemoryBase& source,
                                          void* destination) {
  return inner().CopyToHost(source, destination);
}
absl::Status ForwardingStream::CopyOnDevice(
    const DeviceMemoryBase& source, const DeviceMemoryBase& destination) {
  return inner().CopyOnDevice(source, destination);
}
absl::Status ForwardingStream::Fill(const DeviceMemoryBase& memory,
                                    FillPattern pattern) {
  return inner().Fill(memory, pattern);
}
absl::Status ForwardingStream::Record(EventInterface& event) {
  return inner().Record(Unwrap(event));
}
absl::Status ForwardingStream::WaitFor(EventInterface& event) {
  return inner().WaitFor(Unwrap(event));
}
absl::Status ForwardingStream::CallHost(void (*function)(void*),
                                        void* argument) {
  return inner().CallHost(function, argument);
}
absl::Status ForwardingStream::Synchronize() { return inner().Synchronize(); }
void* ForwardingStream::native_handle() { return inner().native_handle(); }
bool ForwardingStream::IsCapturing() { return inner().IsCapturing(); }
absl::Status ForwardingStream::BeginCapture() { return inner().BeginCapture(); }
absl::StatusOr<std::shared_ptr<CapturedWork>> ForwardingStream::EndCapture() {
  return inner().EndCapture();
}
absl::Status ForwardingStream::RetainInCapture(
    std::shared_ptr<const void> object) {
  return inner().RetainInCapture(std::move(object));
}

absl::Status ForwardingCommandBuffer::Update(uint32_t index) {
  Command& command = (*parts_.inner_commands)[index];
  command = parts_.commands[index];
  UnwrapKernel(command);
  return inner().Update(index);
}
absl::Status ForwardingCommandBuffer::Submit(StreamInterface& stream) {
  return inner().Submit(Unwrap(stream));
}

std::unique_ptr<ForwardingKernel> ForwardingExecutor::Wrap(
    std::unique_ptr<KernelInterface> kernel) {
  return std::make_unique<ForwardingKernel>(*this, std::move(kernel));
}
std::unique_ptr<ForwardingModule> ForwardingExecutor::Wrap(
    std::unique_ptr<ModuleInterface> module) {
  return std::make_unique<ForwardingModule>(*this, std::move(module));
}
std::unique_ptr<ForwardingEvent> ForwardingExecutor::Wrap(
    std::unique_ptr<EventInterface> event) {
  return std::make_unique<ForwardingEvent>(*this, std::move(event));
}
std::unique_ptr<ForwardingStream> ForwardingExecutor::Wrap(
    std::unique_ptr<StreamInterface> stream) {
  return std::make_unique<ForwardingStream>(*this, std::move(stream));
}
std::unique_ptr<ForwardingCommandBuffer> ForwardingExecutor::Wrap(
    ForwardingCommandBuffer::Parts parts) {
  return std::make_unique<ForwardingCommandBuffer>(*this, std::move(parts));
}

const DeviceDescription& ForwardingExecutor::description() const {
  return inner_->description();
}
absl::Span<const std::string_view> ForwardingExecutor::image_formats() const {
  return inner_->image_formats();
}
absl::StatusOr<std::vector<ImagePart>> ForwardingExecutor::MatchImage(
    const Image& image) {
  return inner_->MatchImage(image);
}
absl::StatusOr<std::unique_ptr<ModuleInterface>> ForwardingExecutor::LoadImage(
    const Image& image, size_t part) {
  return WrapResult(*this, inner_->LoadImage(image, part));
}
absl::StatusOr<void*> ForwardingExecutor::Allocate(uint64_t size) {
  return inner_->Allocate(size);
}
void ForwardingExecutor::Deallocate(void* address, uint64_t size) {
  inner_->Deallocate(address, size);
}
absl::StatusOr<void*> ForwardingExecutor::AllocateHost(uint64_t size) {
  return inner_->AllocateHost(size);
}
void ForwardingExecutor::DeallocateHost(void* address, uint64_t size) {
  inner_->DeallocateHost(address, size);
}
absl::StatusOr<MemoryUsage> ForwardingExecutor::GetMemoryUsage() {
  return inner_->GetMemoryUsage();
}
bool ForwardingExecutor::IsPageable(const void* host) {
  return inner_->IsPageable(host);
}
bool ForwardingExecutor::IsDeviceAddress(const void* address) {
  return inner_->IsDeviceAddress(address);
}
absl::StatusOr<void*> ForwardingExecutor::AllocateManaged(uint64_t size) {
  return inner_->AllocateManaged(size);
}
void ForwardingExecutor::DeallocateManaged(void* address, uint64_t size) {
  inner_->DeallocateManaged(address, size);
}
absl::StatusOr<void*> ForwardingExecutor::RegisterHost(void* host,
                                                       uint64_t size) {
  return inner_->RegisterHost(host, size);
}
void ForwardingExecutor::UnregisterHost(void* host, uint64_t size) {
  inner_->UnregisterHost(host, size);
}
bool ForwardingExecutor::CanAccessPeer(StreamExecutorInterface& peer) {
  return inner_->CanAccessPeer(UnwrapPeer(peer));
}
absl::Status ForwardingExecutor::EnablePeerAccess(
    StreamExecutorInterface& peer) {
  return inner_->EnablePeerAccess(UnwrapPeer(peer));
}
absl::StatusOr<std::unique_ptr<StreamInterface>>
ForwardingExecutor::CreateStream(const StreamOptions& options) {
  return WrapResult(*this, inner_->CreateStream(options));
}
absl::StatusOr<std::unique_ptr<EventInterface>> ForwardingExecutor::CreateEvent(
    bool timing) {
  return WrapResult(*this, inner_->CreateEvent(timing));
}
absl::StatusOr<std::unique_ptr<CommandBufferInterface>>
ForwardingExecutor::CreateCommandBuffer(const CommandList& commands) {
  auto copy = std::make_unique<CommandList>(commands);
  for (Command& command : *copy) UnwrapKernel(command);
  SE_ASSIGN_OR_RETURN(auto built, inner_->CreateCommandBuffer(*copy));
  return Wrap(ForwardingCommandBuffer::Parts{commands, std::move(copy),
                                             std::move(built)});
}
absl::StatusOr<TensorMap> ForwardingExecutor::EncodeTensorMap(
    const DeviceMemoryBase& memory, const TensorLayout& layout) {
  return inner_->EncodeTensorMap(memory, layout);
}

void* ForwardingExecutor::native_handle() { return inner_->native_handle(); }
absl::StatusOr<std::unique_ptr<StreamInterface>> ForwardingExecutor::WrapStream(
    void* native_stream) {
  return WrapResult(*this, inner_->WrapStream(native_stream));
}

const std::string& ForwardingPlatform::name() const { return name_; }
int ForwardingPlatform::priority() const { return inner_.priority(); }
absl::StatusOr<int> ForwardingPlatform::DeviceCount() {
  return inner_.DeviceCount();
}
absl::StatusOr<DeviceDescription> ForwardingPlatform::DescribeDevice(
    int ordinal) {
  return inner_.DescribeDevice(ordinal);
}
absl::StatusOr<std::unique_ptr<StreamExecutorInterface>>
ForwardingPlatform::CreateExecutor(int ordinal) {
  SE_ASSIGN_OR_RETURN(auto executor, inner_.CreateExecutor(ordinal));
  return wrap_(std::move(executor));
}

}  // namespace stream_executor::inline v1::internal
