#include "stream_executor/conformance/conformance.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/conformance/internal/runner.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::conformance {

int Report::count(Outcome outcome) const {
  return static_cast<int>(std::count_if(
      cases.begin(), cases.end(),
      [&](const CaseResult& result) { return result.outcome == outcome; }));
}

std::vector<std::string> CaseNames(std::string_view filter) {
  std::vector<std::string> names;
  for (const CaseInfo& info : SelectCases(filter))
    names.emplace_back(info.name);
  return names;
}

std::vector<std::string> KernelModules() {
  return {kModuleNames.begin(), kModuleNames.end()};
}

absl::StatusOr<Report> RunSuite(Platform& platform,
                                const SuiteOptions& options) {
  Run run = {platform, options, {}, SelectCases(options.filter)};
  if (run.cases.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the filter '", options.filter, "' matches no case; names look like ",
        SelectCases("").front().name));
  }
  if (options.timeout <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError("the suite's timeout must be above zero");
  }
  SE_ASSIGN_OR_RETURN(run.kernels, ReadSuiteKernels(options.kernel_folder));
  if (options.use_child_processes) ServeIfChild(run);
  SE_ASSIGN_OR_RETURN(const DeviceDescription device,
                      platform.DescribeDevice(options.ordinal));

  Report report = {.platform = platform.Name(),
                   .ordinal = options.ordinal,
                   .device = device.name};
  const ResultSink sink = [&](CaseResult result) {
    if (options.on_result) options.on_result(result);
    report.cases.push_back(std::move(result));
  };
  if (options.use_child_processes) {
    SE_RETURN_IF_ERROR(RunInChildren(run, sink));
  } else {
    RunInThisProcess(run, sink);
  }
  return report;
}

}  // namespace stream_executor::inline v1::conformance
