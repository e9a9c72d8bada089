// Finds the data of a program that may be moved to other memory.
//
// A value is a set of accesses to one allocation that must see each other's
// bytes. An Overwrite starts a new value. Any other access joins the values
// that may be in its range. For example, if two kernels each overwrite x, and
// each has its own reader, x holds two values, which need not share an address.
//
// A value in a caller's buffer may move unless it holds the buffer's contents
// from before or after the run. For n accesses the search takes O(n log n) time
// at each depth of nesting.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_VALUES_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_VALUES_H_

#include <cstdint>
#include <vector>

#include "stream_executor/runtime/internal/program.h"

namespace stream_executor::inline v1::internal {

struct MovableValue {
  // In place of an allocation's index, this marks a step's workspace.
  static constexpr uint32_t kWorkspace = UINT32_MAX;

  struct Touch {
    uint32_t step = 0;
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  uint32_t allocation = 0;
  bool is_in_callers_buffer = false;
  // The bytes of the allocation that it spans.
  uint64_t begin = UINT64_MAX;
  uint64_t end = 0;
  // It must be kept from step `first` to step `last`. If it enters or leaves a
  // loop or branch, or lasts from one iteration to the next, these steps span
  // that whole loop or branch.
  uint32_t first = 0;
  uint32_t last = 0;
  std::vector<Touch> touches = {};  // In program order.
};

// Sorted by `first`. Each use of scratch that has any bytes is in one of them.
std::vector<MovableValue> FindMovableValues(const Program& program);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_VALUES_H_
