// Finds races among the commands of one command buffer.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_GRAPH_RACES_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_GRAPH_RACES_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "stream_executor/layers/checker/ledger.h"
#include "stream_executor/layers/wrappers/layer.h"
#include "stream_executor/platform/backend/commands.h"

namespace stream_executor::inline v1::internal::layers {

// Captured work, with what our own calls in it use. Native calls aren't seen.
class DescribedWork : public LayerWork {
 public:
  DescribedWork(std::shared_ptr<CapturedWork> inner, Operation operation)
      : LayerWork(std::move(inner)), operation_(std::move(operation)) {}

  const Operation& operation() const { return operation_; }

 private:
  Operation operation_;
};

// Requires a command of the checker's. A loop's body isn't part of it.
Operation OperationOf(const Command& command);

// A finding if two commands use the same memory, one of them writing, with no
// path between them. The ledger only names the memory.
absl::Status CheckGraph(const CommandList& commands, Ledger& ledger);

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_GRAPH_RACES_H_
