// What the checker and the trace have in common. ExecutorOptions puts them
// round one executor, so unlike other layers they meet events of executors that
// have other layers, or none.

#ifndef STREAM_EXECUTOR_LAYERS_WRAPPERS_LAYER_H_
#define STREAM_EXECUTOR_LAYERS_WRAPPERS_LAYER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "stream_executor/layers/wrappers/forwarding.h"
#include "stream_executor/platform/backend/observer.h"

namespace stream_executor::inline v1::internal::layers {

// A backend's executor, wrapped. Its streams, events, kernels and captured work
// are the classes below.
class Layer : public ForwardingExecutor, public Observer {
 public:
  using ForwardingExecutor::ForwardingExecutor;
  using ForwardingExecutor::Wrap;
  std::unique_ptr<ForwardingKernel> Wrap(
      std::unique_ptr<KernelInterface> kernel) override;

  void OnNewStream(StreamInterface& stream, uint64_t id) override;
  StreamInterface& InnerStream(StreamInterface& stream) override;
  EventInterface& OnWaitBy(StreamExecutorInterface& user,
                           EventInterface& event) override;
};

class LayerEvent : public ForwardingEvent {
 public:
  using ForwardingEvent::ForwardingEvent;
};

class LayerKernel final : public ForwardingKernel {
 public:
  LayerKernel(ForwardingExecutor& executor,
              std::unique_ptr<KernelInterface> inner);

  // Requires a kernel of a Layer.
  static const std::string& SourceName(const KernelInterface& kernel) {
    return static_cast<const LayerKernel&>(kernel).source_name_;
  }

 private:
  const std::string source_name_;
};

class LayerStream : public ForwardingStream {
 public:
  using ForwardingStream::ForwardingStream;

  // `event` comes with all its layers, whichever those are.
  absl::Status WaitFor(EventInterface& event) override;
  // As Observer::OnNewStream.
  virtual void SetId(uint64_t id) = 0;
};

class LayerWork : public CapturedWork {
 public:
  explicit LayerWork(std::shared_ptr<CapturedWork> inner)
      : inner_(std::move(inner)) {}

  const std::shared_ptr<CapturedWork>& inner() const { return inner_; }

 private:
  std::shared_ptr<CapturedWork> inner_;
};

// Has its commands replayed, so that the layers see each one. Only in a
// caller's capture, where nothing runs, does it use the backend's own form.
class LayerCommandBuffer : public CommandBufferInterface {
 public:
  LayerCommandBuffer(Layer& layer, const CommandList& commands)
      : layer_(layer), commands_(commands) {}

  absl::Status Update(uint32_t index) override;
  absl::Status Submit(StreamInterface& stream) override;

 protected:
  const CommandList& commands() const { return commands_; }

 private:
  Layer& layer_;
  const CommandList& commands_;
  CommandList bare_commands_;
  std::unique_ptr<CommandBufferInterface> bare_;
};

// What one of these layers wraps, or null for any other object.
StreamExecutorInterface* Below(StreamExecutorInterface& executor);
StreamInterface* Below(StreamInterface& stream);
EventInterface* Below(EventInterface& event);
KernelInterface* Below(KernelInterface& kernel);

// The platform's own object.
template <typename Interface>
Interface& Bare(Interface& object) {
  Interface* below = Below(object);
  return below == nullptr ? object : Bare(*below);
}

// The object's wrapper of one layer, or null.
template <typename Wrapper, typename Interface>
Wrapper* FindWrapper(Interface& object) {
  for (Interface* each = &object; each != nullptr; each = Below(*each)) {
    if (auto* wrapper = dynamic_cast<Wrapper*>(each)) return wrapper;
  }
  return nullptr;
}

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_WRAPPERS_LAYER_H_
