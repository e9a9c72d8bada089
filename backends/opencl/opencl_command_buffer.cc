#include "stream_executor/backends/opencl/opencl_command_buffer.h"

#include "stream_executor/backends/opencl/opencl_stream.h"

namespace stream_executor::inline v1::opencl {

using internal::Command;

absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
OpenClCommandBuffer::Create(const internal::CommandList& commands) {
  for (const Command& command : commands) {
    if (command.kind == Command::kCaptured || command.kind == Command::kWhile ||
        command.kind == Command::kIf) {
      return absl::UnimplementedError(
          "OpenCL queues only launches, copies and fills");
    }
  }
  return std::make_unique<OpenClCommandBuffer>(commands);
}

absl::Status OpenClCommandBuffer::Submit(internal::StreamInterface& stream) {
  return static_cast<OpenClStream&>(stream).EnqueueAll(commands_);
}

}  // namespace stream_executor::inline v1::opencl
