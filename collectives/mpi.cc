// A collective is a copy to a staging buffer, a host callback that runs MPI,
// and a copy back. MPI can't cancel a collective, so after a failure it may
// write to its buffers at any time: they must not be the caller's.
//
// An MPI that knows GPUs calls their driver, which a driver's callback may not.
// So there the callback only waits for a thread of ours.

#include "stream_executor/collectives/mpi.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/collectives/internal/engine.h"
#include "stream_executor/collectives/internal/mpi_library.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/worker.h"

namespace stream_executor::inline v1 {
namespace {

using internal::MpiApi;
using internal::Operation;
using Kind = Collective::Kind;

// In the order of ElementType and of Reduction.
constexpr std::array kTypes = {MPI_INT8_T,        MPI_UINT8_T, MPI_INT32_T,
                               MPI_UINT32_T,      MPI_INT64_T, MPI_UINT64_T,
                               MPI_DATATYPE_NULL, MPI_FLOAT,   MPI_DOUBLE,
                               MPI_DATATYPE_NULL};
constexpr std::array kReductions = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};

constexpr uint64_t kStagingAlignment = 64;

// An MPI_Comm of our own, and the calls on it, which come one at a time.
class Channel {
 public:
  Channel(const MpiApi& api, MPI_Comm comm, absl::Duration timeout)
      : api_(api), comm_(comm), timeout_(timeout) {}
  ~Channel() {
    if (failure_.Get().ok() && !api_.IsFinalized()) api_.Comm_free(&comm_);
  }

  absl::Status status() const { return failure_.Get(); }

  absl::Status Fail(const absl::Status& error) {
    internal::SkipMpiFinalize();
    return failure_.Update(error);
  }

  absl::Status Run(const Operation& operation, const void* in, void* out) {
    SE_RETURN_IF_ERROR(status());
    if (api_.IsFinalized()) {
      return Fail(absl::FailedPreconditionError(
          "MPI was finalised before a collective had run"));
    }
    const absl::Status status = operation.kind == Kind::kSendReceive
                                    ? Exchange(operation, in, out)
                                    : RunOnAll(operation, in, out);
    return status.ok() ? status : Fail(status);
  }

  absl::Status RunOnOwnThread(const Operation& operation, const void* in,
                              void* out) {
    absl::Status result;
    const absl::Status posted =
        worker_.Post([&] { result = Run(operation, in, out); });
    if (!posted.ok()) return Fail(posted);
    worker_.Drain();
    return result;
  }

  static absl::Status Await(const MpiApi& api, std::string_view what,
                            absl::Duration timeout, MPI_Request request,
                            MPI_Status* result = MPI_STATUS_IGNORE) {
    return internal::PollUntilDone(
        what, timeout, [&]() -> absl::StatusOr<bool> {
          // MPI moves data only while it is being asked.
          int done = 0;
          for (int i = 0; i < 256 && done == 0; ++i)
            SE_RETURN_IF_ERROR(
                api.Check(what, api.Test(&request, &done, result)));
          return done != 0;
        });
  }

 private:
  absl::Status RunOnAll(const Operation& operation, const void* in, void* out) {
    const MPI_Datatype type = kTypes[static_cast<int>(operation.type)];
    const MPI_Op op = kReductions[static_cast<int>(operation.reduction)];
    const uint64_t element = internal::BytesOf(operation.type);
    const auto in_count = static_cast<int>(operation.source.size() / element);
    const auto count = static_cast<int>(operation.destination.size() / element);
    MPI_Request request = MPI_REQUEST_NULL;
    int result = MPI_SUCCESS;
    if (operation.kind == Kind::kAllReduce) {
      result = api_.Iallreduce(in, out, count, type, op, comm_, &request);
    } else if (operation.kind == Kind::kAllGather) {
      result = api_.Iallgather(in, in_count, type, out, in_count, type, comm_,
                               &request);
    } else if (operation.kind == Kind::kReduceScatter) {
      result =
          api_.Ireduce_scatter_block(in, out, count, type, op, comm_, &request);
    } else {
      result = api_.Ibcast(out, count, type, operation.from, comm_, &request);
    }
    const std::string_view what = internal::NameOf(operation.kind);
    SE_RETURN_IF_ERROR(api_.Check(what, result));
    return Await(api_, what, timeout_, request);
  }

  absl::Status Exchange(const Operation& operation, const void* in, void* out) {
    const auto mpi_rank = [](int rank) {
      return rank == Collective::kNobody ? MPI_PROC_NULL : rank;
    };
    const auto expected = static_cast<int>(operation.destination.size());
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Request send = MPI_REQUEST_NULL;
    SE_RETURN_IF_ERROR(api_.Check(
        "a receive", api_.Irecv(out, expected, MPI_BYTE,
                                mpi_rank(operation.from), 0, comm_, &receive)));
    SE_RETURN_IF_ERROR(api_.Check(
        "a send",
        api_.Isend(in, static_cast<int>(operation.source.size()), MPI_BYTE,
                   mpi_rank(operation.to), 0, comm_, &send)));
    const absl::Time start = absl::Now();
    MPI_Status result = {};
    SE_RETURN_IF_ERROR(Await(api_, "a receive", timeout_, receive, &result));
    SE_RETURN_IF_ERROR(
        Await(api_, "a send", timeout_ - (absl::Now() - start), send));
    int received = 0;
    api_.Get_count(&result, MPI_BYTE, &received);
    if (received == expected) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("a receive of ", expected, " bytes got ", received,
                     " from rank ", operation.from));
  }

  const MpiApi& api_;
  MPI_Comm comm_;
  const absl::Duration timeout_;
  internal::FirstError failure_;
  internal::Worker worker_;
};

// Never frees what MPI may still write to.
void Abandon(std::shared_ptr<const void> memory) {
  internal::Abandon(new std::shared_ptr<const void>(std::move(memory)));
}

class MpiEngine final : public internal::CollectiveEngine {
 public:
  MpiEngine(std::shared_ptr<Channel> channel, std::unique_ptr<Event> last)
      : channel_(std::move(channel)), last_(std::move(last)) {}
  ~MpiEngine() override { last_->Wait().IgnoreError(); }

  absl::Status status() const override { return channel_->status(); }

  absl::Status Queue(Stream& stream, const Operation& operation) override {
    if (kTypes[static_cast<int>(operation.type)] == MPI_DATATYPE_NULL)
      return absl::UnimplementedError("MPI has no 16-bit floats");
    const uint64_t count =
        std::max(operation.source.size(), operation.destination.size()) /
        internal::BytesOf(operation.type);
    if (count > INT_MAX) {
      return absl::InvalidArgumentError(absl::StrCat(
          "MPI takes at most ", INT_MAX, " elements at once, not ", count));
    }

    // A broadcast has one buffer.
    const uint64_t offset =
        operation.kind == Kind::kBroadcast
            ? 0
            : (operation.source.size() + kStagingAlignment - 1) /
                  kStagingAlignment * kStagingAlignment;
    absl::MutexLock lock(&mutex_);
    SE_RETURN_IF_ERROR(
        Reserve(*stream.parent(), offset + operation.destination.size()));
    // That keeps MPI's calls in order, and the staging buffer to one of them.
    if (stream.id() != last_stream_) SE_RETURN_IF_ERROR(stream.WaitFor(*last_));
    char* const in = static_cast<char*>(staging_->data());
    char* const out = in + offset;
    SE_RETURN_IF_ERROR(
        stream.MemcpyD2H(operation.source, in, operation.source.size()));
    absl::Status status = stream.DoHostCallbackWithStatus(
        [channel = channel_, staging = staging_, operation, in, out,
         on_host =
             stream.parent()->GetDeviceDescription().kind == DeviceKind::kHost,
         pending = std::make_unique<internal::PendingMpiCall>()] {
          absl::Status result =
              on_host ? channel->Run(operation, in, out)
                      : channel->RunOnOwnThread(operation, in, out);
          if (!result.ok()) Abandon(staging);
          return result;
        });
    if (status.ok()) {
      status = stream.MemcpyH2D(out, operation.destination,
                                operation.destination.size());
    }
    if (status.ok()) status = stream.RecordEvent(*last_);
    last_stream_ = stream.id();
    // With half of it queued, the ranks may be out of step.
    return status.ok() ? status : channel_->Fail(status);
  }

 private:
  absl::Status Reserve(StreamExecutor& executor, uint64_t size)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (staging_ != nullptr && staging_->size() >= size)
      return absl::OkStatus();
    SE_ASSIGN_OR_RETURN(HostMemory memory,
                        executor.AllocateHostMemory(size + size / 2));
    staging_ = std::make_shared<HostMemory>(std::move(memory));
    return absl::OkStatus();
  }

  const std::shared_ptr<Channel> channel_;
  const std::unique_ptr<Event> last_;  // After the latest collective.
  absl::Mutex mutex_;
  uint64_t last_stream_ ABSL_GUARDED_BY(mutex_) = UINT64_MAX;
  std::shared_ptr<HostMemory> staging_ ABSL_GUARDED_BY(mutex_);
};

constexpr std::string_view kMaking = "making an MPI communicator";

// An error goes to the handler of `parent`, which by default aborts. So that is
// set aside meanwhile, and the duplicate inherits the one that returns errors.
absl::StatusOr<MPI_Comm> Duplicate(const MpiApi& api, MPI_Comm parent,
                                   absl::Duration timeout) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  SE_RETURN_IF_ERROR(
      api.Check(kMaking, api.Comm_get_errhandler(parent, &handler)));
  const absl::Cleanup restore = [&] {
    api.Comm_set_errhandler(parent, handler);
    api.Errhandler_free(&handler);
  };
  SE_RETURN_IF_ERROR(
      api.Check(kMaking, api.Comm_set_errhandler(parent, MPI_ERRORS_RETURN)));
  int is_inter = 0;
  SE_RETURN_IF_ERROR(
      api.Check(kMaking, api.Comm_test_inter(parent, &is_inter)));
  if (is_inter != 0) {
    return absl::InvalidArgumentError(
        "the handle to wrap is an intercommunicator, whose collectives join "
        "two groups. Merge it with MPI_Intercomm_merge");
  }

  const auto comm = std::make_shared<MPI_Comm>(MPI_COMM_NULL);
  MPI_Request request = MPI_REQUEST_NULL;
  absl::Status status =
      api.Check(kMaking, api.Comm_idup(parent, comm.get(), &request));
  if (status.ok()) status = Channel::Await(api, kMaking, timeout, request);
  if (status.ok()) return *comm;
  internal::SkipMpiFinalize();
  Abandon(comm);
  return status;
}

absl::StatusOr<std::unique_ptr<Communicator>> NewCommunicator(
    StreamExecutor& executor, MPI_Comm parent, bool may_initialize,
    const CommunicatorOptions& options) {
  SE_RETURN_IF_ERROR(internal::CheckOptions(options));
  SE_ASSIGN_OR_RETURN(std::unique_ptr<Event> last, executor.CreateEvent());
  SE_ASSIGN_OR_RETURN(const MpiApi* api,
                      internal::OpenMpi(may_initialize, options.timeout));
  SE_ASSIGN_OR_RETURN(const MPI_Comm comm,
                      Duplicate(*api, parent, options.timeout));
  auto channel = std::make_shared<Channel>(*api, comm, options.timeout);
  int rank = 0;
  int size = 0;
  SE_RETURN_IF_ERROR(api->Check(kMaking, api->Comm_rank(comm, &rank)));
  SE_RETURN_IF_ERROR(api->Check(kMaking, api->Comm_size(comm, &size)));
  return std::make_unique<Communicator>(
      executor, rank, size,
      std::make_unique<MpiEngine>(std::move(channel), std::move(last)));
}

}  // namespace

bool StartedByMpiLauncher() {
  return !internal::EnvironmentVariable("PMI_RANK").empty() ||
         !internal::EnvironmentVariable("PMIX_RANK").empty();
}

absl::StatusOr<std::unique_ptr<Communicator>> CreateMpiCommunicator(
    StreamExecutor& executor, const CommunicatorOptions& options) {
  return NewCommunicator(executor, MPI_COMM_WORLD, /*may_initialize=*/true,
                         options);
}

absl::StatusOr<std::unique_ptr<Communicator>> WrapMpiCommunicator(
    StreamExecutor& executor, intptr_t mpi_comm,
    const CommunicatorOptions& options) {
  // MPI's default answer to a wrong handle is to abort. Four of its bits say
  // what it names, and the top two are zero if it is null.
  constexpr uint32_t kObjectKind = 0x3c00'0000;
  const auto comm = static_cast<MPI_Comm>(mpi_comm);
  const auto bits = static_cast<uint32_t>(comm);
  if (comm != mpi_comm || (bits & kObjectKind) != MPI_COMM_NULL ||
      bits >> 30 == 0) {
    return absl::InvalidArgumentError(
        "the handle to wrap is null, or isn't an MPI_Comm of MPICH's ABI");
  }
  return NewCommunicator(executor, comm, /*may_initialize=*/false, options);
}

}  // namespace stream_executor::inline v1
