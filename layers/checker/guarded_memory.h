// Device memory for the checker. Each allocation lies between two guards, all
// of it starts as poison, and after its free the addresses rest for a while, so
// that a late use isn't taken for one of a new allocation. Thread-safe.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_GUARDED_MEMORY_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_GUARDED_MEMORY_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/layers/checker/ledger.h"
#include "stream_executor/layers/checker/resting.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::internal::layers {

inline constexpr uint8_t kPoison = 0xA5;
inline constexpr uint64_t kMaxRestingBytes = uint64_t{256} << 20;

class GuardedMemory {
 public:
  // The ledger knows the allocations as `executor`'s.
  GuardedMemory(StreamExecutorInterface& device, Ledger& ledger,
                const void* executor)
      : device_(device), ledger_(ledger), executor_(executor) {}

  absl::StatusOr<void*> Allocate(uint64_t size);
  void Deallocate(void* address, uint64_t size);

 private:
  absl::Status Poison(const DeviceMemoryBase& memory);

  StreamExecutorInterface& device_;
  Ledger& ledger_;
  const void* const executor_;

  absl::Mutex stream_mutex_;
  std::unique_ptr<StreamInterface> stream_ ABSL_GUARDED_BY(stream_mutex_);
  Resting resting_{kMaxRestingBytes};
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_GUARDED_MEMORY_H_
