// The baseline for a plan of launches on buffers alone: a graph on the bare
// driver, as a hand would write it. It shares no code with the library's own
// graphs.

#ifndef STREAM_EXECUTOR_BENCHMARKS_CUDA_BARE_PLAN_H_
#define STREAM_EXECUTOR_BENCHMARKS_CUDA_BARE_PLAN_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "stream_executor/benchmarks/cuda/bare_driver.h"
#include "stream_executor/tools/plan/loaded_plan.h"

namespace stream_executor::inline v1::measure {

// A sample is so many runs and one wait.
inline constexpr size_t kRunsInSample = 20;

// The last three are by dependency too, with that form of kernel overlap.
enum class BareWay : uint8_t { kInOrder, kByDependency, kEarly, kLate, kSunk };

class BarePlan {
 public:
  BarePlan(const tools::Plan& plan, const BufferAllocations& buffers,
           BareWay way = BareWay::kInOrder);
  ~BarePlan();

  // The host's time to give every node the arguments of `other`, and launch.
  double TimeUpdates(const BarePlan& other) const;
  double TimeLaunches() const;
  double TimeGraph() const;

 private:
  struct Call {
    KernelArgsArray<4> args;
    CUDA_KERNEL_NODE_PARAMS parameters = {};
  };

  std::deque<BareModule> modules_;
  std::deque<Call> calls_;
  BareStream stream_;
  CUgraph source_ = nullptr;
  CUgraphExec graph_ = nullptr;
  std::vector<CUgraphNode> nodes_;
};

}  // namespace stream_executor::inline v1::measure

#endif  // STREAM_EXECUTOR_BENCHMARKS_CUDA_BARE_PLAN_H_
