#include "stream_executor/platform/base/cpu_limits.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace stream_executor::inline v1::internal {
namespace {

// No limit is written "max" in version 2 and -1 in version 1.
std::optional<int> QuotaOf(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>((quota - 1) / period + 1, kMaxCores);
}

int CountCores() {
  std::array<cpu_set_t, 8> mask = {};
  const int cores = sched_getaffinity(getpid(), sizeof(mask), mask.data()) == 0
                        ? CPU_COUNT_S(sizeof(mask), mask.data())
                        : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  return std::clamp(cores, 1, CgroupCpuQuota().value_or(kMaxCores));
}

}  // namespace

std::optional<int> CgroupCpuQuota(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "0::/path" in version 2, and "4:cpu,cpuacct:/path" in version 1.
    const std::vector<std::string_view> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::string_view controllers = fields[1];
    if (!controllers.empty() &&
        !absl::StrContains(absl::StrCat(",", controllers, ","), ",cpu,"))
      continue;
    // In a container the mount may start anywhere along the path.
    std::string folder = absl::StrCat(root, "/sys/fs/cgroup/", controllers);
    for (std::string_view name : absl::StrSplit(fields[2], '/')) {
      absl::StrAppend(&folder, "/", name);
      if (const std::optional<int> quota = QuotaOf(folder)) {
        tightest = std::min(*quota, tightest.value_or(kMaxCores));
      }
    }
  }
  return tightest;
}

int UsableCores() {
  static const int cores = CountCores();
  return cores;
}

}  // namespace stream_executor::inline v1::internal
