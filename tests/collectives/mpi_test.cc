// Collectives on MPICH, among processes of this machine.

#include "stream_executor/collectives/mpi.h"

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "absl/time/clock.h"
#include "gtest/gtest.h"
#include "stream_executor/collectives/internal/mpi_library.h"
#include "stream_executor/collectives/nccl.h"
#include "stream_executor/tests/collectives/ranks.h"

#define MPI(function)                                                \
  reinterpret_cast<decltype(&MPI_##function)>(                       \
      dlsym(dlopen(std::getenv("STREAMEXEC_MPI_LIBRARY"), RTLD_NOW), \
            "MPI_" #function))

namespace stream_executor::inline v1::testing {
namespace {

using absl::StatusCode;

constexpr absl::Duration kTimeout = absl::Milliseconds(500);

StreamExecutor& Host() { return *OrDie(SelectExecutor("host")); }
bool IsFirstRank() { return std::string_view(std::getenv("PMI_RANK")) == "0"; }

// How a part that leaves MPI unfinalised tells of its success.
std::string MarkPath() { return ::testing::TempDir() + "passed"; }
void MarkIfPassed() {
  if (!::testing::UnitTest::GetInstance()->Failed()) std::ofstream{MarkPath()};
}
void AwaitTheOtherRank() {
  for (int i = 0; i < 6000 && !std::filesystem::exists(MarkPath()); ++i)
    absl::SleepFor(absl::Milliseconds(5));
  std::_Exit(0);
}

int RunRanks(int ranks, const std::string& part) {
  std::filesystem::remove(MarkPath());
  std::vector<std::string> command = CommandOf(part);
  command.insert(command.begin(),
                 {std::getenv("MPIEXEC"), "-n", std::to_string(ranks)});
  return Process(command).Wait();
}

bool FirstRankPasses(const std::string& part) {
  RunRanks(2, part);
  return std::filesystem::exists(MarkPath());
}

// Only the collective gets the short timeout: starting may take longer.
std::unique_ptr<Communicator> ImpatientWorld() {
  const auto patient = OrDie(CreateMpiCommunicator(Host()));
  MPI(Barrier)(MPI_COMM_WORLD);
  return OrDie(CreateMpiCommunicator(Host(), {.timeout = 4 * kTimeout}));
}

void Everything() {
  EXPECT_TRUE(StartedByMpiLauncher());
  const std::shared_ptr<Communicator> world =
      OrDie(CreateMpiCommunicator(Host()));
  EXPECT_EQ(std::to_string(world->size()), std::getenv("PMI_SIZE"));
  CheckEveryCollective(*world, /*has_halves=*/false);
  CheckThunks(world);
  CheckRefusals(*world);

  const auto stream = OrDie(Host().CreateStream());
  const DeviceMemoryBase huge = Host().WrapMemory(&Host(), uint64_t{1} << 31);
  EXPECT_EQ(world->Run(*stream, Collective::Broadcast(0), huge, huge).code(),
            StatusCode::kInvalidArgument);
  // A type doesn't lift the limit on bytes.
  Collective typed = Collective::Broadcast(0);
  typed.type = ElementType::kFloat64;
  EXPECT_EQ(world->Run(*stream, typed, huge, huge).code(),
            StatusCode::kInvalidArgument);
  const DeviceMemoryBase half = OrDie(huge.ByteSlice(0, 2));
  EXPECT_EQ(world
                ->Run(*stream, Collective::AllReduce(ElementType::kFloat16),
                      half, half)
                .code(),
            StatusCode::kUnimplemented);
}

// The stand-in ends the process if a host function calls it.
void CallsTheGpusDriver() {
  static StreamExecutor& gpu = *OrDie(SelectExecutor("cuda"));
  const auto world = OrDie(CreateMpiCommunicator(gpu));
  // As an MPI that knows CUDA does, for each buffer.
  const_cast<internal::MpiApi*>(OrDie(internal::OpenMpi(false, kTimeout)))
      ->Ibcast = [](void* buffer, auto... rest) {
    EXPECT_TRUE(gpu.DeviceMemoryUsage().ok());
    return MPI(Ibcast)(buffer, rest...);
  };
  const auto stream = OrDie(gpu.CreateStream());
  const ScopedDeviceMemory<char> x(&gpu, OrDie(gpu.Allocate(4)));
  EXPECT_EQ(world->Run(*stream, Collective::Broadcast(0), *x, *x),
            absl::OkStatus());
  EXPECT_EQ(stream->BlockHostUntilDone(), absl::OkStatus());
}

void Wrap() {
  EXPECT_EQ(WrapMpiCommunicator(Host(), MPI_COMM_WORLD).status().code(),
            StatusCode::kFailedPrecondition);
  int level = 0;
  int rank = 0;
  MPI_Comm half = MPI_COMM_NULL;
  MPI(Init_thread)(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  MPI(Comm_rank)(MPI_COMM_WORLD, &rank);
  MPI(Comm_split)(MPI_COMM_WORLD, rank % 2, rank, &half);
  const std::shared_ptr<Communicator> wrapped =
      OrDie(WrapMpiCommunicator(Host(), half));
  EXPECT_EQ(wrapped->rank(), rank / 2);
  EXPECT_EQ(wrapped->size(), rank % 2 == 0 ? 2 : 1);
  CheckThunks(wrapped);

  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI(Comm_get_errhandler)(half, &handler);
  EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);
  MPI_Comm between = MPI_COMM_NULL;
  MPI(Intercomm_create)(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
  EXPECT_EQ(WrapMpiCommunicator(Host(), between).status().code(),
            StatusCode::kInvalidArgument);

  // The caller still owns both, and may end them first.
  EXPECT_EQ(MPI(Comm_free)(&half), MPI_SUCCESS);
  EXPECT_EQ(MPI(Finalize)(), MPI_SUCCESS);
}

void SingleThreaded() {
  MPI(Init)(nullptr, nullptr);
  const absl::Status status = CreateMpiCommunicator(Host()).status();
  EXPECT_NE(status.message().find("MPI_THREAD_MULTIPLE"), std::string::npos);
  MPI(Finalize)();
}

void NeverStarts() {
  if (!IsFirstRank()) AwaitTheOtherRank();
  EXPECT_EQ(
      CreateMpiCommunicator(Host(), {.timeout = kTimeout}).status().code(),
      StatusCode::kDeadlineExceeded);
  MarkIfPassed();
}

void NeverCalls() {
  const auto world = ImpatientWorld();
  if (!IsFirstRank()) AwaitTheOtherRank();
  EXPECT_EQ(CheckLoneCollective(*world, 4 * kTimeout).code(),
            StatusCode::kDeadlineExceeded);
  MarkIfPassed();
}

// The launcher would end every rank if its own child died, so the rank is that
// child's child.
void Dies() {
  if (!IsFirstRank() && fork() != 0) AwaitTheOtherRank();
  const auto world = ImpatientWorld();
  if (!IsFirstRank()) raise(SIGKILL);
  CheckLoneCollective(*world, 4 * kTimeout).IgnoreError();
  MarkIfPassed();
}

// Rank 1 sends `bytes`, and never returns. Rank 0 receives 8.
absl::Status ReceiveEightOf(uint64_t bytes) {
  const auto world = OrDie(CreateMpiCommunicator(Host()));
  const auto stream = OrDie(Host().CreateStream());
  const DeviceMemoryBase memory =
      OrDie(Host().Allocate(IsFirstRank() ? 8 : bytes));
  absl::Status status = world->Run(
      *stream, IsFirstRank() ? Collective::Receive(1) : Collective::Send(0),
      memory, memory);
  status.Update(stream->BlockHostUntilDone());
  if (!IsFirstRank()) AwaitTheOtherRank();
  return status;
}

void SendsTooLittle() {
  EXPECT_EQ(ReceiveEightOf(4).message(),
            "a receive of 8 bytes got 4 from rank 1");
  MarkIfPassed();
}

void SendsTooMuch() {
  EXPECT_NE(ReceiveEightOf(16).message().find("truncated"), std::string::npos);
  MarkIfPassed();
}

// MPICH has room for about 2,000.
void MakesTooMany() {
  std::vector<absl::StatusOr<std::unique_ptr<Communicator>>> made;
  do {
    made.push_back(CreateMpiCommunicator(Host()));
  } while (made.back().ok() && made.size() < 100'000);
  EXPECT_GT(made.size(), 1000);
  EXPECT_EQ(made.back().status().code(), StatusCode::kInternal);
  MarkIfPassed();
}

// The second rank starts its collectives only once the first is exiting.
void ExitsWithCollectivesQueued() {
  const auto world = OrDie(CreateMpiCommunicator(Host()));
  const auto stream = OrDie(Host().CreateStream());
  const DeviceMemoryBase x = OrDie(Host().Allocate(4));
  if (!IsFirstRank()) absl::SleepFor(kTimeout);
  absl::Status status;
  for (int i = 0; i < 100; ++i)
    status.Update(
        world->Run(*stream, Collective::AllReduce(ElementType::kInt32), x, x));
  if (!IsFirstRank()) status.Update(stream->BlockHostUntilDone());
  std::exit(status.ok() ? 0 : 1);
}

void HasNoLibrary() {
  setenv("STREAMEXEC_MPI_LIBRARY", "/no/libmpi.so", /*overwrite=*/1);
  const absl::Status status = CreateMpiCommunicator(Host()).status();
  EXPECT_EQ(status.code(), StatusCode::kUnavailable);
  EXPECT_NE(status.message().find("install MPICH"), std::string::npos);
}

TEST(Mpi, EveryCollectiveIsRightOnOneRank) {
  EXPECT_EQ(RunRanks(1, "Everything"), 0);
}
TEST(Mpi, EveryCollectiveIsRightOnThreeRanks) {
  EXPECT_EQ(RunRanks(3, "Everything"), 0);
}
TEST(Mpi, MayCallTheGpusDriver) {
  EXPECT_EQ(RunRanks(1, "CallsTheGpusDriver"), 0);
}
TEST(Mpi, WrapsTheCallersCommunicator) { EXPECT_EQ(RunRanks(3, "Wrap"), 0); }
TEST(Mpi, RefusesAnMpiThatOnlyOneThreadMayCall) {
  EXPECT_EQ(RunRanks(1, "SingleThreaded"), 0);
}
TEST(Mpi, RankThatNeverStartsGivesAnError) {
  EXPECT_TRUE(FirstRankPasses("NeverStarts"));
}
TEST(Mpi, RankThatNeverCallsGivesAnError) {
  EXPECT_TRUE(FirstRankPasses("NeverCalls"));
}
TEST(Mpi, DeadRankGivesAnError) { EXPECT_TRUE(FirstRankPasses("Dies")); }
TEST(Mpi, ShortMessageGivesAnError) {
  EXPECT_TRUE(FirstRankPasses("SendsTooLittle"));
}
TEST(Mpi, LongMessageGivesAnError) {
  EXPECT_TRUE(FirstRankPasses("SendsTooMuch"));
}
TEST(Mpi, OneCommunicatorTooManyGivesAnError) {
  RunRanks(1, "MakesTooMany");
  EXPECT_TRUE(std::filesystem::exists(MarkPath()));
}
TEST(Mpi, ExitWaitsForQueuedCollectives) {
  EXPECT_EQ(RunRanks(2, "ExitsWithCollectivesQueued"), 0);
}
TEST(Mpi, MissingLibrarySaysWhatToInstall) {
  EXPECT_EQ(Process(CommandOf("HasNoLibrary")).Wait(), 0);
}

TEST(Mpi, BadArgumentsAreRefusedBeforeMpiSeesThem) {
  EXPECT_FALSE(StartedByMpiLauncher());
  for (const intptr_t handle : {intptr_t{MPI_COMM_NULL}, intptr_t{MPI_INT},
                                intptr_t{0}, intptr_t{1} << 40}) {
    EXPECT_EQ(WrapMpiCommunicator(Host(), handle).status().code(),
              StatusCode::kInvalidArgument);
  }
  EXPECT_EQ(CreateMpiCommunicator(Host(), {.timeout = {}}).status().code(),
            StatusCode::kInvalidArgument);
}

TEST(Nccl, IsNotForTheHost) {
  EXPECT_EQ(NewNcclId(Host()).status().code(), StatusCode::kUnimplemented);
}

}  // namespace
}  // namespace stream_executor::inline v1::testing

int main(int argc, char** argv) {
  // NOLINTNEXTLINE(google-build-using-namespace)
  using namespace stream_executor::testing;
  return TestOrRankMain(
      argc, argv,
      {{"Everything", Everything},
       {"CallsTheGpusDriver", CallsTheGpusDriver},
       {"Wrap", Wrap},
       {"SingleThreaded", SingleThreaded},
       {"NeverStarts", NeverStarts},
       {"NeverCalls", NeverCalls},
       {"Dies", Dies},
       {"SendsTooLittle", SendsTooLittle},
       {"SendsTooMuch", SendsTooMuch},
       {"MakesTooMany", MakesTooMany},
       {"ExitsWithCollectivesQueued", ExitsWithCollectivesQueued},
       {"HasNoLibrary", HasNoLibrary}});
}
