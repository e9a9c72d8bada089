// Options for StreamExecutor::CreateStream.

#ifndef STREAM_EXECUTOR_PLATFORM_STREAM_OPTIONS_H_
#define STREAM_EXECUTOR_PLATFORM_STREAM_OPTIONS_H_

#include <cstdint>

namespace stream_executor::inline v1 {

// A hint for when streams compete for the device.
enum class StreamPriority : uint8_t { kDefault, kLowest, kHighest };

struct StreamOptions {
  StreamPriority priority = StreamPriority::kDefault;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_STREAM_OPTIONS_H_
