// Collectives with two ranks on one GPU: this process and a child. It runs on
// NCCL or RCCL, and in CI on a stand-in RCCL over the simulated AMD device.

#include "stream_executor/collectives/nccl.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "gtest/gtest.h"
#include "stream_executor/collectives/internal/nccl_library.h"
#include "stream_executor/tests/collectives/ranks.h"

namespace stream_executor::inline v1::testing {
namespace {

using absl::StatusCode;

StreamExecutor& Gpu() { return *OrDie(SelectExecutor("cuda,rocm")); }

// Long enough for two ranks that have both started to connect.
absl::Duration Timeout() {
  return absl::Seconds(std::getenv("SIMULATED_AMD_TARGETS") ? 2 : 10);
}

// Makes the id, and starts rank 1 with it.
class TwoRanks {
 public:
  explicit TwoRanks(const std::string& part)
      : id_(OrDie(NewNcclId(Gpu()))),
        child_(CommandOf(part),
               {"NCCL_HOSTID=rank1",
                "ID=" + absl::Base64Escape({id_.bytes.data(), sizeof(id_)})}) {}

  const NcclId& id() const { return id_; }
  int WaitForChild() { return child_.Wait(); }

 private:
  NcclId id_;
  Process child_;
};

NcclId IdOfParent() {
  std::string bytes;
  EXPECT_TRUE(absl::Base64Unescape(std::getenv("ID"), &bytes));
  NcclId id;
  bytes.copy(id.bytes.data(), id.bytes.size());
  return id;
}

void Everything(const NcclId& id, int rank) {
  const std::shared_ptr<Communicator> communicator =
      OrDie(CreateNcclCommunicator(Gpu(), id, rank, 2));
  CheckEveryCollective(*communicator, /*has_halves=*/true);
  CheckThunks(communicator);
  CheckRefusals(*communicator);
}

// The caller's own communicator, which blocks, as most do.
nccl::Comm NativeComm(const NcclId& id, int rank) {
  const nccl::Library library = OrDie(nccl::Library::Open(Gpu()));
  nccl::Comm comm = nullptr;
  nccl::Config config = {.blocking = 1};
  const auto make = [&] {
    return library.Check(
        "init", library.CommInitRankConfig(&comm, 2, id, rank, &config));
  };
  EXPECT_EQ(library.OnDevice(make), absl::OkStatus());
  return comm;
}

void Wrap(const NcclId& id, int rank) {
  const nccl::Comm comm = NativeComm(id, rank);
  for (int turn = 0; turn < 2; ++turn) {
    const std::shared_ptr<Communicator> wrapped =
        OrDie(WrapNcclCommunicator(Gpu(), comm));
    EXPECT_EQ(wrapped->rank(), rank);
    EXPECT_EQ(wrapped->size(), 2);
    CheckThunks(wrapped);
  }
  EXPECT_EQ(OrDie(nccl::Library::Open(Gpu())).CommDestroy(comm),
            nccl::kSuccess);
}

// Connects with patience, so that only the lone collective is hurried.
std::unique_ptr<Communicator> ConnectedAndImpatient(const NcclId& id,
                                                    int rank) {
  const nccl::Comm comm = NativeComm(id, rank);
  CheckRefusals(*OrDie(WrapNcclCommunicator(Gpu(), comm)));
  return OrDie(WrapNcclCommunicator(Gpu(), comm, {.timeout = Timeout()}));
}

TEST(Nccl, EveryCollectiveIsRightOnTwoRanks) {
  TwoRanks ranks("Everything");
  Everything(ranks.id(), 0);
  EXPECT_EQ(ranks.WaitForChild(), 0);
}

TEST(Nccl, WrapsTheCallersCommunicatorAndLeavesItUsable) {
  TwoRanks ranks("Wrap");
  Wrap(ranks.id(), 0);
  EXPECT_EQ(ranks.WaitForChild(), 0);
}

TEST(Nccl, TimeBehindOtherWorkDoesNotCount) {
  const NcclId id = OrDie(NewNcclId(Gpu()));
  const auto alone =
      OrDie(CreateNcclCommunicator(Gpu(), id, 0, 1, {.timeout = Timeout()}));
  const auto stream = OrDie(Gpu().CreateStream());
  const ScopedDeviceMemory<int> x(&Gpu(), OrDie(Gpu().Allocate(4)));
  const Collective sum = Collective::AllReduce(ElementType::kInt32);
  absl::Status status = alone->Run(*stream, sum, *x, *x);
  status.Update(
      stream->DoHostCallback([] { absl::SleepFor(1.2 * Timeout()); }));
  status.Update(alone->Run(*stream, sum, *x, *x));
  status.Update(stream->BlockHostUntilDone());
  EXPECT_EQ(status, absl::OkStatus());
}

TEST(Nccl, BadArgumentsAreRefused) {
  EXPECT_EQ(CreateNcclCommunicator(Gpu(), {}, 2, 2).status().message(),
            "a communicator of 2 ranks has no rank 2");
  EXPECT_EQ(CreateNcclCommunicator(Gpu(), {}, 0, 2).status().message(),
            "the id must come from NewNcclId");
  EXPECT_EQ(WrapNcclCommunicator(Gpu(), nullptr).status().code(),
            StatusCode::kInvalidArgument);
}

TEST(Nccl, DeadRankGivesAnError) {
  TwoRanks ranks("Dies");
  const auto communicator = ConnectedAndImpatient(ranks.id(), 0);
  EXPECT_EQ(ranks.WaitForChild(), 128 + SIGKILL);
  const absl::Status status = CheckLoneCollective(*communicator, Timeout());
  EXPECT_TRUE(absl::IsDeadlineExceeded(status) || absl::IsUnavailable(status))
      << status;
}

TEST(Nccl, RankThatNeverCallsGivesAnError) {
  TwoRanks ranks("NeverCalls");
  const auto communicator = ConnectedAndImpatient(ranks.id(), 0);
  EXPECT_EQ(CheckLoneCollective(*communicator, Timeout()).code(),
            StatusCode::kDeadlineExceeded);
}

// Where flags are read back, submitting a branch keeps the stream to itself
// until the collective before it has ended. So does a launch on a stream that
// is full.
TEST(Nccl, TimeoutHoldsWhileAnotherCallWaitsForTheStream) {
  TwoRanks ranks("NeverCalls");
  const auto communicator = ConnectedAndImpatient(ranks.id(), 0);
  const auto stream = OrDie(Gpu().CreateStream());
  const ScopedDeviceMemory<int> x(&Gpu(), OrDie(Gpu().Allocate(4)));
  const Collective sum = Collective::AllReduce(ElementType::kInt32);
  const auto branch = OrDie(Gpu().CreateCommandBuffer());
  absl::Status status = branch->BeginIf(*x).status();
  status.Update(branch->AddFill(*x, {0, 4}).status());
  status.Update(branch->End());
  status.Update(branch->Finalize());
  status.Update(branch->Submit(*stream));  // The first loads what it needs.
  status.Update(communicator->Run(*stream, sum, *x, *x));
  ASSERT_EQ(status, absl::OkStatus());

  std::thread holder([&] { branch->Submit(*stream).IgnoreError(); });
  absl::SleepFor(Timeout() / 4);
  status = communicator->Run(*stream, sum, *x, *x);
  holder.join();
  status.Update(stream->BlockHostUntilDone());
  EXPECT_EQ(status.code(), StatusCode::kDeadlineExceeded) << status;
}

TEST(Nccl, ForkedChildGetsAnErrorAndEndsCleanly) {
  auto alone =
      OrDie(CreateNcclCommunicator(Gpu(), OrDie(NewNcclId(Gpu())), 0, 1));
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool refused = absl::IsFailedPrecondition(alone->status());
    alone.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(alone->status(), absl::OkStatus());
}

TEST(Nccl, RankThatNeverStartsGivesAnError) {
  const NcclId id = OrDie(NewNcclId(Gpu()));
  EXPECT_EQ(CreateNcclCommunicator(Gpu(), id, 0, 2, {.timeout = Timeout() / 4})
                .status()
                .code(),
            StatusCode::kDeadlineExceeded);
}

void Vanish(absl::Duration after) {
  const auto communicator = ConnectedAndImpatient(IdOfParent(), 1);
  absl::SleepFor(after);
  raise(SIGKILL);
}

int Main(int argc, char** argv) {
  // NCCL refuses two ranks on one GPU, unless it takes them for two machines.
  // Those then talk over loopback, and nothing else.
  setenv("NCCL_HOSTID", "rank0", /*overwrite=*/0);
  setenv("NCCL_SOCKET_IFNAME", "=lo", /*overwrite=*/1);
  setenv("NCCL_IB_DISABLE", "1", /*overwrite=*/1);
  setenv("NCCL_NET_PLUGIN", "none", /*overwrite=*/1);
  setenv("NCCL_RAS_ENABLE", "0", /*overwrite=*/1);
  unsetenv("NCCL_COMM_ID");
  return TestOrRankMain(argc, argv,
                        {{"Everything", [] { Everything(IdOfParent(), 1); }},
                         {"Wrap", [] { Wrap(IdOfParent(), 1); }},
                         {"Dies", [] { Vanish(Timeout() / 10); }},
                         {"NeverCalls", [] { Vanish(1.5 * Timeout()); }}});
}

}  // namespace
}  // namespace stream_executor::inline v1::testing

int main(int argc, char** argv) {
  return stream_executor::testing::Main(argc, argv);
}
