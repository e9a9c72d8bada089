#include <gtest/gtest.h>

#include "stream_executor/platform/plugin_registry.h"
#include "stream_executor/tests/failure_points/failure_points.h"
#include "stream_executor/tests/simulated_amd/counters.h"

namespace stream_executor::inline v1::failure_points {
namespace {

class HipFailures final : public Failures {
 public:
  void Arm(int64_t skip) override {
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

TEST(Rocm, SurvivesAnErrorAtEveryCall) {
  HipFailures failures;
  TryEveryPoint(**PluginRegistry::Global().PlatformWithName("rocm"), failures,
                {.name = "unknown error"});
}

}  // namespace
}  // namespace stream_executor::inline v1::failure_points
