#include "stream_executor/tools/command/console.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/base/write_file.h"

namespace stream_executor::inline v1::tools {
namespace {

using internal::EnvironmentVariable;
using internal::WriteAll;

bool IsTerminal(int descriptor) {
  return isatty(descriptor) != 0 && EnvironmentVariable("TERM") != "dumb";
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (const unsigned char c : text) {
    if (absl::ascii_iscntrl(c) && c != '\n' && c != '\t') {
      absl::StrAppendFormat(&printable, "\\x%02x", c);
    } else {
      printable += static_cast<char>(c);
    }
  }
  return printable;
}

std::string Styled(std::string_view text, Style style, int descriptor) {
  if (style == Style::kPlain || !IsTerminal(descriptor) ||
      !EnvironmentVariable("NO_COLOR").empty()) {
    return Printable(text);
  }
  return absl::StrCat(style == Style::kBold   ? "\x1b[1m"
                      : style == Style::kGood ? "\x1b[1;32m"
                                              : "\x1b[1;31m",
                      Printable(text), "\x1b[0m");
}

}  // namespace

// One line, redrawn by a thread of its own, since the work may block.
class Console::Progress {
 public:
  ~Progress() {
    done_.Notify();
    thread_.join();
  }

  void Set(std::string text) {
    const absl::MutexLock lock(&mutex_);
    text_ = std::move(text);
  }

 private:
  void Draw() {
    constexpr std::string_view kErase = "\r\x1b[K";
    const absl::Time start = absl::Now();
    if (done_.WaitForNotificationWithTimeout(absl::Milliseconds(500))) return;
    do {
      const absl::MutexLock lock(&mutex_);
      // A line that wrapped couldn't be erased.
      WriteAll(STDERR_FILENO,
               absl::StrFormat("%s%.64s (%.0f s)", kErase, Printable(text_),
                               absl::ToDoubleSeconds(absl::Now() - start)));
    } while (!done_.WaitForNotificationWithTimeout(absl::Milliseconds(200)));
    WriteAll(STDERR_FILENO, kErase);
  }

  absl::Mutex mutex_;
  std::string text_ ABSL_GUARDED_BY(mutex_);
  absl::Notification done_;
  std::thread thread_{[this] { Draw(); }};
};

Console::Console(bool json) : json_(json), output_(STDOUT_FILENO) {
  if (!json) return;
  output_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

Console::~Console() = default;

void Console::Write(std::string_view text) {
  ClearProgress();
  std::fflush(stdout);  // What kernels printed comes first.
  if (const std::error_code error = WriteAll(output_, text)) {
    status_.Update(absl::FailedPreconditionError(
        absl::StrCat("can't write the report: ", error.message())));
  }
}

void Console::Print(std::string_view text, Style style) {
  if (!json_) Write(Styled(text, style, output_));
}

void Console::PrintJson(const Json& value) {
  if (json_) Write(value.ToIndentedText());
}

void Console::PrintWarning(std::string_view message) {
  ClearProgress();
  WriteAll(
      STDERR_FILENO,
      absl::StrCat(Styled("streamexec: warning:", Style::kBad, STDERR_FILENO),
                   " ", Printable(message), "\n"));
}

void Console::PrintError(std::string_view message, int exit_status) {
  ClearProgress();
  WriteAll(STDERR_FILENO,
           absl::StrCat(Styled("streamexec:", Style::kBad, STDERR_FILENO), " ",
                        Printable(absl::StripTrailingAsciiWhitespace(message)),
                        "\n"));
  PrintJson({{"ok", false}, {"error", message}, {"exit_status", exit_status}});
}

void Console::PrintOutOfMemory(int exit_status) const {
  WriteAll(STDERR_FILENO, "streamexec: out of host memory\n");
  if (!json_) return;
  dprintf(output_,
          R"({"ok": false, "error": "out of host memory", "exit_status": %d})"
          "\n",
          exit_status);
}

void Console::ClearProgress() {
  const absl::MutexLock lock(&mutex_);
  progress_.reset();
}

void Console::SetProgress(std::string text) {
  static const bool kShown = IsTerminal(STDERR_FILENO);
  if (!kShown) return;
  const absl::MutexLock lock(&mutex_);
  if (progress_ == nullptr) progress_ = std::make_unique<Progress>();
  progress_->Set(std::move(text));
}

std::string Counted(uint64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string HumanBytes(uint64_t bytes) {
  if (bytes < 1024) return Counted(bytes, "byte");
  const char* prefix = "KMGTPE";
  double amount = static_cast<double>(bytes) / 1024;
  for (; amount >= 1024; ++prefix) amount /= 1024;
  return absl::StrFormat("%.4g %ciB", amount, *prefix);
}

}  // namespace stream_executor::inline v1::tools
