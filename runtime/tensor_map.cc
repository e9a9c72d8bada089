#include "stream_executor/runtime/tensor_map.h"

#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1 {

TensorMapArgument::operator KernelArgument() const {
  return ComputedArgument{
      .size = sizeof(TensorMap), .buffers = {tensor}, .compute = *this};
}

absl::Status TensorMapArgument::operator()(const ExecuteParams& params,
                                           absl::Span<std::byte> bytes) const {
  SE_ASSIGN_OR_RETURN(const DeviceMemoryBase memory,
                      params.GetDeviceAddress(tensor.slice));
  return EncodeTensorMap(*params.stream->parent(), memory, layout, bytes);
}

}  // namespace stream_executor::inline v1
