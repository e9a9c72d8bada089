// NCCL's kernels wait for the other ranks for ever. So events bracket each
// collective, and a watchdog aborts the communicator, which ends its kernels,
// when the oldest has run too long or NCCL reports a broken connection.

#include "stream_executor/collectives/nccl.h"

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "stream_executor/collectives/internal/engine.h"
#include "stream_executor/collectives/internal/nccl_library.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/thread.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1 {
namespace {

using internal::Operation;
using Kind = Collective::Kind;

constexpr absl::Duration kWatchInterval = absl::Milliseconds(20);
constexpr absl::Duration kLongestAbort = absl::Seconds(10);

// A non-blocking communicator's call may return before it has done its part.
absl::Status Settle(const nccl::Library& library, nccl::Comm comm,
                    std::string_view what, absl::Duration timeout,
                    nccl::Result result) {
  if (result != nccl::kInProgress) return library.Check(what, result);
  return internal::PollUntilDone(what, timeout, [&]() -> absl::StatusOr<bool> {
    SE_RETURN_IF_ERROR(
        library.Check(what, library.CommGetAsyncError(comm, &result)));
    SE_RETURN_IF_ERROR(library.Check(what, result));
    return result == nccl::kSuccess;
  });
}

void AbortComm(const nccl::Library& library, nccl::Comm comm) {
  const auto abort = [&] { return library.Check("", library.CommAbort(comm)); };
  library.OnDevice(abort).IgnoreError();
}

// Waits for the abort, since a process that exits during one may crash in NCCL.
// But not for ever: it may itself be waiting for the rank that is missing.
void AbortUnfinished(const nccl::Library& library, nccl::Comm comm) {
  const auto aborted = std::make_shared<absl::Notification>();
  const internal::SignalsBlocked blocked;
  std::thread thread([=] {
    AbortComm(library, comm);
    aborted->Notify();
  });
  aborted->WaitForNotificationWithTimeout(kLongestAbort) ? thread.join()
                                                         : thread.detach();
}

nccl::Result Start(const nccl::Library& library, nccl::Comm comm, void* stream,
                   const Operation& operation) {
  const auto type = static_cast<nccl::DataType>(operation.type);
  const auto op = static_cast<nccl::RedOp>(operation.reduction);
  const uint64_t element = internal::BytesOf(operation.type);
  const size_t in_count = operation.source.size() / element;
  const size_t count = operation.destination.size() / element;
  const void* in = operation.source.opaque();
  void* out = operation.destination.opaque();
  switch (operation.kind) {
    case Kind::kAllReduce:
      return library.AllReduce(in, out, count, type, op, comm, stream);
    case Kind::kAllGather:
      return library.AllGather(in, out, in_count, type, comm, stream);
    case Kind::kReduceScatter:
      return library.ReduceScatter(in, out, count, type, op, comm, stream);
    case Kind::kBroadcast:
      return library.Broadcast(in != nullptr ? in : out, out, count, type,
                               operation.from, comm, stream);
    case Kind::kSendReceive:
      break;
  }
  // The end of a group gives the first error of its calls.
  if (const nccl::Result result = library.GroupStart();
      result != nccl::kSuccess)
    return result;
  if (operation.to != Collective::kNobody)
    library.Send(in, in_count, type, operation.to, comm, stream);
  if (operation.from != Collective::kNobody)
    library.Recv(out, count, type, operation.from, comm, stream);
  return library.GroupEnd();
}

class NcclEngine final : public internal::CollectiveEngine {
 public:
  NcclEngine(const nccl::Library& library, nccl::Comm comm, bool owned,
             absl::Duration timeout)
      : library_(library), comm_(comm), owned_(owned), timeout_(timeout) {
    const internal::SignalsBlocked blocked;
    watchdog_ = std::thread([this] { Watch(); });
  }

  ~NcclEngine() override {
    {
      absl::MutexLock lock(&mutex_);
      closing_ = true;
    }
    watchdog_.join();
  }

  absl::Status status() const override { return failure_.Get(); }

  // Recording an event can block behind a collective that is stuck, as when the
  // stream is full. So the watchdog isn't locked out meanwhile.
  absl::Status Queue(Stream& stream, const Operation& operation) override {
    SE_ASSIGN_OR_RETURN(void* const handle, stream.native_handle());
    const auto pending = std::make_shared<Pending>();
    pending->what = internal::NameOf(operation.kind);
    pending->report = [state =
                           internal::Access::State(stream).weak_from_this()](
                          absl::Status error) {
      // The stream's next BlockHostUntilDone returns it, as it would a host
      // callback's error.
      if (const auto live = state.lock())
        live->callbacks().Report(std::move(error));
    };
    SE_ASSIGN_OR_RETURN(pending->begin, TakeEvent(*stream.parent()));
    SE_ASSIGN_OR_RETURN(pending->end, TakeEvent(*stream.parent()));
    SE_RETURN_IF_ERROR(stream.RecordEvent(*pending->begin));
    SE_RETURN_IF_ERROR(StartWatched(pending, handle, operation));
    absl::Status recorded = stream.RecordEvent(*pending->end);

    absl::MutexLock lock(&mutex_);
    pending->has_end = recorded.ok();
    if (!recorded.ok() && status().ok()) Abort(recorded);
    return recorded;
  }

 private:
  struct Pending {
    absl::StatusOr<bool> Ended() const {
      if (!has_end) return false;
      return end->Poll();
    }

    std::string_view what;
    std::function<void(absl::Status)> report;
    std::unique_ptr<Event> begin;
    std::unique_ptr<Event> end;
    bool has_end = false;  // `end` has been recorded.
    std::optional<absl::Time> seen_running;
  };

  absl::StatusOr<std::unique_ptr<Event>> TakeEvent(StreamExecutor& executor) {
    absl::MutexLock lock(&mutex_);
    if (spare_events_.empty()) return executor.CreateEvent();
    std::unique_ptr<Event> event = std::move(spare_events_.back());
    spare_events_.pop_back();
    return event;
  }

  absl::Status StartWatched(const std::shared_ptr<Pending>& pending,
                            void* stream, const Operation& operation) {
    absl::MutexLock lock(&mutex_);
    SE_RETURN_IF_ERROR(status());
    absl::Status started = library_.OnDevice([&] {
      return Settle(library_, comm_, pending->what, timeout_,
                    Start(library_, comm_, stream, operation));
    });
    if (started.ok()) {
      pending_.push_back(pending);
    } else {
      Abort(started);
    }
    return started;
  }

  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return closing_ || !pending_.empty();
  }

  void Watch() {
    absl::MutexLock lock(&mutex_);
    while (true) {
      mutex_.Await(absl::Condition(this, &NcclEngine::HasWork));
      if (pending_.empty()) return Close();
      {
        const internal::ProcessState::BackgroundScope in_driver;
        if (internal::ProcessState::Exiting()) return;
        if (const absl::Status status = Inspect(); !status.ok()) Abort(status);
      }
      const bool closing = closing_;
      if (closing && pending_.empty()) continue;
      mutex_.Unlock();
      absl::SleepFor(closing ? absl::Milliseconds(1) : kWatchInterval);
      mutex_.Lock();
    }
  }

  // Forgets the collectives that have finished, and checks the oldest other.
  absl::Status Inspect() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    for (; !pending_.empty(); pending_.pop_front()) {
      Pending& oldest = *pending_.front();
      SE_ASSIGN_OR_RETURN(const bool ended, oldest.Ended());
      if (!ended) return InspectUnfinished(oldest);
      spare_events_.push_back(std::move(oldest.begin));
      spare_events_.push_back(std::move(oldest.end));
    }
    return absl::OkStatus();
  }

  absl::Status InspectUnfinished(Pending& pending)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    nccl::Result state = nccl::kSuccess;
    SE_RETURN_IF_ERROR(library_.Check(
        pending.what, library_.CommGetAsyncError(comm_, &state)));
    SE_RETURN_IF_ERROR(library_.Check(pending.what, state));
    if (!pending.seen_running) {
      SE_ASSIGN_OR_RETURN(const bool begun, pending.begin->Poll());
      if (begun) pending.seen_running = absl::Now();
    } else if (absl::Now() - *pending.seen_running > timeout_) {
      return internal::TimedOut(pending.what, timeout_);
    }
    return absl::OkStatus();
  }

  // The streams learn of the error first, since aborting wakes their waiters.
  void Abort(const absl::Status& error) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    failure_.Update(error).IgnoreError();
    for (const std::shared_ptr<Pending>& pending : pending_) {
      if (!pending->Ended().value_or(false)) pending->report(error);
    }
    pending_.clear();
    AbortComm(library_, comm_);
  }

  void Close() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!owned_ || !status().ok()) return;
    library_
        .OnDevice([&] {
          constexpr std::string_view kWhat = "closing a communicator";
          const bool flushed = Settle(library_, comm_, kWhat, timeout_,
                                      library_.CommFinalize(comm_))
                                   .ok();
          return library_.Check(kWhat, flushed ? library_.CommDestroy(comm_)
                                               : library_.CommAbort(comm_));
        })
        .IgnoreError();
  }

  const nccl::Library library_;
  const nccl::Comm comm_;  // Freed, once there is a failure.
  const bool owned_;
  const absl::Duration timeout_;
  internal::FirstError failure_;

  absl::Mutex mutex_;  // Also keeps calls on `comm_` to one at a time.
  std::deque<std::shared_ptr<Pending>> pending_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Event>> spare_events_ ABSL_GUARDED_BY(mutex_);
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread watchdog_;
};

}  // namespace

absl::StatusOr<NcclId> NewNcclId(StreamExecutor& executor) {
  SE_ASSIGN_OR_RETURN(const auto library, nccl::Library::Open(executor));
  NcclId id;
  SE_RETURN_IF_ERROR(library.OnDevice(
      [&] { return library.Check("making an id", library.GetUniqueId(&id)); }));
  return id;
}

absl::StatusOr<std::unique_ptr<Communicator>> CreateNcclCommunicator(
    StreamExecutor& executor, const NcclId& id, int rank, int size,
    const CommunicatorOptions& options) {
  SE_RETURN_IF_ERROR(internal::CheckOptions(options));
  if (rank < 0 || rank >= size) {
    return absl::InvalidArgumentError(
        absl::StrCat("a communicator of ", size, " ranks has no rank ", rank));
  }
  if (id.bytes == NcclId().bytes)
    return absl::InvalidArgumentError("the id must come from NewNcclId");
  SE_ASSIGN_OR_RETURN(const auto library, nccl::Library::Open(executor));
  nccl::Comm comm = nullptr;
  SE_RETURN_IF_ERROR(library.OnDevice([&] {
    nccl::Config config;
    nccl::Result result =
        library.CommInitRankConfig(&comm, size, id, rank, &config);
    // Some releases say "success" for "in progress".
    if (result == nccl::kSuccess) result = nccl::kInProgress;
    absl::Status status =
        Settle(library, comm, "making a communicator", options.timeout, result);
    if (!status.ok() && comm != nullptr) AbortUnfinished(library, comm);
    return status;
  }));
  return std::make_unique<Communicator>(
      executor, rank, size,
      std::make_unique<NcclEngine>(library, comm, /*owned=*/true,
                                   options.timeout));
}

absl::StatusOr<std::unique_ptr<Communicator>> WrapNcclCommunicator(
    StreamExecutor& executor, void* nccl_comm,
    const CommunicatorOptions& options) {
  SE_RETURN_IF_ERROR(internal::CheckOptions(options));
  if (nccl_comm == nullptr)
    return absl::InvalidArgumentError("the communicator to wrap is null");
  SE_ASSIGN_OR_RETURN(const auto library, nccl::Library::Open(executor));
  const auto comm = static_cast<nccl::Comm>(nccl_comm);
  constexpr std::string_view kWhat = "wrapping a communicator";
  int rank = 0;
  int size = 0;
  int ordinal = 0;
  SE_RETURN_IF_ERROR(
      Settle(library, comm, kWhat, options.timeout, nccl::kInProgress));
  SE_RETURN_IF_ERROR(library.Check(kWhat, library.CommUserRank(comm, &rank)));
  SE_RETURN_IF_ERROR(library.Check(kWhat, library.CommCount(comm, &size)));
  SE_RETURN_IF_ERROR(
      library.Check(kWhat, library.CommCuDevice(comm, &ordinal)));
  if (ordinal != executor.device_ordinal()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the communicator to wrap is of device ", ordinal,
                     ", and the executor is ", executor.name()));
  }
  return std::make_unique<Communicator>(
      executor, rank, size,
      std::make_unique<NcclEngine>(library, comm, /*owned=*/false,
                                   options.timeout));
}

}  // namespace stream_executor::inline v1
