// Derives the order that tasks must keep from the ranges that they access.
//
// Two tasks conflict if they access a common position of one space, and one of
// them writes it. In the result a path leads from one task to another exactly
// when a chain of conflicts does. For n accesses it takes O(n log n) time, and
// join nodes keep the edges linear where many tasks follow many.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_DEPENDENCY_ANALYSIS_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_DEPENDENCY_ANALYSIS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"

namespace stream_executor::inline v1::internal {

struct RangeAccess {
  uint32_t task = 0;
  uint32_t space = 0;  // Such as a buffer.
  uint64_t begin = 0;
  uint64_t end = 0;
  bool writes = false;
};

struct TaskOrder {
  static constexpr uint32_t kJoin = UINT32_MAX;

  struct Edge {
    uint32_t from = 0;  // An earlier node.
    uint32_t space = 0;
  };
  struct Node {
    uint32_t task = kJoin;
    uint32_t edges_end = 0;
  };

  absl::Span<const Edge> EdgesInto(size_t node) const {
    const uint32_t begin = node == 0 ? 0 : nodes[node - 1].edges_end;
    return {edges.data() + begin, nodes[node].edges_end - begin};
  }

  std::vector<Node> nodes;  // The tasks in their order, with joins between.
  std::vector<Edge> edges;
};

// Tasks are numbered in program order, from 0 to below `tasks`.
TaskOrder OrderTasks(uint32_t tasks, std::vector<RangeAccess> accesses);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_DEPENDENCY_ANALYSIS_H_
