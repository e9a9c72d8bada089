#include "stream_executor/platform/internal/streams/health.h"

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::internal {

absl::Status Health::ObserveError(const absl::Status& error) {
  if (!IsDeviceFault(error)) return error;
  std::call_once(once_, [&] {
    fault_ = DeviceFault(absl::StrCat(error.message(), context_()));
    faulted_.store(true, std::memory_order_release);
  });
  return fault_;
}

}  // namespace stream_executor::inline v1::internal
