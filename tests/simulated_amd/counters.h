// What the simulated devices hold and have done, for a test to check.
//
//   const int64_t before = simulated_amd::ReadCounters().live_code_objects;

#ifndef STREAM_EXECUTOR_TESTS_SIMULATED_AMD_COUNTERS_H_
#define STREAM_EXECUTOR_TESTS_SIMULATED_AMD_COUNTERS_H_

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>

namespace stream_executor::inline v1::simulated_amd {

// These include what HIP loads and allocates for itself.
struct Counters {
  std::atomic<int64_t> code_object_loads;
  std::atomic<int64_t> live_code_objects;
  std::atomic<int64_t> device_bytes;
  std::atomic<int64_t> twin_launches;
};

extern "C" Counters simulated_amd_counters;

// Only once the ROCm platform has opened the simulator.
inline const Counters& ReadCounters() {
  void* library =
      dlopen(std::getenv("STREAMEXEC_HIP_LIBRARY"), RTLD_NOW | RTLD_NOLOAD);
  return *static_cast<Counters*>(dlsym(library, "simulated_amd_counters"));
}

}  // namespace stream_executor::inline v1::simulated_amd

#endif  // STREAM_EXECUTOR_TESTS_SIMULATED_AMD_COUNTERS_H_
