#include "stream_executor/platform/module.h"

#include "absl/log/log.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1 {

ScopedModuleHandle::~ScopedModuleHandle() {
  if (!handle_ || executor_ == nullptr || internal::ProcessState::Gone())
    return;
  if (const absl::Status status = executor_->UnloadModule(handle_);
      !status.ok())
    LOG(ERROR) << "a ScopedModuleHandle can't unload: " << status.message();
}

}  // namespace stream_executor::inline v1
