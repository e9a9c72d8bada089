// The one way in which a backend compiles: it names its compiler and gives the
// call, and the result goes through the disk cache. Thread-safe.
//
//   CompileThroughCache(image, {"nvrtc", version, target}, compile, load);

#ifndef STREAM_EXECUTOR_PLATFORM_SOURCE_COMPILE_H_
#define STREAM_EXECUTOR_PLATFORM_SOURCE_COMPILE_H_

#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/base/content_hash.h"

namespace stream_executor::inline v1::internal {

// Of the image's format, bytes, options and templates.
ContentHash HashOf(const Image& image);

// Takes a compiler's output. If it refuses one from the cache, it is called
// again with a fresh one.
using UseOutput = absl::FunctionRef<absl::Status(std::string_view)>;

// `compiler` is all that the output depends on beside the image's format, bytes
// and options: the compiler's name and version, the target, and the options
// that the backend adds.
absl::Status CompileThroughCache(
    const Image& image, std::initializer_list<std::string_view> compiler,
    absl::FunctionRef<absl::StatusOr<std::string>()> compile, UseOutput use);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_SOURCE_COMPILE_H_
