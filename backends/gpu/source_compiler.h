// One compile by NVRTC or hiprtc, whose calls differ only in their prefix.
//
// `Compiler` has the type Program, the constant kOutOfMemory, and pointers to
// CreateProgram, CompileProgram, DestroyProgram, GetErrorString,
// GetProgramLogSize and GetProgramLog.

#ifndef STREAM_EXECUTOR_BACKENDS_GPU_SOURCE_COMPILER_H_
#define STREAM_EXECUTOR_BACKENDS_GPU_SOURCE_COMPILER_H_

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"

namespace stream_executor::inline v1::gpu {

// Whether an option starts with either of its names.
inline bool HasOption(absl::Span<const std::string> options,
                      std::string_view name, std::string_view other_name) {
  return std::ranges::any_of(options, [&](const std::string& option) {
    return option.starts_with(name) || option.starts_with(other_name);
  });
}

// Returns the output that `get_size` and `get` read. A failed compile is
// kInvalidArgument, with the log.
template <typename Compiler, typename GetSize, typename Get>
absl::StatusOr<std::string> CompileSource(const Compiler& compiler,
                                          std::string_view source,
                                          const char* file_name,
                                          absl::Span<const std::string> options,
                                          GetSize get_size, Get get) {
  typename Compiler::Program program = nullptr;
  auto result = compiler.CreateProgram(&program, std::string(source).c_str(),
                                       file_name, 0, nullptr, nullptr);
  constexpr decltype(result) kSuccess = {};
  if (result != kSuccess) {
    return absl::InternalError(absl::StrCat("the compiler didn't start: ",
                                            compiler.GetErrorString(result)));
  }
  const absl::Cleanup destroy = [&] {
    static_cast<void>(compiler.DestroyProgram(&program));
  };
  const auto read = [&](auto read_size, auto read_bytes) {
    size_t size = 0;
    if (read_size(program, &size) != kSuccess) size = 0;
    std::string bytes(size, '\0');
    if (size != 0 && read_bytes(program, bytes.data()) != kSuccess)
      bytes.clear();
    return bytes;
  };

  std::vector<const char*> words;
  for (const std::string& option : options) words.push_back(option.c_str());
  result = compiler.CompileProgram(program, static_cast<int>(words.size()),
                                   words.data());
  if (result != kSuccess) {
    const std::string log =
        read(compiler.GetProgramLogSize, compiler.GetProgramLog);
    return absl::Status(
        result == Compiler::kOutOfMemory ? absl::StatusCode::kResourceExhausted
                                         : absl::StatusCode::kInvalidArgument,
        absl::StrCat("the source doesn't compile (",
                     compiler.GetErrorString(result), "):\n",
                     absl::StripAsciiWhitespace(
                         std::string_view(log).substr(0, log.find('\0')))));
  }
  std::string output = read(get_size, get);
  if (output.empty()) {
    return absl::InvalidArgumentError(
        "the compiler made no code; check the compiler options");
  }
  return output;
}

}  // namespace stream_executor::inline v1::gpu

#endif  // STREAM_EXECUTOR_BACKENDS_GPU_SOURCE_COMPILER_H_
