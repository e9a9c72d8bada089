// Makes the host twin of a source that a test's GPU compiler was given.

#ifndef STREAM_EXECUTOR_TESTS_TWINS_COMPILE_H_
#define STREAM_EXECUTOR_TESTS_TWINS_COMPILE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "stream_executor/backends/host/host_compiler.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::twins {

// Compiles `source` for the host, with the -D and -I among the GPU compiler's
// `options`, and passes the shared object to `use`. It does nothing unless the
// source is a portable kernel.
inline absl::Status CompileTwin(std::string_view source,
                                absl::Span<const char* const> options,
                                internal::UseOutput use) {
  if (source.find("SE_TARGET_HOST") == std::string_view::npos)
    return absl::OkStatus();
  std::vector<std::string> kept;
  for (const std::string_view option : options) {
    if (option.starts_with("-D") || option.starts_with("-I"))
      kept.emplace_back(option);
  }
  SE_ASSIGN_OR_RETURN(const auto compiler, host::HostCompiler::Find());
  return compiler.Compile({.bytes = source, .compiler_options = kept}, {}, use);
}

}  // namespace stream_executor::inline v1::twins

#endif  // STREAM_EXECUTOR_TESTS_TWINS_COMPILE_H_
