// The unit that the scheduler runs: blocks of a function of the host ABI.
// Launches, copies and fills all take this form.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WORK_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WORK_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "stream_executor/platform/device_memory.h"
#include "stream_executor/platform/kernels/host_abi.h"

namespace stream_executor::inline v1::host {

inline constexpr uint32_t kMaxScratchBytes = 256 << 10;

// A function, and what has been learned of its cost.
struct Routine {
  static constexpr float kUnknownCost = -1;

  SeHostFunction function = nullptr;
  const char* name = "";
  mutable std::atomic<float> nanos_per_thread = kUnknownCost;
};

struct Work {
  void SetCopy(const void* source, void* destination, uint64_t size);
  void SetFill(const DeviceMemoryBase& memory, FillPattern pattern);

  uint64_t block_count() const { return uint64_t{grid[0]} * grid[1] * grid[2]; }

  const Routine* routine = nullptr;
  std::array<uint32_t, 3> grid = {};
  std::array<uint32_t, 3> block = {};
  uint32_t scratch_size = 0;
  absl::InlinedVector<uint64_t, 10> arguments;
};

// The first failure of an executor's kernels. After it, their work is skipped.
// Thread-safe.
class Fault {
 public:
  Fault() = default;
  Fault(const Fault&) = delete;
  Fault& operator=(const Fault&) = delete;
  ~Fault() { delete message_.load(); }

  void Raise(const Routine& routine, std::string_view cause);
  // Null until it is raised.
  const std::string* message() const {
    return message_.load(std::memory_order_acquire);
  }
  bool raised() const { return message() != nullptr; }

 private:
  std::atomic<const std::string*> message_ = nullptr;
};

class WorkQueue;

// An entry of a queue, on whose behalf work runs.
struct Job {
  const WorkQueue* queue = nullptr;
  uint64_t ticket = 0;
  Fault* fault = nullptr;
};

// The jobs that a thread may help with. One that waits for a queue keeps to
// what it waits for, since any other work might in turn be waiting for it.
struct Scope {
  bool unlimited() const { return queue == nullptr; }
  bool Covers(const Job& job) const {
    return unlimited() || (job.queue == queue && job.ticket <= last_ticket);
  }

  const WorkQueue* queue = nullptr;
  uint64_t last_ticket = 0;
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WORK_H_
