// AMD's own HIP runtime, which this library's functions of the same names hide.

#ifndef STREAM_EXECUTOR_TESTS_SIMULATED_AMD_HIP_RUNTIME_H_
#define STREAM_EXECUTOR_TESTS_SIMULATED_AMD_HIP_RUNTIME_H_

#include <dlfcn.h>

#include "stream_executor/tests/simulated_amd/agents.h"

namespace stream_executor::inline v1::simulated_amd {

// HIP is this library's first dependency, so it comes next in the search.
template <typename Pointer>
Pointer FindInHip(const char* name) {
  void* function = dlsym(RTLD_NEXT, name);
  if (function == nullptr) Stop(dlerror());
  return reinterpret_cast<Pointer>(function);
}

}  // namespace stream_executor::inline v1::simulated_amd

#endif  // STREAM_EXECUTOR_TESTS_SIMULATED_AMD_HIP_RUNTIME_H_
