// The state behind a CommandBuffer: its commands, the references that keep
// their modules loaded, and the backend's own form of them, such as a CUDA
// graph. If the backend has no such form, the commands are replayed one by one.
// The caller has already checked each command's operands. Thread-safe.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_COMMANDS_COMMAND_BUFFER_STATE_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_COMMANDS_COMMAND_BUFFER_STATE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "stream_executor/platform/backend/commands.h"
#include "stream_executor/platform/base/counter.h"
#include "stream_executor/platform/command_buffer.h"
#include "stream_executor/platform/internal/commands/light_mutex.h"
#include "stream_executor/platform/internal/executor_state.h"

namespace stream_executor::inline v1::internal {

class CommandBufferState {
 public:
  using Node = CommandBuffer::Node;
  using After = CommandBuffer::After;
  static constexpr size_t kMaxNesting = 256;

  // What a command does, as a caller gives it.
  struct Operands {
    Command::Kind kind = Command::kJoin;
    const KernelState* kernel = nullptr;
    LaunchDimensions dims = {};
    KernelArgs args = {};
    DeviceMemoryBase source = {};
    DeviceMemoryBase destination = {};
    FillPattern pattern = {};
    std::shared_ptr<CapturedWork> captured = {};
  };

  explicit CommandBufferState(ExecutorState& executor);
  ~CommandBufferState();

  // A kWhile or kIf opens a body.
  absl::StatusOr<Node> Add(const Operands& operands, After after);
  absl::StatusOr<Node> AddChild(const CommandBufferState& child, After after);
  absl::Status Else();
  absl::Status End();
  absl::Status Finalize();
  // To replace the flag of either a loop or a branch, pass a kWhile.
  absl::Status Update(Node node, const Operands& operands);
  absl::Status Submit(StreamState& stream);

  // The work of a kCaptured node. It may be given to Add or Update, which saves
  // capturing it again.
  std::shared_ptr<CapturedWork> CapturedAt(Node node) const;

  // These give the error that Add or Update would give whatever the operands,
  // so that a caller can fail before it runs the user's code to capture work.
  absl::Status CheckAdd(After after) const;
  absl::Status CheckUpdate(Node node, Command::Kind kind) const;

  CommandBuffer::Statistics GetStatistics() const;

 private:
  // What the core knows of a command, in addition to the backend's Command.
  struct Slot {
    // As it was added. The Command is a kJoin while its work is empty.
    Command::Kind kind;
    // The loop body or side of a branch that it is in, or 0 for none. A command
    // may depend only on commands of the same body.
    uint32_t body;
    uint64_t module_id = 0;
  };
  // A loop or branch whose End hasn't come yet.
  struct OpenBody {
    uint32_t command;
    uint32_t body;
    bool is_else = false;
  };
  struct HeldModule {
    ModuleReference reference;
    uint64_t users = 0;
  };
  using HeldModules = absl::flat_hash_map<uint64_t, HeldModule>;

  uint32_t CurrentBody() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::Status CheckRecording() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // Checks that `new_commands` more can be added behind the nodes in `after`,
  // and gives those nodes' indices, sorted and without repeats.
  absl::StatusOr<std::vector<uint32_t>> CheckDependencies(
      After after, size_t new_commands) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::Status CheckUpdatable(Node node, Command::Kind kind) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  Command& Append(Slot slot, std::vector<uint32_t> after)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Status AddModuleUser(const KernelState& kernel)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RemoveModuleUser(uint64_t module_id)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Status Instantiate() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Hands backend_ to the reaper. The next submission builds a new one.
  void RetireBackend() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status QueueOn(StreamState& stream, StreamInterface& backend)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ExecutorState& executor_;
  const uint32_t id_;

  mutable LightMutex mutex_;
  // A retired backend_ refers to the list until the reaper destroys it, so the
  // two share ownership.
  std::shared_ptr<CommandList> commands_ ABSL_PT_GUARDED_BY(mutex_);
  std::vector<Slot> slots_ ABSL_GUARDED_BY(mutex_);
  std::vector<OpenBody> open_ ABSL_GUARDED_BY(mutex_);
  uint32_t last_body_ ABSL_GUARDED_BY(mutex_) = 0;
  HeldModules modules_ ABSL_GUARDED_BY(mutex_);
  bool has_flags_ ABSL_GUARDED_BY(mutex_) = false;
  bool finalized_ ABSL_GUARDED_BY(mutex_) = false;
  WorkLabel label_ ABSL_GUARDED_BY(mutex_);
  // Read without the mutex, whose holder may be waiting for a host callback.
  struct {
    Counter nodes, edges, instantiations, node_updates;
  } statistics_;

  // Null if the commands are replayed, and while must_instantiate_ is set.
  std::unique_ptr<CommandBufferInterface> backend_ ABSL_GUARDED_BY(mutex_);
  bool must_instantiate_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_COMMANDS_COMMAND_BUFFER_STATE_H_
