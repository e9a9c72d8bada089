// Makes a compiler's log speak of the user's own files and lines.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_BUILD_LOG_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_BUILD_LOG_H_

#include <string>
#include <string_view>

namespace stream_executor::inline v1::opencl {

// Oclgrind's and NVIDIA's logs ignore the #line directives of `text`, and have
// one name for the whole of it.
std::string FollowLineDirectives(std::string_view log, std::string_view text);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_BUILD_LOG_H_
