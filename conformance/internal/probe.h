// An executor of the device under test whose driver calls a case can count,
// hold up and fail.
//
//   Probe& probe = NewProbe(t);
//   probe.before_load = [](std::string_view) { return absl::OkStatus(); };
//   MUST(probe.executor->LoadModule(spec));

#ifndef STREAM_EXECUTOR_CONFORMANCE_INTERNAL_PROBE_H_
#define STREAM_EXECUTOR_CONFORMANCE_INTERNAL_PROBE_H_

#include <atomic>
#include <functional>
#include <string_view>

#include "stream_executor/conformance/internal/case.h"

namespace stream_executor::inline v1::conformance {

struct Probe {
  StreamExecutor* executor = nullptr;

  // Set these while no call is under way.

  // Gets the image's bytes. An error takes the place of the driver's load.
  std::function<absl::Status(std::string_view)> before_load;
  bool hide_signatures = false;
  bool refuse_allocations = false;
  bool refuse_command_buffers = false;
  bool refuse_updates = false;

  std::atomic<int> loads = 0;
  std::atomic<int> unloads = 0;
  std::atomic<int> allocations = 0;
  std::atomic<int> frees = 0;
};

// `t` owns it.
Probe& NewProbe(Case& t, const ExecutorOptions& options = {});

}  // namespace stream_executor::inline v1::conformance

#endif  // STREAM_EXECUTOR_CONFORMANCE_INTERNAL_PROBE_H_
