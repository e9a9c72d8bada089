#include "stream_executor/tools/command/command.h"

#include <algorithm>
#include <csignal>
#include <new>
#include <string>
#include <vector>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/plugin_registry.h"
#include "stream_executor/tools/command/flags.h"
#include "stream_executor/tools/command/inputs.h"

namespace stream_executor::inline v1::tools {
namespace {

enum ExitStatus : int {
  kSuccess = 0,
  kResultsDiffer = 1,
  kBadInput = 2,
  kDeviceFailed = 3,
};

ExitStatus ExitStatusFor(const absl::Status& error) {
  switch (error.code()) {
    case absl::StatusCode::kAborted:  // A finding of the checker.
      return kResultsDiffer;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kFailedPrecondition:
      return kBadInput;
    default:
      return kDeviceFailed;
  }
}

Verdict Invoke(const std::vector<std::string>& words, ConformCommand conform,
               Console& console) try {
  SE_ASSIGN_OR_RETURN(const Invocation invocation, ParseFlags(words, conform));
  for (const std::string& plugin : invocation.plugins)
    SE_RETURN_IF_ERROR(AsBadInput(PluginRegistry::Global().LoadPlugin(plugin)));
  SE_ASSIGN_OR_RETURN(const bool agreed, invocation.command(console));
  SE_RETURN_IF_ERROR(console.status());
  return agreed;
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of host memory");
}

}  // namespace

int Main(int argc, char** argv, ConformCommand conform) {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfo);
  // Past a limit on file size, a write then fails and can be cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  const auto flags_end = std::ranges::find(words, "--");
  Console console(std::find(words.begin(), flags_end, "--json") != flags_end);
  const Verdict verdict = Invoke(words, conform, console);
  if (verdict.ok()) return *verdict ? kSuccess : kResultsDiffer;
  const ExitStatus exit_status = ExitStatusFor(verdict.status());
  console.PrintError(verdict.status().message(), exit_status);
  return exit_status;
}

}  // namespace stream_executor::inline v1::tools
