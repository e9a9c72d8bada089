#include "stream_executor/tests/collectives/ranks.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <string_view>

#include "absl/time/clock.h"
#include "gtest/gtest.h"
#include "stream_executor/collectives/collective_thunk.h"
#include "stream_executor/platform/base/c_strings.h"
#include "stream_executor/runtime/executable.h"
#include "stream_executor/tests/collectives/elements.h"

#define EXPECT_OK(...) EXPECT_EQ((__VA_ARGS__), absl::OkStatus())

namespace stream_executor::inline v1::testing {
namespace {

using enum ElementType;

// From 1 to 3, some of them negative if the type has a sign.
Numbers InputOf(int rank, size_t count, ElementType type) {
  const bool has_sign = type != kUint8 && type != kUint32 && type != kUint64;
  Numbers numbers;
  for (size_t i = 0; i < count; ++i) {
    const size_t mixed = (i + 1) * 2654435761U * (2 * rank + 1) >> 13;
    const double size = 1.0 + static_cast<double>(mixed % 3);
    numbers.push_back(has_sign && mixed % 5 < 2 ? -size : size);
  }
  return numbers;
}

// One rank's stream and memory.
class Rank {
 public:
  explicit Rank(Communicator& communicator)
      : communicator_(communicator),
        executor_(*communicator.parent()),
        stream_(OrDie(executor_.CreateStream())) {}

  Stream& stream() { return *stream_; }
  int rank() const { return communicator_.rank(); }
  int size() const { return communicator_.size(); }

  DeviceMemoryBase Upload(ElementType type, const Numbers& numbers) {
    const std::string bytes = Encode(type, numbers);
    const DeviceMemoryBase memory = OrDie(executor_.Allocate(bytes.size()));
    memory_.emplace_back(&executor_, memory);
    EXPECT_OK(stream_->MemcpyH2D(bytes.data(), memory, bytes.size()));
    EXPECT_OK(stream_->BlockHostUntilDone());
    return memory;
  }

  Numbers Download(ElementType type, const DeviceMemoryBase& memory) {
    std::string bytes(memory.size(), '\0');
    EXPECT_OK(stream_->MemcpyD2H(memory, bytes.data(), bytes.size()));
    EXPECT_OK(stream_->BlockHostUntilDone());
    return Decode(type, bytes);
  }

  std::vector<Numbers> AllInputs(size_t count, ElementType type) const {
    std::vector<Numbers> inputs;
    inputs.reserve(size());
    for (int i = 0; i < size(); ++i) inputs.push_back(InputOf(i, count, type));
    return inputs;
  }

  DeviceMemoryBase PartOf(const DeviceMemoryBase& whole) const {
    const uint64_t bytes = whole.size() / size();
    return OrDie(whole.ByteSlice(rank() * bytes, bytes));
  }

  void Expect(const Collective& collective, ElementType type,
              const DeviceMemoryBase& source,
              const DeviceMemoryBase& destination, const Numbers& expected) {
    EXPECT_OK(communicator_.Run(*stream_, collective, source, destination));
    EXPECT_TRUE(Download(type, destination) == expected)
        << "rank " << rank() << ", kind " << static_cast<int>(collective.kind)
        << ", type " << static_cast<int>(type) << ", reduction "
        << static_cast<int>(collective.reduction) << ", " << expected.size()
        << " elements" << (source.Overlaps(destination) ? ", in place" : "");
  }

  void CheckReductions(ElementType type, Reduction reduction, size_t part) {
    const std::vector<Numbers> inputs = AllInputs(part * size(), type);
    const Numbers all = Reduce(reduction, inputs);
    const Numbers mine(all.begin() + rank() * part,
                       all.begin() + (rank() + 1) * part);
    const Collective reduce = Collective::AllReduce(type, reduction);
    const Collective scatter = Collective::ReduceScatter(type, reduction);
    DeviceMemoryBase in = Upload(type, inputs[rank()]);
    Expect(reduce, type, in, Upload(type, Numbers(all.size())), all);
    Expect(scatter, type, in, Upload(type, Numbers(part)), mine);
    Expect(reduce, type, in, in, all);
    in = Upload(type, inputs[rank()]);
    Expect(scatter, type, in, PartOf(in), mine);
  }

  void CheckMoves(size_t count) {
    const std::vector<Numbers> inputs = AllInputs(count, kInt8);
    const DeviceMemoryBase in = Upload(kInt8, inputs[rank()]);
    const auto blank = [&](size_t n) { return Upload(kInt8, Numbers(n)); };
    Numbers all;
    for (const Numbers& input : inputs)
      all.insert(all.end(), input.begin(), input.end());
    Expect(Collective::AllGather(), kInt8, in, blank(all.size()), all);
    const DeviceMemoryBase whole = blank(all.size());
    EXPECT_OK(stream_->MemcpyD2D(in, PartOf(whole)));
    Expect(Collective::AllGather(), kInt8, PartOf(whole), whole, all);

    for (int root = 0; root < size(); ++root) {
      Expect(Collective::Broadcast(root), kInt8,
             root == rank() ? in : DeviceMemoryBase(), blank(count),
             inputs[root]);
      const DeviceMemoryBase both = Upload(kInt8, inputs[rank()]);
      Expect(Collective::Broadcast(root), kInt8, both, both, inputs[root]);
    }

    const int next = (rank() + 1) % size();
    const int previous = (rank() + size() - 1) % size();
    Expect(Collective::SendReceive(next, previous), kInt8, in, blank(count),
           inputs[previous]);
    if (rank() > 0) {
      Expect(Collective::Receive(previous), kInt8, {}, blank(count),
             inputs[previous]);
    }
    if (next > 0) {
      EXPECT_OK(communicator_.Run(*stream_, Collective::Send(next), in, {}));
    }
  }

 private:
  Communicator& communicator_;
  StreamExecutor& executor_;
  std::unique_ptr<Stream> stream_;
  std::vector<ScopedDeviceMemory<char>> memory_;
};

}  // namespace

int TestOrRankMain(int argc, char** argv, const Parts& parts) {
  if (argc == 3 && std::string_view(argv[1]) == "--part") {
    parts.at(argv[2])();
    return ::testing::UnitTest::GetInstance()->Failed() ? 1 : 0;
  }
  ::testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

std::vector<std::string> CommandOf(const std::string& part) {
  return {std::filesystem::read_symlink("/proc/self/exe"), "--part", part};
}

Process::Process(std::vector<std::string> command,
                 std::vector<std::string> variables) {
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  EXPECT_EQ(posix_spawn(&id_, command[0].c_str(), nullptr, nullptr,
                        internal::CStrings(command).data(),
                        internal::CStrings(variables).data()),
            0)
      << command[0];
}

int Process::Wait() {
  const absl::Time deadline = absl::Now() + absl::Minutes(2);
  int status = 0;
  if (id_ == 0) return status_;
  while (waitpid(id_, &status, WNOHANG) == 0) {
    if (absl::Now() > deadline) kill(id_, SIGTERM);
    absl::SleepFor(absl::Milliseconds(5));
  }
  id_ = 0;
  return status_ =
             WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void CheckEveryCollective(Communicator& communicator, bool has_halves) {
  Rank rank(communicator);
  for (const ElementType type :
       {kInt8, kUint8, kInt32, kUint32, kInt64, kUint64, kFloat16, kFloat32,
        kFloat64, kBfloat16}) {
    if (!has_halves && (type == kFloat16 || type == kBfloat16)) continue;
    for (const Reduction reduction : {Reduction::kSum, Reduction::kProduct,
                                      Reduction::kMax, Reduction::kMin})
      rank.CheckReductions(type, reduction, /*part=*/13);
  }
  rank.CheckReductions(kFloat32, Reduction::kSum, /*part=*/50'001);
  for (const size_t count : {0, 1, 77, 300'001}) rank.CheckMoves(count);

  // Queued on two streams in turn, with no wait between them.
  Rank other(communicator);
  const DeviceMemoryBase sum = rank.Upload(kInt32, {1});
  const DeviceMemoryBase most = other.Upload(kInt32, {10.0 + rank.rank()});
  double expected = 1;
  for (int turn = 0; turn < 5; ++turn, expected *= rank.size()) {
    EXPECT_OK(communicator.Run(rank.stream(), Collective::AllReduce(kInt32),
                               sum, sum));
    EXPECT_OK(communicator.Run(other.stream(),
                               Collective::AllReduce(kInt32, Reduction::kMax),
                               most, most));
  }
  EXPECT_EQ(rank.Download(kInt32, sum), Numbers{expected});
  EXPECT_EQ(other.Download(kInt32, most), Numbers{9.0 + rank.size()});
  EXPECT_OK(communicator.status());
}

void CheckThunks(const std::shared_ptr<Communicator>& communicator) {
  Rank rank(*communicator);
  const int size = rank.size();
  ExecutableSpec spec;
  const BufferAllocation mine = spec.AddAllocation("mine", 4);
  const BufferAllocation sum = spec.AddAllocation("sum", 4);
  const BufferAllocation passed = spec.AddAllocation("passed", 4);
  const BufferAllocation all = spec.AddAllocation("all", uint64_t{4} * size);
  spec.thunks.Add(CopyThunk(mine, sum));
  spec.thunks.Add(
      CollectiveThunk(communicator, Collective::AllReduce(kInt32), sum, sum));
  spec.thunks.Add(FillThunk(passed, -1));
  spec.thunks.Add(CollectiveThunk(
      communicator,
      Collective::SendReceive(rank.rank() + 1 < size ? rank.rank() + 1 : -1,
                              rank.rank() - 1),
      mine, passed));
  spec.thunks.Add(
      CollectiveThunk(communicator, Collective::AllGather(), passed, all));
  spec.thunks.Add(CopyThunk(sum, mine));
  const std::unique_ptr<Executable> executable =
      OrDie(Executable::Create(std::move(spec)));

  for (const double base : {10, 200}) {
    const BufferAllocations buffers(
        {rank.Upload(kInt32, {base + rank.rank()}), rank.Upload(kInt32, {0}),
         rank.Upload(kInt32, {0}), rank.Upload(kInt32, Numbers(size))});
    EXPECT_OK(executable->Run(rank.stream(), buffers));
    Numbers shifted = {-1};
    for (int i = 0; i + 1 < size; ++i) shifted.push_back(base + i);
    EXPECT_EQ(rank.Download(kInt32, buffers.GetDeviceAddress(all.index())),
              shifted);
    EXPECT_EQ(rank.Download(kInt32, buffers.GetDeviceAddress(mine.index())),
              Numbers{size * (base + (size - 1) / 2.0)});
  }
}

void CheckRefusals(Communicator& communicator) {
  Rank rank(communicator);
  const DeviceMemoryBase memory = rank.Upload(kInt32, Numbers(64));
  const auto bytes = [&](uint64_t offset, uint64_t size) {
    return OrDie(memory.ByteSlice(offset, size));
  };
  const auto refused = [&](const Collective& collective,
                           const DeviceMemoryBase& source,
                           const DeviceMemoryBase& destination,
                           std::string_view reason, Stream* stream = nullptr) {
    const absl::Status status = communicator.Run(
        stream ? *stream : rank.stream(), collective, source, destination);
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << reason;
    EXPECT_NE(status.message().find(reason), std::string::npos) << status;
  };
  const Collective sum = Collective::AllReduce(kInt32);
  refused(sum, bytes(0, 8), bytes(16, 12), "1 times 8 bytes, but it has 12");
  refused(sum, bytes(0, 6), bytes(16, 6), "4-byte elements was given 6 bytes");
  refused(sum, bytes(2, 4), bytes(16, 4), "2 past a multiple");
  refused(sum, bytes(0, 8), bytes(4, 8), "overlap");
  refused(sum, DeviceMemoryBase(nullptr, 4), bytes(0, 4), "null");
  refused(Collective::AllReduce(static_cast<ElementType>(99)), {}, {},
          "unknown");
  refused(Collective::AllGather(), bytes(0, 4), bytes(64, 100),
          "needs a destination of");
  refused(Collective::ReduceScatter(kInt32), bytes(64, 100), bytes(0, 4),
          "needs a source of");
  refused(Collective::Broadcast(-1), memory, memory, "names rank -1");
  refused(Collective::Send(rank.size()), memory, {}, "the ranks are 0 to");
  refused(Collective::Receive(rank.rank()), {}, memory, "with itself");

  StreamExecutor& own = *communicator.parent();
  const auto other =
      OrDie(own.GetPlatform()->CreateExecutor(own.device_ordinal()));
  const ScopedDeviceMemory<char> foreign(other.get(),
                                         OrDie(other->Allocate(4)));
  refused(sum, *foreign, *foreign, "another executor's memory");
  refused(sum, memory, memory, "a stream of another executor",
          OrDie(other->CreateStream()).get());

  // None of that broke the communicator.
  const DeviceMemoryBase one = rank.Upload(kInt32, {1});
  rank.Expect(sum, kInt32, one, one, {1.0 * rank.size()});
}

absl::Status CheckLoneCollective(Communicator& communicator,
                                 absl::Duration timeout) {
  Rank rank(communicator);
  const DeviceMemoryBase one = rank.Upload(kInt32, {1});
  const Collective sum = Collective::AllReduce(kInt32);
  const absl::Time start = absl::Now();
  absl::Status status = communicator.Run(rank.stream(), sum, one, one);
  status.Update(rank.stream().BlockHostUntilDone());
  const absl::Duration taken = absl::Now() - start;
  std::printf("after %s: %s\n", absl::FormatDuration(taken).c_str(),
              status.ToString().c_str());
  std::fflush(stdout);
  EXPECT_FALSE(status.ok());
  if (absl::IsDeadlineExceeded(status)) {
    EXPECT_GE(taken, timeout);
  }

  EXPECT_EQ(communicator.status(), status);
  EXPECT_EQ(communicator.Run(rank.stream(), sum, one, one), status);
  EXPECT_OK(rank.stream().Memset32(one, 5));
  EXPECT_EQ(rank.Download(kInt32, one), Numbers{5});
  return status;
}

}  // namespace stream_executor::inline v1::testing
