#include "stream_executor/runtime/internal/packing.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace stream_executor::inline v1::internal {
namespace {

// A step's estimated cost is 1 for its launch, plus 1 for each kBytesPerLaunch
// that it uses. Each loop around it, up to kMaxWeighedLoops, multiplies that by
// kGuessedTurns.
constexpr double kBytesPerLaunch = 4 << 20;
constexpr double kGuessedTurns = 8;
constexpr int kMaxWeighedLoops = 3;

// Estimates are rough, so a value up to this size gets new memory rather than
// wait for a step that should have ended by then.
constexpr uint64_t kSmallValue = 1 << 20;

// These bound the time spent on each value.
constexpr size_t kMaxEnds = 4;
constexpr size_t kMaxScannedHoles = 128;

void WeighSteps(const Program& program, StepRange range, int loops,
                Timeline& timeline) {
  for (uint32_t i = range.begin; i < range.end; i = program.steps()[i].end) {
    const Step& step = program.steps()[i];
    double bytes = 0;
    for (const BufferUse& use : step.uses.buffers) {
      if (use.slice.size() != BufferAllocation::kRest)
        bytes += static_cast<double>(use.slice.size());
    }
    const uint32_t node = timeline.node_of_step[i];
    // Whole sixteenths, so that sums are exact.
    timeline.cost[node] =
        (1 + std::floor(16 * bytes / kBytesPerLaunch) / 16) *
        std::pow(kGuessedTurns, std::min(loops, kMaxWeighedLoops));
    timeline.body[node] = range.begin;
    if (step.control == nullptr) continue;
    const int inner = loops + (step.control->kind() == Thunk::kWhile ? 1 : 0);
    WeighSteps(program, step.body, inner, timeline);
    WeighSteps(program, step.else_body, inner, timeline);
  }
}

// The nodes that touch a value first, or those that touch it last. There are
// several if they have no order among themselves. Past kMaxEnds, the rest are
// dropped and `are_many` is set.
struct Ends {
  void Add(uint32_t node) {
    if (std::ranges::count(nodes, node) != 0) return;
    are_many |= nodes.size() == kMaxEnds;
    if (!are_many) nodes.push_back(node);
  }

  absl::InlinedVector<uint32_t, kMaxEnds> nodes = {};
  bool are_many = false;
};

// Free bytes, and the nodes that their next value would wait for.
struct Hole {
  uint64_t size = 0;
  Ends users = {};
  double ready = 0;   // When those users should have finished.
  uint32_t body = 0;  // The users', as in Timeline::body.
};

// What it costs to put a value in a hole: nothing, if its steps already follow
// the hole's last users; a new dependency that should delay nothing; or a
// delay.
enum class Price : uint8_t { kNothing, kAnEdge, kADelay };

// Works as an allocator does, through the steps in program order. It places
// each value at its first step, and frees it after its last, which leaves a
// hole. A value takes the cheapest holes that have room. Where the holes would
// cost too much, the block grows instead, for as long as the allowance lasts.
class Packer {
 public:
  Packer(absl::Span<const MovableValue> values, const Timeline& timeline,
         uint64_t allowance)
      : values_(values),
        timeline_(timeline),
        is_tight_(allowance == 0),
        allowance_(allowance),
        start_(timeline.earliest_start) {}

  Packing Pack() && {
    packing_.offsets.resize(values_.size(), Packing::kNotMoved);
    std::vector<size_t> by_last(values_.size());
    std::iota(by_last.begin(), by_last.end(), 0);
    std::ranges::stable_sort(by_last, {},
                             [&](size_t i) { return values_[i].last; });
    size_t placed = 0;
    size_t freed = 0;
    for (uint32_t node = 0; node < start_.size(); ++node) {
      for (const TaskOrder::Edge& edge : timeline_.order.EdgesInto(node))
        start_[node] = std::max(start_[node], Finish(edge.from));
      const uint32_t step = timeline_.order.nodes[node].task;
      if (step == TaskOrder::kJoin) continue;
      while (placed < values_.size() && values_[placed].first == step)
        Place(placed++);
      while (freed < values_.size() && values_[by_last[freed]].last == step)
        Free(by_last[freed++]);
    }
    return std::move(packing_);
  }

 private:
  using Holes = std::map<uint64_t, Hole>;
  // A hole, with its price for the value that is being placed.
  struct Offer {
    uint64_t offset;
    uint64_t size;
    double ready;
    Price price;
  };

  static uint64_t SizeOf(const MovableValue& value) {
    const uint64_t size = value.begin % kScratchAlignment + value.end -
                          value.begin + kScratchAlignment - 1;
    return size - size % kScratchAlignment;
  }

  double Finish(uint32_t node) const {
    return start_[node] + timeline_.cost[node];
  }

  // Whether `later` already depends on `earlier`. For nodes too far apart for
  // `ancestors`, it guesses from their times.
  bool Precedes(uint32_t earlier, uint32_t later) const {
    if (earlier > later) return false;
    return later - earlier < Timeline::kReach
               ? timeline_.ancestors[later][later - earlier]
               : Finish(earlier) <= start_[later];
  }

  Ends EndsOf(const MovableValue& value, bool last) const {
    Ends ends;
    const size_t count = value.touches.size();
    for (size_t i = 0; i < count; ++i) {
      const uint32_t node =
          timeline_.node_of_step[value.touches[last ? count - 1 - i : i].step];
      if (std::ranges::none_of(ends.nodes, [&](uint32_t end) {
            return last ? Precedes(node, end) : Precedes(end, node);
          }))
        ends.Add(node);
    }
    return ends;
  }

  Price PriceOf(const Hole& hole, const Ends& firsts, double deadline) const {
    const auto precedes_all = [&](uint32_t user) {
      return std::ranges::all_of(
          firsts.nodes, [&](uint32_t first) { return Precedes(user, first); });
    };
    if (!hole.users.are_many && !firsts.are_many &&
        std::ranges::all_of(hole.users.nodes, precedes_all))
      return Price::kNothing;
    // An edge between two bodies would be one between whole loops or branches.
    return hole.ready <= deadline &&
                   hole.body == timeline_.body[firsts.nodes[0]]
               ? Price::kAnEdge
               : Price::kADelay;
  }

  // Fills offers_. Where the holes are too many to scan, it takes those around
  // the one that was freed last, and the one at the highest offset.
  void ListOffers(const Ends& firsts, double deadline) {
    offers_.clear();
    const auto add = [&](const Holes::value_type& entry) {
      offers_.push_back({entry.first, entry.second.size, entry.second.ready,
                         PriceOf(entry.second, firsts, deadline)});
    };
    auto hole = holes_.size() <= kMaxScannedHoles
                    ? holes_.begin()
                    : holes_.lower_bound(latest_freed_);
    for (size_t i = 0; i < kMaxScannedHoles / 2 && hole != holes_.begin(); ++i)
      --hole;
    for (; hole != holes_.end() && offers_.size() < kMaxScannedHoles; ++hole)
      add(*hole);
    if (hole != holes_.end()) add(*holes_.rbegin());
  }

  // Joins adjacent offers that cost at most `price`, and gives the offset of
  // the smallest such range with room for `size`. If none has room, it gives a
  // place at the end of the block, which must then grow.
  uint64_t BestFit(uint64_t size, Price price) const {
    uint64_t best = packing_.bytes;
    uint64_t best_size = UINT64_MAX;
    for (size_t i = 0; i < offers_.size();) {
      const uint64_t begin = offers_[i].offset;
      uint64_t end = begin;
      for (; i < offers_.size() && offers_[i].offset == end &&
             offers_[i].price <= price;
           ++i)
        end += offers_[i].size;
      if (end == begin) {
        ++i;
      } else if (end - begin >= size && end - begin < best_size) {
        best = begin;
        best_size = end - begin;
      } else if (end == packing_.bytes && best_size == UINT64_MAX) {
        best = begin;
      }
    }
    return best;
  }

  // Of the ranges of adjacent offers with room for `size`, the offset of the
  // one that is ready first.
  std::optional<uint64_t> SoonestFit(uint64_t size) const {
    std::optional<uint64_t> best;
    double soonest = std::numeric_limits<double>::infinity();
    for (size_t i = 0; i < offers_.size(); ++i) {
      const uint64_t begin = offers_[i].offset;
      uint64_t end = begin;
      double ready = 0;
      for (size_t j = i; j < offers_.size() && offers_[j].offset == end &&
                         end - begin < size && offers_[j].ready < soonest;
           ++j) {
        end += offers_[j].size;
        ready = std::max(ready, offers_[j].ready);
      }
      if (end - begin < size) continue;
      best = begin;
      soonest = ready;
    }
    return best;
  }

  // The value's offset, or nothing to leave it in the caller's buffer. Only
  // growth beyond what the tightest choice needs is charged to the allowance.
  std::optional<uint64_t> Choose(const MovableValue& value, uint64_t size) {
    const auto growth = [&](uint64_t offset) {
      return std::max(offset + size, packing_.bytes) - packing_.bytes;
    };
    const uint64_t any = BestFit(size, Price::kADelay);
    const uint64_t needed = value.is_in_callers_buffer ? 0 : growth(any);
    const uint64_t free = BestFit(size, Price::kNothing);
    const uint64_t timely = BestFit(size, Price::kAnEdge);
    const bool prefers_free = size <= kSmallValue || growth(free) == 0;
    for (const uint64_t offset : {prefers_free ? free : timely, timely}) {
      const uint64_t spent = growth(offset) - std::min(needed, growth(offset));
      if (spent > allowance_) continue;
      allowance_ -= spent;
      return offset;
    }
    if (value.is_in_callers_buffer) return std::nullopt;
    return is_tight_ ? any : SoonestFit(size).value_or(any);
  }

  void Place(size_t index) {
    const MovableValue& value = values_[index];
    if (value.is_in_callers_buffer && is_tight_) return;
    const uint64_t size = SizeOf(value);
    const Ends firsts = EndsOf(value, /*last=*/false);
    // A large value may delay its first steps if the critical path stays the
    // same. A workspace may not, since the time of a library's call is too
    // uncertain.
    const bool may_be_late =
        size > kSmallValue && value.allocation != MovableValue::kWorkspace;
    double deadline = std::numeric_limits<double>::infinity();
    for (const uint32_t node : firsts.nodes) {
      deadline = std::min(
          deadline, std::max(start_[node],
                             may_be_late ? timeline_.latest_start[node] : 0));
    }
    ListOffers(firsts, deadline);
    const std::optional<uint64_t> offset = Choose(value, size);
    if (!offset) return;

    const uint64_t end = *offset + size;
    for (auto hole = holes_.lower_bound(*offset);
         hole != holes_.end() && hole->first < end; hole = holes_.erase(hole)) {
      for (const uint32_t node : firsts.nodes)
        start_[node] = std::max(start_[node], hole->second.ready);
      if (const uint64_t hole_end = hole->first + hole->second.size;
          hole_end > end)
        holes_.emplace(end, hole->second).first->second.size = hole_end - end;
    }
    packing_.bytes = std::max(packing_.bytes, end);
    packing_.offsets[index] = *offset + value.begin % kScratchAlignment;
  }

  void Free(size_t index) {
    if (packing_.offsets[index] == Packing::kNotMoved) return;
    const MovableValue& value = values_[index];
    Hole hole = {.size = SizeOf(value), .users = EndsOf(value, /*last=*/true)};
    hole.body = timeline_.body[hole.users.nodes[0]];
    for (const MovableValue::Touch& touch : value.touches)
      hole.ready =
          std::max(hole.ready, Finish(timeline_.node_of_step[touch.step]));
    latest_freed_ = packing_.offsets[index] - value.begin % kScratchAlignment;
    const auto added = holes_.emplace(latest_freed_, std::move(hole)).first;
    // Adjacent holes stay separate, since each has its own price. They are
    // merged only when there are too many to scan.
    if (holes_.size() <= kMaxScannedHoles) return;
    MergeWithNext(added);
    if (added != holes_.begin()) MergeWithNext(std::prev(added));
  }

  void MergeWithNext(Holes::iterator entry) {
    const auto next = std::next(entry);
    Hole& hole = entry->second;
    if (next == holes_.end() || entry->first + hole.size != next->first) return;
    hole.size += next->second.size;
    hole.ready = std::max(hole.ready, next->second.ready);
    hole.users.are_many |= next->second.users.are_many;
    for (const uint32_t node : next->second.users.nodes) hole.users.Add(node);
    holes_.erase(next);
  }

  const absl::Span<const MovableValue> values_;
  const Timeline& timeline_;
  const bool is_tight_;
  uint64_t allowance_;         // What is left of it.
  std::vector<double> start_;  // By node, with the delays so far.
  Holes holes_;
  uint64_t latest_freed_ = 0;
  std::vector<Offer> offers_;
  Packing packing_;
};

}  // namespace

Timeline::Timeline(const Program& program, TaskOrder steps)
    : order(std::move(steps)),
      cost(order.nodes.size()),
      earliest_start(cost.size()),
      body(cost.size()),
      ancestors(cost.size(), 1),
      node_of_step(program.steps().size()) {
  for (uint32_t node = 0; node < cost.size(); ++node) {
    if (order.nodes[node].task != TaskOrder::kJoin)
      node_of_step[order.nodes[node].task] = node;
  }
  WeighSteps(program, program.all_steps(), 0, *this);
  for (uint32_t node = 0; node < cost.size(); ++node) {
    for (const TaskOrder::Edge& edge : order.EdgesInto(node)) {
      earliest_start[node] = std::max(
          earliest_start[node], earliest_start[edge.from] + cost[edge.from]);
      ancestors[node] |= ancestors[edge.from] << (node - edge.from);
    }
    length = std::max(length, earliest_start[node] + cost[node]);
  }
  latest_start.assign(cost.size(), length);  // At first, the latest finish.
  for (size_t node = cost.size(); node-- > 0;) {
    latest_start[node] -= cost[node];
    for (const TaskOrder::Edge& edge : order.EdgesInto(node))
      latest_start[edge.from] =
          std::min(latest_start[edge.from], latest_start[node]);
  }
}

Packing PackValues(absl::Span<const MovableValue> values,
                   const Timeline& timeline, uint64_t allowance) {
  return Packer(values, timeline, allowance).Pack();
}

}  // namespace stream_executor::inline v1::internal
