// One compile by NVRTC or hiprtc, whose calls differ only in their prefix.
//
// `Compiler` has the type Program, the constant kOutOfMemory, and pointers to
// CreateProgram, CompileProgram, DestroyProgram, GetErrorString,
// GetProgramLogSize, GetProgramLog, AddNameExpression and GetLoweredName.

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
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "stream_executor/backends/gpu/source_module.h"
#include "stream_executor/backends/gpu/standard_headers.h"
#include "stream_executor/platform/base/content_hash.h"
#include "stream_executor/platform/images/ptx.h"

namespace stream_executor::inline v1::gpu {

// Whether an option starts with either of its names.
inline bool HasOption(absl::Span<const std::string> options,
                      std::string_view name, std::string_view other_name) {
  return std::ranges::any_of(options, [&](const std::string& option) {
    return option.starts_with(name) || option.starts_with(other_name);
  });
}

struct SourceJob {
  std::string_view source;
  std::string file_name;
  std::vector<std::string> options;
  absl::Span<const std::string> templates;  // Kernels to instantiate.
  std::vector<Header> headers;
  std::string header_advice;  // For when a header isn't found.
};

// For the compile cache's key: the options and headers. A backend adds its own
// to the image's, and those may change from one release to the next.
inline std::string HashOfSettings(const SourceJob& job) {
  std::vector<std::string_view> parts(job.options.begin(), job.options.end());
  for (const Header& header : job.headers)
    parts.insert(parts.end(), {header.name, header.text});
  return internal::ContentHash::Of(parts).ToHex();
}

// Returns what SourceSteps::compile gives, with the code that `get_size` and
// `get` read. A failed compile is kInvalidArgument, with the
// log.
template <typename Compiler, typename GetSize, typename Get>
absl::StatusOr<std::string> CompileSource(const Compiler& compiler,
                                          const SourceJob& job,
                                          GetSize get_size, Get get) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : job.headers) {
    names.push_back(header.name.c_str());
    texts.push_back(header.text.c_str());
  }
  typename Compiler::Program program = nullptr;
  auto result = compiler.CreateProgram(
      &program, std::string(job.source).c_str(), job.file_name.c_str(),
      static_cast<int>(names.size()), texts.data(), names.data());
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

  for (const std::string& name : job.templates) {
    if (result == kSuccess)
      result = compiler.AddNameExpression(program, name.c_str());
  }
  std::vector<const char*> words;
  for (const std::string& option : job.options) words.push_back(option.c_str());
  if (result == kSuccess) {
    result = compiler.CompileProgram(program, static_cast<int>(words.size()),
                                     words.data());
  }
  std::string mangled_names;
  for (const std::string& name : job.templates) {
    const char* mangled = "";
    if (result == kSuccess)
      result = compiler.GetLoweredName(program, name.c_str(), &mangled);
    absl::StrAppend(&mangled_names, mangled, "\n");
  }
  if (result != kSuccess) {
    const std::string log =
        read(compiler.GetProgramLogSize, compiler.GetProgramLog);
    const bool lacks_header = absl::StrContains(log, "open source file") ||
                              absl::StrContains(log, "file not found");
    return absl::Status(
        result == Compiler::kOutOfMemory ? absl::StatusCode::kResourceExhausted
                                         : absl::StatusCode::kInvalidArgument,
        absl::StrCat("the source doesn't compile (",
                     compiler.GetErrorString(result), "):\n",
                     absl::StripAsciiWhitespace(
                         std::string_view(log).substr(0, log.find('\0'))),
                     lacks_header ? "\n" + job.header_advice : ""));
  }
  const std::string output = read(get_size, get);
  if (output.empty()) {
    return absl::InvalidArgumentError(
        "the compiler made no code; check the compiler options");
  }
  if (job.templates.empty()) return output;
  // NVRTC makes a global of each constexpr variable, and a cubin doesn't show
  // which globals are used.
  bool may_use_state = true;
  if constexpr (requires { compiler.GetPTX; })
    may_use_state =
        images::PtxMayUseState(read(compiler.GetPTXSize, compiler.GetPTX));
  return absl::StrCat(mangled_names, may_use_state ? "" : kUsesNoState, "\n",
                      output);
}

}  // namespace stream_executor::inline v1::gpu

#endif  // STREAM_EXECUTOR_BACKENDS_GPU_SOURCE_COMPILER_H_
