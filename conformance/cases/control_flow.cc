// Loops and branches in command buffers, and captured work.

#include "stream_executor/conformance/internal/case.h"

namespace stream_executor::inline v1::conformance {
namespace {

using Node = CommandBuffer::Node;

// while (count != 0) { x = 10 * x + digit; --count; }
Node AddLoop(Case& t, CommandBuffer& commands, const Ints& count, const Ints& x,
             int digit, CommandBuffer::After after = {}) {
  const Node loop = MUST(commands.BeginWhile(count, after));
  t.AddAffine(commands, x, 10, digit);
  t.AddAffine(commands, count, 1, -1);
  MUST(commands.End());
  return loop;
}

// x = 10 * x + (flag != 0 ? 1 : 2)
Node AddBranch(Case& t, CommandBuffer& commands, const Ints& flag,
               const Ints& x, CommandBuffer::After after = {}) {
  const Node branch = MUST(commands.BeginIf(flag, after));
  t.AddAffine(commands, x, 10, 1);
  MUST(commands.Else());
  t.AddAffine(commands, x, 10, 2);
  MUST(commands.End());
  return branch;
}

CASE(loop, RepeatsUntilItsFlagIsZero) {
  const Ints count = t.Upload({5});
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  AddLoop(t, commands, count, x, 7);
  t.Run(commands);
  EXPECT_HOLDS(x, 77777);
  EXPECT_HOLDS(count, 0);
}

CASE(loop, TestsBeforeTheFirstTurn) {
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  t.AddAffine(commands, x, 10, 2, {AddLoop(t, commands, t.Zeros(1), x, 7)});
  t.Run(commands);
  EXPECT_HOLDS(x, 12);
}

CASE(loop, RunsBetweenItsNeighboursOnEachSubmission) {
  const Ints count = t.Zeros(1);
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node loop =
      AddLoop(t, commands, count, x, 7, {t.AddSet(commands, count, 2)});
  t.AddAffine(commands, x, 10, 1, {loop});
  t.Run(commands);
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 771771);
}

CASE(loop, TurnEndsBeforeTheNextBegins) {
  const Ints count = t.Upload({100});
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.BeginWhile(count));
  t.AddAffine(commands, count, 1, -1);
  MUST(commands.AddLaunch(kOneThread, t.kernel("churn"),
                          PackKernelArgs(x, 200)));
  MUST(commands.End());
  t.Run(commands);
  EXPECT_HOLDS(x, Churned(1, 20000));
}

CASE(loop, Nests) {
  const Ints outer = t.Upload({2});
  const Ints inner = t.Zeros(1);
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.BeginWhile(outer));
  const Node copy = MUST(commands.AddCopy(outer, inner));
  t.AddAffine(commands, x, 10, 1, {AddLoop(t, commands, inner, x, 7, {copy})});
  t.AddAffine(commands, outer, 1, -1, {copy});
  MUST(commands.End());
  t.Run(commands);
  EXPECT_HOLDS(x, 77171);
}

CASE(loop, NestedPastTheLimitIsRefused) {
  const Ints flag = t.Zeros(1);
  CommandBuffer& child = t.NewCommands();
  MUST(child.BeginIf(flag));
  MUST(child.End());
  MUST(child.Finalize());
  CommandBuffer& commands = t.NewCommands();
  for (int depth = 0; depth < 256; ++depth) MUST(commands.BeginWhile(flag));
  EXPECT_ERROR(commands.BeginIf(flag), kInvalidArgument, "at most 256");
  EXPECT_ERROR(commands.AddChild(child), kInvalidArgument, "at most 256");
}

CASE(loop, HoldsABranch) {
  const Ints count = t.Upload({4});
  const Ints odd = t.Zeros(1);
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.BeginWhile(count));
  t.AddAffine(commands, odd, -1, 1, {AddBranch(t, commands, odd, x)});
  t.AddAffine(commands, count, 1, -1);
  MUST(commands.End());
  t.Run(commands);
  EXPECT_HOLDS(x, 2121);
}

CASE(loop, TwoIndependentOnesKeepTheirOwnCounts) {
  const Ints x = t.Zeros(2);
  CommandBuffer& commands = t.NewCommands();
  AddLoop(t, commands, t.Upload({2}), t.Slice(x, 0, 1), 3);
  AddLoop(t, commands, t.Upload({5}), t.Slice(x, 1, 1), 4);
  t.Run(commands);
  EXPECT_HOLDS(x, 33, 44444);
}

CASE(loop, IsEndedByAFill) {
  const Ints flag = t.Upload({-1});
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.BeginWhile(flag));
  MUST(commands.AddFill(flag, {}, {t.AddAffine(commands, x, 10, 2)}));
  MUST(commands.End());
  t.Run(commands);
  EXPECT_HOLDS(x, 12);
}

CASE(loop, IsInAChildAndHoldsOne) {
  const Ints count = t.Upload({3});
  const Ints x = t.Zeros(1);
  CommandBuffer& body = t.NewCommands();
  t.AddAffine(body, x, 10, 7);
  t.AddAffine(body, count, 1, -1);
  MUST(body.Finalize());
  CommandBuffer& loop = t.NewCommands();
  MUST(loop.BeginWhile(count));
  MUST(loop.AddChild(body));
  MUST(loop.End());
  MUST(loop.Finalize());
  CommandBuffer& parent = t.NewCommands();
  t.AddAffine(parent, x, 10, 2,
              {MUST(parent.AddChild(loop, {t.AddSet(parent, x, 1)}))});
  t.Run(parent);
  EXPECT_HOLDS(x, 17772);
}

CASE(loop, TakesUpdatesOfItsFlagAndItsBody) {
  const Ints first = t.Upload({2});
  const Ints second = t.Upload({3});
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node loop = MUST(commands.BeginWhile(first));
  t.AddAffine(commands, x, 10, 7);
  const Node step = t.AddAffine(commands, first, 1, -1);
  MUST(commands.End());
  t.Run(commands);
  MUST(commands.UpdateFlag(loop, second));
  MUST(commands.UpdateLaunch(step, kOneThread, t.kernel("affine"),
                             PackKernelArgs(second, 1, -1)));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 77777);
}

CASE(loop, IsSubmittedWithoutBlockingWhereItIsNative) {
  t.Require(t.can.native_control_flow,
            "the device reads flags back to the host");
  const Ints count = t.Zeros(1);
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  AddLoop(t, commands, count, x, 7);
  t.Run(commands);
  const Gate gate(t, t.stream);
  t.Set(t.stream, count, 3);
  MUST(commands.Submit(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 777);
}

CASE(loop, FlagMustHoldAnAlignedInt32OfThisExecutor) {
  const Ints x = t.Zeros(2);
  CommandBuffer& commands = t.NewCommands();
  EXPECT_ERROR(commands.BeginWhile({}), kInvalidArgument);
  EXPECT_ERROR(commands.BeginWhile(MUST(x.ByteSlice(0, 3))), kInvalidArgument);
  EXPECT_ERROR(commands.BeginIf(MUST(x.ByteSlice(1, 4))), kInvalidArgument);
  EXPECT_ERROR(commands.BeginIf(t.Zeros(1, &t.NewExecutor())),
               kInvalidArgument);
  MUST(commands.Finalize());
  EXPECT_EQ(commands.GetStatistics().nodes, 0);
}

CASE(loop, DependenciesDoNotCrossItsBounds) {
  CommandBuffer& commands = t.NewCommands();
  const Node outside = MUST(commands.AddJoin({}));
  const Node loop = MUST(commands.BeginWhile(t.Zeros(1)));
  const Node inside = MUST(commands.AddJoin({}));
  EXPECT_ERROR(commands.AddJoin({outside}), kInvalidArgument);
  EXPECT_ERROR(commands.AddJoin({loop}), kInvalidArgument);
  MUST(commands.End());
  EXPECT_ERROR(commands.AddJoin({inside}), kInvalidArgument);
}

CASE(loop, BeginElseAndEndMustMatch) {
  const Ints flag = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  EXPECT_ERROR(commands.End(), kFailedPrecondition);
  EXPECT_ERROR(commands.Else(), kFailedPrecondition);
  MUST(commands.BeginWhile(flag));
  EXPECT_ERROR(commands.Else(), kFailedPrecondition);
  MUST(commands.BeginIf(flag));
  MUST(commands.Else());
  EXPECT_ERROR(commands.Else(), kFailedPrecondition);
  MUST(commands.End());
  EXPECT_ERROR(commands.Finalize(), kFailedPrecondition);
  MUST(commands.End());
  t.Run(commands);
  EXPECT_HOLDS(flag, 0);
}

CASE(branch, ReadsItsFlagOnEachSubmission) {
  const Ints flag = t.Zeros(1);
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  AddBranch(t, commands, flag, x);
  MUST(commands.Finalize());
  for (const int value : {1, 0, 256, INT32_MIN, 0}) {
    t.Set(t.stream, flag, value);
    MUST(commands.Submit(t.stream));
  }
  EXPECT_HOLDS(x, 12112);
}

CASE(branch, TestsOnlyTheFirstInt32) {
  const Ints flags = t.Upload({1, 0, 1});
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  AddBranch(t, commands, t.Slice(flags, 1, 2), x);
  t.Run(commands);
  EXPECT_HOLDS(x, 2);
}

CASE(branch, WithoutElseIsPassedOver) {
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  const Node branch = MUST(commands.BeginIf(t.Zeros(1)));
  t.AddSet(commands, x, 0);
  MUST(commands.End());
  t.AddAffine(commands, x, 10, 2, {branch});
  t.Run(commands);
  EXPECT_HOLDS(x, 12);
}

CASE(branch, MayHaveAnEmptyFirstArm) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.BeginIf(x));
  MUST(commands.Else());
  t.AddAffine(commands, x, 10, 4);
  MUST(commands.End());
  t.Run(commands);
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 4);
}

CASE(branch, RunsOneArmEvenIfThatChangesTheFlag) {
  const Ints flag = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.BeginIf(flag));
  t.AddSet(commands, flag, 0);
  MUST(commands.Else());
  t.AddSet(commands, flag, 9);
  MUST(commands.End());
  t.Run(commands);
  EXPECT_HOLDS(flag, 0);
}

CASE(branch, ArmsDoNotDependOnEachOther) {
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.BeginIf(t.Zeros(1)));
  const Node first = MUST(commands.AddJoin({}));
  MUST(commands.Else());
  EXPECT_ERROR(commands.AddJoin({first}), kInvalidArgument);
}

CASE(branch, TakesANewFlag) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node branch = AddBranch(t, commands, t.Upload({1}), x);
  t.Run(commands);
  MUST(commands.UpdateFlag(branch, t.Zeros(1)));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 12);
}

// Records x = 10 * x + digit. It makes no check, since one that fails waits for
// the device.
auto Appending(Case& t, const Ints& x, int digit) {
  t.Require(t.can.stream_capture, "the device can't capture a stream");
  return [&affine = t.kernel("affine"), x, digit](Stream& stream) {
    return stream.Launch(kOneThread, affine, x, 10, digit);
  };
}

CASE(capture, RecordsOnceAndRunsBetweenItsNeighbours) {
  const Ints x = t.Zeros(1);
  const auto append = Appending(t, x, 2);
  CommandBuffer& commands = t.NewCommands();
  Values capturing;
  const Node node = MUST(commands.AddCaptured(
      [&](Stream& stream) {
        capturing.push_back(stream.IsCapturing());
        return append(stream);
      },
      {t.AddAffine(commands, x, 10, 1)}));
  t.AddAffine(commands, x, 10, 3, {node});
  t.Run(commands);
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 123123);
  EXPECT_EQ(capturing, Values{1});
}

CASE(capture, TakesFillsCopiesAndCommandBuffers) {
  const Ints x = t.Zeros(1);
  const Ints y = t.Zeros(1);
  const auto append = Appending(t, x, 3);
  CommandBuffer& inner = t.NewCommands();
  t.AddAffine(inner, x, 10, 2);
  MUST(inner.Finalize());
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.AddCaptured([&](Stream& stream) {
    absl::Status status = stream.Memset32(x, 1);
    status.Update(inner.Submit(stream));
    status.Update(append(stream));
    status.Update(stream.MemcpyD2D(x, y));
    return status;
  }));
  EXPECT_HOLDS(y, 0);
  t.Run(commands);
  EXPECT_HOLDS(y, 123);
}

CASE(capture, IsUpdated) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node node = MUST(commands.AddCaptured(Appending(t, x, 1)));
  t.Run(commands);
  MUST(commands.UpdateCaptured(node, Appending(t, x, 2)));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 12);
}

CASE(capture, ErrorOfTheRecorderChangesNothing) {
  const Ints x = t.Zeros(1);
  const auto append = Appending(t, x, 1);
  CommandBuffer& commands = t.NewCommands();
  EXPECT_ERROR(commands.AddCaptured([&](Stream& stream) {
    append(stream).IgnoreError();
    return absl::AbortedError("no handle");
  }),
               kAborted, "no handle");
  MUST(commands.AddCaptured(Appending(t, x, 2)));
  t.Run(commands);
  EXPECT_HOLDS(x, 2);
}

CASE(capture, RefusesWhatCannotBeCapturedAndSurvives) {
  const Ints x = t.Zeros(1);
  const auto append = Appending(t, x, 1);
  CommandBuffer& commands = t.NewCommands();
  absl::Status wait;
  absl::Status callback;
  absl::Status pageable;
  int host = 0;
  MUST(commands.AddCaptured([&](Stream& stream) {
    wait = stream.BlockHostUntilDone();
    callback = stream.DoHostCallback([] {});
    pageable = stream.MemcpyD2H(x, &host, sizeof(host));
    return append(stream);
  }));
  EXPECT_ERROR(wait, kFailedPrecondition, "captur");
  EXPECT_ERROR(callback, kFailedPrecondition, "captur");
  EXPECT_ERROR(pageable, kFailedPrecondition, "captur");
  t.Run(commands);
  EXPECT_HOLDS(x, 1);
}

CASE(capture, SurvivesAnotherThreadsLoadUnloadAndFree) {
  const Ints x = t.Zeros(1);
  const auto append = Appending(t, x, 1);
  const MultiModuleLoaderSpec spec = t.Spec(Module::kStateful);
  CommandBuffer& commands = t.NewCommands();
  const Latch capturing = t.NewLatch();
  const Latch disturbed = t.NewLatch();
  t.RunThreads(2, [&](int i) {
    if (i == 0) {
      MUST(commands.AddCaptured([&](Stream& stream) {
        absl::Status status = append(stream);
        capturing.Open();
        disturbed.Wait();
        status.Update(append(stream));
        return status;
      }));
    } else {
      capturing.Wait();
      MUST(t.executor.UnloadModule(MUST(t.executor.LoadModule(spec))));
      MUST(t.executor.Deallocate(MUST(t.executor.Allocate(64 << 20))));
      disturbed.Open();
    }
  });
  t.Run(commands);
  EXPECT_HOLDS(x, 11);
}

CASE(capture, KeepsItsModulesAndRetainedObjects) {
  t.Require(t.can.stream_capture, "the device can't capture a stream");
  const Kernel& bump = t.NewKernel(Module::kStateful, "bump");
  const Ints out = t.Zeros(1);
  const auto object = std::make_shared<int>();
  auto commands = MUST(t.executor.CreateCommandBuffer());
  MUST(commands->AddCaptured([&](Stream& stream) {
    absl::Status status = stream.RetainInCapture(object);
    status.Update(stream.Launch(kOneThread, bump, out));
    return status;
  }));
  MUST(t.executor.UnloadKernel(bump));
  MUST(t.executor.SynchronizeAllActivity());
  t.Run(*commands);
  EXPECT_HOLDS(out, 6);
  EXPECT(object.use_count() > 1);
  commands.reset();
  EXPECT(t.Eventually(
      [&] { return object.use_count() == 1 && t.references() == 0; }));
}

CASE(capture, NothingIsRetainedOutsideOne) {
  const auto object = std::make_shared<int>();
  EXPECT(!t.stream.IsCapturing());
  MUST(t.stream.RetainInCapture(object));
  EXPECT_EQ(object.use_count(), 1);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
