// The suite that holds every backend to one behaviour.
//
//   Report report = *RunSuite(*platform, {.filter = "module.*,-*Threads*"});
//   std::cout << FormatTable(report);
//   return report.ok() ? 0 : 1;
//
// docs/conformance.md has what it covers, and the results by backend.

#ifndef STREAM_EXECUTOR_CONFORMANCE_CONFORMANCE_H_
#define STREAM_EXECUTOR_CONFORMANCE_CONFORMANCE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "stream_executor/platform/base/json.h"
#include "stream_executor/platform/platform.h"

namespace stream_executor::inline v1::conformance {

enum class Outcome : uint8_t { kPassed, kFailed, kSkipped };

struct CaseResult {
  std::string name = {};  // "module.KernelOutlivesUnloadOfItsModule"
  Outcome outcome = Outcome::kPassed;
  // The check that failed, with its values, or the reason for the skip.
  std::string message = {};
  absl::Duration duration = {};
};

struct Report {
  int count(Outcome outcome) const;
  bool ok() const { return count(Outcome::kFailed) == 0; }

  std::string platform = {};
  int ordinal = 0;
  std::string device = {};
  std::vector<CaseResult> cases = {};
};

struct SuiteOptions {
  int ordinal = 0;

  // Patterns, separated by commas. One with `*` must match a case's whole name,
  // and one without any part of it. A leading `-` leaves out what it matches.
  // The cases `large.*`, which take 9 GB, run only if a pattern matches them.
  std::string filter = {};

  // A folder of images named MODULE.FORMAT, for each of KernelModules(). They
  // replace the built-in ones, for a plugin that has a format of its own.
  std::string kernel_folder = {};

  // A case that takes longer has hung, and fails.
  absl::Duration timeout = absl::Seconds(120);
  bool stop_at_first_failure = false;

  // Runs the cases in child processes, so that a crash or a hang costs only one
  // case. A child is this program, started again with the same arguments. It
  // must make the same call to RunSuite, which there never returns, and should
  // print and write nothing before it.
  //
  // Otherwise a hang ends the run, and cases that would ruin the process, such
  // as those of device faults, are skipped.
  bool use_child_processes = false;

  // Called as each case ends.
  std::function<void(const CaseResult&)> on_result = {};
};

// Runs on executors of its own. Failed cases are in the report; an error means
// that nothing could run: kUnavailable or kNotFound for a missing device, and
// kInvalidArgument for a filter that matches no case or a bad kernel folder.
absl::StatusOr<Report> RunSuite(Platform& platform,
                                const SuiteOptions& options = {});

// The cases that `filter` selects, in the order in which they run.
std::vector<std::string> CaseNames(std::string_view filter = "");

// The suite's modules. Each is compiled from the portable source MODULE.cc.
std::vector<std::string> KernelModules();

// Counts by subject, each failure and skip with its message, and last the line
// "N passed, N failed, N skipped".
std::string FormatTable(const Report& report);
internal::Json ToJson(const Report& report);
std::string FormatJUnit(const Report& report);

}  // namespace stream_executor::inline v1::conformance

#endif  // STREAM_EXECUTOR_CONFORMANCE_CONFORMANCE_H_
