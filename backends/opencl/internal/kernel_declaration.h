// What a driver tells of the kernels in a program that it has built.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_KERNEL_DECLARATION_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_KERNEL_DECLARATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/backends/opencl/internal/device_list.h"
#include "stream_executor/backends/opencl/internal/program_layout.h"
#include "stream_executor/platform/launch_dimensions.h"

namespace stream_executor::inline v1::opencl {

struct DeclaredParameter {
  enum Space : uint8_t { kPrivate, kGlobal, kConstant, kLocal, kImage };

  Space space = kPrivate;
  std::string type = {};
};

struct KernelDeclaration {
  std::string name = {};
  // Nothing if the driver has no argument info.
  std::optional<std::vector<DeclaredParameter>> parameters = {};
  std::optional<ThreadDim> required_threads = {};
};

// Adds the program's kernels and globals to `layout`, and returns the kernels'
// declarations in the same order.
absl::StatusOr<std::vector<KernelDeclaration>> SurveyProgram(
    const DeviceInfo& device, cl_program program, ProgramLayout& layout);

// The kernel's reqd_work_group_size, if it has one.
absl::StatusOr<std::optional<ThreadDim>> RequiredThreads(
    const DeviceInfo& device, cl_kernel kernel);

// The size of a type that OpenCL C or portable_kernel.h defines, or else 0.
uint32_t SizeOfKnownType(std::string_view name);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_KERNEL_DECLARATION_H_
