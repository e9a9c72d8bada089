// Where each step finds its scratch, its workspace, and the values that were
// moved out of the caller's buffers. All lie in one block of memory, of which
// each stream has a copy. It doesn't change, so threads share it.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_LAYOUT_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "stream_executor/runtime/internal/loaded_program.h"
#include "stream_executor/runtime/internal/packing.h"
#include "stream_executor/runtime/internal/values.h"

namespace stream_executor::inline v1::internal {

class Layout {
 public:
  Layout() = default;
  Layout(const Program& program, absl::Span<const MovableValue> values,
         const Packing& packing);

  uint64_t bytes() const { return bytes_; }
  // The ranges are sorted, and don't overlap. If the step has a workspace, that
  // is the last, and its allocation is MovableValue::kWorkspace.
  absl::Span<const MovedRange> RangesOf(uint32_t step) const {
    if (starts_.empty()) return {};
    return {ranges_.data() + starts_[step], starts_[step + 1] - starts_[step]};
  }

 private:
  uint64_t bytes_ = 0;
  std::vector<size_t> starts_;  // By step: its first index in ranges_.
  std::vector<MovedRange> ranges_;
};

struct Layouts {
  // For runs that replay command buffers.
  Layout recorded;
  // The same, except that nothing is moved out of the caller's buffers. A run
  // in program order needs that, since its buffers may overlap, or be read
  // between thunks.
  Layout in_order;
};

// Packs the values tightly. Then it spends up to `extra_memory` more, if that
// shortens the critical path. If unset, the documented default applies.
Layouts PlanLayouts(const LoadedProgram& loaded,
                    std::optional<uint64_t> extra_memory);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_LAYOUT_H_
