// A module from CUDA or HIP source, whose template kernels are instantiated by
// name. Those in Image::templates are compiled with the source. Any other is
// compiled when it is asked for, into a module of its own.

#ifndef STREAM_EXECUTOR_BACKENDS_GPU_SOURCE_MODULE_H_
#define STREAM_EXECUTOR_BACKENDS_GPU_SOURCE_MODULE_H_

#include <functional>
#include <string_view>

#include "absl/status/status.h"
#include "stream_executor/backends/gpu/joined_module.h"
#include "stream_executor/platform/source/compile.h"

namespace stream_executor::inline v1::gpu {

inline constexpr std::string_view kUsesNoState = "uses no state";

// The module keeps these, so they must not borrow what may end before it.
struct SourceSteps {
  // Gives the code. If the image has templates, lines come first: the mangled
  // name of each, and then kUsesNoState or nothing.
  std::function<absl::Status(const internal::Image&, internal::UseOutput)>
      compile;
  std::function<Loaded(std::string_view code, const internal::Image&)> load;
};

Loaded LoadSource(const internal::Image& image, SourceSteps steps);

}  // namespace stream_executor::inline v1::gpu

#endif  // STREAM_EXECUTOR_BACKENDS_GPU_SOURCE_MODULE_H_
