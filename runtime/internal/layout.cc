#include "stream_executor/runtime/internal/layout.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "stream_executor/runtime/internal/schedule.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr uint64_t kLeastDefaultExtra = uint64_t{64} << 20;
// No device has as much. Sums stop here, so that they can't overflow.
constexpr uint64_t kTooManyBytes = uint64_t{1} << 62;
// A packing that overshoots is tried again with half the allowance.
constexpr int kMaxPackings = 4;

// Adds `size` bytes at the end of `packing`, and returns their offset.
uint64_t Extend(Packing& packing, uint64_t size) {
  const uint64_t end =
      packing.bytes + std::min(size, kTooManyBytes) + kScratchAlignment - 1;
  return std::exchange(packing.bytes,
                       std::min(end - end % kScratchAlignment, kTooManyBytes));
}

// Scratch just as the compiler laid it out.
Packing AsDeclared(const Program& program,
                   absl::Span<const MovableValue> values) {
  Packing packing;
  std::vector<uint64_t> starts;
  for (const BufferAllocation& allocation : program.allocations()) {
    const uint32_t index = allocation.index();
    const bool takes_room =
        program.Declared(index).kind == BufferKind::kScratch &&
        program.UsageOf(index).used;
    starts.push_back(Extend(packing, takes_room ? allocation.size() : 0));
  }
  for (const MovableValue& value : values) {
    packing.offsets.push_back(value.is_in_callers_buffer ? Packing::kNotMoved
                              : value.allocation == MovableValue::kWorkspace
                                  ? Extend(packing, value.end)
                                  : starts[value.allocation] + value.begin);
  }
  return packing;
}

// No two values share a byte.
Packing AllApart(absl::Span<const MovableValue> values) {
  Packing packing;
  for (const MovableValue& value : values) {
    const uint64_t padding = value.begin % kScratchAlignment;
    packing.offsets.push_back(
        Extend(packing, padding + (value.end - value.begin)) + padding);
  }
  return packing;
}

// Starts from the smallest packing, and replaces it with a larger one if that
// shortens the critical path and stays within `extra_memory`. The ideal, which
// no packing can beat, is the critical path when no values share memory.
Packing ChoosePacking(const LoadedProgram& loaded,
                      absl::Span<const MovableValue> values,
                      std::optional<uint64_t> extra_memory) {
  const Program& program = loaded.program();
  const auto timeline_of = [&](const Packing& packing) {
    return Timeline(program,
                    OrderAllSteps(loaded, Layout(program, values, packing)));
  };
  const Packing declared = AsDeclared(program, values);
  const Packing apart = AllApart(values);
  if (apart.bytes == kTooManyBytes) return declared;
  const Timeline ideal = timeline_of(apart);

  const Packing tight = PackValues(values, ideal, 0);
  Packing best = declared.bytes < tight.bytes ? declared : tight;
  const uint64_t extra = std::min(
      extra_memory.value_or(std::max(kLeastDefaultExtra, declared.bytes)),
      kTooManyBytes);
  const uint64_t limit = best.bytes + extra;
  double length = timeline_of(best).length;
  const auto consider = [&](const Packing& packing) {
    if (packing.bytes > limit || length <= ideal.length) return;
    const double its_length = timeline_of(packing).length;
    if (its_length >= length) return;
    best = packing;
    length = its_length;
  };
  for (int i = 0; i < kMaxPackings && length > ideal.length; ++i) {
    const Packing loose = PackValues(values, ideal, extra >> i);
    consider(loose);
    if (loose.bytes <= limit) break;
  }
  consider(declared);
  return best;
}

}  // namespace

Layout::Layout(const Program& program, absl::Span<const MovableValue> values,
               const Packing& packing)
    : bytes_(packing.bytes) {
  std::vector<std::pair<uint32_t, MovedRange>> all;
  for (size_t i = 0; i < values.size(); ++i) {
    if (packing.offsets[i] == Packing::kNotMoved) continue;
    for (const auto& [step, begin, end] : values[i].touches) {
      all.push_back({step,
                     {values[i].allocation, begin, end,
                      packing.offsets[i] + (begin - values[i].begin)}});
    }
  }
  std::ranges::sort(all, {}, [](const auto& entry) {
    return std::tuple(entry.first, entry.second.allocation, entry.second.begin);
  });
  // Merge a step's ranges that overlap. They belong to one value, so they have
  // moved together.
  for (const auto& [step, range] : all) {
    if (starts_.size() > step &&
        ranges_.back().allocation == range.allocation &&
        range.begin < ranges_.back().end) {
      ranges_.back().end = std::max(ranges_.back().end, range.end);
      continue;
    }
    starts_.resize(step + 1, ranges_.size());
    ranges_.push_back(range);
  }
  if (!all.empty()) starts_.resize(program.steps().size() + 1, ranges_.size());
}

Layouts PlanLayouts(const LoadedProgram& loaded,
                    std::optional<uint64_t> extra_memory) {
  const Program& program = loaded.program();
  const std::vector<MovableValue> values = FindMovableValues(program);
  if (values.empty()) return {};
  Packing packing = ChoosePacking(loaded, values, extra_memory);
  Layout recorded(program, values, packing);
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].is_in_callers_buffer) packing.offsets[i] = Packing::kNotMoved;
  }
  return {std::move(recorded), Layout(program, values, packing)};
}

}  // namespace stream_executor::inline v1::internal
