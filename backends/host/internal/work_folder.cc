#include "stream_executor/backends/host/internal/work_folder.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/c_strings.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::host {
namespace {

std::string TemporaryFolder() {
  return std::string(internal::EnvironmentVariable("TMPDIR", "/tmp"));
}

struct Child {
  std::vector<std::string> command;
  std::string output;
  int input = -1;          // Else /dev/null.
  int inherited = -1;      // One more descriptor.
  bool own_group = false;  // Then the terminal's signals don't reach it.
};

absl::StatusOr<pid_t> Spawn(Child child) {
  const std::vector<char*> words = internal::CStrings(child.command);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (child.inherited >= 0)
    posix_spawn_file_actions_adddup2(&files, child.inherited,
                                     STDERR_FILENO + 1);
  if (child.input >= 0) {
    posix_spawn_file_actions_adddup2(&files, child.input, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null",
                                     O_RDONLY, 0);
  }
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, child.output.c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  // It has children of its own to wait for.
  sigset_t none;
  sigset_t child_signal;
  sigemptyset(&none);
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &child_signal);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                               (child.own_group ? POSIX_SPAWN_SETPGROUP : 0));
  pid_t process = 0;
  const int error = posix_spawn(&process, words[0], &files, &attributes,
                                words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return process;
  return absl::FailedPreconditionError(
      absl::StrCat("can't start ", child.command[0], ": ",
                   std::generic_category().message(error)));
}

int WaitFor(pid_t process) {
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

}  // namespace

absl::Status WorkFolder::CantWrite(std::error_code error) {
  return absl::FailedPreconditionError(
      absl::StrCat("can't write in ", TemporaryFolder(),
                   " to compile: ", error.message(), ". Set TMPDIR."));
}

absl::Status WorkFolder::Create() {
  const std::string parent = TemporaryFolder();
  std::string path = absl::StrCat(parent.starts_with('/') ? "" : "./", parent,
                                  "/streamexec-XXXXXX");
  if (mkdtemp(path.data()) == nullptr)
    return CantWrite({errno, std::generic_category()});
  path_ = std::move(path);
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return absl::OkStatus();
  lifeline_ = ends[1];
  watcher_ =
      Spawn({.command = {"/bin/sh", "-c",
                         R"(read -r _; command -p rm -rf -- "$0")", path_},
             .output = "/dev/null",
             .input = ends[0],
             .own_group = true})
          .value_or(0);
  close(ends[0]);
  return absl::OkStatus();
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
  if (watcher_ != 0 && kill(watcher_, SIGKILL) == 0) WaitFor(watcher_);
  if (lifeline_ >= 0) close(lifeline_);
}

absl::StatusOr<int> WorkFolder::RunToEnd(std::vector<std::string> command,
                                         const std::string& log) const {
  SE_ASSIGN_OR_RETURN(const pid_t process, Spawn({.command = std::move(command),
                                                  .output = log,
                                                  .inherited = lifeline_}));
  return WaitFor(process);
}

}  // namespace stream_executor::inline v1::host
