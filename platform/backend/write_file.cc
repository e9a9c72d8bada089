#include "stream_executor/platform/backend/write_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace stream_executor::inline v1::internal {
namespace {

std::error_code LastError() { return {errno, std::generic_category()}; }

// A file in the folder of `path` that vanishes unless it is given a name, or
// -1. It can be given one only through /proc.
int OpenUnnamed(const std::string& path, mode_t mode) {
  if (access("/proc/self/fd", X_OK) != 0) return -1;
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  return open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
}

}  // namespace

std::error_code WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return LastError();
    if (count > 0) bytes.remove_prefix(count);
  }
  return {};
}

std::error_code ReplaceFile(const std::string& path,
                            std::initializer_list<std::string_view> parts,
                            mode_t mode) {
  const std::string draft = absl::StrCat(
      path, ".", getpid(), "-", absl::Hex(absl::GetCurrentTimeNanos()));
  int file = OpenUnnamed(path, mode);
  bool named = file < 0;
  if (named)
    file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file < 0) return LastError();

  std::error_code error;
  for (const std::string_view part : parts) {
    if (!error) error = WriteAll(file, part);
  }
  if (!error && !named) {
    named = linkat(AT_FDCWD, absl::StrCat("/proc/self/fd/", file).c_str(),
                   AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0;
    if (!named) error = LastError();
  }
  if (close(file) != 0 && !error) error = LastError();
  if (!error && rename(draft.c_str(), path.c_str()) != 0) error = LastError();
  if (error && named) unlink(draft.c_str());
  return error;
}

}  // namespace stream_executor::inline v1::internal
