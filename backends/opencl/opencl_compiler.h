// Builds programs for a device. Source and SPIR-V go through the disk cache.
// Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_COMPILER_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_COMPILER_H_

#include "absl/status/statusor.h"
#include "stream_executor/backends/opencl/internal/device.h"
#include "stream_executor/backends/opencl/internal/program_layout.h"
#include "stream_executor/backends/opencl/opencl_driver.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::opencl {

struct Program {
  Owned<cl_program> handle = {};
  ProgramLayout layout = {};
};

// A failed compile is kInvalidArgument, with the log.
absl::StatusOr<Program> BuildProgram(Device& device,
                                     const internal::Image& image);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_OPENCL_COMPILER_H_
