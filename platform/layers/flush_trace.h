// What a trace has measured, for the command's report.

#ifndef STREAM_EXECUTOR_PLATFORM_LAYERS_FLUSH_TRACE_H_
#define STREAM_EXECUTOR_PLATFORM_LAYERS_FLUSH_TRACE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/platform/internal/access.h"
#include "stream_executor/platform/layers/trace/tracer.h"

namespace stream_executor::inline v1::internal::layers {

// As Tracer::Flush. An executor with no trace has no kernels.
inline absl::StatusOr<std::vector<KernelTime>> FlushTrace(
    const StreamExecutor& executor) {
  Tracer* tracer = Access::State(executor).tracer;
  return tracer == nullptr ? std::vector<KernelTime>() : tracer->Flush();
}

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_PLATFORM_LAYERS_FLUSH_TRACE_H_
