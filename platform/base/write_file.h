// Writes a whole file.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_WRITE_FILE_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_WRITE_FILE_H_

#include <sys/types.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <system_error>

namespace stream_executor::inline v1::internal {

std::error_code WriteAll(int descriptor, std::string_view bytes);

// Puts a new file of `parts` at `path`, whole or not at all. A link there is
// replaced, not followed. A process that is killed meanwhile leaves a draft,
// whose name starts with `path`.
std::error_code ReplaceFile(const std::string& path,
                            std::initializer_list<std::string_view> parts,
                            mode_t mode = 0666);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_WRITE_FILE_H_
