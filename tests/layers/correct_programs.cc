// Programs on which the checker must stay silent, and a comparison of its
// verdicts with those of a plain model.

#include <algorithm>
#include <bitset>
#include <random>
#include <thread>

#include "stream_executor/tests/layers/fixture.h"
#include "stream_executor/tests/layers/kernels.h"
#include "stream_executor/tests/layers/stateful.h"

namespace stream_executor::inline v1::layers_test {
namespace {

using NoFinding = CheckedTest;

TEST_F(NoFinding, AfterEachKindOfHostWait) {
  const Ints x = Zeros();
  const auto timer = Must(executor->CreateTimer());
  const std::function<void(std::unique_ptr<Stream>&)> waits[] = {
      [&](auto& stream) { Must(stream->BlockHostUntilDone()); },
      [&](auto& stream) { stream.reset(); },
      [&](auto&) { Must(event->Wait()); },
      [&](auto&) { Must(event->Wait(absl::Minutes(1))); },
      [&](auto&) { Must(timer->Elapsed()); },
      [&](auto&) { Must(executor->SynchronizeAllActivity()); },
      [&](auto&) {
        while (!Must(event->Poll())) std::this_thread::yield();
      },
      [&](auto& stream) {
        Must(a->WaitFor(*stream));
        Must(a->BlockHostUntilDone());
      }};
  for (const auto& wait : waits) {
    auto stream = Must(executor->CreateStream());
    Must(stream->StartTimer(*timer));
    Must(stream->MemZero(x));
    Must(stream->StopTimer(*timer));
    Must(stream->RecordEvent(*event));
    wait(stream);
    EXPECT_EQ(b->MemZero(x), absl::OkStatus()) << &wait - waits;
    Must(b->BlockHostUntilDone());
  }
}

TEST_F(NoFinding, WhenAReadArgumentIsAlsoWritten) {
  const Ints x = Zeros();
  Must(Increment(*a, x, x));
  EXPECT_EQ(Read(x), Values(kCount, 1));
}

TEST_F(NoFinding, WhenTheExecutorFreesWhatStreamsStillUse) {
  const Ints x = Must(executor->AllocateArray<int>(kCount)), y = Zeros();
  Gate gate(*a);
  Must(a->Memset32(x, 4));
  Must(Increment(*a, x, y));
  Must(executor->Deallocate(x));
  gate.Open();
  EXPECT_EQ(Read(y), Values(kCount, 5));
}

TEST_F(NoFinding, WhenACallbackFrees) {
  const Ints x = Must(a->AllocateArray<int>(kCount));
  Must(a->MemZero(x));
  Must(a->DoHostCallbackWithStatus([&] { return a->Deallocate(x); }));
  Must(a->BlockHostUntilDone());
  EXPECT_EQ(executor->GetAllocatorStatistics().live_allocations, 0);
}

TEST_F(NoFinding, WhenThreadsWriteNeighbouringSlices) {
  constexpr int kThreads = 4;
  const Ints all = Zeros(kThreads * kCount);
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&, part = *all.Slice(i * kCount, kCount)] {
      const auto stream = Must(executor->CreateStream());
      for (int turn = 0; turn < 50; ++turn)
        EXPECT_EQ(Increment(*stream, part, part), absl::OkStatus());
    });
  }
  threads.clear();
  EXPECT_EQ(Read(all), Values(kThreads * kCount, 50));
}

TEST_F(NoFinding, OnMemoryWrittenThroughAPlainPointer) {
  if (!executor->GetDeviceDescription().capabilities.indirect_addressing)
    GTEST_SKIP() << "the device's kernels take no plain pointers";
  const Ints x = Unwritten(2 * kCount);
  Must(a->MemZero(*x.Slice(0, kCount)));
  Must(a->Launch(kAllThreads, *increment, ConstInts(*x.Slice(0, kCount)),
                 x.base() + kCount));
  EXPECT_EQ(Read(x).back(), 1);
}

TEST_F(NoFinding, WhenAModuleIsLoadedAgain) {
  if (!executor->GetDeviceDescription().capabilities.module_globals)
    GTEST_SKIP() << "the device has no module globals";
  for (Stream* stream : {a.get(), b.get(), a.get()}) {
    const ModuleHandle handle = Must(executor->LoadModule(Stateful()));
    EXPECT_EQ(stream->MemZero(Must(executor->GetSymbol<int>("table", handle))),
              absl::OkStatus());
    Must(executor->UnloadModule(handle));
    Must(executor->TrimMemory());
  }
}

// In each pair, the order passes through the other executor and back.
TEST_F(NoFinding, BesideExecutorsWithOtherLayers) {
  const std::string trace = testing::TempDir() + "beside.json";
  const ExecutorOptions kinds[] = {{},
                                   {.check = true},
                                   {.trace_file = trace},
                                   {.check = true, .trace_file = trace}};
  for (const ExecutorOptions& first : kinds) {
    for (const ExecutorOptions& second : kinds) {
      Rig ours(first), theirs(second);
      const Ints x = ours.Zeros(), y = ours.Unwritten();
      if (ours.executor->CanEnablePeerAccess(*theirs.executor))
        Must(ours.executor->EnablePeerAccess(*theirs.executor));
      Must(ours.Increment(*ours.b, x, x));
      Must(theirs.a->WaitFor(*ours.b));
      Must(theirs.a->MemcpyD2D(x, y));
      Must(ours.a->WaitFor(*theirs.a));
      Must(ours.Increment(*ours.a, y, x));
      EXPECT_EQ(ours.Read(x), Values(kCount, 2));
      EXPECT_EQ(ours.Read(y), Values(kCount, 1));
    }
  }
}

TEST_F(NoFinding, OnAnExecutableWithChainsAndALoop) {
  ExecutableSpec spec;
  const ModuleId kernels = spec.AddModule("kernels", Kernels());
  const BufferAllocation turns = spec.AddAllocation("turns", 4);
  const BufferAllocation x = spec.AddAllocation("x", 8 * kCount);
  ThunkSequence body;
  for (const uint64_t offset : {0, 4 * kCount}) {
    const BufferAllocation::Slice half(x, offset, 4 * kCount);
    body.Add(KernelThunk(kernels, "increment", kAllThreads,
                         {stream_executor::Read(half), Write(half)}));
  }
  body.Add(KernelThunk(kernels, "count_down", kOneThread, {Write(turns)}));
  spec.thunks.Add(FillThunk(turns, 3));
  spec.thunks.Add(FillThunk(x, 10));
  spec.thunks.Add(WhileThunk(turns, std::move(body)));
  const auto executable = Must(Executable::Create(std::move(spec)));
  for (int run = 0; run < 2; ++run) {
    const Ints memory = Unwritten(2 * kCount);
    Must(executable->Run(*a, BufferAllocations({Unwritten(1), memory})));
    EXPECT_EQ(Read(memory), Values(2 * kCount, 13));
  }
}

TEST_F(NoFinding, LeaksCanBeAskedForOnlyWithTheChecker) {
  EXPECT_TRUE(absl::IsFailedPrecondition(NewExecutor({})->CheckForLeaks()));
}

// The model keeps every operation, and the set of all that precede each.
class Model : public CheckedTest {
 protected:
  static constexpr size_t kSteps = 600;
  using Set = std::bitset<kSteps>;
  struct Copy {
    Ints source;
    Ints destination;
  };

  int Below(int limit) { return static_cast<int>(random_() % limit); }

  Copy AnyCopy() {
    const int count = 1 + Below(8);
    while (true) {
      const Copy copy = {*memory_.Slice(Below(256 - count), count),
                         *memory_.Slice(Below(256 - count), count)};
      if (!copy.source.Overlaps(copy.destination)) return copy;
    }
  }

  bool Races(const Copy& copy, const Set& before) const {
    for (size_t i = 0; i < copies_.size(); ++i) {
      if (!before[i] && (copy.source.Overlaps(copies_[i].destination) ||
                         copy.destination.Overlaps(copies_[i].destination) ||
                         copy.destination.Overlaps(copies_[i].source)))
        return true;
    }
    return false;
  }

  const Ints memory_ = Zeros(256);
  std::vector<Copy> copies_;
  std::mt19937 random_;
};

TEST_F(Model, AgreesOnRandomStreams) {
  const auto c = Must(executor->CreateStream());
  Stream* const streams[] = {a.get(), b.get(), c.get()};
  Set of_stream[3], of_event, of_host;
  int races = 0;
  for (size_t step = 0; step < kSteps; ++step) {
    const int i = Below(3);
    if (const int choice = Below(40); choice < 3) {
      Must(streams[i]->RecordEvent(*event));
      of_event = of_stream[i];
    } else if (choice < 6) {
      Must(streams[i]->WaitFor(*event));
      of_stream[i] |= of_event;
    } else if (choice == 6) {
      Must(streams[i]->BlockHostUntilDone());
      of_host |= of_stream[i];
    } else {
      const Copy copy = AnyCopy();
      const absl::Status status =
          streams[i]->MemcpyD2D(copy.source, copy.destination);
      ASSERT_EQ(!status.ok(), Races(copy, of_stream[i] | of_host)) << status;
      races += !status.ok();
      if (!status.ok()) continue;
      of_stream[i].set(copies_.size());
      copies_.push_back(copy);
    }
  }
  EXPECT_GT(races, 50);
  EXPECT_GT(copies_.size(), 50);
}

TEST_F(Model, AgreesOnRandomGraphs) {
  int racy = 0;
  constexpr int kGraphs = 100;
  for (int graph = 0; graph < kGraphs; ++graph) {
    const auto commands = Must(executor->CreateCommandBuffer());
    std::vector<CommandBuffer::Node> nodes;
    std::vector<Set> reached;
    bool races = false;
    for (copies_.clear(); copies_.size() < 16;) {
      std::vector<CommandBuffer::Node> after;
      Set before;
      for (size_t i = 0; i < nodes.size(); ++i) {
        if (Below(5) >= 3) continue;
        after.push_back(nodes[i]);
        before |= reached[i];
      }
      const Copy copy = AnyCopy();
      races |= Races(copy, before);
      reached.push_back(before.set(copies_.size()));
      copies_.push_back(copy);
      nodes.push_back(
          Must(commands->AddCopy(copy.source, copy.destination, after)));
    }
    Must(commands->Finalize());
    const absl::Status status = commands->Submit(*a);
    ASSERT_EQ(!status.ok(), races) << status;
    racy += races;
  }
  EXPECT_GT(racy, 10);
  EXPECT_LT(racy, kGraphs - 10);
}

}  // namespace
}  // namespace stream_executor::inline v1::layers_test
