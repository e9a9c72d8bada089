// The three forms of a Report.

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "stream_executor/conformance/conformance.h"

namespace stream_executor::inline v1::conformance {
namespace {

const char* NameOf(Outcome outcome) {
  return outcome == Outcome::kPassed   ? "passed"
         : outcome == Outcome::kFailed ? "failed"
                                       : "skipped";
}

std::string SubjectOf(const CaseResult& result) {
  return result.name.substr(0, result.name.find('.'));
}

// A driver's message may hold any bytes, and XML can't, even escaped.
std::string Xml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("<>&\"\n\t").find(c) != std::string_view::npos) {
      absl::StrAppend(&escaped, "&#", static_cast<int>(c), ";");
    } else if (c < ' ' || c > '~') {
      absl::StrAppendFormat(&escaped, "\\x%02x", static_cast<unsigned char>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace

std::string FormatTable(const Report& report) {
  std::map<std::string, Report> subjects;
  for (const CaseResult& result : report.cases)
    subjects[SubjectOf(result)].cases.push_back(result);

  std::string text = absl::StrFormat(
      "%s:%d, %s\n\n%-16s %7s %7s %7s\n", report.platform, report.ordinal,
      report.device, "subject", "passed", "failed", "skipped");
  for (const auto& [subject, part] : subjects) {
    absl::StrAppendFormat(
        &text, "%-16s %7d %7d %7d\n", subject, part.count(Outcome::kPassed),
        part.count(Outcome::kFailed), part.count(Outcome::kSkipped));
  }
  for (const Outcome outcome : {Outcome::kSkipped, Outcome::kFailed}) {
    if (report.count(outcome) > 0) text += "\n";
    for (const CaseResult& result : report.cases) {
      if (result.outcome != outcome) continue;
      absl::StrAppend(
          &text, outcome == Outcome::kFailed ? "FAILED  " : "skipped ",
          result.name, outcome == Outcome::kFailed ? "\n    " : ": ",
          absl::StrReplaceAll(result.message, {{"\n", "\n    "}}), "\n");
    }
  }
  absl::StrAppendFormat(&text, "\n%d passed, %d failed, %d skipped\n",
                        report.count(Outcome::kPassed),
                        report.count(Outcome::kFailed),
                        report.count(Outcome::kSkipped));
  return text;
}

internal::Json ToJson(const Report& report) {
  internal::Json json = {{"platform", report.platform},
                         {"ordinal", report.ordinal},
                         {"device", report.device},
                         {"ok", report.ok()}};
  for (const Outcome outcome :
       {Outcome::kPassed, Outcome::kFailed, Outcome::kSkipped})
    json.Set(NameOf(outcome), report.count(outcome));
  std::vector<internal::Json> cases;
  for (const CaseResult& result : report.cases) {
    cases.push_back({{"name", result.name},
                     {"outcome", NameOf(result.outcome)},
                     {"message", result.message},
                     {"seconds", absl::ToDoubleSeconds(result.duration)}});
  }
  json.Set("cases", cases);
  return json;
}

std::string FormatJUnit(const Report& report) {
  std::string cases;
  absl::Duration total;
  for (const CaseResult& result : report.cases) {
    total += result.duration;
    absl::StrAppendFormat(
        &cases, R"(    <testcase classname="%s" name="%s" time="%.3f")",
        Xml(SubjectOf(result)),
        Xml(result.name.substr(result.name.find('.') + 1)),
        absl::ToDoubleSeconds(result.duration));
    if (result.outcome == Outcome::kPassed) {
      cases += "/>\n";
    } else {
      absl::StrAppendFormat(
          &cases, "><%s message=\"%s\"/></testcase>\n",
          result.outcome == Outcome::kFailed ? "failure" : "skipped",
          Xml(result.message));
    }
  }
  return absl::StrFormat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites>\n"
      "  <testsuite name=\"conformance on %s:%d\" tests=\"%d\" failures=\"%d\" "
      "errors=\"0\" skipped=\"%d\" time=\"%.3f\">\n"
      "%s  </testsuite>\n"
      "</testsuites>\n",
      Xml(report.platform), report.ordinal, report.cases.size(),
      report.count(Outcome::kFailed), report.count(Outcome::kSkipped),
      absl::ToDoubleSeconds(total), cases);
}

}  // namespace stream_executor::inline v1::conformance
