// Prepares an image of a source format for the backends. The result changes
// with the user's headers, so its hash identifies the module and its compile.

#ifndef STREAM_EXECUTOR_PLATFORM_SOURCE_SOURCE_IMAGE_H_
#define STREAM_EXECUTOR_PLATFORM_SOURCE_SOURCE_IMAGE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace stream_executor::inline v1::internal {

// `source`, `cuda_source` or `hip_source`.
bool IsSourceFormat(std::string_view format);

// Whether MakeSelfContained might find something to inline. OpenCL C goes
// through it only then, so that equal text is one module wherever it came from.
bool IncludesOwnFiles(std::string_view text);

// Inlines the library's own portable_kernel.h, and the headers that lie beside
// `path` or in the options' -I folders, as InlineIncludes does. `path` is empty
// for text in memory. kInvalidArgument if a file can't be read or isn't text,
// and past the limit on size.
absl::StatusOr<std::string> MakeSelfContained(
    std::string_view text, std::string_view path,
    absl::Span<const std::string> compiler_options);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_SOURCE_SOURCE_IMAGE_H_
