// Streams, waits between them, events and timers.

#include <algorithm>
#include <atomic>

#include "absl/time/clock.h"
#include "stream_executor/conformance/internal/case.h"

namespace stream_executor::inline v1::conformance {
namespace {

CASE(stream, RunsLaunchesInOrder) {
  const Ints x = t.Upload({1, 2});
  const Gate gate(t, t.stream);
  for (const int digit : {3, 4, 5}) t.Affine(t.stream, x, 10, digit);
  gate.Open();
  EXPECT_HOLDS(x, 1345, 2345);
}

CASE(stream, RunsEveryKindOfWorkInOrder) {
  const Ints x = t.Zeros(1);
  const Ints y = t.Zeros(1);
  const absl::Span<int> host = t.Pinned({0});
  const Gate gate(t, t.stream);
  MUST(t.stream.Memset32(x, 1));
  t.Affine(t.stream, x, 10, 2);
  MUST(t.stream.MemcpyD2D(x, y));
  MUST(t.stream.MemcpyD2H(y, host));
  MUST(t.stream.DoHostCallback([host] { host[0] = host[0] * 10 + 3; }));
  MUST(t.stream.MemcpyH2D(host, x));
  t.Affine(t.stream, x, 10, 4);
  gate.Open();
  EXPECT_HOLDS(x, 1234);
}

CASE(stream, LaunchStartsOnlyAfterEveryBlockOfTheOneBefore) {
  const Ints x = t.Upload(Iota(512));
  MUST(t.stream.Launch(Over(x), t.kernel("churn"), x, 100));
  const Ints last = t.Slice(x, 511, 1);
  t.Affine(t.stream, last, 1, 1);
  EXPECT_HOLDS(last, Churned(511, 100) + 1);
}

CASE(stream, KeepsTheOrderOfALongQueue) {
  const Ints x = t.Zeros(1);
  uint32_t expected = 0;
  for (int i = 0; i < 1500; ++i) {
    t.Affine(t.stream, x, 3, i);
    expected = expected * 3 + i;
  }
  EXPECT_HOLDS(x, static_cast<int>(expected));
}

CASE(stream, QueuesWithoutWaitingForEarlierWork) {
  const Ints x = t.Zeros(1);
  const Gate gate(t, t.stream);
  for (int i = 0; i < 100; ++i) t.Affine(t.stream, x, 1, 1);
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 100);
}

CASE(stream, MakesProgressWithNobodyWaiting) {
  const Ints x = t.Zeros(1);
  const absl::Span<int> host = t.Pinned({0});
  std::atomic<int> seen = 0;
  t.Set(t.stream, x, 8);
  MUST(t.stream.MemcpyD2H(x, host));
  MUST(t.stream.DoHostCallback([&] { seen = host[0]; }));
  EXPECT(t.Eventually([&] { return seen == 8; }));
}

CASE(stream, RunsBesideOneThatIsHeldBack) {
  // Drivers map streams onto a few hardware queues, so some may have to wait.
  const Ints x = t.Zeros(4);
  std::vector<std::pair<Stream*, Event*>> others;
  for (int i = 0; i < 4; ++i)
    others.emplace_back(&t.NewStream(), &t.NewEvent());
  const Gate gate(t, t.stream);
  for (int i = 0; i < 4; ++i) {
    t.Set(*others[i].first, t.Slice(x, i, 1), i + 1);
    MUST(others[i].first->RecordEvent(*others[i].second));
  }
  EXPECT(t.Eventually([&] {
    return std::any_of(others.begin(), others.end(),
                       [&](auto other) { return MUST(other.second->Poll()); });
  }));
  gate.Open();
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_HOLDS(x, 1, 2, 3, 4);
}

CASE(stream, BlockingWaitsForAllItsWork) {
  std::atomic<bool> ran = false;
  const Gate gate(t, t.stream);
  MUST(t.stream.DoHostCallback([&] { ran = true; }));
  t.RunThreads(3, [&](int i) {
    if (i == 0) {
      EXPECT(t.IsHeldBack(t.stream));
      gate.Open();
    } else {
      MUST(t.stream.BlockHostUntilDone());
      EXPECT(ran.load());
    }
  });
}

CASE(stream, SynchronizingTheExecutorWaitsForEveryStream) {
  Stream& other = t.NewStream();
  const Ints x = t.Upload({6});
  const absl::Span<int> host = t.Pinned({0});
  const Gate gate(t, other);
  MUST(other.MemcpyD2H(x, host));
  t.RunThreads(2, [&](int i) {
    if (i == 0) {
      EXPECT(t.IsHeldBack(other));
      gate.Open();
    } else {
      MUST(t.executor.SynchronizeAllActivity());
      EXPECT_EQ(host[0], 6);
    }
  });
}

CASE(stream, OfEachPriorityWorks) {
  const Ints x = t.Zeros(1);
  for (const StreamPriority priority :
       {StreamPriority::kLowest, StreamPriority::kDefault,
        StreamPriority::kHighest}) {
    const auto stream = MUST(t.executor.CreateStream({.priority = priority}));
    EXPECT(stream->priority() == priority && stream->parent() == &t.executor);
    t.Affine(*stream, x, 10, 1);
    MUST(stream->BlockHostUntilDone());
  }
  EXPECT_HOLDS(x, 111);
}

CASE(stream, IdIsNeverReusedAndItsLifetimeExpires) {
  auto stream = MUST(t.executor.CreateStream());
  const uint64_t id = stream->id();
  const std::weak_ptr<const void> lifetime = stream->lifetime();
  EXPECT(!lifetime.expired());
  stream.reset();
  EXPECT(lifetime.expired());
  EXPECT(t.NewStream().id() != id && t.stream.id() != id);
}

CASE(stream, StaysUsableAfterRefusedCalls) {
  const Ints x = t.Upload({1});
  t.Affine(t.stream, x, 10, 2);
  EXPECT_ERROR(
      t.stream.Launch(ThreadDim(0), BlockDim(1), t.kernel("set"), x, 0),
      kInvalidArgument);
  EXPECT_ERROR(t.stream.Fill(x, {0, 3}), kInvalidArgument);
  EXPECT_ERROR(t.stream.MemcpyH2D(nullptr, x, 4), kInvalidArgument);
  t.Affine(t.stream, x, 10, 3);
  EXPECT_HOLDS(x, 123);
}

CASE(stream, WaitsForAnother) {
  Stream& producer = t.NewStream();
  const Ints x = t.Upload({1});
  const Gate gate(t, producer);
  t.Affine(producer, x, 10, 2);
  MUST(t.stream.WaitFor(producer));
  t.Affine(t.stream, x, 10, 3);
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 123);
}

CASE(stream, WaitForItselfOrAnIdleOneDoesNothing) {
  const Ints x = t.Upload({1});
  t.Affine(t.stream, x, 10, 2);
  MUST(t.stream.WaitFor(t.stream));
  MUST(t.stream.WaitFor(t.NewStream()));
  EXPECT_HOLDS(x, 12);
}

CASE(stream, TwoTakeTurnsWithoutDeadlock) {
  Stream* streams[] = {&t.stream, &t.NewStream()};
  const Ints x = t.Zeros(1);
  const Gate gate(t, t.stream);
  for (int digit = 1; digit <= 8; ++digit) {
    MUST(streams[digit % 2]->WaitFor(*streams[1 - digit % 2]));
    t.Affine(*streams[digit % 2], x, 10, digit);
  }
  gate.Open();
  EXPECT_HOLDS(x, 12345678);
}

CASE(stream, WaitsPassAlongAChainOfIdleOnes) {
  std::vector<Stream*> chain;
  for (int i = 0; i < 12; ++i) chain.push_back(&t.NewStream());
  chain.push_back(&t.stream);
  const Ints x = t.Upload({1});
  const Gate gate(t, *chain[0]);
  t.Affine(*chain[0], x, 10, 2);
  for (size_t i = 1; i < chain.size(); ++i)
    MUST(chain[i]->WaitFor(*chain[i - 1]));
  t.Affine(t.stream, x, 10, 3);
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 123);
}

CASE(stream, ForksToManyAndJoinsThem) {
  const Ints x = t.Zeros(16);
  t.Set(t.stream, x, 100);
  for (int i = 0; i < 16; ++i) {
    Stream& branch = t.NewStream();
    MUST(branch.WaitFor(t.stream));
    t.Affine(branch, t.Slice(x, i, 1), 1, i);
    MUST(t.stream.WaitFor(branch));
  }
  EXPECT_EQ(t.Read(x), Iota(16, 100));
}

CASE(stream, WaitsForOneOfAnotherExecutor) {
  StreamExecutor& other = t.NewExecutor();
  Stream& producer = t.NewStream(&other);
  const Ints x = t.Upload({1}, &other);
  MUST(producer.Memset32(x, 1));
  const Gate gate(t, producer);
  MUST(producer.Memset32(x, 2));
  MUST(t.stream.WaitFor(producer));
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 2);
}

CASE(event, NeverRecordedIsComplete) {
  Event& event = t.NewEvent();
  EXPECT(event.parent() == &t.executor);
  EXPECT(MUST(event.Poll()));
  MUST(event.Wait());
  MUST(event.Wait(absl::ZeroDuration()));
  MUST(t.stream.WaitFor(event));
  EXPECT_HOLDS(t.Upload({1}), 1);
}

CASE(event, PollsAsPendingAndThenAsComplete) {
  Event& event = t.NewEvent();
  const Gate gate(t, t.stream);
  MUST(t.stream.RecordEvent(event));
  EXPECT(!MUST(event.Poll()));
  gate.Open();
  EXPECT(t.Eventually([&] { return MUST(event.Poll()); }));
  EXPECT(MUST(event.Poll()));
}

CASE(event, WaitMakesEarlierResultsVisible) {
  Event& event = t.NewEvent();
  const Ints x = t.Upload({3});
  const absl::Span<int> host = t.Pinned({0});
  const Gate gate(t, t.stream);
  MUST(t.stream.MemcpyD2H(x, host));
  MUST(t.stream.RecordEvent(event));
  t.RunThreads(2, [&](int i) {
    if (i == 0) {
      EXPECT(t.IsHeldBack(t.stream));
      gate.Open();
    } else {
      MUST(event.Wait());
      EXPECT_EQ(host[0], 3);
    }
  });
}

CASE(event, TimedWaitRunsOutAndMayBeRepeated) {
  Event& event = t.NewEvent();
  const Gate gate(t, t.stream);
  MUST(t.stream.RecordEvent(event));
  const absl::Time start = absl::Now();
  EXPECT_ERROR(event.Wait(absl::Milliseconds(5)), kDeadlineExceeded);
  EXPECT(absl::Now() - start >= absl::Milliseconds(4));
  EXPECT_ERROR(event.Wait(absl::ZeroDuration()), kDeadlineExceeded);
  EXPECT_ERROR(event.Wait(-absl::Seconds(1)), kDeadlineExceeded);
  gate.Open();
  MUST(event.Wait(absl::Hours(1)));
}

CASE(event, DoesNotCoverLaterWork) {
  Event& event = t.NewEvent();
  t.Set(t.stream, t.Zeros(1), 1);
  MUST(t.stream.RecordEvent(event));
  const Gate gate(t, t.stream);
  MUST(event.Wait());
  EXPECT(t.IsHeldBack(t.stream));
}

CASE(event, HoldsBackEveryStreamThatWaitsForIt) {
  Stream& producer = t.NewStream();
  Stream& second = t.NewStream();
  Event& event = t.NewEvent();
  const Ints x = t.Zeros(2);
  const Gate gate(t, producer);
  t.Set(producer, x, 1);
  MUST(producer.RecordEvent(event));
  MUST(t.stream.WaitFor(event));
  MUST(second.WaitFor(event));
  t.Affine(t.stream, t.Slice(x, 0, 1), 10, 2);
  t.Affine(second, t.Slice(x, 1, 1), 10, 3);
  EXPECT(t.IsHeldBack(second));
  gate.Open();
  MUST(second.BlockHostUntilDone());
  EXPECT_HOLDS(x, 12, 13);
}

CASE(event, StandsForItsLatestRecording) {
  Event& event = t.NewEvent();
  MUST(t.NewStream().RecordEvent(event));
  MUST(event.Wait());
  const Gate gate(t, t.stream);
  MUST(t.stream.RecordEvent(event));
  EXPECT(!MUST(event.Poll()));
}

CASE(event, WaitKeepsTheRecordingOfItsCall) {
  Stream& producer = t.NewStream();
  Stream& idle = t.NewStream();
  Event& event = t.NewEvent();
  const Ints x = t.Upload({1});
  const Gate gate(t, producer);
  t.Affine(producer, x, 10, 2);
  MUST(producer.RecordEvent(event));
  MUST(t.stream.WaitFor(event));
  MUST(idle.RecordEvent(event));
  t.Affine(t.stream, x, 10, 3);
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 123);
}

CASE(event, WaitBeforeTheFirstRecordingIgnoresIt) {
  Event& event = t.NewEvent();
  const Ints x = t.Upload({1});
  const Gate gate(t, t.stream);
  MUST(t.stream.WaitFor(event));
  t.Affine(t.stream, x, 10, 2);
  MUST(t.stream.RecordEvent(event));
  gate.Open();
  EXPECT_HOLDS(x, 12);
}

CASE(event, OneServesManyHandOvers) {
  Stream* streams[] = {&t.stream, &t.NewStream(), &t.NewStream()};
  Event& event = t.NewEvent();
  const Ints x = t.Zeros(1);
  uint32_t expected = 0;
  for (int i = 0; i <= 60; ++i) {
    MUST(streams[i % 3]->WaitFor(event));
    t.Affine(*streams[i % 3], x, 7, i);
    MUST(streams[i % 3]->RecordEvent(event));
    expected = expected * 7 + i;
  }
  EXPECT_HOLDS(x, static_cast<int>(expected));
}

CASE(event, OfAnotherExecutorIsWaitedForButNotRecorded) {
  StreamExecutor& other = t.NewExecutor();
  Stream& producer = t.NewStream(&other);
  Event& event = t.NewEvent(&other);
  EXPECT_ERROR(t.stream.RecordEvent(event), kInvalidArgument);
  const Gate gate(t, producer);
  MUST(producer.RecordEvent(event));
  MUST(t.stream.WaitFor(event));
  EXPECT(t.IsHeldBack(t.stream));
}

CASE(timer, CoversTheWorkBetweenStartAndStop) {
  Timer& timer = t.NewTimer();
  const Ints x = t.Zeros(1);
  const absl::Time before = absl::Now();
  MUST(t.stream.StartTimer(timer));
  t.Set(t.stream, x, 1);
  MUST(t.stream.DoHostCallback([] { absl::SleepFor(absl::Milliseconds(10)); }));
  t.Set(t.stream, x, 2);
  MUST(t.stream.StopTimer(timer));
  const absl::Duration elapsed = MUST(timer.Elapsed());
  EXPECT(elapsed >= absl::Milliseconds(8));
  EXPECT(elapsed <= (absl::Now() - before) * 1.1);
  EXPECT(MUST(timer.Elapsed()) == elapsed);
}

CASE(timer, LeavesOutEarlierWorkAndAnEarlierUse) {
  Timer& timer = t.NewTimer();
  MUST(t.stream.StartTimer(timer));
  const Gate gate(t, t.stream);
  MUST(t.stream.StopTimer(timer));
  MUST(t.stream.StartTimer(timer));
  MUST(t.stream.StopTimer(timer));
  EXPECT(t.IsHeldBack(t.stream));
  const absl::Time opened = absl::Now();
  gate.Open();
  const absl::Duration elapsed = MUST(timer.Elapsed());
  EXPECT(elapsed >= absl::ZeroDuration());
  EXPECT(elapsed <= (absl::Now() - opened) * 1.1);
}

CASE(timer, InnerIsNoLongerThanOuter) {
  Timer& outer = t.NewTimer();
  Timer& inner = t.NewTimer();
  const Ints x = t.Zeros(1);
  MUST(t.stream.StartTimer(outer));
  MUST(t.stream.StartTimer(inner));
  MUST(t.stream.Launch(kOneThread, t.kernel("churn"), x, 20000));
  MUST(t.stream.StopTimer(inner));
  MUST(t.stream.Launch(kOneThread, t.kernel("churn"), x, 20000));
  MUST(t.stream.StopTimer(outer));
  EXPECT(MUST(inner.Elapsed()) > absl::ZeroDuration());
  EXPECT(MUST(inner.Elapsed()) <= MUST(outer.Elapsed()));
}

CASE(timer, MustBeStartedAndThenStopped) {
  Timer& timer = t.NewTimer();
  EXPECT_ERROR(timer.Elapsed(), kFailedPrecondition);
  EXPECT_ERROR(t.stream.StopTimer(timer), kFailedPrecondition);
  MUST(t.stream.StartTimer(timer));
  EXPECT_ERROR(timer.Elapsed(), kFailedPrecondition);
  MUST(t.stream.StopTimer(timer));
  EXPECT(MUST(timer.Elapsed()) >= absl::ZeroDuration());
}

CASE(timer, OfAnotherExecutorIsRefused) {
  Timer& timer = t.NewTimer();
  Stream& theirs = t.NewStream(&t.NewExecutor());
  EXPECT_ERROR(theirs.StartTimer(timer), kInvalidArgument);
  EXPECT_ERROR(timer.Elapsed(), kFailedPrecondition);
  MUST(t.stream.StartTimer(timer));
  EXPECT_ERROR(theirs.StopTimer(timer), kInvalidArgument);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
