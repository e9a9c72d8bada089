// What the simulated devices hold and have done, for a test to check, and the
// HIP call that it wants to fail.
//
//   simulated_amd::Counters& counters = simulated_amd::GetCounters();
//   counters.fail_call = counters.calls + 3;  // The third from now.

#ifndef STREAM_EXECUTOR_TESTS_SIMULATED_AMD_COUNTERS_H_
#define STREAM_EXECUTOR_TESTS_SIMULATED_AMD_COUNTERS_H_

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>

namespace stream_executor::inline v1::simulated_amd {

struct Counters {
  // These include what HIP loads and allocates for itself.
  std::atomic<int64_t> code_object_loads;
  std::atomic<int64_t> live_code_objects;
  std::atomic<int64_t> device_bytes;
  std::atomic<int64_t> twin_launches;

  // Modules, allocations, streams, events, graphs and their instances that
  // HIP's callers hold.
  std::atomic<int64_t> live_handles;
  std::atomic<int64_t> graph_launches;
  // Calls of HIP that can be made to fail: all that the backend uses, but those
  // that name an error, or read or switch the thread's state.
  std::atomic<int64_t> calls;

  // A test sets these. The call that brings `calls` to `fail_call` gives the
  // hipError_t `fail_with`, and sets `failed_function`. It runs only if it
  // releases something.
  std::atomic<int64_t> fail_call;
  std::atomic<int> fail_with = 999;  // hipErrorUnknown.
  std::atomic<const char*> failed_function;
  // With `fail_as_fault`, that call sets `faulted`. Then, as in HIP 7, the
  // later ones and hipGetDevice fail too, until the test clears it.
  std::atomic<bool> fail_as_fault;
  std::atomic<bool> faulted;
  // What hipRuntimeGetVersion reports, unless it is 0.
  std::atomic<int> runtime_version;
};

extern "C" Counters simulated_amd_counters;

// Opens the simulator, if the ROCm platform hasn't.
inline Counters& GetCounters() {
  void* library = dlopen(std::getenv("STREAMEXEC_HIP_LIBRARY"), RTLD_NOW);
  return *static_cast<Counters*>(dlsym(library, "simulated_amd_counters"));
}

}  // namespace stream_executor::inline v1::simulated_amd

#endif  // STREAM_EXECUTOR_TESTS_SIMULATED_AMD_COUNTERS_H_
