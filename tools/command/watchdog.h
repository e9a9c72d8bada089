// Ends the command with a report when a kernel crashes or runs too long, and
// with a whole trace when the command is interrupted. It owns the process's
// signal handlers, so there is one at a time.

#ifndef STREAM_EXECUTOR_TOOLS_COMMAND_WATCHDOG_H_
#define STREAM_EXECUTOR_TOOLS_COMMAND_WATCHDOG_H_

#include <csignal>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "stream_executor/platform/stream_executor.h"
#include "stream_executor/tools/command/console.h"

namespace stream_executor::inline v1::tools {

class Watchdog {
 public:
  // `subject` begins its messages. The executors must outlive it.
  Watchdog(Console& console, std::string subject,
           std::vector<StreamExecutor*> executors);
  ~Watchdog();

  absl::Status Start();
  // Gives the work so long from now. Zero is no limit.
  void SetTimeout(uint64_t seconds);

 private:
  void Watch();
  [[noreturn]] void Fail(const std::string& cause, bool names_kernel);

  Console& console_;
  const std::string subject_;
  const std::vector<StreamExecutor*> executors_;
  std::vector<std::pair<int, struct sigaction>> replaced_;
  std::thread thread_;
};

}  // namespace stream_executor::inline v1::tools

#endif  // STREAM_EXECUTOR_TOOLS_COMMAND_WATCHDOG_H_
