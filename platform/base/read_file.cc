#include "stream_executor/platform/base/read_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <new>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::internal {

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     uint64_t max_bytes) {
  const auto error = [&](std::string_view cause,
                         absl::StatusCode code =
                             absl::StatusCode::kInvalidArgument) {
    return absl::Status(code, absl::StrCat("can't read '", path, "': ", cause));
  };
  const auto system_error = [&] {
    const int number = errno;
    return error(std::generic_category().message(number),
                 number == ENOENT || number == ENOTDIR
                     ? absl::StatusCode::kNotFound
                     : absl::StatusCode::kInvalidArgument);
  };
  if (path.find('\0') != std::string::npos)
    return error("its name holds a NUL");
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return system_error();
  const absl::Cleanup closer = [file] { close(file); };

  struct stat status = {};
  if (fstat(file, &status) != 0) return system_error();
  if (S_ISDIR(status.st_mode)) return error("it is a folder");
  if (!S_ISREG(status.st_mode)) return error("it isn't a regular file");
  const auto size = static_cast<uint64_t>(status.st_size);
  if (size > max_bytes) {
    return error(
        absl::StrCat("it has ", size, " bytes, and the limit is ", max_bytes));
  }

  std::string bytes;
  try {
    bytes.resize(size);
  } catch (const std::bad_alloc&) {
    return error(absl::StrCat("there is no memory for its ", size, " bytes"),
                 absl::StatusCode::kResourceExhausted);
  }
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = read(file, bytes.data() + done, bytes.size() - done);
    if (count < 0 && errno != EINTR) return system_error();
    if (count == 0) bytes.resize(done);
    if (count > 0) done += count;
  }
  return bytes;
}

}  // namespace stream_executor::inline v1::internal
