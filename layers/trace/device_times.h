// Times the work of streams with a pair of events round each piece, and writes
// it to the trace once it has run. Thread-safe.
//
// A device tells only the time between two events, so each stream's are chained
// from its first. They are moved later whenever they would have work start
// before it was queued, or a wait end before what it waits for. That brings
// them to within a few microseconds of the host's clock, and nothing ever waits
// for the device to set it.

#ifndef STREAM_EXECUTOR_LAYERS_TRACE_DEVICE_TIMES_H_
#define STREAM_EXECUTOR_LAYERS_TRACE_DEVICE_TIMES_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/layers/trace/trace_file.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::internal::layers {

// A kind of work: one kernel, or all fills. Only DeviceTimes touches the sums.
struct Activity {
  Quoted name;
  std::string_view category;
  uint64_t count = 0;
  Nanos total = 0;
};

// One executor's.
class DeviceTimes {
 public:
  struct Row;     // A stream's.
  struct Ending;  // Of a piece of work, for the arrow of a wait.
  struct Work {
    Activity& activity;  // It outlives this object.
    std::string args = {};
    std::shared_ptr<const Ending> awaits = nullptr;
  };

  DeviceTimes(StreamExecutorInterface& device, TraceFile& file)
      : device_(device), file_(file) {}
  // All work has finished, and the caller's rows are gone.
  ~DeviceTimes();

  std::shared_ptr<Row> NewRow(Track track);
  // Gives the result of `queue`, and null in `ending` if it can't be timed.
  absl::Status Time(const std::shared_ptr<Row>& row, StreamInterface& stream,
                    Work work, absl::FunctionRef<absl::Status()> queue,
                    std::shared_ptr<const Ending>& ending);

  // These cover all executors, since waits cross them.

  // Writes what has run, and tells whether that was all.
  static bool Collect();
  static Activity Read(const Activity& activity);

 private:
  class Backlog;

  std::unique_ptr<EventInterface> RecordEvent(StreamInterface& stream);
  void Recycle(std::unique_ptr<EventInterface> event);

  StreamExecutorInterface& device_;
  TraceFile& file_;
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<EventInterface>> spare_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_TRACE_DEVICE_TIMES_H_
