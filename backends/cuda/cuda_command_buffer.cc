#include "stream_executor/backends/cuda/cuda_command_buffer.h"

#include <algorithm>
#include <utility>

#include "absl/memory/memory.h"
#include "stream_executor/backends/cuda/cuda_kernel.h"
#include "stream_executor/backends/cuda/cuda_kernel_line.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::cuda {
namespace {

using internal::Command;

CUDA_KERNEL_NODE_PARAMS OneThread(CUfunction function, KernelArgs args) {
  CUDA_KERNEL_NODE_PARAMS parameters = {};
  parameters.func = function;
  parameters.gridDimX = parameters.gridDimY = parameters.gridDimZ = 1;
  parameters.blockDimX = parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.kernelParams = const_cast<void**>(args.values());
  return parameters;
}

CudaKernel& KernelOf(const Command& launch) {
  return static_cast<CudaKernel&>(*launch.kernel);
}

CUDA_MEMCPY3D CopyParameters(const Command& copy) {
  CUDA_MEMCPY3D parameters = {};
  // Wrapped memory may be pinned or managed, which the address tells.
  parameters.srcMemoryType = parameters.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  parameters.srcDevice = copy.source.address();
  parameters.dstDevice = copy.destination.address();
  parameters.WidthInBytes = copy.source.size();
  parameters.Height = parameters.Depth = 1;
  return parameters;
}

CUDA_MEMSET_NODE_PARAMS FillParameters(const Command& fill) {
  const uint32_t mask = UINT32_MAX >> (32 - 8 * fill.pattern.size);
  return {.dst = fill.destination.address(),
          .pitch = 0,
          .value = fill.pattern.value & mask,
          .elementSize = fill.pattern.size,
          .width = fill.destination.size() / fill.pattern.size,
          .height = 1};
}

}  // namespace

bool HasConditionalNodes(const CudaApi& api, unsigned bodies) {
  return api.GraphAddNode && api.GraphConditionalHandleCreate &&
         api.version >= (bodies == 1 ? 12040 : 12080);
}

absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
CudaCommandBuffer::Create(const CudaDevice& device, int cores,
                          OwnKernels& own_kernels,
                          const internal::CommandList& commands) {
  // Even for one kernel, a graph is launched in half the time.
  return Instantiate(absl::WrapUnique(
      new CudaCommandBuffer(device, cores, own_kernels, commands)));
}

absl::StatusOr<CUgraphNode> CudaCommandBuffer::AddNode(CUgraph graph,
                                                       Nodes after,
                                                       const Command& command) {
  if (command.kind == Command::kLaunch) return AddLaunch(graph, after, command);
  CUgraphNode node = nullptr;
  if (command.kind == Command::kCopy) {
    const CUDA_MEMCPY3D copy = CopyParameters(command);
    SE_RETURN_IF_ERROR(device().Call(&CudaApi::GraphAddMemcpyNode, &node, graph,
                                     after.data(), after.size(), &copy,
                                     device().context()));
  } else {
    const CUDA_MEMSET_NODE_PARAMS fill = FillParameters(command);
    SE_RETURN_IF_ERROR(device().Call(&CudaApi::GraphAddMemsetNode, &node, graph,
                                     after.data(), after.size(), &fill,
                                     device().context()));
  }
  return node;
}

absl::StatusOr<CUgraphNode> CudaCommandBuffer::AddLaunch(
    CUgraph graph, Nodes after, const Command& launch) {
  SE_RETURN_IF_ERROR(KernelOf(launch).Allow(launch.dims));
  const auto parameters = KernelOf(launch).Parameters(launch.dims, launch.args);
  CUgraphNode node = nullptr;
  SE_RETURN_IF_ERROR(device().Call(&CudaApi::GraphAddKernelNode, &node, graph,
                                   after.data(), after.size(), &parameters));
  for (const CUlaunchAttribute& attribute : AttributesFor(launch.dims)) {
    absl::Status status = device().Call(&CudaApi::GraphKernelNodeSetAttribute,
                                        node, attribute.id, &attribute.value);
    if (status.ok()) continue;
    device().Try(&CudaApi::GraphDestroyNode, node);
    return status;
  }
  return node;
}

absl::Status CudaCommandBuffer::UpdateNode(CUgraphExec exec, CUgraphNode node,
                                           const Command& command) {
  if (command.kind == Command::kLaunch) {
    SE_RETURN_IF_ERROR(KernelOf(command).Allow(command.dims));
    const auto parameters =
        KernelOf(command).Parameters(command.dims, command.args);
    return device().Call(&CudaApi::GraphExecKernelNodeSetParams, exec, node,
                         &parameters);
  }
  if (command.kind == Command::kCopy) {
    const CUDA_MEMCPY3D copy = CopyParameters(command);
    return device().Call(&CudaApi::GraphExecMemcpyNodeSetParams, exec, node,
                         &copy, device().context());
  }
  const CUDA_MEMSET_NODE_PARAMS fill = FillParameters(command);
  return device().Call(&CudaApi::GraphExecMemsetNodeSetParams, exec, node,
                       &fill, device().context());
}

CudaCommandBuffer::Line CudaCommandBuffer::AddLine(CUgraph graph, Nodes after,
                                                   CUgraph captured) {
  const KernelLine source =
      ReadKernelLine(device(), captured, own_kernels_.copy_or_fill);
  Line line = {.shape = source.shape};
  const auto add = [&](const KernelLine::Kernel& kernel) -> absl::Status {
    const Nodes first = line.nodes.empty() ? after : Nodes();
    CUgraphNode node = nullptr;
    SE_RETURN_IF_ERROR(device().CallRelaxed(&CudaApi::GraphAddKernelNode, &node,
                                            graph, first.data(), first.size(),
                                            &kernel.parameters));
    line.nodes.push_back(node);
    if (kernel.replacement == nullptr) {
      SE_RETURN_IF_ERROR(device().Call(&CudaApi::GraphKernelNodeCopyAttributes,
                                       node, kernel.node));
    }
    if (line.nodes.size() == 1) return absl::OkStatus();
    return device().Call(&CudaApi::GraphAddDependencies, graph,
                         &line.nodes[line.nodes.size() - 2], &node,
                         &kernel.edge, size_t{1});
  };
  for (const KernelLine::Kernel& kernel : source.kernels) {
    if (const absl::Status status = add(kernel); !status.ok()) {
      VLOG(1) << "keeping captured work as a child graph: " << status;
      for (const CUgraphNode node : line.nodes)
        device().Try(&CudaApi::GraphDestroyNode, node);
      return {};
    }
  }
  if (line.nodes.empty()) return line;
  const CUDA_KERNEL_NODE_PARAMS& last = source.kernels.back().parameters;
  int on_core = 0;
  line.ends_wide =
      device().TryRelaxed(
          &CudaApi::OccupancyMaxActiveBlocksPerMultiprocessor, &on_core,
          last.func,
          static_cast<int>(last.blockDimX * last.blockDimY * last.blockDimZ),
          size_t{last.sharedMemBytes}) == CUDA_SUCCESS &&
      uint64_t{last.gridDimX} * last.gridDimY * last.gridDimZ >
          on_core * cores_ / 2;
  return line;
}

absl::Status CudaCommandBuffer::UpdateLine(CUgraphExec exec, const Line& line,
                                           CUgraph captured) {
  const KernelLine source =
      ReadKernelLine(device(), captured, own_kernels_.copy_or_fill);
  if (source.shape != line.shape)
    return absl::UnimplementedError("the captured work needs other nodes");
  for (size_t i = 0; i < line.nodes.size(); ++i) {
    SE_RETURN_IF_ERROR(
        device().CallRelaxed(&CudaApi::GraphExecKernelNodeSetParams, exec,
                             line.nodes[i], &source.kernels[i].parameters));
  }
  return absl::OkStatus();
}

bool CudaCommandBuffer::WaitsByItself(const Command& launch) const {
  return KernelOf(launch).waits_by_itself();
}

bool CudaCommandBuffer::IsWide(const Command& launch) const {
  return KernelOf(launch).IsWide(launch.dims);
}

absl::Status CudaCommandBuffer::AddEarlyEdge(CUgraph graph, CUgraphNode from,
                                             CUgraphNode to, bool signals) {
  CUgraphEdgeData edge = {};
  // Without a signal, `to` may start once all blocks of `from` have begun.
  edge.from_port = signals ? CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
                           : CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
  edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  return device().Call(&CudaApi::GraphAddDependencies, graph, &from, &to, &edge,
                       size_t{1});
}

absl::StatusOr<CudaCommandBuffer::Condition> CudaCommandBuffer::NewCondition(
    CUgraph graph, unsigned bodies) {
  if (!HasConditionalNodes(device().api(), bodies))
    return CommandBuffer::NewCondition(graph, bodies);
  CUgraphConditionalHandle condition = 0;
  SE_RETURN_IF_ERROR(device().Call(&CudaApi::GraphConditionalHandleCreate,
                                   &condition, graph, device().context(), 0U,
                                   0U));
  return condition;
}

absl::StatusOr<CUgraphNode> CudaCommandBuffer::AddTest(
    CUgraph graph, Nodes after, Condition condition,
    const DeviceMemoryBase& flag) {
  SE_ASSIGN_OR_RETURN(const CUfunction function,
                      own_kernels_.set_condition.Get());
  const internal::ArgPack args(condition, flag);
  const CUDA_KERNEL_NODE_PARAMS parameters = OneThread(function, args.view());
  CUgraphNode node = nullptr;
  SE_RETURN_IF_ERROR(device().Call(&CudaApi::GraphAddKernelNode, &node, graph,
                                   after.data(), after.size(), &parameters));
  return node;
}

absl::Status CudaCommandBuffer::UpdateTest(CUgraphExec exec, CUgraphNode node,
                                           Condition condition,
                                           const DeviceMemoryBase& flag) {
  SE_ASSIGN_OR_RETURN(const CUfunction function,
                      own_kernels_.set_condition.Get());
  const internal::ArgPack args(condition, flag);
  const CUDA_KERNEL_NODE_PARAMS parameters = OneThread(function, args.view());
  return device().Call(&CudaApi::GraphExecKernelNodeSetParams, exec, node,
                       &parameters);
}

absl::StatusOr<CudaCommandBuffer::Conditional>
CudaCommandBuffer::AddConditional(CUgraph graph, CUgraphNode test,
                                  Condition condition, bool loop,
                                  unsigned bodies) {
  CUgraphNodeParams parameters = {};
  parameters.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  parameters.conditional = {
      .handle = condition,
      .type = loop ? CU_GRAPH_COND_TYPE_WHILE : CU_GRAPH_COND_TYPE_IF,
      .size = bodies,
      .phGraph_out = nullptr,
      .ctx = device().context()};
  Conditional conditional;
  SE_RETURN_IF_ERROR(device().CallRelaxed(&CudaApi::GraphAddNode,
                                          &conditional.node, graph, &test,
                                          nullptr, size_t{1}, &parameters));
  std::copy_n(parameters.conditional.phGraph_out, bodies,
              conditional.bodies.begin());
  return conditional;
}

absl::StatusOr<CUgraphNode> CudaCommandBuffer::LastConditional(CUgraph graph) {
  size_t count = 0;
  SE_RETURN_IF_ERROR(
      device().Call(&CudaApi::GraphGetNodes, graph, nullptr, &count));
  if (count == 0) return nullptr;
  std::vector<CUgraphNode> nodes(count);
  SE_RETURN_IF_ERROR(
      device().Call(&CudaApi::GraphGetNodes, graph, nodes.data(), &count));
  while (count-- > 0) {
    CUgraphNodeType type = {};
    SE_RETURN_IF_ERROR(
        device().Call(&CudaApi::GraphNodeGetType, nodes[count], &type));
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) return nodes[count];
  }
  return nullptr;
}

}  // namespace stream_executor::inline v1::cuda
