// The checks that a stream makes of a command, for a caller that wants to
// refuse a whole series before it queues the first, and that tests flags as a
// command buffer does.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_WORK_CHECKS_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_WORK_CHECKS_H_

#include "absl/status/status.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::internal {

absl::Status CheckLaunch(StreamExecutor& executor, const LaunchDimensions& dims,
                         const Kernel& kernel, KernelArgs args);
absl::Status CheckCopy(StreamExecutor& executor, const DeviceMemoryBase& source,
                       const DeviceMemoryBase& destination);
absl::Status CheckFill(StreamExecutor& executor, const DeviceMemoryBase& memory,
                       FillPattern pattern);

// Waits for the stream, and tells whether the first int32 of `flag` isn't zero.
// It leaves a host callback's error for BlockHostUntilDone.
absl::StatusOr<bool> ReadFlag(Stream& stream, const DeviceMemoryBase& flag);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_WORK_CHECKS_H_
