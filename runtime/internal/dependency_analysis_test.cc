#include "stream_executor/runtime/internal/dependency_analysis.h"

#include <bitset>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr uint32_t kTasks = 150;
using Tasks = std::bitset<kTasks>;

// For each task, those that it follows.
std::vector<Tasks> Ancestors(const TaskOrder& order) {
  std::vector<Tasks> of_node(order.nodes.size());
  std::vector<Tasks> of_task;
  for (size_t i = 0; i < order.nodes.size(); ++i) {
    for (const TaskOrder::Edge& edge : order.EdgesInto(i))
      of_node[i] |= of_node.at(edge.from);
    if (order.nodes[i].task == TaskOrder::kJoin) continue;
    of_task.push_back(of_node[i]);
    of_node[i].set(order.nodes[i].task);
  }
  return of_task;
}

std::vector<Tasks> AncestorsByPairs(const std::vector<RangeAccess>& accesses) {
  std::vector<Tasks> ancestors(kTasks);
  for (const RangeAccess& b : accesses) {
    for (const RangeAccess& a : accesses) {
      if (a.task >= b.task) break;
      if (a.space == b.space && (a.writes || b.writes) &&
          std::max(a.begin, b.begin) < std::min(a.end, b.end))
        (ancestors[b.task] |= ancestors[a.task]).set(a.task);
    }
  }
  return ancestors;
}

TEST(DependencyAnalysis, OrdersExactlyTheTasksThatConflict) {
  size_t joins = 0;
  for (uint32_t seed = 0; seed < 600; ++seed) {
    std::mt19937 random(seed);
    const uint64_t length = 2 << random() % 9;
    const uint32_t spaces = 1 + random() % 3;
    const uint32_t writes_in_ten = 1 + random() % 9;
    const uint32_t one_wide_in = 2 << random() % 5;
    std::vector<RangeAccess> accesses;
    for (uint32_t task = 0; task < kTasks; ++task) {
      for (uint32_t count = random() % 4; count > 0; --count) {
        const bool writes = random() % 10 < writes_in_ten;
        const bool wide =
            random() % (writes ? 4 * one_wide_in : one_wide_in) == 0;
        const uint64_t begin = random() % (wide ? length / 2 : length);
        accesses.push_back({task, static_cast<uint32_t>(random() % spaces),
                            begin, begin + random() % (wide ? 2 * length : 4),
                            writes});
      }
    }
    const TaskOrder order = OrderTasks(kTasks, accesses);
    ASSERT_TRUE(Ancestors(order) == AncestorsByPairs(accesses)) << seed;
    joins += order.nodes.size() - kTasks;
  }
  EXPECT_GT(joins, 0);
}

constexpr uint32_t kMany = 20000;

template <typename AccessOf>
TaskOrder OrderMany(AccessOf access_of) {
  std::vector<RangeAccess> accesses;
  for (uint32_t task = 0; task < kMany; ++task) {
    accesses.push_back(access_of(task));
    accesses.back().task = task;
  }
  return OrderTasks(kMany, accesses);
}

RangeAccess WriteOne(uint64_t i) { return {0, 0, i, i + 1, true}; }
RangeAccess ReadRange(uint64_t begin, uint64_t end) {
  return {0, 0, begin, end, false};
}

TEST(DependencyAnalysis, ManyFollowManyThroughOneJoin) {
  for (const bool writers_first : {true, false}) {
    const TaskOrder order = OrderMany([&](uint32_t i) {
      return (i < kMany / 2) == writers_first ? WriteOne(i)
                                              : ReadRange(0, kMany);
    });
    // The tree tiles a range by at most two regions on each of its 15 levels.
    EXPECT_LE(order.nodes.size(), kMany + 30);
    EXPECT_LE(order.edges.size(), kMany + 30);
  }
}

TEST(DependencyAnalysis, AlternatingWritesAndWholeReadsAreAChain) {
  const TaskOrder order = OrderMany([](uint32_t i) {
    return i % 2 == 0 ? WriteOne(i) : ReadRange(0, kMany);
  });
  EXPECT_EQ(order.nodes.size(), kMany);
  EXPECT_EQ(order.edges.size(), kMany - 1);
}

TEST(DependencyAnalysis, SlidingReadsOfManyWritesStayNearLinear) {
  const TaskOrder order = OrderMany([](uint32_t i) {
    return i < kMany / 2 ? WriteOne(i) : ReadRange(i / 2 - kMany / 4, i / 2);
  });
  EXPECT_LE(order.edges.size(), 15 * kMany);
}

}  // namespace
}  // namespace stream_executor::inline v1::internal
