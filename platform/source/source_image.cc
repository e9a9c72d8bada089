#include "stream_executor/platform/source/source_image.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_split.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/module_spec.h"
#include "stream_executor/platform/source/embedded_headers.h"
#include "stream_executor/platform/source/inline_includes.h"

namespace stream_executor::inline v1::internal {
namespace {

std::vector<std::string> IncludeFolders(absl::Span<const std::string> options) {
  std::vector<std::string> folders;
  for (const std::string& option : options) {
    if (option.starts_with("-I")) folders.push_back(option.substr(2));
  }
  return folders;
}

// Some compilers look in the working folder, and g++ and clang in these lists.
std::vector<std::string> CompilersFolders() {
  std::vector<std::string> folders = {"."};
  for (const char* list : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
    for (const std::string_view folder :
         absl::StrSplit(EnvironmentVariable(list), ':', absl::SkipEmpty()))
      folders.emplace_back(folder);
  }
  return folders;
}

// Whether an option may have the compiler read a file that the text doesn't
// name, or look in a folder that isn't an -I folder.
bool MayNameFiles(std::string_view option) {
  for (const std::string_view start :
       {"-i", "--include", "--pre-include", "--sysroot", "-specs", "-B", "-L",
        "-Wl,", "-Wp,", "-X", "@"}) {
    if (option.starts_with(start)) return true;
  }
  if (option.starts_with("-D") || option.starts_with("-I")) return false;
  std::error_code unused;
  return std::filesystem::is_regular_file(option.substr(option.find('=') + 1),
                                          unused);
}

}  // namespace

absl::StatusOr<PreparedSource> PrepareSource(const Image& image) {
  const bool options_name_files =
      std::ranges::any_of(image.compiler_options, MayNameFiles);
  // Inlining adds the file's name, and equal OpenCL C is to be one module
  // wherever it came from.
  if (image.format == image_format::kOpenCL && !NamesHeaders(image.bytes))
    return PreparedSource{.reads_unhashed_files = options_name_files};

  const std::array<NamedText, 3> headers = {{
      {"stream_executor/platform/portable_kernel.h", PortableKernelHeader()},
      {"stream_executor/platform/kernels/host_target.h", HostTargetHeader()},
      {"stream_executor/platform/kernels/host_abi.h", HostAbiHeader()},
  }};
  InlinedSource source =
      InlineIncludes(image.bytes, image.path,
                     {.texts = headers,
                      .folders = IncludeFolders(image.compiler_options),
                      .compilers_folders = CompilersFolders()});
  if (!source.error.empty()) return absl::InvalidArgumentError(source.error);
  return PreparedSource{std::move(source.text),
                        source.reads_unhashed_files || options_name_files};
}

}  // namespace stream_executor::inline v1::internal
