#include "stream_executor/platform/base/environment.h"

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/cpu_limits.h"

namespace stream_executor::inline v1::internal {
namespace {

absl::Status BadValue(const char* name, std::string_view expected) {
  return absl::InvalidArgumentError(absl::StrCat(
      name, " must be ", expected, ", not '", EnvironmentVariable(name), "'"));
}

absl::Status ReadSwitch(const char* name, bool& value) {
  const std::string_view text =
      absl::StripAsciiWhitespace(EnvironmentVariable(name));
  if (absl::EqualsIgnoreCase(text, "on")) {
    value = true;
  } else if (absl::EqualsIgnoreCase(text, "off")) {
    value = false;
  } else if (!text.empty() && !absl::SimpleAtob(text, &value)) {
    return BadValue(name, "1, 0, on or off");
  }
  return absl::OkStatus();
}

absl::Status ReadNumber(const char* name, std::string_view expected,
                        uint64_t max, uint64_t& value) {
  const std::string_view text =
      absl::StripAsciiWhitespace(EnvironmentVariable(name));
  uint64_t number = value;
  if (!text.empty() && (!absl::SimpleAtoi(text, &number) || number > max))
    return BadValue(name, expected);
  value = number;
  return absl::OkStatus();
}

}  // namespace

std::string_view EnvironmentVariable(const char* name,
                                     std::string_view otherwise) {
  const char* value = secure_getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

Settings Settings::FromEnvironment() {
  Settings settings;
  for (const absl::Status& status : {
           ReadSwitch("STREAMEXEC_ALLOCATOR", settings.allocator),
           ReadSwitch("STREAMEXEC_CHECK", settings.check),
           ReadSwitch("STREAMEXEC_OPENCL_SVM", settings.opencl_svm),
           ReadSwitch("STREAMEXEC_VERBOSE", settings.verbose),
           ReadNumber("STREAMEXEC_HOST_THREADS",
                      absl::StrCat("a number up to ", kMaxCores), kMaxCores,
                      settings.host_threads),
           ReadNumber("STREAMEXEC_MEMORY_LIMIT", "a number of bytes",
                      UINT64_MAX, settings.memory_limit),
           ReadNumber("STREAMEXEC_RANDOM_PROGRAMS", "a number up to 1000000",
                      1'000'000, settings.random_programs),
       }) {
    settings.error.Update(status);
  }
  return settings;
}

}  // namespace stream_executor::inline v1::internal
