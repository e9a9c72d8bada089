// Recording, submitting and updating command buffers.

#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/probe.h"

namespace stream_executor::inline v1::conformance {
namespace {

using Node = CommandBuffer::Node;

// On a probed executor: fills x with 1, doubles it three times, then
// changes the fill to 5 and runs again. Gives both results.
Values RunAndUpdate(Case& t, const Probe& probe, CommandBuffer& commands) {
  const Kernel& twice = t.NewKernel(Module::kSmall, "twice", probe.executor);
  Stream& stream = t.NewStream(probe.executor);
  const Ints x = t.Zeros(1, probe.executor);
  const Node fill = MUST(commands.AddFill(x, {1, 4}));
  Node last = fill;
  for (int i = 0; i < 3; ++i)
    last =
        MUST(commands.AddLaunch(kOneThread, twice, PackKernelArgs(x), {last}));
  MUST(commands.Finalize());
  MUST(commands.Submit(stream));
  const int first = t.Read(x, &stream)[0];
  MUST(commands.UpdateFill(fill, x, {5, 4}));
  MUST(commands.Submit(stream));
  return {first, t.Read(x, &stream)[0]};
}

CASE(commands, RunOnlyWhenSubmittedAndEachTime) {
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  EXPECT(commands.parent() == &t.executor);
  t.AddAffine(commands, x, 10, 2);
  MUST(commands.Finalize());
  EXPECT_HOLDS(x, 1);
  for (int i = 0; i < 4; ++i) MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 12222);
}

CASE(commands, EmptyBufferDoesNothing) {
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  t.Run(commands);
  EXPECT_HOLDS(x, 1);
  EXPECT_EQ(commands.GetStatistics().nodes, 0);
}

CASE(commands, OfEachKindFollowTheirDependencies) {
  const Ints x = t.Zeros(3);
  const Ints y = t.Zeros(4);
  CommandBuffer& commands = t.NewCommands();
  const Node fill = MUST(commands.AddFill(x, {4, 4}));
  const Node launch = t.AddAffine(commands, x, 10, 2, {fill});
  const Node copy = MUST(commands.AddCopy(x, y, {launch}));
  MUST(commands.AddFill(x, {}, {copy}));
  t.Run(commands);
  EXPECT_HOLDS(y, 42, 42, 42, 0);
  EXPECT_HOLDS(x, 0, 0, 0);
}

CASE(commands, FillAndCopyAtOddOffsets) {
  const DeviceMemoryBase text = t.UploadBytes("..............");
  CommandBuffer& commands = t.NewCommands();
  const Node a = MUST(commands.AddFill(MUST(text.ByteSlice(1, 1)), {'a', 1}));
  const Node bc =
      MUST(commands.AddFill(MUST(text.ByteSlice(2, 4)), {'c' << 8 | 'b', 2}));
  MUST(commands.AddCopy(MUST(text.ByteSlice(1, 5)), MUST(text.ByteSlice(7, 7)),
                        {a, bc}));
  t.Run(commands);
  EXPECT_EQ(t.ReadBytes(text), ".abcbc.abcbc..");
}

CASE(commands, DiamondWaitsForItsSlowerSide) {
  const Ints x = t.Zeros(3);
  const Ints slow = t.Slice(x, 0, 1);
  const Ints fast = t.Slice(x, 1, 1);
  CommandBuffer& commands = t.NewCommands();
  const Node top = t.AddSet(commands, x, 1);
  const Node left = MUST(commands.AddLaunch(
      kOneThread, t.kernel("churn"), PackKernelArgs(slow, 20000), {top}));
  const Node right = t.AddAffine(commands, fast, 0, 0, {top});
  MUST(commands.AddLaunch(kOneThread, t.kernel("add"),
                          PackKernelArgs(slow, fast, t.Slice(x, 2, 1)),
                          {right, left}));
  t.Run(commands);
  EXPECT_HOLDS(x, Churned(1, 20000), 0, Churned(1, 20000));
}

CASE(commands, IndependentChainsAllEndBeforeTheStreamGoesOn) {
  const Ints x = t.Upload(Iota(8));
  CommandBuffer& commands = t.NewCommands();
  Values expected;
  for (int i = 0; i < 8; ++i) {
    const Ints item = t.Slice(x, i, 1);
    const int turns = 500 * (8 - i);
    const Node first = MUST(commands.AddLaunch(kOneThread, t.kernel("churn"),
                                               PackKernelArgs(item, turns)));
    t.AddAffine(commands, item, 0x10000, 0, {first});
    expected.push_back(
        static_cast<int>(static_cast<uint32_t>(Churned(i, turns)) << 16 | 1));
  }
  t.Run(commands);
  t.Affine(t.stream, x, 1, 1);
  EXPECT_EQ(t.Read(x), expected);
}

CASE(commands, JoinOrdersManyAfterManyWithFewEdges) {
  const Ints x = t.Zeros(6);
  const Ints y = t.Zeros(6);
  CommandBuffer& commands = t.NewCommands();
  std::vector<Node> writers;
  for (int i = 0; i < 6; ++i)
    writers.push_back(t.AddSet(commands, t.Slice(x, i, 1), i));
  const Node join = MUST(commands.AddJoin(writers));
  for (int i = 0; i < 6; ++i)
    MUST(commands.AddCopy(t.Slice(x, 5 - i, 1), t.Slice(y, i, 1), {join}));
  t.Run(commands);
  EXPECT_HOLDS(y, 5, 4, 3, 2, 1, 0);
  EXPECT_EQ(commands.GetStatistics().nodes, 13);
  EXPECT_EQ(commands.GetStatistics().edges, 12);
}

CASE(commands, EmptyWorkStillPassesItsDependenciesOn) {
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  Node last = MUST(commands.AddLaunch(kOneThread, t.kernel("churn"),
                                      PackKernelArgs(x, 20000)));
  last = MUST(commands.AddLaunch({.blocks = BlockDim(0)}, t.kernel("set"),
                                 PackKernelArgs(x, 0), {last}));
  last = MUST(commands.AddCopy({}, x, {last}));
  last = MUST(commands.AddCopy(x, x, {last}));
  last = MUST(commands.AddFill({}, {}, {last}));
  t.AddAffine(commands, x, -1, 0, {last});
  t.Run(commands);
  EXPECT_HOLDS(x, -Churned(1, 20000));
}

CASE(commands, DependencyMayBeNamedTwice) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node set = t.AddSet(commands, x, 4);
  t.AddAffine(commands, x, 10, 2, {set, set});
  t.Run(commands);
  EXPECT_HOLDS(x, 42);
}

CASE(commands, LongChainKeepsItsOrder) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  Node last = t.AddSet(commands, x, 1);
  uint32_t expected = 1;
  for (int i = 0; i < 300; ++i) {
    last = t.AddAffine(commands, x, 3, i, {last});
    expected = expected * 3 + i;
  }
  t.Run(commands);
  EXPECT_HOLDS(x, static_cast<int>(expected));
}

CASE(commands, LaunchHasItsGridAndSharedMemory) {
  const Ints x = t.Upload(Iota(6));
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.AddLaunch(
      {.threads = ThreadDim(64), .blocks = BlockDim(2), .shared_bytes = 12},
      t.kernel("reverse"), PackKernelArgs(x, 3)));
  t.Run(commands);
  EXPECT_HOLDS(x, 2, 1, 0, 5, 4, 3);
}

CASE(commands, ArgumentsAreCopiedWhenAdded) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  KernelArgsArray<2> args = PackKernelArgs(x, 1);
  MUST(commands.AddLaunch(kOneThread, t.kernel("set"), args));
  args = PackKernelArgs(x, 2);
  t.Run(commands);
  EXPECT_HOLDS(x, 1);
}

CASE(commands, SubmissionKeepsItsPlaceInTheStream) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  t.AddAffine(commands, x, 10, 2);
  t.Run(commands);
  const Gate gate(t, t.stream);
  t.Set(t.stream, x, 1);
  MUST(commands.Submit(t.stream));
  t.Affine(t.stream, x, 10, 3);
  EXPECT(t.IsHeldBack(t.stream));
  gate.Open();
  EXPECT_HOLDS(x, 123);
}

CASE(commands, AreSubmittedToSeveralStreams) {
  const Ints total = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.AddLaunch(kOneThread, t.kernel("count_threads"),
                          PackKernelArgs(total)));
  t.Run(commands);
  for (int i = 0; i < 4; ++i) MUST(commands.Submit(t.NewStream()));
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_HOLDS(total, 5);
}

CASE(commands, ChildRunsBetweenItsNeighbours) {
  const Ints x = t.Zeros(1);
  CommandBuffer& child = t.NewCommands();
  t.AddAffine(child, x, 10, 3, {t.AddAffine(child, x, 10, 2)});
  MUST(child.Finalize());
  CommandBuffer& parent = t.NewCommands();
  const Node once = MUST(parent.AddChild(child, {t.AddSet(parent, x, 1)}));
  t.AddAffine(parent, x, 10, 4, {MUST(parent.AddChild(child, {once}))});
  t.Run(parent);
  EXPECT_HOLDS(x, 123234);
}

CASE(commands, ChildIsCopiedAsItWas) {
  const Ints x = t.Zeros(1);
  auto child = MUST(t.executor.CreateCommandBuffer());
  const Node fill = MUST(child->AddFill(x, {1, 4}));
  MUST(child->Finalize());
  CommandBuffer& parent = t.NewCommands();
  MUST(parent.AddChild(*child));
  MUST(child->UpdateFill(fill, x, {2, 4}));
  child.reset();
  t.Run(parent);
  EXPECT_HOLDS(x, 1);
}

CASE(commands, ChildrenNestAndMayBeEmpty) {
  const Ints x = t.Zeros(1);
  CommandBuffer* inner = &t.NewCommands();
  for (int digit = 1; digit <= 3; ++digit) {
    MUST(inner->Finalize());
    CommandBuffer& outer = t.NewCommands();
    t.AddAffine(outer, x, 10, digit, {MUST(outer.AddChild(*inner))});
    inner = &outer;
  }
  t.Run(*inner);
  EXPECT_HOLDS(x, 123);
}

CASE(commands, ChildMustBeFinalizedAndOfTheSameExecutor) {
  CommandBuffer& parent = t.NewCommands();
  EXPECT_ERROR(parent.AddChild(t.NewCommands()), kFailedPrecondition);
  EXPECT(!parent.AddChild(parent).ok());
  CommandBuffer& foreign = t.NewCommands(&t.NewExecutor());
  MUST(foreign.Finalize());
  EXPECT_ERROR(parent.AddChild(foreign), kInvalidArgument);
  EXPECT_EQ(parent.GetStatistics().nodes, 0);
}

CASE(commands, AreCheckedAsOnAStreamAndARefusalChangesNothing) {
  const Ints x = t.Upload({1, 2, 3});
  CommandBuffer& commands = t.NewCommands();
  EXPECT_ERROR(commands.AddLaunch({.threads = ThreadDim(0)}, t.kernel("set"),
                                  PackKernelArgs(x, 0)),
               kInvalidArgument, "set");
  EXPECT_ERROR(commands.AddCopy(x, t.Zeros(1)), kInvalidArgument);
  EXPECT_ERROR(commands.AddCopy(t.Slice(x, 0, 2), t.Slice(x, 1, 2)),
               kInvalidArgument);
  EXPECT_ERROR(commands.AddFill(x, {0, 3}), kInvalidArgument);
  t.AddAffine(commands, x, 2, 0);
  t.Run(commands);
  EXPECT_HOLDS(x, 2, 4, 6);
  EXPECT_EQ(commands.GetStatistics().nodes, 1);
}

CASE(commands, DependencyOfAnotherBufferOrOfNoneIsRefused) {
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.AddJoin({}));
  EXPECT_ERROR(commands.AddJoin({MUST(t.NewCommands().AddJoin({}))}),
               kInvalidArgument);
  EXPECT_ERROR(commands.AddJoin({Node()}), kInvalidArgument);
  EXPECT_EQ(commands.GetStatistics().nodes, 1);
}

CASE(commands, ObjectsOfAnotherExecutorAreRefused) {
  StreamExecutor& other = t.NewExecutor();
  const Ints theirs = t.Zeros(1, &other);
  CommandBuffer& commands = t.NewCommands(&other);
  EXPECT_ERROR(commands.AddLaunch(kOneThread, t.kernel("set"),
                                  PackKernelArgs(theirs, 1)),
               kInvalidArgument);
  EXPECT_ERROR(commands.AddFill(t.Zeros(1), {}), kInvalidArgument);
  MUST(commands.Finalize());
  EXPECT_ERROR(commands.Submit(t.stream), kInvalidArgument);
}

CASE(commands, AreNotSubmittedOrUpdatedBeforeFinalize) {
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  const Node fill = MUST(commands.AddFill(x, {2, 4}));
  EXPECT_ERROR(commands.Submit(t.stream), kFailedPrecondition);
  EXPECT_ERROR(commands.UpdateFill(fill, x, {3, 4}), kFailedPrecondition);
  EXPECT_HOLDS(x, 1);
  t.Run(commands);
  EXPECT_HOLDS(x, 2);
}

CASE(commands, AreNotAddedAfterFinalize) {
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.Finalize());
  EXPECT_ERROR(commands.AddFill(x, {}), kFailedPrecondition);
  EXPECT_ERROR(commands.AddJoin({}), kFailedPrecondition);
  EXPECT_ERROR(commands.BeginIf(x), kFailedPrecondition);
  EXPECT_ERROR(commands.Finalize(), kFailedPrecondition);
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 1);
}

CASE(commands, AreReplayedWhereTheDriverHasNoGraphs) {
  Probe& probe = NewProbe(t);
  probe.refuse_command_buffers = true;
  EXPECT_EQ(RunAndUpdate(t, probe, t.NewCommands(probe.executor)), {8, 40});
}

CASE(update, ThatTheDriverRefusesBuildsTheGraphAgain) {
  Probe& probe = NewProbe(t);
  probe.refuse_updates = true;
  EXPECT_EQ(RunAndUpdate(t, probe, t.NewCommands(probe.executor)), {8, 40});
}

CASE(update, GivesALaunchNewBuffersAndScalarsWithoutANewGraph) {
  const Ints x = t.Upload({1});
  const Ints y = t.Upload({2});
  CommandBuffer& commands = t.NewCommands();
  const Node node = t.AddAffine(commands, x, 10, 3);
  t.Run(commands);
  const uint64_t built = commands.GetStatistics().instantiations;
  MUST(commands.UpdateLaunch(node, kOneThread, t.kernel("affine"),
                             PackKernelArgs(y, 100, 4)));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 13);
  EXPECT_HOLDS(y, 204);
  EXPECT_EQ(commands.GetStatistics().node_updates, 1);
  EXPECT_EQ(commands.GetStatistics().instantiations, built);
}

CASE(update, GivesALaunchNewDimensions) {
  const Ints x = t.Upload(Iota(6));
  CommandBuffer& commands = t.NewCommands();
  const Node node = MUST(commands.AddLaunch(
      {.shared_bytes = 4}, t.kernel("reverse"), PackKernelArgs(x, 1)));
  t.Run(commands);
  MUST(commands.UpdateLaunch(
      node,
      {.threads = ThreadDim(64), .blocks = BlockDim(2), .shared_bytes = 12},
      t.kernel("reverse"), PackKernelArgs(x, 3)));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 2, 1, 0, 5, 4, 3);
}

CASE(update, GivesALaunchAKernelOfAnotherModule) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node node = t.AddSet(commands, x, 21);
  t.Run(commands);
  const Kernel& twice = t.NewKernel(Module::kSmall, "twice");
  MUST(commands.UpdateLaunch(node, kOneThread, twice, PackKernelArgs(x)));
  MUST(t.executor.UnloadKernel(twice));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 42);
}

CASE(update, GivesACopyNewEndsAndANewSize) {
  const Ints from = t.Upload({1, 2, 3});
  const Ints first = t.Zeros(1);
  const Ints second = t.Zeros(3);
  CommandBuffer& commands = t.NewCommands();
  const Node node = MUST(commands.AddCopy(t.Slice(from, 0, 1), first));
  t.Run(commands);
  MUST(commands.UpdateCopy(node, t.Slice(from, 1, 2), second));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(first, 1);
  EXPECT_HOLDS(second, 2, 3, 0);
}

CASE(update, GivesAFillNewMemoryAndANewPattern) {
  const Ints x = t.Zeros(3);
  CommandBuffer& commands = t.NewCommands();
  const Node node = MUST(commands.AddFill(t.Slice(x, 0, 1), {7, 4}));
  t.Run(commands);
  MUST(commands.UpdateFill(node, t.Slice(x, 1, 2), {1, 1}));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 7, 0x01010101, 0x01010101);
}

CASE(update, EmptiesANodeAndFillsItAgain) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node node = t.AddAffine(commands, x, 10, 1);
  t.AddAffine(commands, x, 10, 2, {node});
  t.Run(commands);
  for (const uint64_t blocks : {0, 1}) {
    MUST(commands.UpdateLaunch(node, {.blocks = BlockDim(blocks)},
                               t.kernel("affine"), PackKernelArgs(x, 10, 3)));
    MUST(commands.Submit(t.stream));
  }
  EXPECT_HOLDS(x, 12232);
}

CASE(update, FillsANodeThatWasRecordedEmpty) {
  const Ints x = t.Zeros(2);
  CommandBuffer& commands = t.NewCommands();
  const Node fill = MUST(commands.AddFill({}, {}));
  const Node copy = MUST(commands.AddCopy({}, {}, {fill}));
  t.Run(commands);
  MUST(commands.UpdateFill(fill, t.Slice(x, 0, 1), {6, 4}));
  MUST(commands.UpdateCopy(copy, t.Slice(x, 0, 1), t.Slice(x, 1, 1)));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 6, 6);
}

CASE(update, LeavesEarlierSubmissionsAlone) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node node = t.AddAffine(commands, x, 10, 1);
  t.Run(commands);
  const Gate gate(t, t.stream);
  for (const int digit : {2, 3, 4}) {
    MUST(commands.Submit(t.stream));
    MUST(commands.UpdateLaunch(node, kOneThread, t.kernel("affine"),
                               PackKernelArgs(x, 10, digit)));
  }
  gate.Open();
  EXPECT_HOLDS(x, 1123);
}

CASE(update, LastOfSeveralCountsEvenBeforeTheFirstSubmission) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node node = MUST(commands.AddFill(x, {1, 4}));
  MUST(commands.Finalize());
  for (const uint32_t value : {2, 3})
    MUST(commands.UpdateFill(node, x, {value, 4}));
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 3);
}

CASE(update, ThatChangesNothingIsNotCounted) {
  const Ints x = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  const Node fill = MUST(commands.AddFill(x, {1, 4}));
  const Node launch = t.AddAffine(commands, x, 10, 2, {fill});
  t.Run(commands);
  MUST(commands.UpdateFill(fill, x, {1, 4}));
  MUST(commands.UpdateLaunch(launch, Over(x), t.kernel("affine"),
                             PackKernelArgs(x, 10, 2)));
  EXPECT_EQ(commands.GetStatistics().node_updates, 0);
}

CASE(update, OfAnotherKindOrWithBadOperandsChangesNothing) {
  const Ints x = t.Upload({1});
  CommandBuffer& commands = t.NewCommands();
  const Node node = t.AddAffine(commands, x, 10, 2);
  MUST(commands.Finalize());
  EXPECT_ERROR(commands.UpdateFill(node, x, {}), kInvalidArgument);
  EXPECT_ERROR(commands.UpdateCopy(node, x, x), kInvalidArgument);
  EXPECT_ERROR(commands.UpdateFlag(node, x), kInvalidArgument);
  EXPECT_ERROR(commands.UpdateLaunch(node, {.threads = ThreadDim(0)},
                                     t.kernel("set"), PackKernelArgs(x, 0)),
               kInvalidArgument);
  EXPECT_ERROR(commands.UpdateLaunch(Node(), kOneThread, t.kernel("set"),
                                     PackKernelArgs(x, 0)),
               kInvalidArgument);
  MUST(commands.Submit(t.stream));
  EXPECT_HOLDS(x, 12);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
