// Host callbacks: their order, their errors, and what they may call.

#include <stdexcept>

#include "stream_executor/conformance/internal/case.h"

namespace stream_executor::inline v1::conformance {
namespace {

// Runs `call` in a callback of t.stream, and gives its result.
absl::Status InCallback(Case& t, absl::FunctionRef<absl::Status()> call) {
  absl::Status status = absl::UnknownError("the callback didn't run");
  MUST(t.stream.DoHostCallback([&] { status = call(); }));
  MUST(t.stream.BlockHostUntilDone());
  return status;
}

CASE(callback, EachRunsOnceAndInOrder) {
  Values order;
  for (int i = 0; i < 50; ++i)
    MUST(t.stream.DoHostCallback([&order, i] { order.push_back(i); }));
  MUST(t.stream.BlockHostUntilDone());
  EXPECT_EQ(order, Iota(50));
}

CASE(callback, WaitsForEarlierWork) {
  Stream& producer = t.NewStream();
  const Ints x = t.Upload({4});
  const absl::Span<int> host = t.Pinned({0});
  int seen = 0;
  const Gate gate(t, producer);
  MUST(producer.MemcpyD2H(x, host));
  MUST(t.stream.WaitFor(producer));
  MUST(t.stream.DoHostCallback([&] { seen = host[0]; }));
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  MUST(t.stream.BlockHostUntilDone());
  EXPECT_EQ(seen, 4);
}

CASE(callback, MayBeMoveOnlyAndIsDestroyedAfterItRuns) {
  auto shared = std::make_shared<int>(3);
  int seen = 0;
  MUST(t.stream.DoHostCallback(
      [&seen, shared, owned = std::make_unique<int>(4)] {
        seen = *shared * *owned;
      }));
  MUST(t.stream.BlockHostUntilDone());
  EXPECT_EQ(seen, 12);
  EXPECT_EQ(shared.use_count(), 1);
}

CASE(callback, EmptyOneIsRefused) {
  EXPECT_ERROR(t.stream.DoHostCallback(nullptr), kInvalidArgument);
  EXPECT_ERROR(t.stream.DoHostCallbackWithStatus(nullptr), kInvalidArgument);
}

CASE(callback, ErrorIsReturnedOnceAndLaterWorkRuns) {
  const Ints x = t.Zeros(1);
  MUST(t.stream.DoHostCallbackWithStatus([] { return absl::OkStatus(); }));
  MUST(t.stream.DoHostCallbackWithStatus(
      [] { return absl::DataLossError("the disk is gone"); }));
  t.Set(t.stream, x, 5);
  EXPECT_ERROR(t.stream.BlockHostUntilDone(), kDataLoss, "the disk is gone");
  EXPECT_HOLDS(x, 5);
}

CASE(callback, FirstOfTwoErrorsIsReturned) {
  for (const char* text : {"first", "second"})
    MUST(t.stream.DoHostCallback([text] { return absl::AbortedError(text); }));
  EXPECT_ERROR(t.stream.BlockHostUntilDone(), kAborted, "first");
}

CASE(callback, ErrorStaysOnItsOwnStream) {
  Stream& failing = t.NewStream();
  MUST(failing.DoHostCallbackWithStatus(
      [] { return absl::AbortedError("mine"); }));
  MUST(t.stream.WaitFor(failing));
  EXPECT_HOLDS(t.Upload({1}), 1);
  EXPECT_ERROR(failing.BlockHostUntilDone(), kAborted, "mine");
}

CASE(callback, ExceptionBecomesAnError) {
  MUST(t.stream.DoHostCallback(
      [] { throw std::runtime_error("out of cheese"); }));
  EXPECT_ERROR(t.stream.BlockHostUntilDone(), kInternal, "out of cheese");
  MUST(t.stream.DoHostCallback([] { throw 7; }));
  EXPECT_ERROR(t.stream.BlockHostUntilDone(), kInternal);
  EXPECT_HOLDS(t.Upload({1}), 1);
}

CASE(callback, ThatWaitsForItsOwnStreamGetsAnError) {
  EXPECT_ERROR(InCallback(t, [&] { return t.stream.BlockHostUntilDone(); }),
               kFailedPrecondition, "callback");
  EXPECT_ERROR(
      InCallback(t, [&] { return t.executor.SynchronizeAllActivity(); }),
      kFailedPrecondition, "callback");
  EXPECT_ERROR(InCallback(t, [&] { return t.executor.TrimMemory(); }),
               kFailedPrecondition, "callback");
}

CASE(callback, ThatWaitsForALaterEventGetsAnError) {
  Event& event = t.NewEvent();
  absl::Status status;
  const Gate gate(t, t.stream);
  MUST(t.stream.DoHostCallback([&] { status = event.Wait(); }));
  MUST(t.stream.RecordEvent(event));
  gate.Open();
  MUST(t.stream.BlockHostUntilDone());
  EXPECT_ERROR(status, kFailedPrecondition, "callback");
}

CASE(callback, ThatQueuesWorkGetsAnError) {
  const Ints x = t.Upload({1});
  Stream& other = t.NewStream();
  const Kernel& set = t.kernel("set");
  EXPECT_ERROR(
      InCallback(t, [&] { return t.stream.Launch(kOneThread, set, x, 2); }),
      kFailedPrecondition, "callback");
  EXPECT_ERROR(InCallback(t, [&] { return other.MemZero(x); }),
               kFailedPrecondition, "callback");
  EXPECT_ERROR(InCallback(t, [&] { return t.stream.DoHostCallback([] {}); }),
               kFailedPrecondition, "callback");
  EXPECT_HOLDS(x, 1);
}

CASE(callback, ThatNeedsTheDriverGetsAnError) {
  StreamExecutor& fresh = t.NewExecutor();
  const MultiModuleLoaderSpec spec = t.Spec(Module::kSmall);
  EXPECT_ERROR(InCallback(t, [&] { return fresh.LoadModule(spec).status(); }),
               kFailedPrecondition, "callback");
  EXPECT_ERROR(InCallback(t, [&] { return fresh.Allocate(4).status(); }),
               kFailedPrecondition, "callback");
  EXPECT_ERROR(InCallback(t, [&] { return fresh.CreateStream().status(); }),
               kFailedPrecondition, "callback");
  EXPECT_ERROR(InCallback(t, [&] { return fresh.CreateEvent().status(); }),
               kFailedPrecondition, "callback");
}

CASE(callback, MayFreeMemoryThatLaterWorkUses) {
  const Ints x = MUST(t.executor.AllocateArray<int>(1));
  const Ints out = t.Zeros(1);
  HostMemory pinned = MUST(t.executor.AllocateHostMemory(4));
  pinned.span<int>()[0] = 6;
  absl::Status status;
  const Gate gate(t, t.stream);
  MUST(t.stream.DoHostCallback([&] {
    status = t.executor.Deallocate(x);
    pinned = {};
  }));
  MUST(t.stream.MemcpyH2D(pinned.span<int>(), x));
  MUST(t.stream.MemcpyD2D(x, out));
  gate.Open();
  EXPECT_HOLDS(out, 6);
  MUST(status);
}

CASE(callback, MayUnloadAModuleAndDestroyItsKernel) {
  const ModuleHandle module = MUST(t.executor.LoadModule(
      t.Spec(t.can.module_globals ? Module::kStateful : Module::kSmall)));
  auto kernel = MUST(
      t.executor.GetKernel(module, t.can.module_globals ? "bump" : "answer"));
  MUST(InCallback(t, [&] {
    kernel.reset();
    return t.executor.UnloadModule(module);
  }));
  EXPECT_EQ(t.references(), 0);
}

CASE(callback, MayDestroyEventsTimersAndCommandBuffers) {
  const Ints x = t.Upload({1});
  auto event = MUST(t.executor.CreateEvent());
  auto timer = MUST(t.executor.CreateTimer());
  auto commands = MUST(t.executor.CreateCommandBuffer());
  t.AddAffine(*commands, x, 10, 2);
  t.Run(*commands);
  MUST(t.stream.RecordEvent(*event));
  MUST(t.stream.StartTimer(*timer));
  MUST(t.stream.DoHostCallback([event = std::move(event),
                                timer = std::move(timer),
                                commands = std::move(commands)] {}));
  EXPECT_HOLDS(x, 12);
}

CASE(callback, MayDestroyItsOwnStreamWhoseLaterWorkStillRuns) {
  const Ints x = t.Upload({1});
  auto stream = MUST(t.executor.CreateStream());
  const Gate gate(t, *stream);
  MUST(stream->DoHostCallback([&] { stream.reset(); }));
  t.Affine(*stream, x, 10, 2);
  MUST(t.stream.WaitFor(*stream));
  gate.Open();
  EXPECT_HOLDS(x, 12);
  EXPECT(stream == nullptr);
}

CASE(callback, MayDestroyItsExecutorWhileCapturedWorkStillHoldsItsMemory) {
  t.Require(t.can.stream_capture, "the device can't capture a stream");
  struct Held {
    ~Held() {
      memory = {};
      released.Open();
    }
    ScopedDeviceMemory<int> memory;
    Latch released;
  };
  auto executor = MUST(t.platform.CreateExecutor(t.ordinal));
  auto stream = MUST(executor->CreateStream());
  auto commands = MUST(executor->CreateCommandBuffer());
  auto held = std::make_shared<Held>();
  held->memory = {executor.get(), MUST(executor->Allocate(4))};
  const Latch released = held->released;
  MUST(commands->AddCaptured([&](Stream& capturing) {
    absl::Status status = capturing.MemZero(*held->memory);
    status.Update(capturing.RetainInCapture(std::move(held)));
    return status;
  }));
  const Gate gate(t, *stream);
  const Latch returned;
  MUST(stream->DoHostCallback([&, returned] {
    commands.reset();
    stream.reset();
    executor.reset();
    returned.Open();
  }));
  gate.Open();
  returned.Wait();
  EXPECT(t.Eventually([&] { return released.is_open(); }));
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
