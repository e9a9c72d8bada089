// The trace's streams and events.

#ifndef STREAM_EXECUTOR_LAYERS_TRACE_TRACED_STREAM_H_
#define STREAM_EXECUTOR_LAYERS_TRACE_TRACED_STREAM_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/layers/trace/recorder.h"
#include "stream_executor/layers/wrappers/layer.h"

namespace stream_executor::inline v1::internal::layers {

class TracedEvent final : public LayerEvent {
 public:
  TracedEvent(Layer& layer, std::unique_ptr<EventInterface> inner,
              Recorder& recorder)
      : LayerEvent(layer, std::move(inner)), recorder_(recorder) {}

  absl::Status Wait() override;

  // The last work before its recording, or null.
  std::shared_ptr<const DeviceTimes::Ending> follows();
  void set_follows(std::shared_ptr<const DeviceTimes::Ending> ending);

 private:
  Recorder& recorder_;
  absl::Mutex mutex_;
  std::shared_ptr<const DeviceTimes::Ending> follows_ ABSL_GUARDED_BY(mutex_);
};

class TracedStream final : public LayerStream {
 public:
  TracedStream(Layer& layer, std::unique_ptr<StreamInterface> inner,
               Recorder& recorder)
      : LayerStream(layer, std::move(inner)), recorder_(recorder) {}

  Recorder& recorder() const { return recorder_; }
  // Traces `queue`, as the host's `call` and as the stream's `work`.
  absl::Status Queue(std::string_view call, DeviceTimes::Work work,
                     absl::FunctionRef<absl::Status()> queue);

  void SetId(uint64_t id) override;
  absl::Status Launch(KernelInterface& kernel, const LaunchDimensions& dims,
                      KernelArgs args) override;
  absl::Status CopyToDevice(const void* source,
                            const DeviceMemoryBase& destination) override;
  absl::Status CopyToHost(const DeviceMemoryBase& source,
                          void* destination) override;
  absl::Status CopyOnDevice(const DeviceMemoryBase& source,
                            const DeviceMemoryBase& destination) override;
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override;
  absl::Status Record(EventInterface& event) override;
  absl::Status WaitFor(EventInterface& event) override;
  absl::Status CallHost(void (*function)(void*), void* argument) override;
  absl::Status Synchronize() override;
  absl::StatusOr<std::shared_ptr<CapturedWork>> EndCapture() override;

 private:
  Recorder& recorder_;
  // Each of the caller's streams gets an id.
  bool is_callers_ = false;
  std::string name_ = "staging of large copies";
  std::shared_ptr<DeviceTimes::Row> row_;  // Made for its first work.
  std::shared_ptr<const DeviceTimes::Ending> last_;
};

// `"bytes":256`
std::string BytesArg(uint64_t size);

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_TRACE_TRACED_STREAM_H_
