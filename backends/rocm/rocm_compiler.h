// Compiles source with hiprtc, through the disk cache. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_COMPILER_H_
#define STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_COMPILER_H_

#include <string_view>

#include "absl/status/status.h"
#include "stream_executor/backends/rocm/rocm_driver.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/images/amdgpu.h"
#include "stream_executor/platform/source/compile.h"

namespace stream_executor::inline v1::rocm {

// Passes `use` a code object for `target`, which is the device's. If it refuses
// one from the cache, it is called again with a fresh one.
absl::Status CompileSource(const RocmApi& api,
                           const images::AmdgpuTarget& target,
                           const internal::Image& image,
                           internal::UseOutput use);

}  // namespace stream_executor::inline v1::rocm

#endif  // STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_COMPILER_H_
