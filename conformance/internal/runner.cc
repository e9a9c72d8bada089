#include "stream_executor/conformance/internal/runner.h"

#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "stream_executor/conformance/internal/session.h"

namespace stream_executor::inline v1::conformance {
namespace {

std::optional<CaseResult> IfFailed(CaseResult result) {
  if (result.outcome != Outcome::kFailed) return std::nullopt;
  return result;
}

}  // namespace

struct Watchdog::Shared {
  // For the step's thread. A program ends on its main thread, and HIP 6 crashes
  // in its own exit handler if another that has used it does so.
  void AskToExit() {
    wants_exit = true;
    done->Notify();
    while (true) absl::SleepFor(absl::Hours(1));
  }

  std::unique_ptr<Session> session;
  CaseResult result;
  std::shared_ptr<absl::Notification> done;
  bool wants_exit = false;
};

Watchdog::Watchdog(const Run& run, std::function<void()> pass_and_exit)
    : run_(run),
      pass_and_exit_(std::move(pass_and_exit)),
      shared_(std::make_shared<Shared>()) {}

CaseResult Watchdog::Step(std::string_view name,
                          std::function<void(Shared&)> step) {
  const absl::Time start = absl::Now();
  const auto done = std::make_shared<absl::Notification>();
  shared_->result = {};
  shared_->done = done;
  std::thread thread([shared = shared_, done, step = std::move(step)] {
    step(*shared);
    done->Notify();
  });
  CaseResult result;
  if (done->WaitForNotificationWithTimeout(run_.options.timeout)) {
    if (shared_->wants_exit) pass_and_exit_();
    thread.join();
    result = shared_->result;
  } else {
    thread.detach();
    hung_ = true;
    result.outcome = Outcome::kFailed;
    result.message =
        "hung: no result after " + absl::FormatDuration(run_.options.timeout);
  }
  result.name = name;
  result.duration = absl::Now() - start;
  return result;
}

std::optional<CaseResult> Watchdog::SetUp() {
  return IfFailed(
      Step(kSetUpName, [&platform = run_.platform,
                        ordinal = run_.options.ordinal, kernels = run_.kernels,
                        may_exit = pass_and_exit_ != nullptr](Shared& shared) {
        std::function<void()> exit;
        if (may_exit) exit = [&shared] { shared.AskToExit(); };
        absl::StatusOr<std::unique_ptr<Session>> session =
            Session::Create(platform, ordinal, kernels, exit);
        if (session.ok()) {
          shared.session = *std::move(session);
        } else {
          shared.result = {.outcome = Outcome::kFailed,
                           .message = session.status().ToString()};
        }
      }));
}

std::optional<CaseResult> Watchdog::TearDown() {
  return IfFailed(
      Step(kTearDownName, [](Shared& shared) { shared.session.reset(); }));
}

CaseResult Watchdog::RunCase(const CaseInfo& info) {
  CaseResult result = Step(info.name, [info](Shared& shared) {
    shared.result = shared.session->Run(info);
  });
  if (hung_)
    absl::StrAppend(&result.message,
                    "\nlast check: ", shared_->session->last_check());
  return result;
}

void RunInThisProcess(const Run& run, const ResultSink& sink) {
  Watchdog watchdog(run);
  const auto succeeds = [&](std::optional<CaseResult> failure) {
    if (failure) sink(*failure);
    return !failure;
  };
  if (!succeeds(watchdog.SetUp())) return;
  for (const CaseInfo& info : run.cases) {
    if (watchdog.hung() || info.ruins_process) {
      sink({.name = info.name,
            .outcome = Outcome::kSkipped,
            .message = watchdog.hung() ? "an earlier case hung"
                                       : "it needs a child process"});
      continue;
    }
    const CaseResult result = watchdog.RunCase(info);
    sink(result);
    if (result.outcome != Outcome::kFailed) continue;
    if (run.options.stop_at_first_failure) break;
    // What a failure leaves on the executor mustn't fail later cases.
    if (!watchdog.hung() &&
        !(succeeds(watchdog.TearDown()) && succeeds(watchdog.SetUp())))
      return;
  }
  if (!watchdog.hung()) succeeds(watchdog.TearDown());
}

}  // namespace stream_executor::inline v1::conformance
