#include "stream_executor/platform/base/thread.h"

#include <pthread.h>

#include <cfenv>
#include <exception>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/cpu_limits.h"

namespace stream_executor::inline v1::internal {

SignalsBlocked::SignalsBlocked() {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int own :
       {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGPROF})
    sigdelset(&blocked, own);
  pthread_sigmask(SIG_BLOCK, &blocked, &before_);
}

SignalsBlocked::~SignalsBlocked() {
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

SignalHandlersKept::SignalHandlersKept() {
  for (int signal = 1; std::cmp_less(signal, before_.size()); ++signal)
    sigaction(signal, nullptr, &before_[signal]);
}

SignalHandlersKept::~SignalHandlersKept() {
  for (int signal = 1; std::cmp_less(signal, before_.size()); ++signal) {
    struct sigaction now = {};
    sigaction(signal, nullptr, &now);
    const auto before = before_[signal].sa_handler;
    if (now.sa_handler != before && (signal != SIGFPE || before != SIG_DFL))
      sigaction(signal, &before_[signal], nullptr);
  }
}

void RunAsOwnThread(const char* name, absl::FunctionRef<void()> body) {
  pthread_setname_np(pthread_self(), name);
  UseAllCpusOfProcess();
  std::fesetenv(FE_DFL_ENV);
  stack_t stack = {};
  sigaltstack(nullptr, &stack);
  if (stack.ss_flags != SS_DISABLE) return body();  // A sanitizer's.
  std::array<char, 64 << 10> room;
  const stack_t own = {
      .ss_sp = room.data(), .ss_flags = 0, .ss_size = room.size()};
  sigaltstack(&own, nullptr);
  body();
  sigaltstack(&stack, nullptr);
}

absl::StatusOr<std::thread> StartThread(const char* name,
                                        absl::AnyInvocable<void()> body) try {
  UsableCores();  // It allocates, once.
  const SignalsBlocked blocked;
  return std::thread([name, body = std::move(body)]() mutable {
    RunAsOwnThread(name, [&] { body(); });
  });
} catch (const std::exception& error) {
  return absl::ResourceExhaustedError(
      absl::StrCat("can't start a thread: ", error.what()));
}

}  // namespace stream_executor::inline v1::internal
