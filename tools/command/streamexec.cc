// The whole command, with the subcommand `conform`.

#include "absl/strings/str_cat.h"
#include "stream_executor/conformance/conformance.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/tools/command/command.h"
#include "stream_executor/tools/command/inputs.h"

namespace stream_executor::inline v1::tools {
namespace {

// Or a plugin's author could take a built-in backend's results for their own.
void WarnOfUntestedPlugins(const StreamExecutor& tested, Console& console) {
  if (tested.GetPlatform()->implementation().is_plugin()) return;
  for (const Platform* platform : PluginRegistry::Global().AllPlatforms()) {
    if (!platform->implementation().is_plugin()) continue;
    console.PrintWarning(absl::StrCat(
        "these results are for ", tested.name(), ", not for the plugin '",
        platform->Name(), "'. To test the plugin, give --platform ",
        platform->Name()));
  }
}

Verdict Conform(const ConformFlags& flags, Console& console) {
  const std::vector<std::string> names = conformance::CaseNames(flags.filter);
  if (flags.list) {
    for (const std::string& name : names) console.Print(name + "\n");
    console.PrintJson({{"ok", true}, {"cases", names}});
    return true;
  }

  // The suite's child processes come this way too, and must draw nothing.
  SE_ASSIGN_OR_RETURN(StreamExecutor * executor, OpenDevice(flags.platform));
  size_t done = 0;
  size_t failed = 0;
  const auto on_result = [&](const conformance::CaseResult& result) {
    if (result.outcome == conformance::Outcome::kFailed) ++failed;
    console.SetProgress(absl::StrCat(executor->name(), ": ", ++done, " of ",
                                     names.size(), " cases, ", failed,
                                     " failed"));
  };
  SE_ASSIGN_OR_RETURN(
      const conformance::Report report,
      conformance::RunSuite(*executor->GetPlatform(),
                            {.ordinal = executor->device_ordinal(),
                             .filter = flags.filter,
                             .kernel_folder = flags.kernel_folder,
                             .timeout = absl::Seconds(flags.timeout_seconds),
                             .use_child_processes = !flags.in_process,
                             .on_result = on_result}));
  console.Print(FormatTable(report));
  WarnOfUntestedPlugins(*executor, console);
  if (!flags.junit_file.empty())
    SE_RETURN_IF_ERROR(plans::WriteFile(flags.junit_file, FormatJUnit(report)));
  console.PrintJson(ToJson(report));
  return report.ok();
}

}  // namespace
}  // namespace stream_executor::inline v1::tools

int main(int argc, char** argv) {
  return stream_executor::tools::Main(argc, argv,
                                      stream_executor::tools::Conform);
}
