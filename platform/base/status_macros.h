// Early returns for absl::Status and absl::StatusOr.
//
//   SE_RETURN_IF_ERROR(stream->BlockHostUntilDone());
//   SE_ASSIGN_OR_RETURN(ModuleHandle module, executor->LoadModule(spec));

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_STATUS_MACROS_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

#define SE_RETURN_IF_ERROR(...)                                    \
  do {                                                             \
    if (::absl::Status se_status = (__VA_ARGS__); !se_status.ok()) \
        [[unlikely]]                                               \
      return se_status;                                            \
  } while (false)

#define SE_ASSIGN_OR_RETURN(lhs, ...) \
  SE_ASSIGN_OR_RETURN_AT_(__LINE__, lhs, __VA_ARGS__)

#define SE_ASSIGN_OR_RETURN_AT_(line, lhs, ...) \
  SE_ASSIGN_OR_RETURN_NAMED_(line, lhs, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `lhs` may be a declaration.
#define SE_ASSIGN_OR_RETURN_NAMED_(line, lhs, ...) \
  auto se_result_##line = (__VA_ARGS__);           \
  if (!se_result_##line.ok()) [[unlikely]]         \
    return std::move(se_result_##line).status();   \
  lhs = *std::move(se_result_##line)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_STATUS_MACROS_H_
