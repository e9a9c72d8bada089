// How much of the machine this process may use.

#ifndef STREAM_EXECUTOR_PLATFORM_BACKEND_CPU_LIMITS_H_
#define STREAM_EXECUTOR_PLATFORM_BACKEND_CPU_LIMITS_H_

#include <optional>
#include <string>

namespace stream_executor::inline v1::internal {

// The tightest CPU quota of the process's cgroup (version 1 or 2) and its
// ancestors, in cores, rounded up. `root` stands before /proc and /sys.
std::optional<int> CgroupCpuQuota(const std::string& root = "");

// The smaller of that and the CPUs in the affinity mask, unless
// STREAMEXEC_HOST_THREADS is a number from 1 to 1024. Read once.
int UsableCores();

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BACKEND_CPU_LIMITS_H_
