// What a program holds. A driver tells some of this only about a program that
// it built from source, so the disk cache keeps it beside the binary.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_PROGRAM_LAYOUT_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_PROGRAM_LAYOUT_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/platform/images/spirv.h"

namespace stream_executor::inline v1::opencl {

using Parameter = images::OpenClParameter;

struct KernelLayout {
  std::string name = {};
  std::optional<std::vector<Parameter>> parameters = {};
  // The program has the two entries of generated_code.h in place of `name`.
  bool takes_offsets = false;
};

struct ProgramLayout {
  bool stateful = true;
  std::vector<KernelLayout> kernels = {};
  std::vector<std::string> globals = {};  // Each has a GlobalAccessor's kernel.
};

// Text that ends in a NUL, for the binary to follow.
std::string WriteLayout(const ProgramLayout& layout);
// Takes that off the front of `entry`.
absl::StatusOr<ProgramLayout> ConsumeLayout(std::string_view& entry);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_PROGRAM_LAYOUT_H_
