#include "stream_executor/tools/command/command.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/plugin_registry.h"
#include "stream_executor/tools/command/flags.h"
#include "stream_executor/tools/command/inputs.h"

namespace stream_executor::inline v1::tools {
namespace {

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

// Or the next file to be opened would get what is meant for that stream.
void FillClosedStandardStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Read-only, so that writing the report still fails.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

// Memory can run out in a destructor or on another thread, where nothing can
// catch it.
void ReportUncaughtOutOfMemory(Console& console) {
  static Console* const kConsole = &console;
  static const std::terminate_handler kUsual = std::get_terminate();
  std::set_terminate([] {
    try {
      if (const auto error = std::current_exception())
        std::rethrow_exception(error);
    } catch (const std::bad_alloc&) {
      kConsole->PrintOutOfMemory(kDeviceFailed);
      _exit(kDeviceFailed);
    } catch (
        ...) {  // NOLINT(bugprone-empty-catch): the usual handler reports it.
    }
    kUsual();
  });
}

}  // namespace

int Main(int argc, char** argv, ConformCommand conform) {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  FillClosedStandardStreams();
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfo);
  // Past a limit on file size, a write then fails and can be cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  // If a parent left it ignored, PoCL couldn't wait for its linker.
  std::signal(SIGCHLD, SIG_DFL);
  const auto flags_end = std::ranges::find(words, "--");
  static absl::NoDestructor<Console> lasting(
      std::find(words.begin(), flags_end, "--json") != flags_end);
  Console& console = *lasting;
  ReportUncaughtOutOfMemory(console);
  const Verdict verdict = Invoke(words, conform, console);
  console.ClearProgress();
  if (verdict.ok()) return *verdict ? kSuccess : kResultsDiffer;
  const ExitStatus exit_status = ExitStatusFor(verdict.status());
  console.PrintError(verdict.status().message(), exit_status);
  return exit_status;
}

}  // namespace stream_executor::inline v1::tools
