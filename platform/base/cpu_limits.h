// How much of the machine this process may use.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_CPU_LIMITS_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_CPU_LIMITS_H_

#include <optional>
#include <string>

namespace stream_executor::inline v1::internal {

inline constexpr int kMaxCores = 1024;

// The tightest CPU quota of the process's cgroup (version 1 or 2) and its
// ancestors, in cores, rounded up. `root` stands before /proc and /sys.
std::optional<int> CgroupCpuQuota(const std::string& root = "");

// The smaller of that and the CPUs in the affinity mask. Read once.
int UsableCores();

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_CPU_LIMITS_H_
