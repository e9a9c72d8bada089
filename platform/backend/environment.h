// Reads the environment. Variables name code to run, so a set-user-ID program
// sees none.

#ifndef STREAM_EXECUTOR_PLATFORM_BACKEND_ENVIRONMENT_H_
#define STREAM_EXECUTOR_PLATFORM_BACKEND_ENVIRONMENT_H_

#include <cstdlib>
#include <string_view>

namespace stream_executor::inline v1::internal {

// `otherwise` if it is unset or empty.
inline std::string_view Variable(const char* name,
                                 std::string_view otherwise = "") {
  const char* value = secure_getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BACKEND_ENVIRONMENT_H_
