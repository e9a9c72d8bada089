// All that the command prints. Reports go to standard output, and errors and
// progress to standard error.
//
// Control characters in text are shown as escapes, so a name in a plan can't
// drive the terminal. Any thread may print an error; the rest is
// thread-compatible.

#ifndef STREAM_EXECUTOR_TOOLS_COMMAND_CONSOLE_H_
#define STREAM_EXECUTOR_TOOLS_COMMAND_CONSOLE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/base/json.h"

namespace stream_executor::inline v1::tools {

using internal::Json;

enum class Style : uint8_t { kPlain, kBold, kGood, kBad };

class Console {
 public:
  // With `json`, only PrintJson reaches standard output. What a kernel or a
  // driver prints there goes to standard error.
  explicit Console(bool json);
  ~Console();

  bool json() const { return json_; }

  // Each does nothing in the other mode.
  void Print(std::string_view text, Style style = Style::kPlain);
  void PrintJson(const Json& value);

  // To standard error, in both modes.
  void PrintWarning(std::string_view message);

  // Prints the message in both modes, and with `json` also as the result.
  void PrintError(std::string_view message, int exit_status);

  // The same for one error, without allocating.
  void PrintOutOfMemory(int exit_status) const;

  // At a terminal, shows what is going on once the work has taken a while. The
  // next output clears it.
  void SetProgress(std::string text);
  void ClearProgress();

  // An error if some of the report couldn't be written.
  const absl::Status& status() const { return status_; }

 private:
  class Progress;

  void Write(std::string_view text);

  bool json_;
  int output_;
  absl::Status status_;
  absl::Mutex mutex_;
  std::unique_ptr<Progress> progress_ ABSL_GUARDED_BY(mutex_);
};

// "3 kernels"
std::string Counted(uint64_t count, std::string_view noun);
// "48 KiB", "79.2 GiB"
std::string HumanBytes(uint64_t bytes);

}  // namespace stream_executor::inline v1::tools

#endif  // STREAM_EXECUTOR_TOOLS_COMMAND_CONSOLE_H_
