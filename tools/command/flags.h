// Reads the command line.

#ifndef STREAM_EXECUTOR_TOOLS_COMMAND_FLAGS_H_
#define STREAM_EXECUTOR_TOOLS_COMMAND_FLAGS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/tools/command/commands.h"

namespace stream_executor::inline v1::tools {

struct Invocation {
  std::vector<std::string> plugins;
  std::function<Verdict(Console&)> command;
};

// `words` follow the program's name. --help and --version are commands too.
absl::StatusOr<Invocation> ParseFlags(std::vector<std::string> words,
                                      ConformCommand conform);

}  // namespace stream_executor::inline v1::tools

#endif  // STREAM_EXECUTOR_TOOLS_COMMAND_FLAGS_H_
