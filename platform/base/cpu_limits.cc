#include "stream_executor/platform/base/cpu_limits.h"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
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

struct Cpus {
  static Cpus OfThread(pid_t thread) {
    Cpus cpus;
    sched_getaffinity(thread, sizeof(cpus.mask), cpus.mask.data());
    return cpus;
  }
  void Add(const Cpus& other) {
    CPU_OR_S(sizeof(mask), mask.data(), mask.data(), other.mask.data());
  }

  std::array<cpu_set_t, 8> mask = {};
};

// From before the program can pin its main thread.
const Cpus kCpusAtLoad = Cpus::OfThread(0);

// GNU OpenMP pins the main thread as it loads, which may be before we do.
Cpus OpenMpCpus() {
  Cpus cpus;
  void* library = dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return cpus;
  const auto places =
      reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size_of =
      reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(
      dlsym(library, "omp_get_place_proc_ids"));
  for (int place = 0; places != nullptr && place < places(); ++place) {
    std::vector<int> ids(size_of(place));
    list(place, ids.data());
    for (const int id : ids) CPU_SET_S(id, sizeof(cpus.mask), cpus.mask.data());
  }
  dlclose(library);
  return cpus;
}

const Cpus& CpusOfProcess() {
  static const Cpus kCpus = [] {
    Cpus cpus = Cpus::OfThread(0);
    cpus.Add(kCpusAtLoad);
    cpus.Add(OpenMpCpus());
    std::error_code error;
    for (std::filesystem::directory_iterator task("/proc/self/task", error),
         end;
         !error && task != end; task.increment(error)) {
      if (pid_t id = 0; absl::SimpleAtoi(task->path().filename().native(), &id))
        cpus.Add(Cpus::OfThread(id));
    }
    return cpus;
  }();
  return kCpus;
}

int CountCores() {
  const auto& mask = CpusOfProcess().mask;
  return std::clamp(CPU_COUNT_S(sizeof(mask), mask.data()), 1,
                    CgroupCpuQuota().value_or(kMaxCores));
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

void UseAllCpusOfProcess() {
  const auto& mask = CpusOfProcess().mask;
  sched_setaffinity(0, sizeof(mask), mask.data());
}

}  // namespace stream_executor::inline v1::internal
