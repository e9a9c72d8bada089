// Runs a list of cases, in this process or in children of it.

#ifndef STREAM_EXECUTOR_CONFORMANCE_INTERNAL_RUNNER_H_
#define STREAM_EXECUTOR_CONFORMANCE_INTERNAL_RUNNER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "stream_executor/conformance/conformance.h"
#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/suite_kernels.h"

namespace stream_executor::inline v1::conformance {

// Results that are reported, only as failures, beside those of the cases.
inline constexpr std::string_view kSetUpName = "suite.LoadsAndRunsItsKernels";
inline constexpr std::string_view kTearDownName = "suite.ShutsDownCleanly";

struct Run {
  Platform& platform;
  const SuiteOptions& options;
  SuiteKernels kernels;
  std::vector<CaseInfo> cases;
};

using ResultSink = std::function<void(CaseResult)>;

// Runs each step on a thread of its own, and abandons that thread, with all
// that it uses, if it hangs.
class Watchdog {
 public:
  explicit Watchdog(const Run& run, std::function<void()> pass_and_exit = {});

  // These two give a failure, or nothing. A case needs a successful SetUp.
  std::optional<CaseResult> SetUp();
  std::optional<CaseResult> TearDown();
  CaseResult RunCase(const CaseInfo& info);

  // If so, no further call may be made.
  bool hung() const { return hung_; }

 private:
  struct Shared;
  // `step` sets the outcome and the message.
  CaseResult Step(std::string_view name, std::function<void(Shared&)> step);

  const Run& run_;
  std::function<void()> pass_and_exit_;
  std::shared_ptr<Shared> shared_;
  bool hung_ = false;
};

void RunInThisProcess(const Run& run, const ResultSink& sink);

// Starts this program again, as often as crashes and hangs require.
absl::Status RunInChildren(const Run& run, const ResultSink& sink);
// In such a child, runs its share and exits. Elsewhere it does nothing.
void ServeIfChild(const Run& run);

}  // namespace stream_executor::inline v1::conformance

#endif  // STREAM_EXECUTOR_CONFORMANCE_INTERNAL_RUNNER_H_
