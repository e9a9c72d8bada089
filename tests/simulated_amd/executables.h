// Loaded code objects. No AMD GPU instruction runs: each kernel is paired with
// its host twin, which gets the arguments from where the code object's own
// metadata says that HIP put them.

#ifndef STREAM_EXECUTOR_TESTS_SIMULATED_AMD_EXECUTABLES_H_
#define STREAM_EXECUTOR_TESTS_SIMULATED_AMD_EXECUTABLES_H_

#include <hsa/hsa.h>

#include <cstdint>

#include "absl/status/status.h"

namespace stream_executor::inline v1::simulated_amd {

// The type of a section that holds a code object's twin. Code objects without
// one are looked up in the manifests of STREAMEXEC_TWINS.
inline constexpr uint32_t kTwinSectionType = 0x8000'7717;

// Runs a kernel on this thread. An error is the kernel's own trap.
absl::Status Dispatch(const hsa_kernel_dispatch_packet_t& packet);

}  // namespace stream_executor::inline v1::simulated_amd

#endif  // STREAM_EXECUTOR_TESTS_SIMULATED_AMD_EXECUTABLES_H_
