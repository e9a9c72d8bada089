#include "stream_executor/tools/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <new>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace stream_executor::inline v1::tools {
namespace {

absl::Status SystemError(const std::string& path, std::string_view action,
                         int error = errno) {
  return absl::Status(
      error == ENOENT ? absl::StatusCode::kNotFound
                      : absl::StatusCode::kFailedPrecondition,
      absl::StrCat(path, ": can't ", action, ": ", std::strerror(error)));
}

// Closes `file` either way.
bool WriteAndClose(int file, std::initializer_list<std::string_view> parts) {
  const bool written = std::ranges::all_of(
      parts, [file](std::string_view part) { return WriteAll(file, part); });
  const int error = errno;
  if (close(file) != 0) return false;
  errno = error;
  return written;
}

}  // namespace

absl::Status CheckRegularFile(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0)
    return SystemError(path, "read it");
  if (S_ISREG(status.st_mode)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      path, S_ISDIR(status.st_mode) ? ": it is a folder, not a file"
                                    : ": it isn't a regular file"));
}

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     uint64_t max_bytes) try {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return SystemError(path, "read it");
  const absl::Cleanup close_file = [file] { close(file); };
  struct stat status = {};
  if (fstat(file, &status) != 0) return SystemError(path, "read it");

  // A pipe has no size, and only a read that gives nothing shows the end.
  std::string bytes;
  uint64_t filled = 0;
  for (uint64_t known = status.st_size; known <= max_bytes; known = filled) {
    if (filled == bytes.size()) {
      const uint64_t room = filled == 0 ? known : 2 * filled;
      bytes.resize(std::min(std::max<uint64_t>(room, 4096), max_bytes) + 1);
    }
    const ssize_t count = read(file, &bytes[filled], bytes.size() - filled);
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
    if (count < 0 && errno != EINTR) return SystemError(path, "read it");
    filled += std::max<ssize_t>(count, 0);
  }
  return absl::ResourceExhaustedError(absl::StrCat(
      path, ": it is larger than the limit of ", max_bytes, " bytes"));
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError(
      absl::StrCat(path, ": there isn't enough memory to read it"));
}

absl::Status MakeFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) return SystemError(path, "make the folder", error.value());
  if (access(path.c_str(), W_OK | X_OK) != 0)
    return SystemError(path, "write in the folder");
  return absl::OkStatus();
}

absl::Status ReplaceFile(const std::string& path,
                         std::initializer_list<std::string_view> parts) {
  const std::string draft = std::filesystem::path(path).replace_filename(
      absl::StrCat(".streamexec-", getpid(), "-", absl::GetCurrentTimeNanos()));
  const int file =
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return SystemError(path, "write it");
  if (WriteAndClose(file, parts) && rename(draft.c_str(), path.c_str()) == 0)
    return absl::OkStatus();
  const int error = errno;
  unlink(draft.c_str());
  return SystemError(path, "write it", error);
}

absl::Status WriteFile(const std::string& path, std::string_view contents) {
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode))
    return ReplaceFile(path, {contents});
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0 || !WriteAndClose(file, {contents}))
    return SystemError(path, "write it");
  return absl::OkStatus();
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

std::string SafeFileName(std::string_view name, uint64_t number) {
  constexpr size_t kMaxBytes = 200;
  std::string safe;
  for (const unsigned char c : name) {
    // No escape gives "%-", so a cut name is never a whole one.
    if (safe.size() >= kMaxBytes) return absl::StrCat(safe, "%-", number);
    if (c == '/' || c == '\\' || c == '%' || absl::ascii_iscntrl(c) ||
        (c == '.' && safe.empty())) {
      absl::StrAppend(
          &safe, "%",
          absl::AsciiStrToUpper(absl::StrCat(absl::Hex(c, absl::kZeroPad2))));
    } else {
      safe += static_cast<char>(c);
    }
  }
  return safe.empty() ? "%" : safe;
}

}  // namespace stream_executor::inline v1::tools
