#include "stream_executor/backends/host/host_compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "stream_executor/backends/host/internal/host_library.h"
#include "stream_executor/platform/base/c_strings.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/write_file.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::host {
namespace {

constexpr size_t kMaxLogBytes = 16 << 10;

std::vector<std::string> PlacesOf(const std::string& program) {
  if (program.find('/') != std::string::npos) return {program};
  const std::string folders(
      internal::EnvironmentVariable("PATH", "/usr/bin:/bin"));
  std::vector<std::string> places;
  for (std::string_view folder : absl::StrSplit(folders, ':')) {
    // A relative entry would run whatever lies in the working directory.
    if (folder.starts_with('/'))
      places.push_back(absl::StrCat(folder, "/", program));
  }
  return places;
}

// Only this CPU will run the code, so one copy of each kernel is enough.
std::vector<std::string> StandardOptions() {
  std::vector<std::string> options = {"-std=c++20",
                                      "-O3",
                                      "-shared",
                                      "-fPIC",
                                      "-pipe",
                                      "-ffp-contract=off",
                                      "-DSE_BASELINE_ONLY"};
  const uint32_t isa = BestHostIsa();
  if (isa >= SE_HOST_ISA_X86_64_V3) {
    options.insert(options.end(), {"-mavx2", "-mfma", "-mbmi", "-mbmi2"});
  }
  if (isa >= SE_HOST_ISA_X86_64_V4) {
    options.insert(options.end(), {"-mavx512f", "-mavx512bw", "-mavx512cd",
                                   "-mavx512dq", "-mavx512vl"});
  }
  return options;
}

// Returns the wait status. A process that ignores SIGCHLD, or reaps all its
// children, never learns it, and gets 0.
absl::StatusOr<int> RunToEnd(std::vector<std::string> command,
                             const std::string& log) {
  const std::vector<char*> words = internal::CStrings(command);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  // The compiler has children of its own to wait for.
  sigset_t none;
  sigset_t child;
  sigemptyset(&none);
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &child);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t process = 0;
  const int error = posix_spawn(&process, words[0], &files, &attributes,
                                words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("can't start ", command[0], ": ", std::strerror(error)));
  }
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

absl::Status Failure(const std::string& compiler, int status, std::string log) {
  if (log.size() > kMaxLogBytes)
    log.replace(kMaxLogBytes, log.size(), "\n[cut short]");
  absl::StripTrailingAsciiWhitespace(&log);
  if (WIFSIGNALED(status)) {
    return absl::InternalError(absl::StrCat(compiler, " was ended by signal ",
                                            WTERMSIG(status), "\n", log));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      compiler, " failed:\n",
      log.empty() ? "it made no object, and gave no reason" : log));
}

// The source is alone in a private folder, so an include that wasn't inlined
// can't be found beside it.
absl::StatusOr<std::string> Build(std::vector<std::string> command,
                                  std::string_view text) {
  const std::string parent(internal::EnvironmentVariable("TMPDIR", "/tmp"));
  std::string folder = absl::StrCat(parent.starts_with('/') ? "" : "./", parent,
                                    "/streamexec-XXXXXX");
  const auto cant_write = [&](std::error_code error) {
    return absl::FailedPreconditionError(
        absl::StrCat("can't write in ", parent,
                     " to compile: ", error.message(), ". Set TMPDIR."));
  };
  if (mkdtemp(folder.data()) == nullptr)
    return cant_write({errno, std::generic_category()});
  const absl::Cleanup remove = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  };
  const std::string source = folder + "/module.cc";
  const std::string object = folder + "/module.so";
  const std::string log = folder + "/log";
  if (const std::error_code error = internal::ReplaceFile(source, {text}))
    return cant_write(error);

  // The options come last, as a library must follow what uses it.
  command.insert(command.begin() + 1, {source, "-o", object});
  SE_ASSIGN_OR_RETURN(const int status, RunToEnd(command, log));
  absl::StatusOr<std::string> bytes =
      internal::ReadFile(object, images::kMaxImageBytes);
  const bool made =
      bytes.ok() ? !bytes->empty() : !absl::IsNotFound(bytes.status());
  if (status == 0 && made) return bytes;
  return Failure(command[0], status,
                 internal::ReadFile(log, images::kMaxImageBytes).value_or(""));
}

}  // namespace

absl::StatusOr<HostCompiler> HostCompiler::Find() {
  const std::string chosen(internal::EnvironmentVariable("STREAMEXEC_CXX"));
  std::vector<std::string> programs = {"c++", "g++", "clang++"};
  if (!chosen.empty()) programs = {chosen};
  for (const std::string& program : programs) {
    for (std::string& path : PlacesOf(program)) {
      struct stat file = {};
      if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) ||
          access(path.c_str(), X_OK) != 0) {
        continue;
      }
      return HostCompiler(std::move(path),
                          absl::StrCat(file.st_size, " ", file.st_mtim.tv_sec,
                                       " ", file.st_mtim.tv_nsec));
    }
  }
  return absl::FailedPreconditionError(
      chosen.empty()
          ? "no C++ compiler: c++, g++ and clang++ aren't on the PATH. Install "
            "g++ 12 or clang 14 or later, or name one in STREAMEXEC_CXX"
          : absl::StrCat("STREAMEXEC_CXX is '", chosen,
                         "', which isn't a program"));
}

absl::Status HostCompiler::Compile(const internal::Image& source,
                                   const DeviceDescription& device,
                                   internal::UseOutput use) const {
  std::vector<std::string> command = StandardOptions();
  command.insert(command.begin(), path_);
  for (const std::string& option : source.compiler_options) {
    if (option.find('\0') != std::string::npos) {
      return absl::InvalidArgumentError("a compiler option holds a zero byte");
    }
    command.push_back(option);
  }
  // The CPU's name is what -march=native depends on.
  return CompileThroughCache(
      source,
      {path_, version_, device.target, device.name,
       absl::StrJoin(StandardOptions(), " ")},
      [&] { return Build(command, source.bytes); }, use);
}

}  // namespace stream_executor::inline v1::host
