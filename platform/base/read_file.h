// Reads a whole file.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_READ_FILE_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_READ_FILE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace stream_executor::inline v1::internal {

// kNotFound if there is none. kInvalidArgument if it can't be read, has more
// than `max_bytes`, or isn't a regular file: a pipe or a device may never end.
absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     uint64_t max_bytes);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_READ_FILE_H_
