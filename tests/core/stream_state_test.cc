#include "stream_executor/platform/internal/streams/stream_state.h"

#include <atomic>
#include <new>
#include <thread>

#include "absl/time/clock.h"
#include "gtest/gtest.h"
#include "stream_executor/layers/wrappers/forwarding.h"

namespace stream_executor::inline v1::internal {
namespace {

// A device whose progress the test sets. Nothing is forwarded.
struct Script {
  int queued = 0;
  int finished = 0;
  bool faulted = false;
  bool capturing = false;
  bool out_of_events = false;
};

struct ScriptedEvent : EventInterface {
  explicit ScriptedEvent(Script& script) : script(script) {}
  absl::StatusOr<bool> Poll() override {
    if (script.finished < covers) return false;
    if (script.faulted) return DeviceFault("trap");
    return true;
  }
  absl::Status Wait() override { return absl::UnimplementedError(""); }
  absl::StatusOr<absl::Duration> ElapsedSince(EventInterface&) override {
    return absl::UnimplementedError("");
  }

  Script& script;
  int covers = 0;
};

struct ScriptedStream : ForwardingStream {
  ScriptedStream(ForwardingExecutor& executor, Script& script)
      : ForwardingStream(executor, nullptr), script(script) {}
  absl::Status Record(EventInterface& event) override {
    EXPECT_FALSE(script.capturing);
    static_cast<ScriptedEvent&>(event).covers = script.queued;
    return absl::OkStatus();
  }
  absl::Status Synchronize() override {
    script.finished = script.queued;
    return absl::OkStatus();
  }
  bool IsCapturing() override { return script.capturing; }

  Script& script;
};

class StreamStateTest : public testing::Test, public ForwardingExecutor {
 protected:
  StreamStateTest() : ForwardingExecutor(nullptr) {}

  absl::StatusOr<std::unique_ptr<EventInterface>> CreateEvent(bool) override {
    if (script_.out_of_events) return absl::ResourceExhaustedError("no event");
    return std::make_unique<ScriptedEvent>(script_);
  }

  StreamState Make(StreamState::Role role) {
    return {*this,
            {},
            std::make_shared<Health>([] { return std::string(); }),
            std::make_unique<ScriptedStream>(*this, script_),
            role};
  }

  Ticket QueueWork(StreamState& stream) {
    const absl::Status status = stream.Queue([&](StreamInterface&) {
      script_.queued += script_.capturing ? 0 : 1;
      return absl::OkStatus();
    });
    EXPECT_TRUE(status.ok());
    return stream.TakeTicket();
  }

  static bool Reaches(StreamState& stream, Ticket ticket) {
    stream.Poll(ticket);
    return stream.KnownToHaveReached(ticket);
  }

  Script script_;
};

TEST_F(StreamStateTest, FaultSeenOnAnOldMarkSaysNothingOfLaterWork) {
  StreamState stream = Make(StreamState::Role::kOwned);
  const Ticket first = QueueWork(stream);
  EXPECT_FALSE(Reaches(stream, first));
  const Ticket second = QueueWork(stream);
  script_.finished = 1;
  script_.faulted = true;
  EXPECT_FALSE(Reaches(stream, second));
  EXPECT_TRUE(stream.KnownToHaveReached(first));
  EXPECT_TRUE(stream.health().faulted());
  script_.finished = 2;
  EXPECT_TRUE(Reaches(stream, second));
}

TEST_F(StreamStateTest, WrapperDroppedInACaptureStillWaitsForEarlierWork) {
  StreamState stream = Make(StreamState::Role::kWrapped);
  const Ticket ticket = QueueWork(stream);
  script_.capturing = true;
  stream.Detach();
  EXPECT_FALSE(Reaches(stream, ticket));
  script_.capturing = false;
  EXPECT_FALSE(Reaches(stream, ticket));
  script_.finished = 1;
  EXPECT_TRUE(Reaches(stream, ticket));
}

TEST_F(StreamStateTest, WrapperThatOnlyCapturedLetsGoAtOnce) {
  StreamState stream = Make(StreamState::Role::kWrapped);
  script_.capturing = true;
  const Ticket ticket = QueueWork(stream);
  stream.Detach();
  EXPECT_TRUE(stream.KnownToHaveReached(ticket));
}

TEST_F(StreamStateTest, LackOfEventsIsNoFault) {
  StreamState stream = Make(StreamState::Role::kOwned);
  const Ticket ticket = QueueWork(stream);
  script_.out_of_events = true;
  while (!Reaches(stream, ticket)) {
  }
  EXPECT_EQ(script_.finished, 1);
  EXPECT_FALSE(stream.health().faulted());
}

TEST_F(StreamStateTest, StaysUsableAfterTheHostRanOutOfMemory) {
  StreamState stream = Make(StreamState::Role::kOwned);
  EXPECT_TRUE(absl::IsResourceExhausted(stream.Queue(
      [](StreamInterface&) -> absl::Status { throw std::bad_alloc(); })));
  QueueWork(stream);
  EXPECT_EQ(script_.queued, 1);
}

TEST(QueueLock, HolderThatLoopsGivesWayToAnOverdueWaiter) {
  QueueLock lock;
  std::atomic<int> turns = 0;
  std::atomic<bool> done = false;
  const std::jthread holder([&] {
    while (!done) {
      lock.Lock();
      ++turns;
      absl::SleepFor(absl::Microseconds(500));
      lock.Unlock();
    }
  });
  for (int i = 0; i < 20; ++i) {
    for (const int before = turns; turns == before;) std::this_thread::yield();
    lock.Lock();
    lock.Unlock();
  }
  done = true;
  EXPECT_LT(turns, 20'000);
}

}  // namespace
}  // namespace stream_executor::inline v1::internal
