// Destroying things in every order, with work in flight.

#include <algorithm>
#include <array>

#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/probe.h"

namespace stream_executor::inline v1::conformance {
namespace {

// A module that is really unloaded after its last reference, where the device
// has such modules, and the results of its kernel's first two launches.
struct Unloadable {
  explicit Unloadable(Case& t)
      : spec(t.Spec(t.can.module_globals ? Module::kStateful : Module::kSmall)),
        kernel(t.can.module_globals ? "bump" : "answer"),
        first(t.can.module_globals ? 6 : 2),
        second(t.can.module_globals ? 7 : 2) {}

  MultiModuleLoaderSpec spec;
  const char* kernel;
  int first;
  int second;
};

CASE(lifetime, KernelOutlivesUnloadOfItsModule) {
  const Unloadable code(t);
  const ModuleHandle module = MUST(t.executor.LoadModule(code.spec));
  const auto kernel = MUST(t.executor.GetKernel(module, code.kernel));
  MUST(t.executor.UnloadModule(module));
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_EQ(t.Call(*kernel), code.first);
  EXPECT_EQ(t.Call(*kernel), code.second);
}

CASE(lifetime, UnloadNeitherBlocksNorTakesCodeFromWorkInFlight) {
  const Unloadable code(t);
  Probe& probe = NewProbe(t);
  Stream& stream = t.NewStream(probe.executor);
  const Ints out = t.Zeros(1, probe.executor);
  const ModuleHandle module = MUST(probe.executor->LoadModule(code.spec));
  auto kernel = MUST(probe.executor->GetKernel(module, code.kernel));
  EXPECT_EQ(t.Call(*kernel), code.first);
  const Gate gate(t, stream);
  MUST(stream.Launch(kOneThread, *kernel, out));
  kernel.reset();
  MUST(probe.executor->UnloadModule(module));
  EXPECT(t.IsHeldBack(stream));
  EXPECT_EQ(probe.unloads.load(), 0);
  gate.Open();
  EXPECT_EQ(t.Read(out, &stream), Values{code.second});
}

CASE(lifetime, CopyFromASymbolOutlivesUnloadOfItsModule) {
  const ModuleHandle module =
      MUST(t.executor.LoadModule(t.Spec(Module::kStateful)));
  const Ints table = MUST(t.executor.GetSymbol<int>("table", module));
  const Ints out = t.Zeros(4);
  MUST(t.stream.MemcpyD2D(t.Slice(table, 0, 1), out));
  const Gate gate(t, t.stream);
  MUST(t.stream.MemcpyD2D(table, out));
  MUST(t.executor.UnloadModule(module));
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(out, 10, 20, 30, 40);
}

CASE(lifetime, CommandBufferKeepsItsModuleUntilItIsDestroyed) {
  const Unloadable code(t);
  const Ints out = t.Zeros(1);
  const ModuleHandle module = MUST(t.executor.LoadModule(code.spec));
  auto commands = MUST(t.executor.CreateCommandBuffer());
  MUST(commands->AddLaunch(kOneThread,
                           *MUST(t.executor.GetKernel(module, code.kernel)),
                           PackKernelArgs(out)));
  MUST(t.executor.UnloadModule(module));
  EXPECT_ERROR(t.executor.UnloadModule(module), kNotFound);
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_EQ(t.references(), 1);
  t.Run(*commands);
  EXPECT_HOLDS(out, code.first);
  commands.reset();
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_EQ(t.references(), 0);
}

CASE(lifetime, ParentKeepsTheModulesOfADestroyedChild) {
  const Unloadable code(t);
  const Ints out = t.Zeros(1);
  CommandBuffer& parent = t.NewCommands();
  {
    const ScopedModuleHandle module(&t.executor,
                                    MUST(t.executor.LoadModule(code.spec)));
    const auto child = MUST(t.executor.CreateCommandBuffer());
    MUST(child->AddLaunch(
        kOneThread, *MUST(t.executor.GetKernel(module.get(), code.kernel)),
        PackKernelArgs(out)));
    MUST(child->Finalize());
    MUST(parent.AddChild(*child));
  }
  MUST(t.executor.SynchronizeAllActivity());
  t.Run(parent);
  EXPECT_HOLDS(out, code.first);
}

CASE(lifetime, UpdateGivesUpTheModuleOfTheKernelThatItReplaces) {
  const Unloadable code(t);
  const Ints out = t.Zeros(2);
  const ModuleHandle module = MUST(t.executor.LoadModule(code.spec));
  CommandBuffer& commands = t.NewCommands();
  const auto node = MUST(commands.AddLaunch(
      kOneThread, *MUST(t.executor.GetKernel(module, code.kernel)),
      PackKernelArgs(out)));
  MUST(t.executor.UnloadModule(module));
  t.Run(commands);
  MUST(commands.Submit(t.stream));
  MUST(commands.UpdateLaunch(node, kOneThread, t.kernel("set"),
                             PackKernelArgs(t.Slice(out, 1, 1), 9)));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(out, code.second, 9);
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_ERROR(t.executor.GetModuleInfo(module), kNotFound);
}

CASE(lifetime, FreeNeitherBlocksNorHandsOutMemoryInUse) {
  const Ints out = t.Zeros(64);
  Stream& other = t.NewStream();
  const Ints x = MUST(t.executor.AllocateArray<int>(64));
  MUST(other.Memset32(x, 4));
  const Gate gate(t, other);
  MUST(other.MemcpyD2D(x, out));
  MUST(t.executor.Deallocate(x));
  for (int i = 0; i < 8; ++i) EXPECT(!t.Uninitialized(256).Overlaps(x));
  gate.Open();
  EXPECT_EQ(t.Read(out, &other), Values(64, 4));
}

CASE(lifetime, FreeReachesTheDriverOnlyAfterTheWork) {
  Probe& probe = NewProbe(t, {.caching_allocator = false});
  Stream& stream = t.NewStream(probe.executor);
  const DeviceMemoryBase x = MUST(probe.executor->Allocate(256));
  MUST(stream.MemZero(x));
  const Gate gate(t, stream);
  MUST(stream.MemZero(x));
  MUST(probe.executor->Deallocate(x));
  EXPECT(t.IsHeldBack(stream));
  EXPECT_EQ(probe.frees.load(), 0);
  gate.Open();
  MUST(probe.executor->SynchronizeAllActivity());
  EXPECT_EQ(probe.frees.load(), 1);
}

CASE(lifetime, FreeIsSafeAgainstACopyOnAnotherExecutorsStream) {
  StreamExecutor& other = t.NewExecutor();
  Stream& theirs = t.NewStream(&other);
  const Ints out = t.Zeros(1, &other);
  const Ints x = MUST(t.executor.AllocateArray<int>(1));
  t.Set(t.stream, x, 4);
  MUST(t.stream.BlockHostUntilDone());
  MUST(theirs.MemcpyD2D(x, t.Zeros(1, &other)));
  t.Uninitialized(4);
  const Gate gate(t, theirs);
  MUST(theirs.MemcpyD2D(x, out));
  MUST(t.executor.Deallocate(x));
  for (int i = 0; i < 8; ++i) EXPECT(!t.Uninitialized(4).Overlaps(x));
  gate.Open();
  EXPECT_EQ(t.Read(out, &theirs), Values{4});
}

CASE(lifetime, PinnedMemoryOutlivesItsHolderForACopyInFlight) {
  const Ints x = t.Zeros(1);
  HostMemory pinned = MUST(t.executor.AllocateHostMemory(4));
  pinned.span<int>()[0] = 8;
  const Gate gate(t, t.stream);
  MUST(t.stream.MemcpyH2D(pinned.span<int>(), x));
  pinned = {};
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 8);
}

CASE(lifetime, DestroyingAStreamWaitsForItsWork) {
  auto stream = MUST(t.executor.CreateStream());
  const Ints x = t.Upload({3});
  const absl::Span<int> host = t.Pinned({0});
  const Gate gate(t, *stream);
  MUST(stream->MemcpyD2H(x, host));
  MUST(t.stream.WaitFor(*stream));
  t.RunThreads(2, [&](int i) {
    if (i == 0) {
      stream.reset();
      EXPECT_EQ(host[0], 3);
    } else {
      EXPECT(t.IsHeldBack(t.stream));
      gate.Open();
    }
  });
}

CASE(lifetime, EventOutlivesItsStream) {
  Event& event = t.NewEvent();
  const Ints x = t.Upload({1});
  {
    const auto stream = MUST(t.executor.CreateStream());
    t.Affine(*stream, x, 10, 2);
    MUST(stream->RecordEvent(event));
  }
  // A new stream may take the old one's place.
  const Gate gate(t, t.NewStream());
  EXPECT(MUST(event.Poll()));
  gate.Open();
  MUST(t.stream.WaitFor(event));
  EXPECT_HOLDS(x, 12);
}

CASE(lifetime, WaitOutlivesItsEvent) {
  Stream& producer = t.NewStream();
  const Ints x = t.Upload({1});
  auto event = MUST(t.executor.CreateEvent());
  auto timer = MUST(t.executor.CreateTimer());
  const Gate gate(t, producer);
  MUST(producer.StartTimer(*timer));
  t.Affine(producer, x, 10, 2);
  MUST(producer.RecordEvent(*event));
  MUST(t.stream.WaitFor(*event));
  event.reset();
  timer.reset();
  t.Affine(t.stream, x, 10, 3);
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 123);
}

CASE(lifetime, SubmissionOutlivesItsCommandBuffer) {
  const Ints x = t.Upload({1});
  auto commands = MUST(t.executor.CreateCommandBuffer());
  t.AddAffine(*commands, x, 10, 2);
  t.Run(*commands);
  const Gate gate(t, t.stream);
  MUST(commands->Submit(t.stream));
  commands.reset();
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 122);
}

CASE(lifetime, CommandBufferOutlivesTheStreamThatItRanOn) {
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  t.AddAffine(commands, x, 10, 2);
  MUST(commands.Finalize());
  for (int i = 0; i < 3; ++i)
    MUST(commands.Submit(*MUST(t.executor.CreateStream())));
  EXPECT_HOLDS(x, 1222);
}

CASE(lifetime, ModuleKernelCommandsMemoryAndStreamGoInEveryOrder) {
  const Ints out = t.Zeros(1);
  const MultiModuleLoaderSpec spec = t.Spec(Module::kSmall);
  // Only a module that the table shares is cheap enough to load 120 times.
  t.Load(spec);
  std::array order = {0, 1, 2, 3, 4};
  uint32_t round = 0;
  do {
    ScopedModuleHandle module(&t.executor, MUST(t.executor.LoadModule(spec)));
    auto twice = MUST(t.executor.GetKernel(module.get(), "twice"));
    ScopedDeviceMemory<int> x(&t.executor, MUST(t.executor.Allocate(4)));
    auto commands = MUST(t.executor.CreateCommandBuffer());
    auto stream = MUST(t.executor.CreateStream());
    MUST(commands->AddCopy(
        *x, out,
        {MUST(commands->AddLaunch(kOneThread, *twice, PackKernelArgs(*x)))}));
    MUST(commands->Finalize());
    MUST(stream->Memset32(*x, ++round));
    MUST(stream->Launch(kOneThread, *twice, *x));
    MUST(commands->Submit(*stream));
    for (const int next : order) {
      if (next == 0) module = {};
      if (next == 1) twice.reset();
      if (next == 2) x = {};
      if (next == 3) commands.reset();
      if (next == 4) stream.reset();
    }
    EXPECT_HOLDS(out, static_cast<int>(4 * round));
  } while (std::next_permutation(order.begin(), order.end()));
}

CASE(lifetime, DestroyingAnExecutorFreesWhatIsLeft) {
  const Unloadable code(t);
  const Ints out = t.Zeros(1);
  Probe& probe = NewProbe(t);
  {
    const auto executor =
        MUST(probe.executor->GetPlatform()->CreateExecutor(t.ordinal));
    MUST(executor->Allocate(100));
    EXPECT_EQ(t.Call(MUST(executor->LoadModule(code.spec)), code.kernel,
                     executor.get()),
              code.first);
  }
  EXPECT_EQ(probe.unloads.load(), 1);
  EXPECT_EQ(probe.frees.load(), probe.allocations.load());
  t.Set(t.stream, out, 3);
  EXPECT_HOLDS(out, 3);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
