#include "stream_executor/backends/opencl/internal/build_options.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/module_spec.h"
#include "stream_executor/platform/source/inline_includes.h"

namespace stream_executor::inline v1::opencl {

absl::StatusOr<BuildOptions> ReadBuildOptions(const DeviceInfo& device,
                                              const internal::Image& image) {
  BuildOptions options = {.flags = "-cl-kernel-arg-info"};
  bool has_standard = false;
  for (const std::string& word : image.compiler_options) {
    const bool is_macro = word.starts_with("-D") || word.starts_with("-U");
    const bool is_folder = word.starts_with("-I");
    // Not every driver takes quotes, so a folder goes only if it is needed.
    // Most headers have been inlined.
    if (is_folder && word.find_first_of(" \t\r\n\"'\\") != word.npos &&
        !image.reads_unhashed_files &&
        !(image.format == image_format::kOpenCL &&
          internal::NamesHeaders(image.bytes)))
      continue;
    const std::string_view banned = is_macro
                                        ? std::string_view("\r\n\0", 3)
                                        : std::string_view(" \t\r\n\"'\\\0", 8);
    if (word.find_first_of(banned.substr(is_folder ? 1 : 0)) != word.npos ||
        word.ends_with('\\')) {
      return absl::InvalidArgumentError(absl::StrCat(
          "OpenCL can't take the compiler option '", word,
          "': give each word apart, without quotes or line breaks"));
    }
    if (word.starts_with("-D")) {
      const size_t equals = std::min(word.find('='), word.size());
      absl::StrAppend(&options.prologue, "#define ", word.substr(2, equals - 2),
                      " ", equals < word.size() ? word.substr(equals + 1) : "1",
                      "\n");
    } else if (is_macro) {
      absl::StrAppend(&options.prologue, "#undef ", word.substr(2), "\n");
    } else if (word.find(' ') != word.npos) {
      absl::StrAppend(&options.flags, " -I \"", word.substr(2), "\"");
    } else {
      absl::StrAppend(&options.flags, " ", word);
    }
    if (word.starts_with("-cl-std=")) {
      has_standard = true;
      options.allows_globals = !word.starts_with("-cl-std=CL1.");
    }
  }
  if (!has_standard && device.description.capabilities.module_globals) {
    options.flags +=
        device.version >= 300 ? " -cl-std=CL3.0" : " -cl-std=CL2.0";
    options.allows_globals = true;
  }
  return options;
}

}  // namespace stream_executor::inline v1::opencl
