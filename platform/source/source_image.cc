#include "stream_executor/platform/source/source_image.h"

#include <array>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "stream_executor/platform/module_spec.h"
#include "stream_executor/platform/source/embedded_headers.h"
#include "stream_executor/platform/source/inline_includes.h"

namespace stream_executor::inline v1::internal {
namespace {

std::vector<std::string> IncludeFolders(absl::Span<const std::string> options) {
  std::vector<std::string> folders;
  for (size_t i = 0; i < options.size(); ++i) {
    if (!options[i].starts_with("-I")) continue;
    if (options[i] != "-I") {
      folders.push_back(options[i].substr(2));
    } else if (++i < options.size() && !options[i].empty()) {
      folders.push_back(options[i]);
    }
  }
  return folders;
}

}  // namespace

bool IsSourceFormat(std::string_view format) {
  return format == image_format::kSource ||
         format == image_format::kCudaSource ||
         format == image_format::kHipSource;
}

bool IncludesOwnFiles(std::string_view text) { return NamesHeaders(text); }

absl::StatusOr<std::string> MakeSelfContained(
    std::string_view text, std::string_view path,
    absl::Span<const std::string> compiler_options) {
  const std::array<NamedText, 3> headers = {{
      {"stream_executor/platform/portable_kernel.h", PortableKernelHeader()},
      {"stream_executor/platform/kernels/host_target.h", HostTargetHeader()},
      {"stream_executor/platform/kernels/host_abi.h", HostAbiHeader()},
  }};
  const std::vector<std::string> folders = IncludeFolders(compiler_options);
  InlinedSource source =
      InlineIncludes(text, path, {.texts = headers, .folders = folders});
  if (!source.error.empty()) return absl::InvalidArgumentError(source.error);
  return std::move(source.text);
}

}  // namespace stream_executor::inline v1::internal
