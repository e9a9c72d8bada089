// A command buffer is queued command by command, with one flush for many.
// cl_khr_command_buffer isn't used, as its calls differ between revisions.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_COMMAND_BUFFER_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_COMMAND_BUFFER_H_

#include <cstdint>
#include <memory>

#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::opencl {

class OpenClCommandBuffer final : public internal::CommandBufferInterface {
 public:
  // kUnimplemented for loops and branches, whose flags the host must read.
  static absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
  Create(const internal::CommandList& commands);

  explicit OpenClCommandBuffer(const internal::CommandList& commands)
      : commands_(commands) {}

  // Each submission reads the list afresh.
  absl::Status Update(uint32_t /*index*/) override { return absl::OkStatus(); }
  // `stream` is an OpenClStream.
  absl::Status Submit(internal::StreamInterface& stream) override;

 private:
  const internal::CommandList& commands_;
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_COMMAND_BUFFER_H_
