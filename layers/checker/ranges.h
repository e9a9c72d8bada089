// Ranges of addresses, and sets of them.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_RANGES_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_RANGES_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "stream_executor/platform/device_memory.h"

namespace stream_executor::inline v1::internal::layers {

struct Range {
  // One that would pass the last address ends there.
  static Range Of(const void* address, uint64_t size) {
    const auto begin = reinterpret_cast<uintptr_t>(address);
    return {begin, begin + std::min<uint64_t>(size, UINTPTR_MAX - begin)};
  }
  static Range Of(const DeviceMemoryBase& memory) {
    return Of(memory.opaque(), memory.size());
  }

  bool empty() const { return begin >= end; }
  uint64_t size() const { return end - begin; }
  bool Contains(Range other) const {
    return begin <= other.begin && other.end <= end;
  }
  Range Within(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  DeviceMemoryBase ToMemory() const {
    return DeviceMemoryBase(reinterpret_cast<void*>(begin), size());
  }
  friend bool operator==(Range, Range) = default;

  uintptr_t begin = 0;
  uintptr_t end = 0;
};

class RangeSet {
 public:
  void Add(Range range) {
    if (range.empty()) return;
    auto next = ends_.lower_bound(range.begin);
    while (next != ends_.end() && next->second <= range.end) {
      if (Range{next->second, next->first}.Contains(range)) return;
      range = {std::min(range.begin, next->second),
               std::max(range.end, next->first)};
      next = ends_.erase(next);
    }
    ends_.emplace_hint(next, range.end, range.begin);
  }

  // The parts of `range` that the set lacks, in order.
  std::vector<Range> Missing(Range range) const {
    std::vector<Range> parts;
    for (auto next = ends_.upper_bound(range.begin);
         next != ends_.end() && next->second < range.end; ++next) {
      if (range.begin < next->second)
        parts.push_back({range.begin, next->second});
      range.begin = next->first;
    }
    if (!range.empty()) parts.push_back(range);
    return parts;
  }

 private:
  std::map<uintptr_t, uintptr_t> ends_;  // To beginnings. No two ranges touch.
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_RANGES_H_
