#include "stream_executor/platform/internal/commands/replay.h"

#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal {
namespace {

struct Replayer {
  absl::Status RunBody(uint32_t begin, uint32_t end) const {
    for (uint32_t i = begin; i < end; i = commands[i].end)
      SE_RETURN_IF_ERROR(Run(i));
    return absl::OkStatus();
  }

  absl::Status Run(uint32_t index) const {
    const Command& command = commands[index];
    switch (command.kind) {
      case Command::kJoin:
        break;
      case Command::kLaunch:
        return backend.Launch(*command.kernel, command.dims, command.args);
      case Command::kCopy:
        return backend.CopyOnDevice(command.source, command.destination);
      case Command::kFill:
        return backend.Fill(command.destination, command.pattern);
      case Command::kCaptured:
        return command.captured->Replay(backend);
      case Command::kWhile:
        while (true) {
          SE_ASSIGN_OR_RETURN(const bool again,
                              stream.ReadFlag(command.source));
          if (!again) return absl::OkStatus();
          SE_RETURN_IF_ERROR(RunBody(index + 1, command.end));
        }
      case Command::kIf: {
        SE_ASSIGN_OR_RETURN(const bool taken, stream.ReadFlag(command.source));
        return taken ? RunBody(index + 1, command.else_begin)
                     : RunBody(command.else_begin, command.end);
      }
    }
    return absl::OkStatus();
  }

  const CommandList& commands;
  StreamState& stream;
  StreamInterface& backend;
};

}  // namespace

absl::Status Replay(const CommandList& commands, StreamState& stream,
                    StreamInterface& backend) {
  return Replayer{commands, stream, backend}.RunBody(
      0, static_cast<uint32_t>(commands.size()));
}

}  // namespace stream_executor::inline v1::internal
