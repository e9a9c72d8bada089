// Runs cases in children, which are this program started again.
//
// A child learns from the environment which case to begin with, and writes a
// line to a pipe for each of these:
//
//   ready DEVICE                          it has loaded the kernels
//   OUTCOME \t NANOSECONDS \t NAME \t MESSAGE  a result
//   done                                  it is about to exit
//
// It stops after a failure, or a case that ruins the process, and the next
// child goes on from there.

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "stream_executor/conformance/internal/runner.h"
#include "stream_executor/platform/base/c_strings.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::conformance {
namespace {

constexpr char kFirstCaseVariable[] = "STREAMEXEC_INTERNAL_CONFORM_FROM";
// Far above the descriptors that a caller's shell redirects.
constexpr int kPipe = 199;
// A child reports its own hangs, with more detail, so it gets a head start.
constexpr absl::Duration kHeadStart = absl::Seconds(10);

void Send(std::string line) {
  line += '\n';
  for (std::string_view left = line; !left.empty();) {
    const ssize_t written = write(kPipe, left.data(), left.size());
    if (written < 0 && errno != EINTR) _exit(EXIT_FAILURE);
    left.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

std::string Encode(const CaseResult& result) {
  return absl::StrCat(static_cast<int>(result.outcome), "\t",
                      absl::ToInt64Nanoseconds(result.duration), "\t",
                      result.name, "\t", absl::CEscape(result.message));
}

std::optional<CaseResult> Decode(std::string_view line) {
  const std::vector<std::string> fields = absl::StrSplit(line, '\t');
  CaseResult result;
  int outcome = 0;
  int64_t nanoseconds = 0;
  if (fields.size() != 4 || !absl::SimpleAtoi(fields[0], &outcome) ||
      !absl::SimpleAtoi(fields[1], &nanoseconds) ||
      !absl::CUnescape(fields[3], &result.message)) {
    return std::nullopt;
  }
  result.name = fields[2];
  result.outcome = static_cast<Outcome>(outcome);
  result.duration = absl::Nanoseconds(nanoseconds);
  return result;
}

std::string DeviceName(const Run& run) {
  return run.platform.DescribeDevice(run.options.ordinal)
      .value_or(DeviceDescription())
      .name;
}

class Child {
 public:
  static absl::StatusOr<std::unique_ptr<Child>> Start(size_t first_case) {
    std::vector<std::string> arguments;
    std::ifstream command("/proc/self/cmdline");
    for (std::string word; std::getline(command, word, '\0');)
      arguments.push_back(word);
    std::vector<std::string> environment = {
        absl::StrCat(kFirstCaseVariable, "=", first_case)};
    for (char** entry = environ; *entry != nullptr; ++entry)
      environment.emplace_back(*entry);
    // By its real path, which is what tools that follow children look for.
    char program[PATH_MAX] = {};
    int ends[2];
    if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0 ||
        pipe2(ends, O_CLOEXEC) != 0) {
      return CantStart(errno);
    }

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], kPipe);
    // What a driver prints must stay out of the caller's report.
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t pid = 0;
    const int error = posix_spawn(&pid, program, &actions, nullptr,
                                  internal::CStrings(arguments).data(),
                                  internal::CStrings(environment).data());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error != 0) {
      close(ends[0]);
      return CantStart(error);
    }
    return std::unique_ptr<Child>(new Child(pid, ends[0]));
  }

  ~Child() { close(pipe_); }

  // Nothing once the child has ended, or has been silent for `patience`.
  std::optional<std::string> ReadLine(absl::Duration patience) {
    deadline_ = absl::Now() + patience;
    while (buffer_.find('\n') == std::string::npos) {
      if (absl::Now() >= deadline_) return std::nullopt;
      pollfd readable = {.fd = pipe_, .events = POLLIN, .revents = 0};
      if (poll(&readable, 1, /*timeout=*/200) <= 0) continue;
      char bytes[4096];
      const ssize_t size = read(pipe_, bytes, sizeof(bytes));
      if (size == 0 || (size < 0 && errno != EINTR)) return std::nullopt;
      if (size > 0) buffer_.append(bytes, size);
    }
    std::string line = buffer_.substr(0, buffer_.find('\n'));
    buffer_.erase(0, line.size() + 1);
    return line;
  }

  void Kill() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // Says how the child ended, or nothing if it exited with 0.
  std::string Reap() {
    int status = 0;
    while (waitpid(pid_, &status, WNOHANG) == 0) {
      if (absl::Now() >= deadline_) {
        Kill();
        return "hung, and was killed";
      }
      absl::SleepFor(absl::Milliseconds(1));
    }
    if (WIFSIGNALED(status)) {
      return absl::StrCat("died of signal ", WTERMSIG(status), " (",
                          strsignal(WTERMSIG(status)), ")");
    }
    return WEXITSTATUS(status) == 0
               ? ""
               : absl::StrCat("exited with status ", WEXITSTATUS(status));
  }

 private:
  Child(pid_t pid, int pipe) : pid_(pid), pipe_(pipe) {}

  static absl::Status CantStart(int error) {
    return absl::InternalError(absl::StrCat(
        "can't start a child process for the suite: ", std::strerror(error)));
  }

  pid_t pid_;
  int pipe_;
  std::string buffer_;
  absl::Time deadline_;
};

}  // namespace

absl::Status RunInChildren(const Run& run, const ResultSink& sink) {
  bool stop = false;
  size_t next = 0;
  const auto report = [&](CaseResult result) {
    if (next < run.cases.size() && result.name == run.cases[next].name) ++next;
    stop |= result.name == kSetUpName || (result.outcome == Outcome::kFailed &&
                                          run.options.stop_at_first_failure);
    sink(std::move(result));
  };
  while (!stop && next < run.cases.size()) {
    SE_ASSIGN_OR_RETURN(const std::unique_ptr<Child> child, Child::Start(next));
    bool ready = false;
    bool done = false;
    while (const std::optional<std::string> line =
               child->ReadLine(run.options.timeout + kHeadStart)) {
      if (line->starts_with("ready ")) {
        ready = true;
        if (line->substr(6) != DeviceName(run)) {
          child->Kill();
          return absl::FailedPreconditionError(absl::StrCat(
              "a child process found '", line->substr(6), "' in place of '",
              DeviceName(run), "'; run the cases in this process"));
        }
      }
      done |= *line == "done";
      if (std::optional<CaseResult> result = Decode(*line))
        report(*std::move(result));
    }
    const std::string ending = child->Reap();
    if (done && ending.empty()) continue;

    CaseResult failure = {
        .outcome = Outcome::kFailed,
        .message = "the process " + (ending.empty() ? "exited early" : ending)};
    if (!ready) {
      failure.name = kSetUpName;
    } else if (done || next == run.cases.size()) {
      failure.name = kTearDownName;
      absl::StrAppend(&failure.message, " after ", run.cases[next - 1].name);
    } else {
      failure.name = run.cases[next].name;
    }
    report(std::move(failure));
  }
  return absl::OkStatus();
}

void ServeIfChild(const Run& run) {
  size_t next = 0;
  if (!absl::SimpleAtoi(internal::EnvironmentVariable(kFirstCaseVariable),
                        &next))
    return;
  fcntl(kPipe, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_PDEATHSIG, SIGKILL);

  // After a failure, the state of the process proves nothing more.
  const auto send = [](const std::optional<CaseResult>& result) {
    if (!result) return;
    Send(Encode(*result));
    if (result->outcome != Outcome::kFailed) return;
    Send("done");
    _exit(EXIT_SUCCESS);
  };
  Watchdog watchdog(run, /*pass_and_exit=*/[&] {
    send(CaseResult{.name = run.cases[next].name});
    Send("done");
    std::exit(EXIT_SUCCESS);
  });
  // First, so that the driver is loaded by the thread that exits: HIP 6 crashes
  // in its exit handler on any other that has used it.
  const std::string device = DeviceName(run);
  send(watchdog.SetUp());
  Send("ready " + device);
  for (; next < run.cases.size(); ++next) {
    const CaseResult result = watchdog.RunCase(run.cases[next]);
    send(result);
    if (run.cases[next].ruins_process && result.outcome == Outcome::kPassed)
      break;
  }
  Send("done");
  send(watchdog.TearDown());
  std::exit(EXIT_SUCCESS);
}

}  // namespace stream_executor::inline v1::conformance
