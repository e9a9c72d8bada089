// A command list as a HIP graph.

#ifndef STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_COMMAND_BUFFER_H_
#define STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_COMMAND_BUFFER_H_

#include <cstddef>
#include <memory>

#include "stream_executor/backends/rocm/rocm_driver.h"
#include "stream_executor/platform/gpu/command_buffer.h"

namespace stream_executor::inline v1::rocm {

// Whether the runtime's graphs are used. HIP 5's are a preview.
inline bool HasGraphs(const RocmApi& api) { return api.major() >= 6; }

class RocmCommandBuffer final : public gpu::CommandBuffer<RocmTraits> {
 public:
  // kUnimplemented where replaying the commands is faster, or the only way.
  static absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
  Create(const RocmDevice& device, const internal::CommandList& commands);

 private:
  RocmCommandBuffer(const RocmDevice& device,
                    const internal::CommandList& commands);

  absl::StatusOr<hipGraphNode_t> AddNode(hipGraph_t graph, Nodes after,
                                         const Command& command) override;
  absl::Status UpdateNode(hipGraphExec_t exec, hipGraphNode_t node,
                          const Command& command) override;

  size_t updates_left_;
};

}  // namespace stream_executor::inline v1::rocm

#endif  // STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_COMMAND_BUFFER_H_
