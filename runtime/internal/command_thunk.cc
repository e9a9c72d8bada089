#include "stream_executor/runtime/internal/command_thunk.h"

#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/internal/command_sink.h"

namespace stream_executor::inline v1::internal {

absl::Status CommandThunk::ExecuteOnStream(const ExecuteParams& params) {
  if (params.stream == nullptr)
    return absl::InvalidArgumentError("ExecuteParams has no stream");
  SE_RETURN_IF_ERROR(Validate());
  ArgumentScratch scratch;
  StreamSink sink(*params.stream, scratch);
  return Emit(params, sink);
}

}  // namespace stream_executor::inline v1::internal
