// The one place that reads the environment. docs/environment.md lists the
// variables for users.
//
// The rule for all of them: a variable that is unset or empty has its default,
// and a bad value is an error that names the variable. Some name code to run,
// so a set-user-ID program sees none.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_ENVIRONMENT_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_ENVIRONMENT_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

namespace stream_executor::inline v1::internal {

// A variable that holds text, such as a path.
std::string_view EnvironmentVariable(const char* name,
                                     std::string_view otherwise = "");

// The variables that hold a switch or a number.
struct Settings {
  // Reads them anew. One with a bad value keeps its default.
  static Settings FromEnvironment();

  bool allocator = true;
  bool check = false;
  bool opencl_svm = true;
  bool verbose = false;
  uint64_t host_threads = 0;  // 0 is one for each core.
  uint64_t memory_limit = UINT64_MAX;
  uint64_t random_programs = 0;  // 0 is the conformance suite's own choice.

  // About the first bad value. No executor is created while there is one.
  absl::Status error = {};
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_ENVIRONMENT_H_
