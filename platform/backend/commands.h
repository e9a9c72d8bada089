// A command buffer's contents, as a backend receives them.

#ifndef STREAM_EXECUTOR_PLATFORM_BACKEND_COMMANDS_H_
#define STREAM_EXECUTOR_PLATFORM_BACKEND_COMMANDS_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "stream_executor/platform/device_memory.h"
#include "stream_executor/platform/kernel_args.h"
#include "stream_executor/platform/launch_dimensions.h"

namespace stream_executor::inline v1::internal {

class KernelInterface;
class StreamInterface;

// What a stream queued between BeginCapture and EndCapture.
class CapturedWork {
 public:
  virtual ~CapturedWork() = default;
  // Queues the work again, for a command buffer that is replayed.
  virtual absl::Status Replay(StreamInterface& stream) = 0;
};

// Already checked. A launch of no blocks, and a copy or fill of no bytes,
// arrive as kJoin, so a backend never sees empty work.
struct Command {
  enum Kind : uint8_t { kJoin, kLaunch, kCopy, kFill, kCaptured, kWhile, kIf };

  Kind kind = kJoin;
  // Earlier commands of the same body, each named once.
  std::vector<uint32_t> after;

  // The next command of the same body. A kWhile's body is (index, end). A kIf's
  // two are (index, else_begin) and [else_begin, end).
  uint32_t end = 0;
  uint32_t else_begin = 0;

  // kLaunch.
  KernelInterface* kernel = nullptr;
  LaunchDimensions dims;
  KernelArgsArray<4> args;

  DeviceMemoryBase source;       // kCopy; the flag of a kWhile or kIf.
  DeviceMemoryBase destination;  // kCopy, of the source's size; kFill.
  FillPattern pattern;           // kFill.

  std::shared_ptr<CapturedWork> captured;  // kCaptured.
};

// In program order, which is a valid order to run them in. The outermost body
// is walked by `for (i = 0; i < size; i = commands[i].end)`.
using CommandList = std::deque<Command>;

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BACKEND_COMMANDS_H_
