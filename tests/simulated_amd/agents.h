// The simulated machine: one CPU agent, and a GPU agent for each target in
// SIMULATED_AMD_TARGETS, a list parted by commas.

#ifndef STREAM_EXECUTOR_TESTS_SIMULATED_AMD_AGENTS_H_
#define STREAM_EXECUTOR_TESTS_SIMULATED_AMD_AGENTS_H_

#include <hsa/hsa.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "stream_executor/platform/images/amdgpu.h"

namespace stream_executor::inline v1::simulated_amd {

// GPU agents are numbered from the next.
inline constexpr hsa_agent_t kCpuAgent = {1};

// Of each agent.
inline constexpr uint64_t kMemoryBytes = uint64_t{16} << 30;
inline constexpr uint32_t kSharedMemoryBytes = 64 << 10;

inline bool IsGpu(hsa_agent_t agent) { return agent.handle > kCpuAgent.handle; }
const images::AmdgpuTarget& TargetOf(hsa_agent_t gpu);

// Answers a query, whose result the caller knows to be a T.
template <typename T>
hsa_status_t Answer(void* result, const T& value) {
  std::memcpy(result, &value, sizeof(value));
  return HSA_STATUS_SUCCESS;
}

// Ends the process: the test needs what the simulator lacks, or did what would
// corrupt a real device.
[[noreturn]] void Stop(std::string_view reason);

}  // namespace stream_executor::inline v1::simulated_amd

#endif  // STREAM_EXECUTOR_TESTS_SIMULATED_AMD_AGENTS_H_
