#include "stream_executor/platform/scoped_memory.h"

#include "absl/log/log.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1 {

void internal::DeallocateOrLog(StreamExecutor* executor,
                               const DeviceMemoryBase& memory) {
  if (executor == nullptr || ProcessState::Gone()) return;
  if (const absl::Status status = executor->Deallocate(memory); !status.ok())
    LOG(ERROR) << "in a ScopedDeviceMemory: " << status.message();
}

HostMemory::~HostMemory() {
  if (data_ == nullptr) return;
  if (internal::ProcessState::Gone()) {
    internal::Abandon(data_);
    return;
  }
  internal::ExecutorState& executor = internal::Access::State(*executor_);
  for (internal::Observer* observer : executor.observers)
    observer->OnHostFree(data_, size_);
  internal::CatchOutOfMemory([&] {
    return executor.pinned.Deallocate(DeviceMemoryBase(data_, size_), nullptr);
  }).IgnoreError();
}

}  // namespace stream_executor::inline v1
