// Failures for a driver whose table of functions a test has wrapped.

#ifndef STREAM_EXECUTOR_TESTS_FAILURE_POINTS_WRAPPED_FAILURES_H_
#define STREAM_EXECUTOR_TESTS_FAILURE_POINTS_WRAPPED_FAILURES_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "stream_executor/tests/failure_points/failure_points.h"

namespace stream_executor::inline v1::failure_points {

class WrappedFailures final : public Failures {
 public:
  // Each wrapper asks this before its call.
  bool Fails(const char* function) {
    if (calls_left_.fetch_sub(1) != 0) return false;
    failed_ = function;
    return true;
  }
  // The wrappers tell of the objects that they make and destroy.
  void Count(int change) { live_ += change; }

  void Arm(int64_t skip) override { calls_left_ = skip; }
  std::string Disarm() override {
    calls_left_ = -1;
    return failed_.exchange("");
  }
  int64_t LiveObjects() override { return live_; }

 private:
  std::atomic<int64_t> calls_left_ = -1;
  std::atomic<const char*> failed_ = "";
  std::atomic<int64_t> live_ = 0;
};

}  // namespace stream_executor::inline v1::failure_points

#endif  // STREAM_EXECUTOR_TESTS_FAILURE_POINTS_WRAPPED_FAILURES_H_
