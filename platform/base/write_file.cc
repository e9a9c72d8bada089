#include "stream_executor/platform/base/write_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace stream_executor::inline v1::internal {
namespace {

std::error_code LastError() { return {errno, std::generic_category()}; }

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
  const int file =
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file < 0) return LastError();

  std::error_code error;
  for (const std::string_view part : parts) {
    if (!error) error = WriteAll(file, part);
  }
  if (close(file) != 0 && !error) error = LastError();
  if (!error && rename(draft.c_str(), path.c_str()) != 0) error = LastError();
  if (error) unlink(draft.c_str());
  return error;
}

}  // namespace stream_executor::inline v1::internal
