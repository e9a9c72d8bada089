#include "stream_executor/conformance/internal/registry.h"

#include <fnmatch.h>

#include <algorithm>
#include <string>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace stream_executor::inline v1::conformance {
namespace {

std::vector<CaseInfo>& AllCases() {
  static absl::NoDestructor<std::vector<CaseInfo>> cases;
  return *cases;
}

bool Matches(std::string_view pattern, const char* name) {
  return absl::StrContains(pattern, '*')
             ? fnmatch(std::string(pattern).c_str(), name, 0) == 0
             : absl::StrContains(name, pattern);
}

bool IsSelected(std::string_view filter, const char* name) {
  bool narrowed = false;
  bool named = false;
  for (std::string_view pattern :
       absl::StrSplit(filter, ',', absl::SkipWhitespace())) {
    pattern = absl::StripAsciiWhitespace(pattern);
    if (absl::ConsumePrefix(&pattern, "-")) {
      if (Matches(pattern, name)) return false;
    } else {
      narrowed = true;
      named |= Matches(pattern, name);
    }
  }
  // These take gigabytes.
  return named || !(narrowed || absl::StartsWith(name, "large."));
}

}  // namespace

bool RegisterCase(const CaseInfo& info) {
  AllCases().push_back(info);
  return true;
}

std::vector<CaseInfo> SelectCases(std::string_view filter) {
  std::vector<CaseInfo> cases = AllCases();
  std::erase_if(cases, [&](const CaseInfo& info) {
    return !IsSelected(filter, info.name);
  });
  const auto key = [](const CaseInfo& info) {
    const std::string_view name = info.name;
    return std::pair(info.ruins_process, name.substr(0, name.find('.')));
  };
  std::stable_sort(
      cases.begin(), cases.end(),
      [&](const CaseInfo& a, const CaseInfo& b) { return key(a) < key(b); });
  return cases;
}

}  // namespace stream_executor::inline v1::conformance
