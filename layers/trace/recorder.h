// One executor's part of a trace: a row for each thread that calls it, and the
// kinds of work that its streams do. Thread-safe.

#ifndef STREAM_EXECUTOR_LAYERS_TRACE_RECORDER_H_
#define STREAM_EXECUTOR_LAYERS_TRACE_RECORDER_H_

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "stream_executor/layers/trace/device_times.h"
#include "stream_executor/layers/trace/trace_file.h"

namespace stream_executor::inline v1::internal::layers {

class Recorder {
 public:
  using Activities = std::map<std::string, Activity, std::less<>>;

  Recorder(StreamExecutorInterface& device, std::shared_ptr<TraceFile> file,
           std::string_view executor_name);

  TraceFile& file() const { return *file_; }
  int group() const { return group_; }
  DeviceTimes& times() { return times_; }

  Activity& Kernel(std::string_view name);
  // Any other. `category` is a literal.
  Activity& Other(std::string_view name, std::string_view category);
  Activities ReadKernels();

  // A call of this thread's, from `start` until now.
  void AddCall(std::string_view name, Nanos start, std::string_view args = "");
  template <typename Call>
  auto TimeCall(std::string_view name, std::string_view args, Call call) {
    const Nanos start = TraceNow();
    auto result = call();
    AddCall(name, start, args);
    return result;
  }

 private:
  Track TrackOfThread();

  const std::shared_ptr<TraceFile> file_;
  const int group_;
  absl::Mutex mutex_;
  std::map<int, Track> threads_ ABSL_GUARDED_BY(mutex_);
  Activities kernels_ ABSL_GUARDED_BY(mutex_);
  Activities others_ ABSL_GUARDED_BY(mutex_);
  DeviceTimes times_;  // Last, since it writes as it is destroyed.
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_TRACE_RECORDER_H_
