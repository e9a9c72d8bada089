// A command list as a HIP graph that is one straight line. HIP spreads any
// other graph over several streams, and then doesn't keep all of its edges.

#ifndef STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_COMMAND_BUFFER_H_
#define STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_COMMAND_BUFFER_H_

#include <cstdint>
#include <memory>

#include "stream_executor/backends/rocm/rocm_driver.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::rocm {

// Whether the runtime's graphs are used. HIP 5's are a preview.
inline bool HasGraphs(const RocmApi& api) { return api.major() >= 6; }

class RocmCommandBuffer final : public internal::CommandBufferInterface {
 public:
  // kUnimplemented where replaying the commands is faster, or the only way.
  static absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
  Create(const RocmDevice& device, const internal::CommandList& commands);

  absl::Status Update(uint32_t index) override;
  absl::Status Submit(internal::StreamInterface& stream) override {
    return graph_->Submit(stream);
  }

 private:
  explicit RocmCommandBuffer(const internal::CommandList& commands);

  void CopyToLine(uint32_t index);

  const internal::CommandList& commands_;
  internal::CommandList line_;  // The same, each after the one before it.
  std::unique_ptr<internal::CommandBufferInterface> graph_;  // Of `line_`.
};

}  // namespace stream_executor::inline v1::rocm

#endif  // STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_COMMAND_BUFFER_H_
