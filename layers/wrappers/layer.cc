#include "stream_executor/layers/wrappers/layer.h"

#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/symbol_names.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

template <typename Wrapper, typename Interface>
Interface* InnerOf(Interface& object) {
  auto* wrapper = dynamic_cast<Wrapper*>(&object);
  return wrapper == nullptr ? nullptr : &wrapper->inner();
}

void RemoveLayers(Command& command) {
  if (command.kernel != nullptr) command.kernel = &Bare(*command.kernel);
  while (const auto work =
             std::dynamic_pointer_cast<LayerWork>(command.captured))
    command.captured = work->inner();
}

}  // namespace

StreamExecutorInterface* Below(StreamExecutorInterface& executor) {
  return InnerOf<Layer>(executor);
}
StreamInterface* Below(StreamInterface& stream) {
  return InnerOf<LayerStream>(stream);
}
EventInterface* Below(EventInterface& event) {
  return InnerOf<LayerEvent>(event);
}
KernelInterface* Below(KernelInterface& kernel) {
  return InnerOf<LayerKernel>(kernel);
}

void Layer::OnNewStream(StreamInterface& stream, uint64_t id) {
  static_cast<LayerStream&>(stream).SetId(id);
}

StreamInterface& Layer::InnerStream(StreamInterface& stream) {
  return Unwrap(stream);
}

EventInterface& Layer::OnWaitBy(StreamExecutorInterface& user,
                                EventInterface& event) {
  return Below(user) != nullptr ? event : Bare(event);
}

std::unique_ptr<ForwardingKernel> Layer::Wrap(
    std::unique_ptr<KernelInterface> kernel) {
  return std::make_unique<LayerKernel>(*this, std::move(kernel));
}

LayerKernel::LayerKernel(ForwardingExecutor& executor,
                         std::unique_ptr<KernelInterface> inner)
    : ForwardingKernel(executor, std::move(inner)),
      source_name_(images::Demangle(name())) {}

absl::Status LayerStream::WaitFor(EventInterface& event) {
  return inner().WaitFor(Below(inner()) != nullptr ? event : Bare(event));
}

absl::Status LayerCommandBuffer::Update(uint32_t /*index*/) {
  bare_.reset();  // It was only ever captured, so no work uses it.
  return absl::OkStatus();
}

absl::Status LayerCommandBuffer::Submit(StreamInterface& stream) {
  if (!stream.IsCapturing())
    return absl::UnimplementedError("a layer must see each command");
  if (bare_ == nullptr) {
    bare_commands_ = commands_;
    for (Command& command : bare_commands_) RemoveLayers(command);
    SE_ASSIGN_OR_RETURN(
        bare_, Bare(layer_.inner()).CreateCommandBuffer(bare_commands_));
  }
  return bare_->Submit(Bare(stream));
}

}  // namespace stream_executor::inline v1::internal::layers
