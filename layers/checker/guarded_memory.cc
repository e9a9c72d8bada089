#include "stream_executor/layers/checker/guarded_memory.h"

#include <algorithm>

#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

constexpr uint64_t kMaxRestingBytes = uint64_t{256} << 20;

constexpr uint64_t WithGuards(uint64_t size) { return size + 2 * kGuardBytes; }

}  // namespace

absl::StatusOr<void*> GuardedMemory::Allocate(uint64_t size) {
  absl::StatusOr<void*> base = device_.Allocate(WithGuards(size));
  if (absl::IsResourceExhausted(base.status())) {
    ReleaseBeyond(0);
    base = device_.Allocate(WithGuards(size));
  }
  if (!base.ok()) return base;
  if (absl::Status status = Poison(DeviceMemoryBase(*base, WithGuards(size)));
      !status.ok()) {
    device_.Deallocate(*base, WithGuards(size));
    return status;
  }
  void* address = static_cast<char*>(*base) + kGuardBytes;
  ledger_.AddAllocation(Range::Of(address, size), executor_);
  return address;
}

absl::Status GuardedMemory::Poison(const DeviceMemoryBase& memory) {
  absl::MutexLock lock(&stream_mutex_);
  if (stream_ == nullptr) {
    SE_ASSIGN_OR_RETURN(stream_, device_.CreateStream({}));
  }
  SE_RETURN_IF_ERROR(stream_->Fill(memory, {kPoison, 1}));
  return stream_->Synchronize();
}

void GuardedMemory::Deallocate(void* address, uint64_t size) {
  {
    absl::MutexLock lock(&mutex_);
    resting_.push_back(Range::Of(address, size));
    resting_bytes_ += WithGuards(size);
  }
  ReleaseBeyond(std::max(kMaxRestingBytes, WithGuards(size)));
}

void GuardedMemory::ReleaseBeyond(uint64_t bytes) {
  while (true) {
    Range oldest;
    {
      absl::MutexLock lock(&mutex_);
      if (resting_bytes_ <= bytes) return;
      oldest = resting_.front();
      resting_.pop_front();
      resting_bytes_ -= WithGuards(oldest.size());
    }
    ledger_.Remove(oldest);
    device_.Deallocate(reinterpret_cast<void*>(oldest.begin - kGuardBytes),
                       WithGuards(oldest.size()));
  }
}

}  // namespace stream_executor::inline v1::internal::layers
