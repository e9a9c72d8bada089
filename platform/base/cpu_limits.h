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

// The smaller of that and the process's CPUs. Read once.
//
// Linux has a mask for each thread and none for the process. So its CPUs are
// those that it had when this library was loaded, those of any of its threads,
// and those of the OpenMP places.
int UsableCores();

// Lets this thread run on any of those CPUs.
void UseAllCpusOfProcess();

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_CPU_LIMITS_H_
