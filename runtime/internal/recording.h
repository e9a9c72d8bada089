// The command buffers in which one stream has recorded a program: one for each
// segment (see schedule.h). It knows each step's nodes, so that a step can be
// updated when its buffers or scalars change. Thread-compatible, but any thread
// may ask for the statistics.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_RECORDING_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_RECORDING_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "stream_executor/runtime/executable.h"
#include "stream_executor/runtime/internal/bindings.h"
#include "stream_executor/runtime/internal/capture_cache.h"
#include "stream_executor/runtime/internal/command_sink.h"
#include "stream_executor/runtime/internal/program.h"
#include "stream_executor/runtime/internal/ways.h"

namespace stream_executor::inline v1::internal {

class Recording {
 public:
  struct RecordedSegment {
    std::unique_ptr<CommandBuffer> commands;
    uint32_t end = 0;   // The step after it.
    std::string label;  // Its first and last thunks', for a profiler.
  };

  // `way` and `captures` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Recording>> Record(
      const Program& program, const Way& way, Bindings& bindings,
      CaptureCache& captures, ArgumentScratch& scratch);

  // Null for a step that isn't recorded.
  const RecordedSegment* SegmentOf(uint32_t step) const {
    const uint32_t segment = steps_[step].segment;
    return segment == kNoSegment ? nullptr : &segments_[segment];
  }

  // Gives a recorded step's nodes their new operands.
  absl::Status Update(uint32_t step, const ExecuteParams& params,
                      ArgumentScratch& scratch);
  // Whether an update needed other kinds or numbers of nodes than were
  // recorded. That can happen when a fill's alignment changes. The program must
  // then be recorded again.
  bool is_outgrown() const { return is_outgrown_; }

  void AddStatistics(ExecutableStatistics& sum) const;

 private:
  static constexpr uint32_t kNoSegment = UINT32_MAX;
  enum class NodeKind : uint8_t { kLaunch, kCopy, kFill, kOther };

  struct RecordedNode {
    CommandBuffer::Node node;
    NodeKind kind;
  };
  struct RecordedStep {
    uint32_t segment = kNoSegment;
    uint32_t first_node = 0;
    uint32_t node_count = 0;
  };
  class Recorder;
  class Updater;

  Recording(const Program& program, const Way& way, CaptureCache& captures)
      : program_(program),
        way_(way),
        captures_(captures),
        steps_(program.steps().size()) {}

  const Program& program_;
  const Way& way_;
  CaptureCache& captures_;
  std::vector<RecordedSegment> segments_;
  std::vector<RecordedStep> steps_;
  std::vector<RecordedNode> nodes_;
  bool is_outgrown_ = false;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_RECORDING_H_
