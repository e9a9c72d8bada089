// Each case plants a bug that the checker must find. Where a wait is missing,
// it then adds the one that the finding names.

#include "absl/strings/str_cat.h"
#include "stream_executor/tests/layers/fixture.h"
#include "stream_executor/tests/layers/kernels.h"
#include "stream_executor/tests/layers/stateful.h"

namespace stream_executor::inline v1::layers_test {
namespace {

using absl::StrCat;
using PlantedBug = CheckedTest;

TEST_F(PlantedBug, AReadThatDoesNotWaitForAWrite) {
  const Ints x = Zeros(), y = Zeros(), z = Zeros();
  Must(Increment(*a, x, y));
  EXPECT_FINDING(Increment(*b, y, z), "race: ",
                 StrCat("kernel 'increment' on ", NameOf(*b), " reads"),
                 "allocation 2 (256 bytes", "as argument 0",
                 StrCat("on ", NameOf(*a), " writes"),
                 StrCat("have ", NameOf(*b), " WaitFor ", NameOf(*a)));
  EXPECT_EQ(Read(z), Values(kCount, 0)) << "the refused launch ran";
  Must(Increment(*a, x, y));
  Must(b->WaitFor(*a));
  Must(Increment(*b, y, z));
}

TEST_F(PlantedBug, AWriteThatDoesNotWaitForEveryRead) {
  const Ints x = Zeros(), y = Zeros(), z = Zeros();
  Must(Increment(*a, x, y));
  Must(Increment(*b, x, z));
  EXPECT_FINDING(b->MemZero(x), "race: a fill", StrCat(NameOf(*a), " reads"));
  Must(b->WaitFor(*a));
  Must(b->MemZero(x));
}

TEST_F(PlantedBug, TwoWritesThatShareOneElement) {
  const Ints x = Zeros();
  Must(a->MemZero(*x.Slice(0, 33)));
  EXPECT_FINDING(b->MemZero(*x.Slice(32, 32)), "race", "bytes 128 to 132 of");
  Must(b->MemZero(*x.Slice(33, 31)));
}

TEST_F(PlantedBug, AnEventRecordedTooEarly) {
  const Ints x = Zeros(), y = Zeros();
  Must(a->RecordEvent(*event));
  Must(a->MemZero(x));
  Must(b->WaitFor(*event));
  Must(event->Wait());
  EXPECT_FINDING(b->MemcpyD2D(x, y), "race: a copy");
}

TEST_F(PlantedBug, AWaitBeforeItsEventIsRecorded) {
  const Ints x = Zeros(), y = Zeros();
  Must(a->MemZero(x));
  Must(b->WaitFor(*event));
  Must(a->RecordEvent(*event));
  EXPECT_FINDING(b->MemcpyD2D(x, y), "race");
  Must(b->WaitFor(*event));
  Must(b->MemcpyD2D(x, y));
}

TEST_F(PlantedBug, AHostWaitForTheWrongStream) {
  const Ints x = Zeros(), y = Zeros();
  Must(a->MemZero(x));
  Must(b->BlockHostUntilDone());
  EXPECT_FINDING(Increment(*b, x, y), "race");
  Must(a->BlockHostUntilDone());
  Must(Increment(*b, x, y));
}

// TrimMemory waits for the free, and so for the fill, but promises no order.
TEST_F(PlantedBug, ARaceWithWorkThatHappensToHaveFinished) {
  const Ints x = Zeros(), y = Zeros();
  Must(a->MemZero(x));
  Must(executor->Deallocate(Must(executor->Allocate(4))));
  Must(executor->TrimMemory());
  EXPECT_FINDING(Increment(*b, x, y), "race");
}

TEST_F(PlantedBug, ARaceWithWorkThatHasNotStarted) {
  const Ints x = Zeros(), y = Zeros();
  const Gate gate(*a);
  Must(Increment(*a, x, y));
  EXPECT_FINDING(b->MemZero(x), "race");
}

// Without the checker, a copy of this size is staged on other streams.
TEST_F(PlantedBug, ARaceWithALargePageableCopy) {
  const Values values(4 << 20, 1);
  const Ints x = Zeros(values.size());
  Must(a->MemcpyH2D(absl::MakeConstSpan(values), x));
  EXPECT_FINDING(b->MemZero(x), "race",
                 StrCat("a copy to the device on ", NameOf(*a)));
  Must(a->BlockHostUntilDone());
}

TEST_F(PlantedBug, ARaceOnHostMemory) {
  const Ints x = Zeros(), y = Zeros();
  const HostMemory host = Must(executor->AllocateHostMemory(x.size()));
  Must(a->MemcpyD2H(x, host.data(), x.size()));
  EXPECT_FINDING(b->MemcpyH2D(host.data(), y, y.size()), "race", "host memory");
}

TEST_F(PlantedBug, ARaceOnAGlobal) {
  if (!executor->GetDeviceDescription().capabilities.module_globals)
    GTEST_SKIP() << "the device has no module globals";
  const ScopedModuleHandle stateful(executor.get(),
                                    Must(executor->LoadModule(Stateful())));
  const Ints table = Must(executor->GetSymbol<int>("table", stateful.get()));
  Must(a->MemZero(table));
  EXPECT_FINDING(b->MemZero(table), "race", "global 'table'");
}

TEST_F(PlantedBug, ARaceBetweenTwoExecutors) {
  Rig other({.check = true});
  const Ints x = Zeros(), y = other.Zeros();
  Must(a->MemZero(x));
  EXPECT_FINDING(other.a->MemcpyD2D(x, y), "race", NameOf(*a));
  Must(other.a->WaitFor(*a));
  Must(other.a->MemcpyD2D(x, y));
}

TEST_F(PlantedBug, AMissingEdgeInACommandBuffer) {
  const Ints x = Zeros(), y = Zeros();
  const auto commands = Must(executor->CreateCommandBuffer());
  const auto fill = Must(commands->AddFill(y, {}));
  Must(commands->AddFill(x, {}));
  Must(commands->AddLaunch(kAllThreads, *increment,
                           PackKernelArgs(ConstInts(x), y), {fill}));
  Must(commands->Finalize());
  EXPECT_FINDING(commands->Submit(*a), "race: in a command buffer",
                 "command 2 (kernel 'increment') reads",
                 "Add command 1 to the dependencies of command 2");
}

TEST_F(PlantedBug, AnUpdateThatMakesTwoCommandsRace) {
  const Ints x = Zeros(), y = Zeros();
  const auto commands = Must(executor->CreateCommandBuffer());
  Must(commands->AddFill(x, {}));
  const auto second = Must(commands->AddFill(y, {}));
  Must(commands->Finalize());
  Must(commands->Submit(*a));
  Must(commands->UpdateFill(second, x, {}));
  EXPECT_FINDING(commands->Submit(*a), "race: in a command buffer");
}

TEST_F(PlantedBug, ARaceWithABranchThatIsNotTaken) {
  const Ints flag = Zeros(1), x = Zeros();
  const auto commands = Must(executor->CreateCommandBuffer());
  Must(commands->BeginIf(flag));
  Must(commands->AddFill(x, {}));
  Must(commands->End());
  Must(commands->AddFill(x, {}));
  Must(commands->Finalize());
  EXPECT_FINDING(commands->Submit(*a), "command 1 (a fill) writes",
                 "Add command 0 to the dependencies of command 2");
}

TEST_F(PlantedBug, ARaceInTheBodyOfALoop) {
  const Ints flag = Zeros(1), x = Zeros();
  const auto commands = Must(executor->CreateCommandBuffer());
  Must(commands->BeginWhile(flag));
  Must(commands->AddFill(x, {}));
  Must(commands->AddFill(x, {}));
  Must(commands->End());
  Must(commands->Finalize());
  EXPECT_FINDING(commands->Submit(*a),
                 "Add command 1 to the dependencies of command 2");
}

TEST_F(PlantedBug, OneCommandBufferOnTwoStreams) {
  const auto commands = Must(executor->CreateCommandBuffer());
  Must(commands->AddFill(Zeros(), {}));
  Must(commands->Finalize());
  Must(commands->Submit(*a));
  EXPECT_FINDING(commands->Submit(*b), "race");
}

TEST_F(PlantedBug, AUseAfterFree) {
  const Ints x = Must(executor->AllocateArray<int>(kCount));
  Must(executor->Deallocate(x));
  Must(executor->SynchronizeAllActivity());
  const Ints y = Zeros();  // An allocator would give it the same address.
  EXPECT_FINDING(Increment(*a, y, x), "use after free: ", "allocation 1 ",
                 "argument 1");
  EXPECT_FINDING(a->MemcpyD2D(*x.Slice(8, 8), y), "use after free");
}

TEST_F(PlantedBug, ACommandBufferThatOutlivesItsMemory) {
  const Ints x = Must(a->AllocateArray<int>(kCount));
  const auto commands = Must(executor->CreateCommandBuffer());
  Must(commands->AddFill(x, {}));
  Must(commands->Finalize());
  Must(commands->Submit(*a));
  Must(a->Deallocate(x));
  EXPECT_FINDING(commands->Submit(*a), "use after free",
                 StrCat(NameOf(*a), " has freed it"));
}

TEST_F(PlantedBug, AStreamOrderedFreeBesideAnotherStreamsUse) {
  const Ints x = Must(executor->AllocateArray<int>(kCount));
  Must(b->MemZero(x));
  EXPECT_FINDING(a->Deallocate(x), "unordered free: ",
                 StrCat("have ", NameOf(*a), " WaitFor ", NameOf(*b)));
  Must(a->WaitFor(*b));
  Must(a->Deallocate(x));
}

TEST_F(PlantedBug, AUseBeforeItsStreamOrderedAllocation) {
  const Ints x = Must(a->AllocateArray<int>(kCount));
  EXPECT_FINDING(b->MemZero(x), "race", StrCat(NameOf(*a), " allocates"));
  Must(a->Deallocate(x));
}

TEST_F(PlantedBug, ADoubleFree) {
  const Ints x = Must(executor->AllocateArray<int>(kCount));
  Must(executor->Deallocate(x));
  Must(executor->SynchronizeAllActivity());
  Zeros();
  EXPECT_FINDING(executor->Deallocate(x), "double free: allocation 1 ");
  EXPECT_FINDING(a->Deallocate(x), "double free");
}

TEST_F(PlantedBug, ACopyOutOfRange) {
  const Ints x = Zeros();
  Values host(kCount + 1);
  EXPECT_FINDING(
      a->MemcpyH2D(absl::MakeConstSpan(host),
                   Ints::MakeFromByteSize(x.opaque(), x.size() + 4)),
      "out of range: ", "writes bytes 0 to 260 of allocation 1 (256 bytes");
  EXPECT_FINDING(a->MemcpyD2H(Ints::MakeFromByteSize(x.base() - 1, 8),
                              absl::MakeSpan(host)),
                 "out of range", "reads bytes -4 to 4 of");
}

TEST_F(PlantedBug, ACopyFromMemoryThatWasNeverWritten) {
  const Ints x = Unwritten(), y = Zeros();
  EXPECT_FINDING(a->MemcpyD2D(x, y), "never written: a copy reads allocation");
  Must(a->MemZero(*x.Slice(0, 60)));
  Values host(kCount);
  EXPECT_FINDING(a->MemcpyD2H(x, absl::MakeSpan(host)), "never written",
                 "bytes 240 to 256");
  Must(a->MemcpyD2D(*x.Slice(0, 60), y));
}

TEST_F(PlantedBug, AKernelThatWritesConstMemory) {
  EXPECT_FINDING(a->Launch(kOneThread, *store, ConstInts(Zeros()), 5, -1),
                 "write to read-only memory: kernel 'store'", "bytes 20 to 24",
                 "argument 0 is declared read");
}

TEST_F(PlantedBug, AKernelThatWritesPastItsBuffer) {
  EXPECT_FINDING(Increment(*a, Zeros(), Zeros(kCount - 1)),
                 "write out of bounds: ", "bytes 252 to 256",
                 "past the end of argument 1, which has 252 bytes");
}

TEST_F(PlantedBug, AKernelThatWritesBeforeItsBuffer) {
  EXPECT_FINDING(Store(*a, Zeros(), -1), "write out of bounds", "bytes -4 to 0",
                 "before the start of argument 0");
}

TEST_F(PlantedBug, AKernelThatWritesTheNextSlice) {
  EXPECT_FINDING(Store(*a, *Zeros(3 * kCount).Slice(kCount, kCount), kCount),
                 "write out of bounds", "bytes 512 to 513", "past the end");
}

TEST_F(PlantedBug, AKernelOnAHeldStreamFailsTheNextWait) {
  const Ints x = Zeros();
  Gate gate(*a);
  Must(Store(*a, x, kCount));
  gate.Open();
  EXPECT_FINDING(a->BlockHostUntilDone(), "write out of bounds");
  Must(a->BlockHostUntilDone());
}

TEST_F(PlantedBug, AThunkThatWritesASliceDeclaredRead) {
  for (const bool in_order : {false, true}) {
    ExecutableSpec spec;
    const ModuleId kernels = spec.AddModule("kernels", Kernels());
    const BufferAllocation x = spec.AddAllocation("x", 4 * kCount);
    spec.thunks.Add(KernelThunk(kernels, "store", kOneThread,
                                {stream_executor::Read(x), 0, 7}));
    const auto executable =
        Must(Executable::Create(std::move(spec), {.in_order = in_order}));
    EXPECT_FINDING(executable->Run(*a, BufferAllocations({Zeros()})),
                   "write to read-only memory");
  }
}

TEST_F(PlantedBug, WhatIsLeftAtTheEnd) {
  std::unique_ptr<StreamExecutor> own = NewExecutor({.check = true});
  Must(own->CheckForLeaks());
  const DeviceMemoryBase memory = Must(own->Allocate(100));
  const ModuleHandle handle = Must(own->LoadModule(Kernels()));
  {
    const HostMemory host = Must(own->AllocateHostMemory(30));
    EXPECT_FINDING(own->CheckForLeaks(), "leak: still allocated: allocation ",
                   "(100 bytes", "pinned host memory (30 bytes)",
                   StrCat("still loaded: module ", handle.id()));
  }
  Must(own->Deallocate(memory));
  Must(own->UnloadModule(handle));
  Must(own->CheckForLeaks());

  Must(own->Allocate(200));
  testing::internal::CaptureStderr();
  own.reset();
  EXPECT_FINDING(absl::AbortedError(testing::internal::GetCapturedStderr()),
                 "leak: still allocated", "(200 bytes");
}

TEST(PlantedBugAtExit, ALeakOfTheProcessExecutorIsLogged) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leak = [] {
    setenv("STREAMEXEC_CHECK", "1", 1);
    Must(Must(SelectExecutor())->Allocate(300));
    std::exit(0);
  };
  EXPECT_EXIT(leak(), testing::ExitedWithCode(0),
              "leak: still allocated: allocation 1 .300 bytes");
}

TEST_F(PlantedBug, ARefusedSubmissionHasQueuedNoCommand) {
  const Ints x = Zeros(), y = Zeros();
  Must(b->MemZero(x));
  const auto commands = Must(executor->CreateCommandBuffer());
  Must(commands->AddFill(x, {}, {Must(commands->AddFill(y, {7, 4}))}));
  Must(commands->Finalize());
  EXPECT_FINDING(commands->Submit(*a), "race: a fill");
  EXPECT_EQ(Read(y), Values(kCount, 0));
}

TEST_F(PlantedBug, ACopyFromPinnedMemoryThatWasFreed) {
  const Ints x = Zeros();
  const void* freed = Must(executor->AllocateHostMemory(1 << 20)).data();
  Must(executor->SynchronizeAllActivity());
  EXPECT_FINDING(a->MemcpyH2D(freed, x, x.size()), "use after free",
                 "pinned host memory (1048576 bytes");
}

TEST_F(PlantedBug, AGlobalOfAModuleThatWasUnloaded) {
  if (!executor->GetDeviceDescription().capabilities.module_globals)
    GTEST_SKIP() << "the device has no module globals";
  const ModuleHandle handle = Must(executor->LoadModule(Stateful()));
  const DeviceMemoryBase table =
      Must(executor->GetUntypedSymbol("table", handle));
  Must(executor->UnloadModule(handle));
  EXPECT_FINDING(a->MemZero(table), "use after free", "global 'table'");
  Must(executor->SynchronizeAllActivity());
  EXPECT_FINDING(a->MemZero(table), "use after free", "unload");
}

}  // namespace
}  // namespace stream_executor::inline v1::layers_test
