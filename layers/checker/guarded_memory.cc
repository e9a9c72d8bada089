#include "stream_executor/layers/checker/guarded_memory.h"

#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

constexpr uint64_t WithGuards(uint64_t size) { return size + 2 * kGuardBytes; }

}  // namespace

absl::StatusOr<void*> GuardedMemory::Allocate(uint64_t size) {
  absl::StatusOr<void*> base = device_.Allocate(WithGuards(size));
  if (absl::IsResourceExhausted(base.status())) {
    resting_.ReleaseAll();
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
  resting_.Add(WithGuards(size), [this, address, size] {
    ledger_.Remove(Range::Of(address, size));
    device_.Deallocate(static_cast<char*>(address) - kGuardBytes,
                       WithGuards(size));
  });
}

}  // namespace stream_executor::inline v1::internal::layers
