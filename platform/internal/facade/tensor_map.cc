#include "stream_executor/platform/tensor_map.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1 {

absl::StatusOr<TensorMap> EncodeTensorMap(const StreamExecutor& executor,
                                          const DeviceMemoryBase& memory,
                                          const TensorLayout& layout) {
  const internal::ExecutorState& state = internal::Access::State(executor);
  SE_RETURN_IF_ERROR(state.health->CheckUsable());
  return state.health->Observe(state.backend->EncodeTensorMap(memory, layout));
}

absl::Status EncodeTensorMap(const StreamExecutor& executor,
                             const DeviceMemoryBase& memory,
                             const TensorLayout& layout,
                             absl::Span<std::byte> bytes) {
  if (bytes.size() != sizeof(TensorMap)) {
    return absl::InvalidArgumentError(
        absl::StrCat("a tensor map's size is ", sizeof(TensorMap),
                     " bytes, not ", bytes.size()));
  }
  SE_ASSIGN_OR_RETURN(const TensorMap map,
                      EncodeTensorMap(executor, memory, layout));
  std::ranges::copy(map.bytes, bytes.begin());
  return absl::OkStatus();
}

}  // namespace stream_executor::inline v1
