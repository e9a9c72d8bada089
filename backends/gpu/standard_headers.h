// The common standard headers, for NVRTC and hiprtc. They come with none, and
// can't compile the host's. Their functions are built in, so these headers need
// only the types, the macros and the names in std.

#ifndef STREAM_EXECUTOR_BACKENDS_GPU_STANDARD_HEADERS_H_
#define STREAM_EXECUTOR_BACKENDS_GPU_STANDARD_HEADERS_H_

#include <string>
#include <vector>

#include "absl/types/span.h"

namespace stream_executor::inline v1::gpu {

struct Header {
  std::string name;
  std::string text;
};

// It leaves out any header that lies in one of the include folders of
// `options`.
std::vector<Header> StandardHeaders(absl::Span<const std::string> options);

}  // namespace stream_executor::inline v1::gpu

#endif  // STREAM_EXECUTOR_BACKENDS_GPU_STANDARD_HEADERS_H_
