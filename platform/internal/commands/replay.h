// Runs a command list without a graph: in program order, on one stream, reading
// back the flag of each loop and branch.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_COMMANDS_REPLAY_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_COMMANDS_REPLAY_H_

#include "absl/status/status.h"
#include "stream_executor/platform/backend/commands.h"
#include "stream_executor/platform/internal/streams/stream_state.h"

namespace stream_executor::inline v1::internal {

// Call it inside StreamState::Queue, with the `backend` that Queue passes.
absl::Status Replay(const CommandList& commands, StreamState& stream,
                    StreamInterface& backend);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_COMMANDS_REPLAY_H_
