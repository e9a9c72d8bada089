// The list of cases, which each joins from a static initialiser.

#ifndef STREAM_EXECUTOR_CONFORMANCE_INTERNAL_REGISTRY_H_
#define STREAM_EXECUTOR_CONFORMANCE_INTERNAL_REGISTRY_H_

#include <string_view>
#include <vector>

namespace stream_executor::inline v1::conformance {

class Case;

struct CaseInfo {
  const char* name;
  void (*body)(Case&);
  bool ruins_process;
};

bool RegisterCase(const CaseInfo& info);

// Those that SuiteOptions::filter selects: by subject, whatever the order of
// linking, and last those that ruin the process.
std::vector<CaseInfo> SelectCases(std::string_view filter);

}  // namespace stream_executor::inline v1::conformance

#endif  // STREAM_EXECUTOR_CONFORMANCE_INTERNAL_REGISTRY_H_
