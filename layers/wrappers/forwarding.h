// Wrappers that pass every call on to another backend. A layer overrides the
// calls that it cares about:
//
//   struct LoggedStream : ForwardingStream {
//     using ForwardingStream::ForwardingStream;
//     absl::Status Launch(KernelInterface& kernel,
//                         const LaunchDimensions& dims,
//                         KernelArgs args) override {
//       LOG(INFO) << kernel.name();
//       return ForwardingStream::Launch(kernel, dims, args);
//     }
//   };
//   Platform logged(MakeLayer<ExecutorWith<LoggedStream>>(
//       host->implementation(), "logged"));
//
// Every object that a ForwardingExecutor hands out is one of these wrappers,
// and is unwrapped on its way back down. Events and peers cross executors, so a
// layer wraps all the executors of a platform or none. Layers stack.

#ifndef STREAM_EXECUTOR_LAYERS_WRAPPERS_FORWARDING_H_
#define STREAM_EXECUTOR_LAYERS_WRAPPERS_FORWARDING_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::internal {

class ForwardingExecutor;

// What the wrappers of an executor's objects have in common.
template <typename Interface>
class Forwarding : public Interface {
 public:
  Forwarding(ForwardingExecutor& executor, std::unique_ptr<Interface> inner)
      : executor_(executor), inner_(std::move(inner)) {}

  ForwardingExecutor& executor() const { return executor_; }
  Interface& inner() const { return *inner_; }

 protected:
  // For a destructor.
  std::unique_ptr<Interface> TakeInner() { return std::move(inner_); }

 private:
  ForwardingExecutor& executor_;
  std::unique_ptr<Interface> inner_;
};

// Requires an object that a ForwardingExecutor made.
template <typename Interface>
Interface& Unwrap(Interface& wrapper) {
  return static_cast<Forwarding<Interface>&>(wrapper).inner();
}

class ForwardingKernel : public Forwarding<KernelInterface> {
 public:
  using Forwarding::Forwarding;

  const std::string& name() const override;
  const KernelMetadata& metadata() const override;
  absl::StatusOr<int> MaxActiveBlocksPerCore(ThreadDim threads,
                                             uint64_t shared_bytes) override;
  void* native_handle() override;
};

class ForwardingModule : public Forwarding<ModuleInterface> {
 public:
  using Forwarding::Forwarding;

  const Contents& contents() const override;
  absl::StatusOr<std::unique_ptr<KernelInterface>> GetKernel(
      const std::string& name) override;
  absl::StatusOr<DeviceMemoryBase> GetGlobal(const std::string& name) override;
};

class ForwardingEvent : public Forwarding<EventInterface> {
 public:
  using Forwarding::Forwarding;

  absl::StatusOr<bool> Poll() override;
  absl::Status Wait() override;
  absl::StatusOr<absl::Duration> ElapsedSince(EventInterface& start) override;
};

class ForwardingStream : public Forwarding<StreamInterface> {
 public:
  using Forwarding::Forwarding;

  absl::Status Launch(KernelInterface& kernel, const LaunchDimensions& dims,
                      KernelArgs args) override;
  absl::Status CopyToDevice(const void* source,
                            const DeviceMemoryBase& destination) override;
  absl::Status CopyToHost(const DeviceMemoryBase& source,
                          void* destination) override;
  absl::Status CopyOnDevice(const DeviceMemoryBase& source,
                            const DeviceMemoryBase& destination) override;
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override;
  absl::Status Record(EventInterface& event) override;
  absl::Status WaitFor(EventInterface& event) override;
  absl::Status CallHost(void (*function)(void*), void* argument) override;
  absl::Status Synchronize() override;
  void* native_handle() override;
  bool IsCapturing() override;
  absl::Status BeginCapture() override;
  absl::StatusOr<std::shared_ptr<CapturedWork>> EndCapture() override;
  absl::Status RetainInCapture(std::shared_ptr<const void> object) override;
};

// Its commands run below the layer, which sees only the submission. A layer
// that must see each one gives kUnimplemented from CreateCommandBuffer.
class ForwardingCommandBuffer : public CommandBufferInterface {
 public:
  // The caller's list, the copy of it with unwrapped kernels, and what the
  // inner backend made of that copy.
  struct Parts {
    const CommandList& commands;
    std::unique_ptr<CommandList> inner_commands;
    std::unique_ptr<CommandBufferInterface> inner;
  };
  ForwardingCommandBuffer(ForwardingExecutor& executor, Parts parts)
      : executor_(executor), parts_(std::move(parts)) {}

  absl::Status Update(uint32_t index) override;
  absl::Status Submit(StreamInterface& stream) override;

  ForwardingExecutor& executor() const { return executor_; }
  CommandBufferInterface& inner() const { return *parts_.inner; }
  // May be read only during Update and Submit.
  const CommandList& commands() const { return parts_.commands; }

 private:
  ForwardingExecutor& executor_;
  Parts parts_;
};

class ForwardingExecutor : public StreamExecutorInterface {
 public:
  explicit ForwardingExecutor(std::unique_ptr<StreamExecutorInterface> inner)
      : inner_(std::move(inner)) {}

  StreamExecutorInterface& inner() const { return *inner_; }

  // These make the wrappers. A layer overrides them to supply its own.
  virtual std::unique_ptr<ForwardingKernel> Wrap(
      std::unique_ptr<KernelInterface> kernel);
  virtual std::unique_ptr<ForwardingModule> Wrap(
      std::unique_ptr<ModuleInterface> module);
  virtual std::unique_ptr<ForwardingEvent> Wrap(
      std::unique_ptr<EventInterface> event);
  virtual std::unique_ptr<ForwardingStream> Wrap(
      std::unique_ptr<StreamInterface> stream);
  virtual std::unique_ptr<ForwardingCommandBuffer> Wrap(
      ForwardingCommandBuffer::Parts parts);

  const DeviceDescription& description() const override;
  absl::Span<const std::string_view> image_formats() const override;
  absl::StatusOr<std::vector<ImagePart>> MatchImage(
      const Image& image) override;
  absl::StatusOr<std::unique_ptr<ModuleInterface>> LoadImage(
      const Image& image, size_t part) override;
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
  bool CanAccessPeer(StreamExecutorInterface& peer) override;
  absl::Status EnablePeerAccess(StreamExecutorInterface& peer) override;
  absl::StatusOr<std::unique_ptr<StreamInterface>> CreateStream(
      const StreamOptions& options) override;
  absl::StatusOr<std::unique_ptr<EventInterface>> CreateEvent(
      bool timing) override;
  absl::StatusOr<std::unique_ptr<CommandBufferInterface>> CreateCommandBuffer(
      const CommandList& commands) override;
  absl::StatusOr<TensorMap> EncodeTensorMap(
      const DeviceMemoryBase& memory, const TensorLayout& layout) override;
  void* native_handle() override;
  absl::StatusOr<std::unique_ptr<StreamInterface>> WrapStream(
      void* native_stream) override;

 private:
  std::unique_ptr<StreamExecutorInterface> inner_;
};

namespace forwarding_detail {
// What the constructor of each kind of wrapper takes. Only declared.
template <typename Interface>
std::unique_ptr<Interface> InnerOf(Forwarding<Interface>*);
ForwardingCommandBuffer::Parts InnerOf(ForwardingCommandBuffer*);
}  // namespace forwarding_detail

// `Base`, with `Wrapper` in place of the plain wrapper that it derives from.
// For several: ExecutorWith<MyStream, ExecutorWith<MyModule, MyExecutor>>.
template <typename Wrapper, typename Base = ForwardingExecutor>
class ExecutorWith : public Base {
  using Inner =
      decltype(forwarding_detail::InnerOf(static_cast<Wrapper*>(nullptr)));
  using Wrapped =
      decltype(std::declval<ForwardingExecutor&>().Wrap(std::declval<Inner>()));

 public:
  using Base::Base;
  using Base::Wrap;
  Wrapped Wrap(Inner inner) override {
    return std::make_unique<Wrapper>(*this, std::move(inner));
  }
};

// The devices of `inner`, which must outlive it, under another name.
class ForwardingPlatform : public PlatformInterface {
 public:
  using Wrapper = std::function<std::unique_ptr<ForwardingExecutor>(
      std::unique_ptr<StreamExecutorInterface>)>;

  ForwardingPlatform(PlatformInterface& inner, std::string name, Wrapper wrap)
      : inner_(inner), name_(std::move(name)), wrap_(std::move(wrap)) {}

  PlatformInterface& inner() const { return inner_; }

  const std::string& name() const override;
  int priority() const override;
  absl::StatusOr<int> DeviceCount() override;
  absl::StatusOr<DeviceDescription> DescribeDevice(int ordinal) override;
  absl::StatusOr<std::unique_ptr<StreamExecutorInterface>> CreateExecutor(
      int ordinal) override;

 private:
  PlatformInterface& inner_;
  std::string name_;
  Wrapper wrap_;
};

// A platform whose executors are Executor(inner's executor, args...).
template <typename Executor, typename... Args>
std::unique_ptr<PlatformInterface> MakeLayer(PlatformInterface& inner,
                                             std::string name, Args... args) {
  return std::make_unique<ForwardingPlatform>(
      inner, std::move(name),
      [args...](std::unique_ptr<StreamExecutorInterface> executor) {
        return std::make_unique<Executor>(std::move(executor), args...);
      });
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_LAYERS_WRAPPERS_FORWARDING_H_
