#include "stream_executor/backends/rocm/rocm_command_buffer.h"

#include <algorithm>
#include <cstdint>

#include "absl/base/const_init.h"
#include "absl/memory/memory.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/gpu/command_buffer.h"
#include "stream_executor/backends/rocm/rocm_kernel.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::rocm {
namespace {

using internal::Command;

// HIP walks a graph by recursion, on the caller's stack.
constexpr size_t kMaxGraphCommands = 4096;

// Each update takes device memory for its arguments, which HIP frees only with
// the instance. So that is replaced after this many.
size_t MaxUpdates(size_t commands) { return 4096 + 64 * commands; }

// HIP's graphs have no loops, branches or cooperative launches, and their nodes
// don't always wait for a child graph.
bool FitsInGraph(const Command& command) {
  return command.kind != Command::kWhile && command.kind != Command::kIf &&
         command.kind != Command::kCaptured &&
         !(command.kind == Command::kLaunch && command.dims.cooperative);
}

bool IsWork(const Command& command) { return command.kind != Command::kJoin; }

hipKernelNodeParams LaunchParameters(const Command& launch) {
  return static_cast<RocmKernel&>(*launch.kernel)
      .Parameters(launch.dims, launch.args);
}

// AMD's list of changes in 7.0 gives this struct another order, but its headers
// and runtime keep this one.
hipMemsetParams FillParameters(const Command& fill) {
  const unsigned size = fill.pattern.size;
  return {.dst = fill.destination.opaque(),
          .elementSize = size,
          .height = 1,
          .pitch = 0,
          .value = fill.pattern.value & (UINT32_MAX >> (32 - 8 * size)),
          .width = fill.destination.size() / size};
}

class RocmGraph final : public gpu::CommandBuffer<RocmTraits> {
 public:
  RocmGraph(const RocmDevice& device, const internal::CommandList& commands)
      : CommandBuffer(device, commands),
        updates_left_(MaxUpdates(commands.size())) {}

 private:
  absl::StatusOr<hipGraphNode_t> AddNode(hipGraph_t graph, Nodes after,
                                         const Command& command) override;
  absl::Status UpdateNode(hipGraphExec_t exec, hipGraphNode_t node,
                          const Command& command) override;

  size_t updates_left_;
};

absl::StatusOr<hipGraphNode_t> RocmGraph::AddNode(hipGraph_t graph, Nodes after,
                                                  const Command& command) {
  hipGraphNode_t node = nullptr;
  const auto add = [&](auto function, auto... parameters) {
    return device().Call(function, &node, graph, after.data(), after.size(),
                         parameters...);
  };
  if (command.kind == Command::kLaunch) {
    const hipKernelNodeParams launch = LaunchParameters(command);
    SE_RETURN_IF_ERROR(add(&RocmApi::GraphAddKernelNode, &launch));
  } else if (command.kind == Command::kCopy) {
    SE_RETURN_IF_ERROR(
        add(&RocmApi::GraphAddMemcpyNode, command.destination.opaque(),
            command.source.opaque(), command.source.size(), hipMemcpyDefault));
  } else {
    const hipMemsetParams fill = FillParameters(command);
    SE_RETURN_IF_ERROR(add(&RocmApi::GraphAddMemsetNode, &fill));
  }
  return node;
}

absl::Status RocmGraph::UpdateNode(hipGraphExec_t exec, hipGraphNode_t node,
                                   const Command& command) {
  if (updates_left_ == 0)
    return absl::UnimplementedError("the graph holds too many old arguments");
  --updates_left_;
  if (command.kind == Command::kLaunch) {
    const hipKernelNodeParams launch = LaunchParameters(command);
    return device().CallRelaxed(&RocmApi::GraphExecKernelNodeSetParams, exec,
                                node, &launch);
  }
  if (command.kind == Command::kCopy) {
    return device().CallRelaxed(&RocmApi::GraphExecMemcpyNodeSetParams, exec,
                                node, command.destination.opaque(),
                                command.source.opaque(), command.source.size(),
                                hipMemcpyDefault);
  }
  const hipMemsetParams fill = FillParameters(command);
  return device().CallRelaxed(&RocmApi::GraphExecMemsetNodeSetParams, exec,
                              node, &fill);
}

}  // namespace

absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
RocmCommandBuffer::Create(const RocmDevice& device,
                          const internal::CommandList& commands) {
  if (!HasGraphs(device.api()) || commands.size() > kMaxGraphCommands ||
      !std::ranges::all_of(commands, FitsInGraph))
    return absl::UnimplementedError("HIP's graphs can't hold these commands");
  if (std::ranges::count_if(commands, IsWork) <= 1)
    return absl::UnimplementedError("one command needs no graph");
  auto buffer = absl::WrapUnique(new RocmCommandBuffer(commands));
  // From 7.2.4 to 7.13, threads that add nodes at once can give two the same
  // number, and then not all nodes run.
  static constinit absl::Mutex building(absl::kConstInit);
  absl::MutexLock lock(&building);
  SE_ASSIGN_OR_RETURN(buffer->graph_,
                      RocmGraph::Instantiate(
                          std::make_unique<RocmGraph>(device, buffer->line_)));
  return buffer;
}

RocmCommandBuffer::RocmCommandBuffer(const internal::CommandList& commands)
    : commands_(commands), line_(commands.size()) {
  for (uint32_t i = 0; i < commands.size(); ++i) CopyToLine(i);
}

void RocmCommandBuffer::CopyToLine(uint32_t index) {
  line_[index] = commands_[index];
  if (index > 0) line_[index].after = {index - 1};
}

absl::Status RocmCommandBuffer::Update(uint32_t index) {
  CopyToLine(index);
  return graph_->Update(index);
}

}  // namespace stream_executor::inline v1::rocm
