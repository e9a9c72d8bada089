// The streamexec command. docs/command.md describes it.

#ifndef STREAM_EXECUTOR_TOOLS_COMMAND_COMMAND_H_
#define STREAM_EXECUTOR_TOOLS_COMMAND_COMMAND_H_

#include "stream_executor/tools/command/commands.h"

namespace stream_executor::inline v1::tools {

enum ExitStatus : int {
  kSuccess = 0,
  kResultsDiffer = 1,
  kBadInput = 2,
  kDeviceFailed = 3,
};

// Gives the exit status. With a null `conform`, there is no such subcommand.
int Main(int argc, char** argv, ConformCommand conform);

}  // namespace stream_executor::inline v1::tools

#endif  // STREAM_EXECUTOR_TOOLS_COMMAND_COMMAND_H_
