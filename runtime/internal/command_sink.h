// Where a CommandThunk sends its commands.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_COMMAND_SINK_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_COMMAND_SINK_H_

#include <cstddef>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1::internal {

// Room in which a launch's arguments are put together. It only grows, so one
// that is kept stops allocating.
struct ArgumentScratch {
  static constexpr size_t kAlignment = 64;
  struct Line {
    alignas(kAlignment) std::byte bytes[kAlignment];
  };

  absl::InlinedVector<const void*, 16> values;
  absl::InlinedVector<KernelArgType, 16> types;
  absl::InlinedVector<DeviceMemoryBase, 16> memory;
  absl::InlinedVector<Line, 4> computed;
};

class CommandSink {
 public:
  virtual absl::Status Launch(const LaunchDimensions& dims,
                              const Kernel& kernel, KernelArgs args) = 0;
  virtual absl::Status Copy(const DeviceMemoryBase& source,
                            const DeviceMemoryBase& destination) = 0;
  virtual absl::Status Fill(const DeviceMemoryBase& memory,
                            FillPattern pattern) = 0;

  ArgumentScratch& scratch() const { return scratch_; }

 protected:
  explicit CommandSink(ArgumentScratch& scratch) : scratch_(scratch) {}
  ~CommandSink() = default;

 private:
  ArgumentScratch& scratch_;
};

// Queues each command.
class StreamSink final : public CommandSink {
 public:
  StreamSink(Stream& stream, ArgumentScratch& scratch)
      : CommandSink(scratch), stream_(stream) {}

  absl::Status Launch(const LaunchDimensions& dims, const Kernel& kernel,
                      KernelArgs args) override {
    return stream_.Launch(dims, kernel, args);
  }
  absl::Status Copy(const DeviceMemoryBase& source,
                    const DeviceMemoryBase& destination) override {
    return stream_.MemcpyD2D(source, destination);
  }
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override {
    return stream_.Fill(memory, pattern);
  }

 private:
  Stream& stream_;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_COMMAND_SINK_H_
