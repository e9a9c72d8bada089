// Chooses the way (see ways.h) that a program runs on one executor. With
// ExecutableOptions::tune, the caller's first runs each use one of the ways,
// and are timed on the device. The tuner adds no run of its own, and never
// waits for a timer. Thread-safe.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_TUNER_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_TUNER_H_

#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "stream_executor/runtime/internal/ways.h"

namespace stream_executor::inline v1::internal {

class Tuner {
 public:
  struct Turn {
    std::shared_ptr<const Way> way;
    bool is_trial = false;  // The run should go through Time.
    bool is_final = false;  // All later runs take this way too.
  };

  Tuner(const LoadedProgram& loaded, const Layout& layout,
        const ExecutableOptions& options);

  // The way for the next run. Pass false if that run can't be timed.
  Turn Next(bool may_try);
  // Calls `queue`, which queues one run, between a timer's start and stop.
  absl::Status Time(const Way& way, Stream& stream,
                    absl::FunctionRef<absl::Status()> queue);
  // Gives up a way that couldn't be recorded.
  void Reject(const Way& way);

  TuningReport Report();

 private:
  struct Candidate {
    absl::Duration Median() const;

    WayMaker::Recipe recipe = {};
    std::shared_ptr<const Way> way = {};  // Null until its first turn.
    size_t runs = 0;                      // Queued.
    std::vector<absl::Duration> times = {};
  };
  struct Timing {
    const Way* way;
    std::unique_ptr<Timer> timer;
    std::unique_ptr<Event> stopped;
  };

  // The candidate with the fewest complete bursts (see tuner.cc). Null once
  // each has had this round's runs.
  Candidate* NextInLine() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Null if the way is no longer a candidate.
  Candidate* Find(const Way& way) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Reads the timers of finished runs, and ends a round that is complete.
  void Advance() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CopyTimesToReport() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Finish() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ContentHash key_;
  absl::Mutex mutex_;
  std::shared_ptr<const Way> chosen_ ABSL_GUARDED_BY(mutex_);
  std::optional<WayMaker> maker_ ABSL_GUARDED_BY(mutex_);
  // The default comes first. Empty once the choice is made.
  std::vector<Candidate> candidates_ ABSL_GUARDED_BY(mutex_);
  size_t wanted_runs_ ABSL_GUARDED_BY(mutex_);  // Of each, in this round.
  std::list<Timing> in_flight_ ABSL_GUARDED_BY(mutex_);
  TuningReport report_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_TUNER_H_
