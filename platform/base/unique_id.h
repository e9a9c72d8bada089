// Numbers that a process never uses twice. Each `Kind` counts from 1.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_UNIQUE_ID_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_UNIQUE_ID_H_

#include <atomic>
#include <cstdint>

namespace stream_executor::inline v1::internal {

template <typename Kind>
uint64_t NewId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_UNIQUE_ID_H_
