#include "stream_executor/backends/cuda/cuda_kernel_line.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::cuda {
namespace {

// The nodes and their edges, or none if they aren't in a line.
absl::StatusOr<std::vector<KernelLine::Kernel>> NodesInLine(
    const CudaDevice& device, CUgraph graph) {
  std::vector<KernelLine::Kernel> line;
  size_t count = 0;
  size_t edges = 0;
  SE_RETURN_IF_ERROR(device.Call(&CudaApi::GraphGetEdges, graph, nullptr,
                                 nullptr, nullptr, &edges));
  SE_RETURN_IF_ERROR(
      device.Call(&CudaApi::GraphGetNodes, graph, nullptr, &count));
  if (edges + 1 != count) return line;
  std::vector<CUgraphNode> nodes(count);
  std::vector<CUgraphNode> from(edges);
  std::vector<CUgraphNode> to(edges);
  std::vector<CUgraphEdgeData> data(edges);
  SE_RETURN_IF_ERROR(
      device.Call(&CudaApi::GraphGetNodes, graph, nodes.data(), &count));
  if (edges != 0) {
    SE_RETURN_IF_ERROR(device.Call(&CudaApi::GraphGetEdges, graph, from.data(),
                                   to.data(), data.data(), &edges));
  }
  absl::flat_hash_map<CUgraphNode, size_t> edge_into;
  for (size_t i = 0; i < edges; ++i) edge_into[to[i]] = i;
  // From the node that has no successor, backwards.
  std::vector<CUgraphNode> inner = from;
  std::ranges::sort(inner);
  line.push_back({*std::ranges::find_if(nodes, [&](CUgraphNode node) {
    return !std::ranges::binary_search(inner, node);
  })});
  while (line.size() < count) {
    const auto edge = edge_into.find(line.back().node);
    if (edge == edge_into.end()) return std::vector<KernelLine::Kernel>();
    line.back().edge = data[edge->second];
    line.push_back({from[edge->second]});
  }
  std::ranges::reverse(line);
  return line;
}

// Whether the kernel that copies or fills can reach `address`.
bool IsAlignedOnDevice(const CudaDevice& device, CUdeviceptr address) {
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                      CU_POINTER_ATTRIBUTE_CONTEXT};
  unsigned type = 0;
  CUcontext context = nullptr;
  void* values[] = {&type, static_cast<void*>(&context)};
  device.Try(&CudaApi::PointerGetAttributes, 2U, attributes, values, address);
  return address % CopyOrFill::kThreadBytes == 0 &&
         type == CU_MEMORYTYPE_DEVICE && context == device.context();
}

absl::StatusOr<CopyOrFill> ReadCopy(const CudaDevice& device,
                                    CUgraphNode node) {
  CUDA_MEMCPY3D copy = {};
  SE_RETURN_IF_ERROR(
      device.Call(&CudaApi::GraphMemcpyNodeGetParams, node, &copy));
  const auto is_address = [](CUmemorytype type) {
    return type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED;
  };
  const CopyOrFill work = {.to = copy.dstDevice + copy.dstXInBytes,
                           .from = copy.srcDevice + copy.srcXInBytes,
                           .bytes = copy.WidthInBytes};
  if (copy.Height != 1 || copy.Depth != 1 ||
      (copy.srcY | copy.srcZ | copy.dstY | copy.dstZ) != 0 ||
      !is_address(copy.srcMemoryType) || !is_address(copy.dstMemoryType) ||
      !IsAlignedOnDevice(device, work.from) ||
      !IsAlignedOnDevice(device, work.to))
    return absl::UnimplementedError("a copy needs the driver");
  return work;
}

absl::StatusOr<CopyOrFill> ReadFill(const CudaDevice& device,
                                    CUgraphNode node) {
  CUDA_MEMSET_NODE_PARAMS fill = {};
  SE_RETURN_IF_ERROR(
      device.Call(&CudaApi::GraphMemsetNodeGetParams, node, &fill));
  if (fill.height != 1 || !IsAlignedOnDevice(device, fill.dst))
    return absl::UnimplementedError("a fill needs the driver");
  const uint32_t mask = UINT32_MAX >> (32 - 8 * fill.elementSize);
  return CopyOrFill{.to = fill.dst,
                    .bytes = fill.width * fill.elementSize,
                    .pattern = (fill.value & mask) * (UINT32_MAX / mask)};
}

absl::Status Replace(KernelLine::Kernel& kernel, const CopyOrFill& work,
                     OwnKernel& copy_or_fill) {
  constexpr unsigned kThreads = 256;
  constexpr uint64_t kBlockBytes = kThreads * CopyOrFill::kThreadBytes;
  if (!copy_or_fill.IsLoaded() && internal::ProcessState::HasPendingCallback())
    return absl::UnavailableError("a load would wait for a callback");
  SE_ASSIGN_OR_RETURN(kernel.parameters.func, copy_or_fill.Get());
  kernel.replacement = std::make_unique<KernelLine::Replacement>();
  kernel.replacement->work = work;
  CUDA_KERNEL_NODE_PARAMS& parameters = kernel.parameters;
  parameters.gridDimX = (work.bytes + kBlockBytes - 1) / kBlockBytes;
  parameters.blockDimX = kThreads;
  parameters.gridDimY = parameters.gridDimZ = 1;
  parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.kernelParams = &kernel.replacement->pointer;
  return absl::OkStatus();
}

absl::StatusOr<KernelLine> TryToReadLine(const CudaDevice& device,
                                         CUgraph graph,
                                         OwnKernel& copy_or_fill) {
  KernelLine line;
  SE_ASSIGN_OR_RETURN(line.kernels, NodesInLine(device, graph));
  for (KernelLine::Kernel& kernel : line.kernels) {
    const CUgraphNode node = kernel.node;
    CUgraphNodeType type = {};
    SE_RETURN_IF_ERROR(device.Call(&CudaApi::GraphNodeGetType, node, &type));
    if (type == CU_GRAPH_NODE_TYPE_MEMCPY ||
        type == CU_GRAPH_NODE_TYPE_MEMSET) {
      SE_ASSIGN_OR_RETURN(const CopyOrFill work,
                          type == CU_GRAPH_NODE_TYPE_MEMCPY
                              ? ReadCopy(device, node)
                              : ReadFill(device, node));
      SE_RETURN_IF_ERROR(Replace(kernel, work, copy_or_fill));
      line.shape += "replaced;";
      continue;
    }
    if (type != CU_GRAPH_NODE_TYPE_KERNEL) return KernelLine();
    CUkernelNodeAttrValue cooperative = {};
    CUkernelNodeAttrValue cluster = {};
    SE_RETURN_IF_ERROR(device.Call(&CudaApi::GraphKernelNodeGetAttribute, node,
                                   CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                   &cooperative));
    if (cooperative.cooperative != 0) return KernelLine();
    SE_RETURN_IF_ERROR(device.Call(&CudaApi::GraphKernelNodeGetAttribute, node,
                                   CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                   &cluster));
    SE_RETURN_IF_ERROR(device.Call(&CudaApi::GraphKernelNodeGetParams, node,
                                   &kernel.parameters));
    absl::StrAppend(&line.shape, cluster.clusterDim.x, " ",
                    cluster.clusterDim.y, " ", cluster.clusterDim.z, " ",
                    kernel.edge.type, " ", kernel.edge.from_port, ";");
  }
  return line;
}

}  // namespace

KernelLine ReadKernelLine(const CudaDevice& device, CUgraph graph,
                          OwnKernel& copy_or_fill) {
  return TryToReadLine(device, graph, copy_or_fill).value_or(KernelLine());
}

}  // namespace stream_executor::inline v1::cuda
