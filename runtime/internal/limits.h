// How large an Executable may be.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_LIMITS_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_LIMITS_H_

#include <cstdint>

namespace stream_executor::inline v1::internal {

// Of allocations, and of scalars. Both are kept in tables by index.
inline constexpr uint32_t kMaxDeclarations = 1 << 24;
// Of loops and branches within each other, which are walked recursively.
inline constexpr int kMaxNesting = 100;

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_LIMITS_H_
