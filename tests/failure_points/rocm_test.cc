#include <gtest/gtest.h>

#include "stream_executor/backends/rocm/rocm_driver.h"
#include "stream_executor/platform/plugin_registry.h"
#include "stream_executor/tests/failure_points/failure_points.h"
#include "stream_executor/tests/simulated_amd/counters.h"

namespace stream_executor::inline v1::failure_points {
namespace {

class HipFailures final : public Failures {
 public:
  HipFailures(hipError_t result, bool as_fault) {
    counters_.fail_with = result;
    counters_.fail_as_fault = as_fault;
  }

  void Arm(int64_t skip) override {
    counters_.faulted = false;
    counters_.fail_call = counters_.calls + skip + 1;
  }
  std::string Disarm() override {
    counters_.fail_call = 0;
    const char* function = counters_.failed_function.exchange(nullptr);
    return function == nullptr ? "" : function;
  }
  int64_t LiveObjects() override { return counters_.live_handles; }

 private:
  simulated_amd::Counters& counters_ = simulated_amd::GetCounters();
};

void Try(hipError_t result, const Options& options) {
  HipFailures failures(result, !options.sticky_cause.empty());
  TryEveryPoint(**PluginRegistry::Global().PlatformWithName("rocm"), failures,
                options);
}

TEST(Rocm, SurvivesAnErrorAtEveryCall) {
  Try(hipErrorUnknown, {.name = "unknown error"});
}

TEST(Rocm, SurvivesRunningOutOfMemoryAtEveryCall) {
  Try(hipErrorOutOfMemory, {.name = "out of memory"});
}

// A kernel that traps gives this, which is also how HIP refuses a launch.
TEST(Rocm, ReportsAFaultAtEveryCall) {
  Try(hipErrorLaunchFailure,
      {.name = "device fault", .sticky_cause = "hipErrorLaunchFailure"});
}

}  // namespace
}  // namespace stream_executor::inline v1::failure_points
