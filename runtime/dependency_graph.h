// The order that an Executable's thunks must keep, for people to look at.
//
//   DependencyGraph graph = *executable->GetDependencyGraph(*executor);
//   std::string dot = graph.ToGraphviz();

#ifndef STREAM_EXECUTOR_RUNTIME_DEPENDENCY_GRAPH_H_
#define STREAM_EXECUTOR_RUNTIME_DEPENDENCY_GRAPH_H_

#include <cstddef>
#include <string>
#include <vector>

#include "stream_executor/runtime/thunk.h"

namespace stream_executor::inline v1 {

struct DependencyGraph {
  struct Edge {
    size_t from = 0;  // An earlier node of the same graph.
    // The buffer, module or resource behind it; one of them, if several are.
    std::string cause = {};
  };

  struct Node {
    // Owned by the Executable. Null for a join, which only gathers edges.
    const Thunk* thunk = nullptr;
    std::vector<Edge> after = {};
    // One for a loop, and two for a branch.
    std::vector<DependencyGraph> bodies = {};
    // 1 for a thunk and 0 for a join. A caller may put measured times here.
    double cost = 0;
  };

  // The costliest path, from its first node to its last.
  std::vector<size_t> CriticalPath() const;
  // Text for `dot`, with the critical path in red.
  std::string ToGraphviz() const;

  std::vector<Node> nodes = {};  // In program order.
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_RUNTIME_DEPENDENCY_GRAPH_H_
