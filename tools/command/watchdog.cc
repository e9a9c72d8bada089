// A handler can do little safely, so it only sends a message to a thread.

#include "stream_executor/tools/command/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "stream_executor/layers/trace/tracer.h"
#include "stream_executor/platform/base/running_kernel.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/thread.h"
#include "stream_executor/platform/base/write_file.h"
#include "stream_executor/platform/images/symbol_names.h"
#include "stream_executor/platform/internal/access.h"
#include "stream_executor/tools/command/command.h"

namespace stream_executor::inline v1::tools {
namespace {

constexpr std::array kCrashes = {SIGSEGV, SIGBUS,  SIGFPE,
                                 SIGILL,  SIGABRT, SIGTRAP};
constexpr std::array kInterruptions = {SIGINT, SIGTERM, SIGHUP};

struct Message {
  enum Kind : uint8_t { kStop, kSetTimeout, kSignal };

  Kind kind = kStop;
  uint64_t number = 0;           // Seconds, or the signal.
  const char* kernel = nullptr;  // The one that crashed.
};

std::array<int, 2> messages = {-1, -1};  // A pipe.

void Send(const Message& message) {
  internal::WriteAll(
      messages[1], {reinterpret_cast<const char*>(&message), sizeof(message)});
}

bool IsCrash(uint64_t signal) {
  return std::ranges::count(kCrashes, signal) != 0;
}

void OnSignal(int signal) {
  const int error = errno;
  // In case the report needs a lock that will never be released.
  alarm(10);
  Send({Message::kSignal, static_cast<uint64_t>(signal),
        internal::RunningKernel::OnThisThread()});
  while (IsCrash(signal)) pause();
  errno = error;
}

[[noreturn]] void DieOf(int signal) {
  internal::layers::Tracer::FinishAll();
  std::signal(signal, SIG_DFL);
  kill(getpid(), signal);
  while (true) pause();
}

std::string Kernel(const std::string& name) {
  return absl::StrCat("kernel '", images::Demangle(name), "'");
}

}  // namespace

Watchdog::Watchdog(Console& console, std::string subject,
                   std::vector<StreamExecutor*> executors)
    : console_(console),
      subject_(std::move(subject)),
      executors_(std::move(executors)) {}

absl::Status Watchdog::Start() {
  if (messages[0] < 0 && pipe2(messages.data(), O_CLOEXEC) != 0)
    return absl::ErrnoToStatus(errno, "can't make a pipe");
  SE_ASSIGN_OR_RETURN(
      thread_, internal::StartThread("se-watchdog", [this] { Watch(); }));

  // A kernel may overflow the stack of this thread too.
  static std::array<char, 64 << 10> room;
  const stack_t stack = {
      .ss_sp = room.data(), .ss_flags = 0, .ss_size = room.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  const auto take = [&](int signal, bool always) {
    struct sigaction before = {};
    sigaction(signal, nullptr, &before);
    if (!always && before.sa_handler != SIG_DFL) return;
    replaced_.emplace_back(signal, before);
    sigaction(signal, &action, nullptr);
  };
  // A driver may rely on a handler of its own, and a shell may ignore a signal.
  const bool only_host =
      std::ranges::all_of(executors_, [](StreamExecutor* executor) {
        return executor->GetDeviceDescription().kind == DeviceKind::kHost;
      });
  for (const int signal : kCrashes) take(signal, only_host);
  for (const int signal : kInterruptions) take(signal, /*always=*/false);
  return absl::OkStatus();
}

Watchdog::~Watchdog() {
  if (!thread_.joinable()) return;
  for (const auto& [signal, action] : replaced_)
    sigaction(signal, &action, nullptr);
  Send({Message::kStop});
  thread_.join();
}

void Watchdog::SetTimeout(uint64_t seconds) {
  Send({Message::kSetTimeout, seconds});
}

void Watchdog::Watch() {
  uint64_t seconds = 0;
  absl::Time deadline = absl::InfiniteFuture();
  while (absl::Now() < deadline) {
    pollfd input = {.fd = messages[0], .events = POLLIN, .revents = 0};
    const timespec left = absl::ToTimespec(std::clamp(
        deadline - absl::Now(), absl::ZeroDuration(), absl::Hours(1)));
    Message message;
    if (ppoll(&input, 1, &left, nullptr) <= 0 ||
        read(messages[0], &message, sizeof(message)) <= 0)
      continue;
    if (message.kind == Message::kStop) return;
    if (message.kind == Message::kSetTimeout) {
      seconds = message.number;
      deadline = seconds == 0 ? absl::InfiniteFuture()
                              : absl::Now() +
                                    absl::Seconds(static_cast<double>(seconds));
      continue;
    }
    const auto signal = static_cast<int>(message.number);
    if (!IsCrash(signal)) DieOf(signal);
    // The thread that queued the kernel may not have traced that yet.
    absl::SleepFor(absl::Milliseconds(50));
    Fail(absl::StrCat(
             message.kernel == nullptr ? "the run" : Kernel(message.kernel),
             " crashed with signal ", signal, " (",
             signal == SIGFPE
                 ? "an integer division by zero, or one that overflows"
                 : strsignal(signal),
             ")"),
         message.kernel != nullptr);
  }
  std::set<std::string> running;
  for (const std::string& name : internal::RunningKernel::OnAllThreads())
    running.insert(Kernel(name));
  Fail(absl::StrCat("the run didn't finish in ", seconds, " s",
                    running.empty() ? "" : "; still running: ",
                    absl::StrJoin(running, ", ")),
       !running.empty());
}

void Watchdog::Fail(const std::string& cause, bool names_kernel) {
  internal::layers::Tracer::FinishAll();
  std::string message = absl::StrCat(subject_, ": ", cause);
  for (StreamExecutor* executor : executors_) {
    if (!names_kernel)
      message +=
          internal::Access::State(*executor).streams->DescribeRecentWork();
  }
  console_.PrintError(message, kDeviceFailed);
  _exit(kDeviceFailed);
}

}  // namespace stream_executor::inline v1::tools
