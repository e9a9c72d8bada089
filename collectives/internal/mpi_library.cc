#include "stream_executor/collectives/internal/mpi_library.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "stream_executor/collectives/internal/engine.h"
#include "stream_executor/platform/base/shared_library.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/thread.h"

namespace stream_executor::inline v1::internal {
namespace {

std::atomic<bool> skip_finalize = false;
std::atomic<int> pending_calls = 0;

// Initialising and finalising both wait for every rank, and take no timeout. So
// a thread of their own makes the two calls, and others wait for it.
class Session {
 public:
  Session(const MpiApi& api, absl::Duration timeout) : timeout_(timeout) {
    const SignalsBlocked blocked;
    std::thread([this, &api] {
      int level = 0;
      result_ = api.Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
      initialized_.Notify();
      exiting_.WaitForNotification();
      if (result_ == MPI_SUCCESS && !api.IsFinalized()) api.Finalize();
      finalized_.Notify();
    }).detach();
  }

  absl::Status AwaitStart(const MpiApi& api, absl::Duration timeout) {
    if (!initialized_.WaitForNotificationWithTimeout(timeout))
      return TimedOut("starting MPI", timeout);
    return api.Check("starting MPI", result_);
  }

  void End() {
    if (getpid() != process_) return;
    const auto idle = [] { return skip_finalize || pending_calls == 0; };
    if (!PollUntilDone("the exit", timeout_, idle).ok() || skip_finalize)
      return;
    exiting_.Notify();
    finalized_.WaitForNotificationWithTimeout(timeout_);
  }

 private:
  const absl::Duration timeout_;
  const pid_t process_ = getpid();
  int result_ = MPI_SUCCESS;
  absl::Notification initialized_;
  absl::Notification exiting_;
  absl::Notification finalized_;
};

absl::StatusOr<MpiApi> Bind() {
  const auto unavailable = [](std::string_view why) {
    return absl::UnavailableError(absl::StrCat(
        why,
        "; install MPICH or an MPI with its ABI, and put it on the library "
        "path or name it in STREAMEXEC_MPI_LIBRARY"));
  };
  const absl::StatusOr<SharedLibrary> library = SharedLibrary::Open(
      {"libmpi.so.12", "libmpich.so.12"}, "STREAMEXEC_MPI_LIBRARY");
  if (!library.ok()) return unavailable(library.status().message());
  if (library->Find("ompi_mpi_comm_world") != nullptr)
    return unavailable(library->name() + " is Open MPI, whose ABI differs");
  MpiApi api;
#define SE_MPI_BIND(function)                         \
  if (!library->Bind("MPI_" #function, api.function)) \
    return unavailable(library->name() + " has no MPI_" #function);
  SE_MPI_FUNCTIONS(SE_MPI_BIND)
#undef SE_MPI_BIND
  return api;
}

}  // namespace

absl::Status MpiApi::Check(std::string_view what, int result) const {
  if (result == MPI_SUCCESS) return absl::OkStatus();
  std::array<char, 4 * MPI_MAX_ERROR_STRING> text = {};
  int length = 0;
  Error_string(result, text.data(), &length);
  return absl::InternalError(absl::StrCat(what, " failed: ", text.data()));
}

bool MpiApi::IsFinalized() const {
  int finalized = 0;
  Finalized(&finalized);
  return finalized != 0;
}

absl::StatusOr<const MpiApi*> OpenMpi(bool may_initialize,
                                      absl::Duration timeout) {
  static constinit absl::Mutex mutex(absl::kConstInit);
  static std::optional<MpiApi> api;
  static Session* session = nullptr;
  static bool ends_at_exit = false;
  absl::MutexLock lock(&mutex);
  if (!api) {
    SE_ASSIGN_OR_RETURN(api, Bind());
  }

  int initialized = session != nullptr;
  if (initialized == 0) api->Initialized(&initialized);
  if (initialized == 0) {
    if (!may_initialize)
      return absl::FailedPreconditionError("MPI hasn't been initialised");
    session = new Session(*api, timeout);
  }
  if (session != nullptr) {
    SE_RETURN_IF_ERROR(session->AwaitStart(*api, timeout));
    // Only now, so that it runs before the handlers of what MPI has loaded.
    if (!ends_at_exit) ends_at_exit = std::atexit([] { session->End(); }) == 0;
  }
  if (api->IsFinalized())
    return absl::FailedPreconditionError("MPI has been finalised");

  int level = MPI_THREAD_SINGLE;
  api->Query_thread(&level);
  if (level == MPI_THREAD_MULTIPLE) return &*api;
  return absl::FailedPreconditionError(
      "collectives run on the streams' threads, so MPI must be initialised by "
      "MPI_Init_thread with MPI_THREAD_MULTIPLE");
}

void SkipMpiFinalize() { skip_finalize = true; }

PendingMpiCall::PendingMpiCall() { ++pending_calls; }
PendingMpiCall::~PendingMpiCall() { --pending_calls; }

}  // namespace stream_executor::inline v1::internal
