// Runs the suite as a Bazel test: see defs.bzl.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/conformance/conformance.h"
#include "stream_executor/platform/plugin_registry.h"

ABSL_FLAG(std::string, platform, "gpu", "A platform, or gpu for any GPU");
ABSL_FLAG(int, ordinal, 0, "The device");
ABSL_FLAG(std::string, filter, "", "The cases to run");
ABSL_FLAG(std::optional<unsigned>, max_skipped, std::nullopt,
          "Fail if more cases skip");
ABSL_FLAG(std::string, kernels, "", "A folder of the suite's images");
ABSL_FLAG(absl::Duration, timeout, absl::Seconds(120), "For each case");
ABSL_FLAG(bool, in_process, false, "Start no child process, as for a debugger");
ABSL_FLAG(bool, verbose, false, "Print each case as it ends");

namespace stream_executor::inline v1::conformance {
namespace {

// Null if there is none, and then `reasons` says why.
Platform* FindGpu(int& ordinal, std::string& reasons) {
  for (Platform* platform : PluginRegistry::Global().AllPlatforms()) {
    const absl::StatusOr<int> count = platform->VisibleDeviceCount();
    for (ordinal = 0; ordinal < count.value_or(0); ++ordinal) {
      const auto device = platform->DescribeDevice(ordinal);
      if (device.ok() && device->kind == DeviceKind::kGpu) return platform;
    }
    absl::StrAppend(
        &reasons, "\n", platform->Name(), ": ",
        count.ok() ? "no device is a GPU" : count.status().message());
  }
  return nullptr;
}

absl::StatusOr<Report> RunAndCountSkips(Platform& platform,
                                        const SuiteOptions& options) {
  absl::StatusOr<Report> report = RunSuite(platform, options);
  const std::optional<unsigned> most = absl::GetFlag(FLAGS_max_skipped);
  if (!report.ok() || !most) return report;
  if (const unsigned skipped = report->count(Outcome::kSkipped);
      skipped > *most) {
    report->cases.push_back(
        {.name = "suite.SkipsNoMoreThanExpected",
         .outcome = Outcome::kFailed,
         .message = absl::StrCat("max_skipped is ", *most, ", but ", skipped,
                                 " skipped: the device may have lost a "
                                 "capability")});
  }
  return report;
}

absl::StatusOr<Report> RunFromFlags() {
  const char* bazel_filter = std::getenv("TESTBRIDGE_TEST_ONLY");
  SuiteOptions options = {
      .ordinal = absl::GetFlag(FLAGS_ordinal),
      .filter = bazel_filter ? bazel_filter : absl::GetFlag(FLAGS_filter),
      .kernel_folder = absl::GetFlag(FLAGS_kernels),
      .timeout = absl::GetFlag(FLAGS_timeout),
      .use_child_processes = !absl::GetFlag(FLAGS_in_process),
      // Failures come at once, in case the whole test runs out of time.
      .on_result = [](const CaseResult& result) {
        if (result.outcome != Outcome::kFailed && !absl::GetFlag(FLAGS_verbose))
          return;
        std::fprintf(stderr, "%8.3f s %s %s\n",
                     absl::ToDoubleSeconds(result.duration),
                     result.name.c_str(), result.message.c_str());
      }};

  const std::string name = absl::GetFlag(FLAGS_platform);
  if (name != "gpu") {
    const absl::StatusOr<Platform*> platform =
        PluginRegistry::Global().PlatformWithName(name);
    if (!platform.ok()) return platform.status();
    return RunAndCountSkips(**platform, options);
  }
  std::string reasons = "this machine has no GPU";
  if (Platform* gpu = FindGpu(options.ordinal, reasons))
    return RunAndCountSkips(*gpu, options);
  return Report{.platform = name,
                .device = "none",
                .cases = {{.name = "suite.PassesOnARealGpu",
                           .outcome = Outcome::kSkipped,
                           .message = reasons}}};
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance

// glibc frees an ended thread's variables under a lock that TSan can't see.
extern "C" const char* __tsan_default_suppressions() {
  return "race:_dl_deallocate_tls\n";
}

int main(int argc, char** argv) {
  namespace conformance = stream_executor::conformance;
  absl::ParseCommandLine(argc, argv);
  const absl::StatusOr<conformance::Report> report =
      conformance::RunFromFlags();
  if (!report.ok()) {
    std::fprintf(stderr, "%s\n", report.status().ToString().c_str());
    return EXIT_FAILURE;
  }
  std::fputs(FormatTable(*report).c_str(), stdout);
  if (const char* path = std::getenv("XML_OUTPUT_FILE"))
    std::ofstream(path) << FormatJUnit(*report);
  return report->ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
