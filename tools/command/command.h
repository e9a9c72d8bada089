// The streamexec command. docs/command.md describes it.

#ifndef STREAM_EXECUTOR_TOOLS_COMMAND_COMMAND_H_
#define STREAM_EXECUTOR_TOOLS_COMMAND_COMMAND_H_

#include "stream_executor/tools/command/commands.h"

namespace stream_executor::inline v1::tools {

// Gives the exit status. With a null `conform`, there is no such subcommand.
int Main(int argc, char** argv, ConformCommand conform);

}  // namespace stream_executor::inline v1::tools

#endif  // STREAM_EXECUTOR_TOOLS_COMMAND_COMMAND_H_
