#include "stream_executor/backends/host/host_compiler.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "stream_executor/backends/host/internal/host_library.h"
#include "stream_executor/backends/host/internal/work_folder.h"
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
  WorkFolder folder;
  SE_RETURN_IF_ERROR(folder.Create());
  const std::string source = folder.path() + "/module.cc";
  const std::string object = folder.path() + "/module.so";
  const std::string log = folder.path() + "/log";
  if (const std::error_code error = internal::ReplaceFile(source, {text}))
    return folder.CantWrite(error);

  // The options come last, as a library must follow what uses it.
  command.insert(command.begin() + 1, {source, "-o", object});
  SE_ASSIGN_OR_RETURN(const int status, folder.RunToEnd(command, log));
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
