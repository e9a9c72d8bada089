// What consecutive cases share: an executor, with the suite's kernels on it.

#ifndef STREAM_EXECUTOR_CONFORMANCE_INTERNAL_SESSION_H_
#define STREAM_EXECUTOR_CONFORMANCE_INTERNAL_SESSION_H_

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "stream_executor/conformance/conformance.h"
#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/suite_kernels.h"

namespace stream_executor::inline v1::conformance {

// Thrown to end a case.
struct CaseEnded {
  Outcome outcome;
  std::string message;
};

// One case runs at a time.
class Session {
 public:
  // `pass_and_exit` is what Case::PassAndExit calls.
  static absl::StatusOr<std::unique_ptr<Session>> Create(
      Platform& platform, int ordinal, SuiteKernels specs,
      std::function<void()> pass_and_exit);

  // The result has no duration.
  CaseResult Run(const CaseInfo& info);

  // The check that the running case began last. Any thread may ask.
  const char* last_check() const { return last_check_; }

 private:
  friend class Case;
  friend class Check;
  Session(Platform& platform, int ordinal)
      : platform_(platform), ordinal_(ordinal) {}

  absl::Status LoadKernels();
  absl::Status WarmUp();

  Platform& platform_;
  int ordinal_;
  SuiteKernels specs_;
  std::array<size_t, kModuleCount> chosen_ = {};  // Indices of images.
  std::function<void()> pass_and_exit_;
  std::unique_ptr<StreamExecutor> executor_;
  std::map<std::string, std::unique_ptr<Kernel>, std::less<>> kernels_;
  std::atomic<const char*> last_check_ = "";
};

}  // namespace stream_executor::inline v1::conformance

#endif  // STREAM_EXECUTOR_CONFORMANCE_INTERNAL_SESSION_H_
