// Memory pools and copy engines. Every allocation is a mapping of its own that
// ends in a guard page, so work that uses freed memory crashes the test.

#ifndef STREAM_EXECUTOR_TESTS_SIMULATED_AMD_MEMORY_H_
#define STREAM_EXECUTOR_TESTS_SIMULATED_AMD_MEMORY_H_

#include <hsa/hsa.h>

#include <cstdint>

namespace stream_executor::inline v1::simulated_amd {

uint64_t AllocatedBytes(hsa_agent_t agent);

}  // namespace stream_executor::inline v1::simulated_amd

#endif  // STREAM_EXECUTOR_TESTS_SIMULATED_AMD_MEMORY_H_
