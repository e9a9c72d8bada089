// A function's symbol doesn't name its return type. So a program compiled with
// another Abseil would link, and then misread the statuses that it is given.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_ABSEIL_CHECK_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_ABSEIL_CHECK_H_

#if __cplusplus < 202002L
#error "streamexec needs C++20: compile with -std=c++20 or later"
#endif

#include <string_view>

#include "absl/base/config.h"

#define SE_INTERNAL_QUOTE(name) #name
#define SE_INTERNAL_QUOTE_MACRO(name) SE_INTERNAL_QUOTE(name)

// clang-format off
static_assert(
    ABSL_OPTION_USE_INLINE_NAMESPACE == 1 && ABSL_OPTION_USE_STD_STRING_VIEW != 0 &&
    std::string_view(SE_INTERNAL_QUOTE_MACRO(ABSL_OPTION_INLINE_NAMESPACE_NAME)) == "@ABSEIL@",
    "streamexec was built with Abseil @ABSEIL@, and this file is compiled with another. "
    "Use each Abseil in targets of its own, or build streamexec with yours: see docs/installing.md");
// clang-format on

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_ABSEIL_CHECK_H_
