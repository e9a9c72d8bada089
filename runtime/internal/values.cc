// Each access creates a definition, which stands for the contents of its bytes
// from then on. The walk through a body keeps a map from ranges of bytes to
// their current definitions. An access that may read is united with the
// definitions that it finds there. Each united set is one value.
//
// Two kinds of definition stand for others, and are united with those only if
// something reads them. An incoming one is what a range held when its body
// began. A merged one is what a range holds after a loop or branch that may
// have written it.

#include "stream_executor/runtime/internal/values.h"

#include <algorithm>
#include <map>
#include <utility>

#include "stream_executor/runtime/internal/thunk_access.h"

namespace stream_executor::inline v1::internal {
namespace {

struct ByteRange {
  uint32_t allocation = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
};

ByteRange RangeOf(const BufferAllocation::Slice& slice) {
  return {slice.index(), slice.offset(), slice.offset() + slice.size()};
}

class ValueFinder {
 public:
  explicit ValueFinder(const Program& program) : program_(program) {}

  std::vector<MovableValue> Find() && {
    Body all = {.steps = program_.all_steps(), .is_outermost = true};
    Walk(all, all.steps);
    // What the caller's buffers hold after the run, and what the run reads of
    // their earlier contents, can't move.
    std::vector<uint32_t> fixed;
    for (const auto& [start, held] : all.held) {
      if (program_.IsOwn(start.first)) continue;
      MarkRead(held.definition, held.definition);
      fixed.push_back(held.definition);
    }
    for (const auto& [definition, range] : all.read_incoming) {
      if (!program_.IsOwn(range.allocation)) fixed.push_back(definition);
    }
    return Gather(fixed);
  }

 private:
  struct Held {
    uint64_t end;
    uint32_t definition;
  };
  struct Body {
    StepRange steps;  // Of the whole loop or branch.
    bool is_outermost = false;
    // By allocation and first byte. The ranges don't overlap.
    std::map<std::pair<uint32_t, uint64_t>, Held> held = {};
    std::vector<std::pair<uint32_t, ByteRange>> read_incoming = {};
    std::vector<uint32_t> incoming = {};
  };
  struct Definition {
    uint32_t parent;  // In a union-find forest.
    uint32_t first;
    uint32_t last;
    std::vector<uint32_t> merged = {};  // Until it is read.
    Body* incoming_to = nullptr;        // Until it is read, or the body ends.
    ByteRange range = {};
  };
  struct Use {
    uint32_t definition;
    uint32_t step;
    ByteRange range;
  };

  // Whether the allocation can hold values that move.
  bool IsTracked(uint32_t allocation) const {
    const BufferKind kind = program_.Declared(allocation).kind;
    return kind == BufferKind::kScratch ||
           (kind == BufferKind::kBound &&
            program_.UsageOf(allocation).overwritten);
  }

  uint32_t Define(uint32_t first, uint32_t last) {
    const auto index = static_cast<uint32_t>(definitions_.size());
    definitions_.push_back({index, first, last});
    return index;
  }

  uint32_t Root(uint32_t index) {
    while (definitions_[index].parent != index) {
      uint32_t& parent = definitions_[index].parent;
      index = parent = definitions_[parent].parent;
    }
    return index;
  }

  // Unites `reader` with `read`, and with all that it stands for.
  void MarkRead(uint32_t reader, uint32_t read) {
    for (std::vector<uint32_t> pending = {read}; !pending.empty();) {
      const uint32_t index = pending.back();
      pending.pop_back();
      Definition& definition = definitions_[index];
      for (const uint32_t part : std::exchange(definition.merged, {}))
        pending.push_back(part);
      if (Body* body = std::exchange(definition.incoming_to, nullptr))
        body->read_incoming.emplace_back(index, definition.range);
      Definition& root = definitions_[Root(index)];
      Definition& other = definitions_[Root(reader)];
      root.first = std::min(root.first, other.first);
      root.last = std::max(root.last, other.last);
      other.parent = root.parent;
    }
  }

  // Makes `definition` the current one for `range`, and returns those that it
  // replaces.
  std::vector<uint32_t> Replace(Body& body, const ByteRange& range,
                                uint32_t definition) {
    const uint32_t allocation = range.allocation;
    for (const uint64_t cut : {range.begin, range.end}) {
      auto entry = body.held.lower_bound({allocation, cut});
      if (entry == body.held.begin()) continue;
      auto& [start, held] = *--entry;
      if (start.first != allocation || held.end <= cut) continue;
      body.held[{allocation, cut}] = held;
      held.end = cut;
    }
    std::vector<uint32_t> before;
    uint64_t done = range.begin;
    const auto skip_to = [&](uint64_t next) {
      if (next == done) return;
      // Nothing is kept in scratch from before the run.
      if (body.is_outermost && program_.IsOwn(allocation)) return;
      before.push_back(Define(body.steps.begin, body.steps.end - 1));
      definitions_.back().incoming_to = &body;
      definitions_.back().range = {allocation, done, next};
      body.incoming.push_back(before.back());
    };
    auto entry = body.held.lower_bound({allocation, range.begin});
    while (entry != body.held.end() &&
           entry->first < std::pair(allocation, range.end)) {
      skip_to(entry->first.second);
      before.push_back(entry->second.definition);
      done = entry->second.end;
      entry = body.held.erase(entry);
    }
    skip_to(range.end);
    body.held[{allocation, range.begin}] = {range.end, definition};
    return before;
  }

  void ReadAs(Body& body, const ByteRange& range, uint32_t reader) {
    for (const uint32_t read : Replace(body, range, reader))
      MarkRead(reader, read);
  }

  void AddUses(Body& body, uint32_t index) {
    const Step& step = program_.steps()[index];
    const std::vector<bool> overwrites = FindOverwrites(step);
    for (size_t i = 0; i < overwrites.size(); ++i) {
      const BufferAllocation::Slice& slice = step.uses.buffers[i].slice;
      if (slice.size() == 0 || !IsTracked(slice.index())) continue;
      const Use use = {Define(index, index), index, RangeOf(slice)};
      uses_.push_back(use);
      if (overwrites[i]) {
        Replace(body, use.range, use.definition);
      } else {
        ReadAs(body, use.range, use.definition);
      }
    }
  }

  // By use: whether it replaces all of its slice without reading it. A use that
  // overlaps another of the same step never counts.
  std::vector<bool> FindOverwrites(const Step& step) const {
    const std::vector<BufferUse>& uses = step.uses.buffers;
    std::vector<bool> overwrites(uses.size());
    std::vector<size_t> order;
    for (size_t i = 0; i < uses.size(); ++i) {
      if (uses[i].slice.size() == 0 || !IsTracked(uses[i].slice.index()))
        continue;
      overwrites[i] = !uses[i].slice.window() &&
                      (uses[i].overwrites || FillsOrCopiesAll(step, uses[i]));
      order.push_back(i);
    }
    std::ranges::sort(order, {}, [&](size_t i) {
      return std::pair(uses[i].slice.index(), uses[i].slice.offset());
    });
    for (size_t i = 1, furthest = 0; i < order.size(); ++i) {
      const ByteRange earlier = RangeOf(uses[order[furthest]].slice);
      const ByteRange range = RangeOf(uses[order[i]].slice);
      const bool together = earlier.allocation == range.allocation;
      if (together && range.begin < earlier.end)
        overwrites[order[i]] = overwrites[order[furthest]] = false;
      if (!together || range.end > earlier.end) furthest = i;
    }
    return overwrites;
  }

  static bool FillsOrCopiesAll(const Step& step, const BufferUse& use) {
    if (step.command == nullptr || use.access != MemoryAccess::kWrite)
      return false;
    if (step.thunk->kind() != Thunk::kCopy)
      return step.thunk->kind() == Thunk::kFill;
    const BufferAllocation::Slice& source =
        ThunkAccess::Source(static_cast<const CopyThunk&>(*step.thunk));
    return (source.window() ? source.window()->size : source.size()) ==
           use.slice.size();
  }

  void Walk(Body& body, StepRange range) {
    const std::vector<Step>& steps = program_.steps();
    for (uint32_t i = range.begin; i < range.end; i = steps[i].end) {
      AddUses(body, i);
      if (steps[i].control != nullptr) AddControl(body, i);
    }
  }

  void AddControl(Body& outer, uint32_t index) {
    const Step& step = program_.steps()[index];
    Body bodies[] = {{{index, step.end}}, {{index, step.end}}};
    Walk(bodies[0], step.body);
    Walk(bodies[1], step.else_body);
    if (step.control->kind() == Thunk::kWhile) {
      // The flag is read after each turn too, from the same place.
      Body& turn = bodies[0];
      const BufferAllocation::Slice& flag = step.control->flag();
      if (IsTracked(flag.index())) {
        const uint32_t reader = Define(index, step.end - 1);
        ReadAs(outer, RangeOf(flag), reader);
        ReadAs(turn, RangeOf(flag), reader);
      }
      // What a turn reads on entry may come from the end of the turn before.
      // ReadAs can add to the list, so this loop uses an index.
      for (size_t i = 0; i < turn.read_incoming.size(); ++i) {
        const auto [reader, range] = turn.read_incoming[i];
        ReadAs(turn, range, reader);
      }
    }
    for (const Body& body : bodies) {
      for (const uint32_t incoming : body.incoming)
        definitions_[incoming].incoming_to = nullptr;
      for (const auto& [reader, range] : body.read_incoming)
        ReadAs(outer, range, reader);
    }
    for (const Body& body : bodies) {
      for (const auto& [start, held] : body.held) {
        const uint32_t merged = Define(index, step.end - 1);
        std::vector<uint32_t> parts =
            Replace(outer, {start.first, start.second, held.end}, merged);
        parts.push_back(held.definition);
        definitions_[merged].merged = std::move(parts);
      }
    }
  }

  std::vector<MovableValue> Gather(const std::vector<uint32_t>& fixed) {
    constexpr uint32_t kFixed = UINT32_MAX;
    constexpr uint32_t kUnseen = UINT32_MAX - 1;
    std::vector<uint32_t> value_of(definitions_.size(), kUnseen);
    for (const uint32_t definition : fixed) value_of[Root(definition)] = kFixed;
    std::vector<MovableValue> values;
    for (const auto& [definition, step, range] : uses_) {
      const uint32_t root = Root(definition);
      if (value_of[root] == kFixed) continue;
      if (value_of[root] == kUnseen) {
        value_of[root] = static_cast<uint32_t>(values.size());
        values.push_back(
            {.allocation = range.allocation,
             .is_in_callers_buffer = !program_.IsOwn(range.allocation),
             .first = definitions_[root].first,
             .last = definitions_[root].last});
      }
      MovableValue& value = values[value_of[root]];
      value.begin = std::min(value.begin, range.begin);
      value.end = std::max(value.end, range.end);
      value.touches.push_back({step, range.begin, range.end});
    }
    for (uint32_t i = 0; i < program_.steps().size(); ++i) {
      if (const uint64_t size = program_.steps()[i].uses.workspace_bytes) {
        values.push_back(
            {MovableValue::kWorkspace, false, 0, size, i, i, {{i, 0, size}}});
      }
    }
    std::ranges::stable_sort(values, {}, &MovableValue::first);
    return values;
  }

  const Program& program_;
  std::vector<Definition> definitions_;
  std::vector<Use> uses_;
};

}  // namespace

std::vector<MovableValue> FindMovableValues(const Program& program) {
  if (!program.has_promises()) return {};
  return ValueFinder(program).Find();
}

}  // namespace stream_executor::inline v1::internal
