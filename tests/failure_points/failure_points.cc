#include "stream_executor/tests/failure_points/failure_points.h"

#include <gtest/gtest.h>

#include <cstdio>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/tests/failure_points/kernels.h"
#include "stream_executor/tests/failure_points/scenario.h"

namespace stream_executor::inline v1::failure_points {
namespace {

struct Attempt {
  std::string failed_call;
  absl::Status status;
};

Attempt TryPoint(Scenario& scenario, Failures& failures, const Options& options,
                 int64_t point) {
  failures.Arm(point);
  const absl::Status status = scenario.Run();
  const std::string call = failures.Disarm();
  SCOPED_TRACE(absl::StrCat("point ", point, ", ", call));
  const bool sticky = !options.sticky_cause.empty();
  const std::string& cause = sticky ? options.sticky_cause : call;
  EXPECT_TRUE(status.ok() ||
              (!call.empty() && absl::StrContains(status.message(), cause)))
      << status;

  const absl::Status next = scenario.Run();
  if (sticky && !call.empty() && !next.ok()) {
    EXPECT_TRUE(absl::StrContains(next.message(), cause)) << next;
    EXPECT_EQ(scenario.Run(), next);
  } else {
    EXPECT_EQ(next, absl::OkStatus()) << "after " << status;
    if (next.ok()) {
      EXPECT_EQ(scenario.CheckNothingIsHeld(), absl::OkStatus());
    }
  }
  return {call, status};
}

}  // namespace

void TryEveryPoint(Platform& platform, Failures& failures,
                   const Options& options) {
  const MultiModuleLoaderSpec& kernels =
      options.kernels != nullptr ? *options.kernels : Kernels();
  // This opens the driver, and fills the caches that make runs differ.
  ASSERT_EQ(Scenario(platform, kernels).Run(), absl::OkStatus());
  const int64_t live = failures.LiveObjects();

  int64_t points = 0;
  int64_t errors = 0;
  std::set<std::string> calls;
  while (true) {
    Attempt attempt;
    {
      Scenario scenario(platform, kernels);
      attempt = TryPoint(scenario, failures, options, points);
    }
    ASSERT_EQ(failures.LiveObjects(), live)
        << "point " << points << ", " << attempt.failed_call;
    if (attempt.failed_call.empty()) break;
    ++points;
    errors += attempt.status.ok() ? 0 : 1;
    calls.insert(attempt.failed_call);
  }
  EXPECT_GT(errors, 0);
  std::printf(
      "%s, %s: tried %ld failure points in %zu functions; %ld gave an error, "
      "and the rest the right result\n",
      platform.Name().c_str(), options.name.c_str(), points, calls.size(),
      errors);
}

}  // namespace stream_executor::inline v1::failure_points
