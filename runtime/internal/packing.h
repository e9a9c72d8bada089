// Gives values their places in one block of memory.
//
// Two values share bytes only if one's last step comes before the other's first
// in program order. So any packing is correct, and all else is a matter of
// speed: sharing makes the later value's steps wait for the earlier one's.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_PACKING_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_PACKING_H_

#include <bitset>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "stream_executor/runtime/internal/dependency_analysis.h"
#include "stream_executor/runtime/internal/values.h"

namespace stream_executor::inline v1::internal {

// A moved value keeps its offset modulo this, and so its alignment.
inline constexpr uint64_t kScratchAlignment = 256;

// An estimate of when each step runs, with all bodies inlined.
struct Timeline {
  // How far back `ancestors` goes, in nodes.
  static constexpr uint32_t kReach = 512;

  Timeline(const Program& program, TaskOrder steps);

  TaskOrder order;
  double length = 0;  // Of the critical path.
  // By node.
  std::vector<double> cost;
  std::vector<double> earliest_start;
  std::vector<double> latest_start;  // That doesn't lengthen the critical path.
  std::vector<uint32_t> body;  // The first step of the body that it is in.
  std::vector<std::bitset<kReach>> ancestors;  // Bit k is the node k before it.
  std::vector<uint32_t> node_of_step;
};

struct Packing {
  static constexpr uint64_t kNotMoved = UINT64_MAX;  // In the caller's buffer.

  // By value: the place of its first byte.
  std::vector<uint64_t> offsets = {};
  uint64_t bytes = 0;
};

// `timeline` has only the dependencies that no packing can remove. About
// `allowance` extra bytes may be spent so that sharing adds no more. With an
// allowance of 0, no value is moved out of the caller's buffers. The values'
// sizes must add up to under 2^63.
Packing PackValues(absl::Span<const MovableValue> values,
                   const Timeline& timeline, uint64_t allowance);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_PACKING_H_
