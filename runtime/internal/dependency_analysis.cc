// All spaces lie end to end on one line, which the accesses' bounds cut into
// cells. A segment tree over the cells remembers the past: an access is noted
// on the O(log n) regions that tile it, and a write wipes all below them.
//
// What many tasks may have to follow is kept as a set on a region: the reads of
// all of it, and the writes within it. A set that is asked for shrinks to a few
// nodes first, through a join if need be, so that asking again is cheap.
// Equal sets share their join.

#include "stream_executor/runtime/internal/dependency_analysis.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace stream_executor::inline v1::internal {
namespace {

using Edge = TaskOrder::Edge;

// A node's index plus one, so that 0 is before all.
using Time = uint32_t;

// A larger set is replaced by a join.
constexpr size_t kMaxSetSize = 4;
using NodeSet = absl::InlinedVector<Time, kMaxSetSize>;

void Append(const NodeSet& from, NodeSet& to) {
  to.insert(to.end(), from.begin(), from.end());
}

// Adds nodes, leaving out the edges that others are known to imply.
class GraphBuilder {
 public:
  Time Add(uint32_t task, std::vector<Edge>& after) {
    Prune(after);
    const auto node = static_cast<uint32_t>(order_.nodes.size());
    Past past;
    for (const Edge& edge : after) {
      const uint32_t gap = node - edge.from;
      if (gap < 64) past.recent |= pasts_[edge.from].recent << gap;
      past.all_below = std::max(past.all_below, pasts_[edge.from].all_below);
    }
    for (uint32_t gap = node - past.all_below;
         gap < 64 && (past.recent >> gap & 1) != 0; --gap)
      ++past.all_below;
    pasts_.push_back(past);
    order_.edges.insert(order_.edges.end(), after.rbegin(), after.rend());
    order_.nodes.push_back({task, static_cast<uint32_t>(order_.edges.size())});
    return node + 1;
  }

  // Afterwards, to follow `set` means the same, and takes few edges.
  void Shrink(NodeSet& set, uint32_t space) {
    if (set.size() <= 1) return;
    members_.clear();
    for (const Time time : set) members_.push_back({time - 1, space});
    Prune(members_);
    set.clear();
    for (const Edge& member : members_) set.push_back(member.from + 1);
    if (set.size() <= kMaxSetSize) return;
    Time& join = joins_[set];
    if (join == 0) join = Add(TaskOrder::kJoin, members_);
    set.clear();
    set.push_back(join);
  }

  TaskOrder Finish() && { return std::move(order_); }

 private:
  // Some of the nodes that a node is, or follows.
  struct Past {
    uint64_t recent = 1;  // Bit k stands for the node k before it.
    uint32_t all_below = 0;
  };

  // Leaves the latest first.
  void Prune(std::vector<Edge>& edges) const {
    std::ranges::sort(edges, [](const Edge& a, const Edge& b) {
      return std::tie(b.from, a.space) < std::tie(a.from, b.space);
    });
    Past implied = {.recent = 0};  // Counting back from `previous`.
    uint32_t previous = UINT32_MAX;
    size_t kept = 0;
    for (const Edge edge : edges) {
      if (edge.from < implied.all_below) break;
      const uint32_t gap = std::exchange(previous, edge.from) - edge.from;
      implied.recent = gap < 64 ? implied.recent >> gap : 0;
      if ((implied.recent & 1) == 0) edges[kept++] = edge;
      const Past& past = pasts_[edge.from];
      implied.recent |= past.recent;
      implied.all_below = std::max(implied.all_below, past.all_below);
    }
    edges.resize(kept);
  }

  TaskOrder order_;
  std::vector<Past> pasts_;  // By node.
  std::map<NodeSet, Time> joins_;
  std::vector<Edge> members_;
};

// The past accesses to a line of cells.
class History {
 public:
  History(size_t cells, GraphBuilder& graph)
      : root_{0, 0, cells}, regions_(2 * cells), graph_(graph) {}

  // Appends the nodes that `access` must follow.
  void FindConflicts(const RangeAccess& access, std::vector<Edge>& after) {
    NodeSet found;
    Find(root_, access, found);
    graph_.Shrink(found, access.space);
    for (const Time time : found) after.push_back({time - 1, access.space});
  }
  void Note(const RangeAccess& access, Time now) { Note(root_, access, now); }

 private:
  struct Region {
    Time writer = 0;       // The last write of exactly this region.
    NodeSet readers = {};  // Reads of exactly this region since then.
    Time last_reader = 0;

    // These take in the regions below.
    bool touched = false;
    Time last_write = 0;
    Time rewritten = 0;   // Each cell was written at this time or later.
    NodeSet writes = {};  // Stands for all writes up to `summarised`.
    Time summarised = 0;
  };

  // A region's place in the tree, which is laid out depth first.
  struct Place {
    uint64_t middle() const { return begin + (end - begin) / 2; }
    bool is_leaf() const { return end - begin == 1; }
    Place left() const { return {index + 1, begin, middle()}; }
    Place right() const {
      return {index + 2 * (middle() - begin), middle(), end};
    }
    bool IsWithin(const RangeAccess& access) const {
      return access.begin <= begin && end <= access.end;
    }

    size_t index;
    uint64_t begin;
    uint64_t end;
  };

  Time RewrittenBelow(Place place) const {
    if (place.is_leaf()) return 0;
    return std::min(regions_[place.left().index].rewritten,
                    regions_[place.right().index].rewritten);
  }

  // Returns a time at or after which each accessed cell of the region was
  // written. Those writes follow whatever is older, so it needs no edge.
  Time Find(Place place, const RangeAccess& access, NodeSet& found) {
    if (place.end <= access.begin || access.end <= place.begin)
      return UINT32_MAX;
    Region& region = regions_[place.index];
    if (!region.touched) return 0;
    const bool is_within = place.IsWithin(access);
    if (is_within && !access.writes) {
      Summarise(place, access.space);
      Append(region.writes, found);
      return region.rewritten;
    }
    Time below = 0;
    if (!place.is_leaf()) {
      below = Find(place.left(), access, found);
      below = std::min(below, Find(place.right(), access, found));
    }
    if (access.writes && !region.readers.empty()) {
      // They follow the writer.
      if (region.last_reader > below) {
        if (!is_within) graph_.Shrink(region.readers, access.space);
        Append(region.readers, found);
      }
    } else if (region.writer > below) {
      found.push_back(region.writer);
    }
    return std::max(below, region.writer);
  }

  void Summarise(Place place, uint32_t space) {
    Region& region = regions_[place.index];
    if (region.summarised == region.last_write) return;
    if (region.rewritten > region.summarised) region.writes.clear();
    GatherWrites(place, region.summarised, region.writes);
    graph_.Shrink(region.writes, space);
    region.summarised = region.last_write;
  }

  void GatherWrites(Place place, Time since, NodeSet& set) const {
    const Region& region = regions_[place.index];
    if (region.last_write <= since) return;
    if (region.summarised == region.last_write) {
      Append(region.writes, set);
      return;
    }
    if (region.writer > std::max(since, RewrittenBelow(place)))
      set.push_back(region.writer);
    if (place.is_leaf()) return;
    GatherWrites(place.left(), since, set);
    GatherWrites(place.right(), since, set);
  }

  void Note(Place place, const RangeAccess& access, Time now) {
    if (place.end <= access.begin || access.end <= place.begin) return;
    Region& region = regions_[place.index];
    if (!place.IsWithin(access)) {
      Note(place.left(), access, now);
      Note(place.right(), access, now);
    } else if (access.writes) {
      Wipe(place);
      region.writer = now;
    } else {
      region.readers.push_back(now);
      region.last_reader = now;
    }
    region.touched = true;
    if (!access.writes) return;
    region.last_write = now;
    region.rewritten = std::max(region.writer, RewrittenBelow(place));
  }

  void Wipe(Place place) {
    if (!regions_[place.index].touched) return;
    regions_[place.index] = untouched_;
    if (place.is_leaf()) return;
    Wipe(place.left());
    Wipe(place.right());
  }

  Place root_;
  const Region untouched_;
  std::vector<Region> regions_;
  GraphBuilder& graph_;
};

// Sorts by task, reads first, and unites a task's accesses that touch.
void Normalise(std::vector<RangeAccess>& accesses) {
  std::erase_if(accesses,
                [](const RangeAccess& a) { return a.begin >= a.end; });
  const auto group = [](const RangeAccess& a) {
    return std::tie(a.task, a.writes, a.space);
  };
  std::ranges::sort(accesses, [&](const RangeAccess& a, const RangeAccess& b) {
    return group(a) == group(b) ? a.begin < b.begin : group(a) < group(b);
  });
  size_t kept = 0;
  for (const RangeAccess& access : accesses) {
    RangeAccess* last = kept == 0 ? nullptr : &accesses[kept - 1];
    if (last && group(*last) == group(access) && access.begin <= last->end) {
      last->end = std::max(last->end, access.end);
    } else {
      accesses[kept++] = access;
    }
  }
  accesses.resize(kept);
}

// Rewrites the bounds as cells of the line, and returns the number of cells.
size_t CutIntoCells(std::vector<RangeAccess>& accesses) {
  using Cut = std::pair<uint32_t, uint64_t>;
  std::vector<Cut> cuts;
  cuts.reserve(2 * accesses.size());
  for (const RangeAccess& access : accesses) {
    cuts.emplace_back(access.space, access.begin);
    cuts.emplace_back(access.space, access.end);
  }
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  for (RangeAccess& access : accesses) {
    for (uint64_t* bound : {&access.begin, &access.end}) {
      *bound = std::ranges::lower_bound(cuts, Cut(access.space, *bound)) -
               cuts.begin();
    }
  }
  return cuts.size();
}

}  // namespace

TaskOrder OrderTasks(uint32_t tasks, std::vector<RangeAccess> accesses) {
  Normalise(accesses);
  GraphBuilder graph;
  History history(CutIntoCells(accesses), graph);
  std::vector<Edge> after;
  auto next = accesses.begin();
  for (uint32_t task = 0; task < tasks; ++task) {
    const auto first = next;
    after.clear();
    for (; next != accesses.end() && next->task == task; ++next)
      history.FindConflicts(*next, after);
    const Time now = graph.Add(task, after);
    for (auto access = first; access != next; ++access)
      history.Note(*access, now);
  }
  return std::move(graph).Finish();
}

}  // namespace stream_executor::inline v1::internal
