// The stand-in's graphs. Of the nodes that are ready, it always runs the one
// that was added last, so a missing edge shows.

#ifndef STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_GRAPHS_H_
#define STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_GRAPHS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "stream_executor/tests/stand_in_cuda/driver.h"

namespace stream_executor::inline v1::stand_in_cuda {

// A kernel's launch, as cuGraphKernelNodeGetParams gives it.
struct Launch {
  CUDA_KERNEL_NODE_PARAMS parameters = {};
  std::vector<std::string> arguments = {};
  std::vector<void*> pointers = {};
};

// One thing that a stream or a graph does.
struct Step {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  Work work = {};
  // What an update of the node must leave as it is.
  std::vector<uint64_t> shape = {};
  // A kernel that begins by waiting for those before it.
  bool waits_by_itself = false;
  std::shared_ptr<const Launch> launch = {};  // Of a kernel that has a twin.
  // What a copy or a fill was given, if it was queued on a stream.
  std::optional<CUDA_MEMCPY3D> copy = {};
  std::optional<CUDA_MEMSET_NODE_PARAMS> fill = {};
};

struct Graph;

struct Node : Object {
  static constexpr char kKind[] = "graph node";

  Step step;
  uintptr_t id = 0;  // Its handle, or that of the node which it copies.
  Graph* graph = nullptr;
  std::vector<uintptr_t> after;
  bool starts_early = false;

  std::vector<std::shared_ptr<Graph>> bodies;  // A child, or a conditional's.
  std::vector<CUgraph> body_handles;
  CUgraphConditionalHandle condition = 0;
  bool loops = false;
};

struct Graph : Object {
  static constexpr char kKind[] = "graph";

  // `after` must be nodes of this graph, each named once.
  Node& Add(Step step, absl::Span<const CUgraphNode> after);

  std::vector<std::shared_ptr<Node>> nodes;
  std::vector<std::shared_ptr<Object>> retained;
};

// What cudaGraphSetConditional does.
void SetCondition(CUgraphConditionalHandle condition, bool value);

int64_t CountEarlyEdges();

}  // namespace stream_executor::inline v1::stand_in_cuda

#endif  // STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_GRAPHS_H_
