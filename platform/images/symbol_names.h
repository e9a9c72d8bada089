// Finds kernels and globals by the names that people write, and suggests names
// after a miss.
//
//   FindKernel(info, "scale<float>");   // _Z5scaleIfEvPT_S0_
//   FindGlobal(info, "ns::counter");    // _ZN2ns7counterE

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_SYMBOL_NAMES_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_SYMBOL_NAMES_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::images {

// The C++ source form of `name`, or `name` itself if it isn't mangled.
std::string Demangle(std::string_view name);

// The index in `names` of the symbol that `wanted` means. An exact match wins.
// Otherwise `wanted` is a source name, qualified by its namespaces, with or
// without template arguments and parameters: `scale`, `scale<float>`,
// `ns::f(const int*)`. Spaces don't matter.
//
// Several matches give kInvalidArgument and list the candidates; none gives
// kNotFound and lists near names. `kind` ("kernel") is for those messages.
absl::StatusOr<size_t> FindSymbol(std::string_view wanted,
                                  absl::Span<const std::string_view> names,
                                  std::string_view kind);

// FindSymbol over an image. The result points into `image`.
absl::StatusOr<const KernelInfo*> FindKernel(const ImageInfo& image,
                                             std::string_view wanted);
absl::StatusOr<const GlobalInfo*> FindGlobal(const ImageInfo& image,
                                             std::string_view wanted);

// Up to `limit` of `names` that `wanted` may be a misspelling or a part of,
// nearest first.
std::vector<std::string> NearestNames(std::string_view wanted,
                                      absl::Span<const std::string_view> names,
                                      size_t limit = 3);

// The end of a message about a name that isn't among `names`: "; did you mean
// 'a' or 'b'?", or with none near "; there are 'x', 'y' and 7 more", or "".
std::string SuggestNames(std::string_view wanted,
                         absl::Span<const std::string_view> names);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_SYMBOL_NAMES_H_
