// Turns the dependencies of a command list into the edges of a driver's graph.
// A driver pays for every node and edge at each launch, and has a fast path for
// a graph that is one straight line.

#ifndef STREAM_EXECUTOR_BACKENDS_GPU_GRAPH_EDGES_H_
#define STREAM_EXECUTOR_BACKENDS_GPU_GRAPH_EDGES_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "stream_executor/platform/backend/commands.h"

namespace stream_executor::inline v1::gpu {

// As many kernels as a GPU runs at once.
inline constexpr size_t kMaxFanOut = 128;

struct NodeEdges {
  // False for a join whose successors follow its predecessors directly.
  bool is_node = true;
  bool has_successor = false;
  absl::InlinedVector<uint32_t, 4> after;  // Commands that are nodes.
};

// One entry for each command, giving the same order as the commands' own
// dependencies, and more where over kMaxFanOut could start together. A
// join stays a node only where dissolving it would multiply edges, and commands
// that have just one possible order become a straight line. The number of edges
// is linear in that of the dependencies.
//
// Inside a loop, the loops and branches of one body also follow each other.
// Side by side there, they can hang an NVIDIA GPU. `in_loop` says that the list
// itself may be such a body.
std::vector<NodeEdges> PlanEdges(const internal::CommandList& commands,
                                 bool in_loop = false);

}  // namespace stream_executor::inline v1::gpu

#endif  // STREAM_EXECUTOR_BACKENDS_GPU_GRAPH_EDGES_H_
