// Captures users' thunks for one stream's recordings, and remembers each
// capture by the thunk's inputs. So a thunk is captured once for all the ways
// that a tuner tries. Nor is it captured again when its buffers return to
// recent addresses, as a framework's outputs do. Thread-compatible.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_CAPTURE_CACHE_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_CAPTURE_CACHE_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/platform/backend/commands.h"
#include "stream_executor/runtime/internal/program.h"

namespace stream_executor::inline v1::internal {

class CaptureCache {
 public:
  // It remembers up to `per_step` captures of each step, which may be none.
  explicit CaptureCache(size_t per_step) : per_step_(per_step) {}

  // As CommandBuffer::AddCaptured and UpdateCaptured, for the step's thunk.
  absl::StatusOr<CommandBuffer::Node> Add(CommandBuffer& commands,
                                          CommandBuffer::After after,
                                          const Step& step,
                                          const ExecuteParams& params);
  absl::Status Update(CommandBuffer& commands, CommandBuffer::Node node,
                      const Step& step, const ExecuteParams& params);

 private:
  struct Entry {
    std::string inputs;
    std::shared_ptr<CapturedWork> work;
  };

  // Find sets inputs_, and gives null if the thunk must be captured. Remember
  // then stores the new capture under those inputs.
  absl::StatusOr<std::shared_ptr<CapturedWork>> Find(
      const Step& step, const ExecuteParams& params);
  void Remember(const Step& step, const CommandBuffer& commands,
                CommandBuffer::Node node);

  const size_t per_step_;
  std::string inputs_;  // The addresses, scalars and context of one step.
  // The latest to be used comes last.
  absl::flat_hash_map<const Step*, std::vector<Entry>> entries_;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_CAPTURE_CACHE_H_
