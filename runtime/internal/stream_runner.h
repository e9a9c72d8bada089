// Runs a program on one stream, and keeps what makes the next run cheap.
// Thread-safe.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_STREAM_RUNNER_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_STREAM_RUNNER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/base/counter.h"
#include "stream_executor/platform/internal/commands/light_mutex.h"
#include "stream_executor/runtime/executable.h"
#include "stream_executor/runtime/internal/bindings.h"
#include "stream_executor/runtime/internal/promise_checker.h"
#include "stream_executor/runtime/internal/recording.h"
#include "stream_executor/runtime/internal/tuner.h"

namespace stream_executor::inline v1::internal {

class DeviceRunner;

struct RunRequest {
  Stream& stream;
  const BufferAllocations& buffers;
  const RunOptions& options;
  StepRange steps;
  bool is_whole;  // Only a whole run is counted, or uses the recording.
};

class StreamRunner {
 public:
  StreamRunner(DeviceRunner& device, const Stream& stream);
  ~StreamRunner();

  absl::Status Run(const RunRequest& request);

  bool is_stream_destroyed() const { return stream_lifetime_.expired(); }
  void AddStatistics(ExecutableStatistics& sum) const;

 private:
  // One set of buffers and scalars, with the recording that was made for it. A
  // stream keeps several, so that runs which alternate need no updates.
  struct Setup {
    Setup(const LoadedProgram& loaded, const DeviceMemoryBase& scratch,
          std::shared_ptr<const Way> way)
        : way(std::move(way)), bindings(loaded, scratch) {}

    const std::shared_ptr<const Way> way;
    Bindings bindings;
    // The versions of `bindings` that were last checked, and last recorded.
    Bindings::Version checked = 0;
    Bindings::Version recorded = 0;
    std::unique_ptr<Recording> recording;  // Replaced under both mutexes.
  };
  // One run, once its inputs have been checked.
  struct Ready {
    Bindings* bindings = nullptr;
    const Recording* recording = nullptr;  // Null to queue each step by itself.
    PromiseChecker* checker = nullptr;
  };

  absl::Status AllocateScratch(Stream& stream)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // A run while the tuner hasn't made its choice, or with the checker on.
  absl::Status RunUnsettled(const RunRequest& request)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status RunChecked(const RunRequest& request)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Makes `way` the current one, and drops the setup of the way before it.
  void SwitchTo(const std::shared_ptr<const Way>& way)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Puts the setup that suits `buffers` best at the front of setups_.
  void ChooseSetup(const BufferAllocations& buffers)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // These bind the inputs and bring the recording up to date. They report any
  // mistake in the inputs, and queue nothing.
  absl::Status Prepare(const RunRequest& request, bool may_replay, Ready& ready)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckUnrecorded(Setup& setup)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status UpdateRecording(Setup& setup)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Record(Setup& setup) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Check(uint32_t step, Bindings& bindings)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Before a run on a stream that the caller is capturing: refuses one that
  // would read a flag back, and has the caller's graph keep our memory and
  // modules alive.
  absl::Status JoinCapture(const RunRequest& request,
                           const Recording* recording) const;

  absl::Status QueueRun(const RunRequest& request, const Ready& ready);
  absl::Status Queue(StepRange range, const Ready& ready);
  absl::Status QueueStep(uint32_t index, const Ready& ready);

  DeviceRunner& device_;
  const Program& program_;
  const std::weak_ptr<const void> stream_lifetime_;

  LightMutex mutex_;  // Held through a run.
  std::shared_ptr<const DeviceMemoryBase> scratch_memory_;
  Counter scratch_bytes_;
  bool is_settled_ = false;  // All setups are of the tuner's final way.
  CaptureCache captures_;
  ArgumentScratch arguments_;
  Counter runs_;
  Counter in_order_runs_;

  // A second mutex, so that asking for statistics doesn't wait for a run.
  mutable absl::Mutex statistics_mutex_ ABSL_ACQUIRED_AFTER(mutex_);
  // The latest to be used comes first. There is one until the way is settled.
  // Changed under both mutexes.
  std::vector<std::unique_ptr<Setup>> setups_;
  // Of the recordings that were replaced.
  ExecutableStatistics statistics_ ABSL_GUARDED_BY(statistics_mutex_);
};

void Add(const ExecutableStatistics& part, ExecutableStatistics& sum);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_STREAM_RUNNER_H_
