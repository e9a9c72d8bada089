// Runs one scenario again and again: failing the driver's first call, then its
// second, and so on until the scenario ends before the chosen call.
//
// Each time, the scenario must give the right result or an error that names the
// failed call. It must then work on the same objects, and leave nothing behind.

#ifndef STREAM_EXECUTOR_TESTS_FAILURE_POINTS_FAILURE_POINTS_H_
#define STREAM_EXECUTOR_TESTS_FAILURE_POINTS_FAILURE_POINTS_H_

#include <cstdint>
#include <string>

#include "stream_executor/platform/module_spec.h"
#include "stream_executor/platform/platform.h"

namespace stream_executor::inline v1::failure_points {

// One way in which the calls of one driver fail.
class Failures {
 public:
  virtual ~Failures() = default;

  // Makes one call fail, after `skip` have passed.
  virtual void Arm(int64_t skip) = 0;
  // Cancels that. Gives the name of the call that failed, or "" if none did.
  virtual std::string Disarm() = 0;
  // Counts what the driver's callers hold.
  virtual int64_t LiveObjects() = 0;
};

struct Options {
  std::string name = {};  // Of the way to fail, for the printed count.
  // Images of kernels.cc. By default, all that the build makes.
  const MultiModuleLoaderSpec* kernels = nullptr;
  // If set, a failure ruins the executor, whose errors all have this text.
  std::string sticky_cause = {};
};

// Fails the running test, and prints how many points it tried.
void TryEveryPoint(Platform& platform, Failures& failures,
                   const Options& options);

}  // namespace stream_executor::inline v1::failure_points

#endif  // STREAM_EXECUTOR_TESTS_FAILURE_POINTS_FAILURE_POINTS_H_
