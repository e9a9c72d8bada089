// Threads of our own, and what keeps them and the drivers from disturbing the
// program that we live in.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_THREAD_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_THREAD_H_

#include <array>
#include <csignal>
#include <thread>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace stream_executor::inline v1::internal {

// Holds back, on this thread, every signal that another could take instead. A
// thread that starts meanwhile never takes them.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  sigset_t before_ = {};
};

// Puts back the signal handlers that a driver replaces meanwhile. Only one for
// SIGFPE stays, where the program has none: some CPU drivers need it to survive
// a kernel's division by zero.
class SignalHandlersKept {
 public:
  SignalHandlersKept();
  SignalHandlersKept(const SignalHandlersKept&) = delete;
  ~SignalHandlersKept();

 private:
  std::array<struct sigaction, 32> before_ = {};
};

// For a thread that started under SignalsBlocked. It runs `body` with none of
// its creator's settings: on all the process's CPUs, in the default
// floating-point mode, and with a stack for the program's crash handlers.
void RunAsOwnThread(const char* name, absl::FunctionRef<void()> body);

// Starts such a thread. `name` is a literal of up to 15 characters.
// kResourceExhausted if the process can have no more.
absl::StatusOr<std::thread> StartThread(const char* name,
                                        absl::AnyInvocable<void()> body);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_THREAD_H_
