// A command list as a CUDA graph.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMMAND_BUFFER_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMMAND_BUFFER_H_

#include <memory>

#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/backends/cuda/cuda_own_kernels.h"
#include "stream_executor/backends/gpu/command_buffer.h"

namespace stream_executor::inline v1::cuda {

// Whether the driver has conditional nodes with this many bodies.
bool HasConditionalNodes(const CudaApi& api, unsigned bodies);

class CudaCommandBuffer final : public gpu::CommandBuffer<CudaTraits> {
 public:
  // kUnimplemented, so that they are replayed, for commands that this driver's
  // graphs can't hold.
  static absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
  Create(const CudaDevice& device, int cores, OwnKernels& own_kernels,
         const internal::CommandList& commands);

 private:
  CudaCommandBuffer(const CudaDevice& device, int cores,
                    OwnKernels& own_kernels,
                    const internal::CommandList& commands)
      : CommandBuffer(device, commands),
        cores_(cores),
        own_kernels_(own_kernels) {}

  absl::StatusOr<CUgraphNode> AddNode(CUgraph graph, Nodes after,
                                      const Command& command) override;
  absl::StatusOr<CUgraphNode> AddLaunch(CUgraph graph, Nodes after,
                                        const Command& launch);
  absl::Status UpdateNode(CUgraphExec exec, CUgraphNode node,
                          const Command& command) override;

  Line AddLine(CUgraph graph, Nodes after, CUgraph captured) override;
  absl::Status UpdateLine(CUgraphExec exec, const Line& line,
                          CUgraph captured) override;

  bool WaitsByItself(const Command& launch) const override;
  bool IsWide(const Command& launch) const override;
  absl::Status AddEarlyEdge(CUgraph graph, CUgraphNode from, CUgraphNode to,
                            bool signals) override;

  absl::StatusOr<Condition> NewCondition(CUgraph graph,
                                         unsigned bodies) override;
  absl::StatusOr<CUgraphNode> AddTest(CUgraph graph, Nodes after,
                                      Condition condition,
                                      const DeviceMemoryBase& flag) override;
  absl::Status UpdateTest(CUgraphExec exec, CUgraphNode node,
                          Condition condition,
                          const DeviceMemoryBase& flag) override;
  absl::StatusOr<Conditional> AddConditional(CUgraph graph, CUgraphNode test,
                                             Condition condition, bool loop,
                                             unsigned bodies) override;
  absl::StatusOr<CUgraphNode> LastConditional(CUgraph graph) override;

  const uint64_t cores_;
  OwnKernels& own_kernels_;
};

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_COMMAND_BUFFER_H_
