// For work that blocks, such as compiles and staged copies.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_PARALLEL_FOR_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_PARALLEL_FOR_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "stream_executor/platform/base/thread.h"

namespace stream_executor::inline v1::internal {

// Calls `body` for each index below `count`, on this thread and on as many new
// ones as can be started, `threads` in all.
inline void ParallelFor(size_t count, size_t threads,
                        absl::FunctionRef<void(size_t)> body) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) body(i);
  };
  std::vector<std::thread> others;
  others.reserve(std::min(count, threads));
  const absl::Cleanup join = [&] {
    for (std::thread& other : others) other.join();
  };
  for (size_t i = 1; i < std::min(count, threads) && next < count; ++i) {
    absl::StatusOr<std::thread> other = StartThread("se-helper", work);
    if (!other.ok()) break;
    others.push_back(*std::move(other));
  }
  work();
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_PARALLEL_FOR_H_
