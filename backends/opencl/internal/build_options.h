// A spec's compiler options, in the form that an OpenCL compiler takes them.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_BUILD_OPTIONS_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_BUILD_OPTIONS_H_

#include <string>

#include "absl/status/statusor.h"
#include "stream_executor/backends/opencl/internal/device_list.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::opencl {

struct BuildOptions {
  std::string flags = {};
  // Drivers split the flags at spaces, each in its own way, so macros go here.
  std::string prologue = {};
  bool allows_globals = false;  // By the version of the language.
};

// kInvalidArgument for a word that drivers would split, or a broken line.
absl::StatusOr<BuildOptions> ReadBuildOptions(const DeviceInfo& device,
                                              const internal::Image& image);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_BUILD_OPTIONS_H_
