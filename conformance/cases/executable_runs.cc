// Executables: order, rebinding, module state, lifetimes and wrong input.

#include "stream_executor/conformance/cases/executable_fixture.h"

namespace stream_executor::inline v1::conformance {
namespace {

std::string BytesOfInts(const Values& values) {
  return {reinterpret_cast<const char*>(values.data()),
          values.size() * sizeof(int)};
}

CASE(executable, GivesTheResultOfProgramOrder) {
  for (const ExecutableOptions& options : kBothWays) {
    TestSpec spec(t);
    const BufferAllocation x = spec.AddInts("x", 2);
    const BufferAllocation y = spec.AddInts("y", 2);
    spec.thunks = Sequence(FillThunk(x, 3), spec.Churn(Items(x, 0, 1), 20000),
                           CopyThunk(x, y), spec.Set(x, 10), spec.Sum(x, y, y));
    Executable& executable = Build(t, spec, options);
    const Ints out = t.Zeros(2);
    MUST(RunOn(t.stream, executable, {t.Zeros(2), out}));
    EXPECT_HOLDS(out, Churned(3, 20000) + 10, 13);
    const ExecutableStatistics statistics = executable.GetStatistics();
    EXPECT_EQ(statistics.in_order_runs, options.in_order);
    EXPECT_EQ(statistics.command_buffers, !options.in_order);
  }
}

CASE(executable, OfNoThunksRuns) {
  ExecutableSpec spec;
  Executable& executable = Build(t, spec);
  MUST(executable.Run(t.stream, {}));
  EXPECT_EQ(executable.GetStatistics().runs, 1);
}

CASE(executable, OrdersOnlyThunksThatConflict) {
  TestSpec spec(t);
  const BufferAllocation x = spec.AddInts("x", 4);
  const BufferAllocation y = spec.AddInts("y", 4);
  const Slice left = Items(x, 0, 2);
  spec.thunks =
      Sequence(spec.Set(left, 1), spec.Set(Items(x, 2, 2), 2),
               CopyThunk(left, Items(y, 0, 2)), CopyThunk(left, Items(y, 2, 2)),
               FillThunk(Items(x, 1, 1), 0, "say \"last\""));
  const DependencyGraph graph =
      MUST(Build(t, spec).GetDependencyGraph(t.executor));
  EXPECT(!Follows(graph, 1, 0) && !Follows(graph, 2, 1));
  EXPECT(!Follows(graph, 3, 2) && !Follows(graph, 4, 1));
  EXPECT(Follows(graph, 2, 0) && Follows(graph, 4, 2) && Follows(graph, 4, 3));
  EXPECT_EQ(graph.nodes[2].after[0].cause, "buffer 'x'");
  EXPECT(graph.CriticalPath() == std::vector<size_t>{0, 2, 4});
  EXPECT(graph.ToGraphviz().find(R"(label="say \"last\"", color=red)") !=
         std::string::npos);
}

CASE(executable, JoinsKeepEdgesLinear) {
  constexpr int kCount = 40;
  TestSpec spec(t);
  const BufferAllocation x = spec.AddInts("x", kCount);
  const BufferAllocation y = spec.AddInts("y", kCount * kCount);
  Values expected;
  for (int i = 0; i < kCount; ++i) spec.thunks.Add(spec.Set(Items(x, i, 1), i));
  for (int i = 0; i < kCount; ++i) {
    spec.thunks.Add(CopyThunk(x, Items(y, i * kCount, kCount)));
    for (const int value : Iota(kCount)) expected.push_back(value);
  }
  Executable& executable = Build(t, spec);
  const Ints out = t.Zeros(kCount * kCount);
  MUST(RunOn(t.stream, executable, {t.Zeros(kCount), out}));
  EXPECT_EQ(t.Read(out), expected);
  EXPECT(executable.GetStatistics().edges <= 3 * kCount);
}

CASE(executable, UpdatesOnlyTheNodesOfReboundBuffers) {
  TestSpec spec(t);
  const BufferAllocation x = spec.AddInts("x", 1);
  const BufferAllocation y = spec.AddInts("y", 1);
  spec.thunks = Sequence(spec.Affine(x, 1, 1), spec.Affine(x, 1, 1),
                         CopyThunk(x, y), spec.Affine(y, 10, 0));
  Executable& executable = Build(t, spec);
  const Ints counter = t.Zeros(1);
  const Ints outs = t.Zeros(3);
  MUST(RunOn(t.stream, executable, {counter, t.Slice(outs, 0, 1)}));
  const uint64_t graphs = executable.GetStatistics().instantiations;
  {
    // Each queued run keeps the buffers that it was given.
    const Gate gate(t, t.stream);
    for (const int i : {1, 1, 2})
      MUST(RunOn(t.stream, executable, {counter, t.Slice(outs, i, 1)}));
  }
  EXPECT_HOLDS(outs, 20, 60, 80);
  EXPECT_EQ(executable.GetStatistics().node_updates, 4);
  EXPECT_EQ(executable.GetStatistics().instantiations, graphs);
}

CASE(executable, KeepsARecordingForEachSetOfBuffers) {
  TestSpec spec(t);
  const BufferAllocation x = spec.AddInts("x", 1);
  const BufferAllocation y = spec.AddInts("y", 1);
  const Scalar step = spec.AddScalar("step", 1);
  spec.thunks = Sequence(spec.Affine(x, 1, 1), spec.Affine(x, 1, 1),
                         spec.Affine(x, 1, step), CopyThunk(x, y));
  Executable& executable = Build(t, spec, {.recordings_per_stream = 2});
  const Ints xs = t.Zeros(3);
  const Ints ys = t.Zeros(2);
  const auto run = [&](int in, int out, int by = 1) {
    MUST(RunOn(t.stream, executable, {t.Slice(xs, in, 1), t.Slice(ys, out, 1)},
               With(step, by)));
    return executable.GetStatistics();
  };
  run(0, 0);
  EXPECT_EQ(run(0, 1).command_buffers, 1);  // Near enough to update.
  for (const int in : {1, 0, 1, 0}) EXPECT_EQ(run(in, 1).node_updates, 1);
  EXPECT_EQ(run(2, 1).node_updates,
            5);  // In place of the one used longest ago.
  EXPECT_EQ(run(0, 1, 10).node_updates, 6);
  EXPECT_EQ(run(2, 1, 10).command_buffers, 2);
  EXPECT_HOLDS(xs, 24, 6, 15);
  EXPECT_HOLDS(ys, 3, 15);

  ExecutableSpec empty;
  EXPECT(absl::IsInvalidArgument(
      TryToBuild(empty, {.recordings_per_stream = 0}).status()));
}

CASE(executable, KeepsProgramOrderOverAliasedBuffers) {
  TestSpec spec(t);
  const BufferAllocation x = spec.AddInts("x", 2);
  const BufferAllocation y = spec.AddInts("y", 2);
  const BufferAllocation z = spec.AddInts("z", 2);
  spec.thunks = Sequence(spec.Churn(x, 20000), spec.Sum(y, y, z));
  Executable& executable = Build(t, spec);
  const Ints all = t.Upload({1, 2, 3, 4});
  const Ints out = t.Zeros(2);
  // Memory beyond an allocation's size is no alias.
  MUST(RunOn(t.stream, executable, {all, t.Slice(all, 2, 2), out}));
  EXPECT_HOLDS(out, 6, 8);
  EXPECT_EQ(executable.GetStatistics().in_order_runs, 0);
  MUST(RunOn(t.stream, executable, {all, t.Slice(all, 1, 2), out}));
  const auto twice =
      2 * static_cast<uint32_t>(Churned(Churned(2, 20000), 20000));
  EXPECT_HOLDS(out, static_cast<int>(twice), 6);
  EXPECT_EQ(executable.GetStatistics().in_order_runs, 1);
}

CASE(executable, FillsWithAnyPatternAtAnyAlignment) {
  for (const std::string pattern :
       {"a", "ab", "abc", "abcd", "abababab", "abcdefgh", "abcdefghijkl"}) {
    ExecutableSpec spec;
    spec.thunks.Add(
        FillThunk(spec.AddAllocation("x", 120),
                  ScalarValue::FromBytes(pattern.data(), pattern.size())));
    Executable& executable = Build(t, spec);
    for (const size_t offset : {0, 1, 2, 4}) {
      std::string expected(128, '.');
      const DeviceMemoryBase memory = t.UploadBytes(expected);
      MUST(RunOn(t.stream, executable, {MUST(memory.ByteSlice(offset, 120))}));
      for (size_t i = 0; i < 120; ++i)
        expected[offset + i] = pattern[i % pattern.size()];
      EXPECT_EQ(t.ReadBytes(memory), expected);
    }
  }
}

CASE(executable, OwnsItsConstantsAndAllocatesTheRest) {
  TestSpec spec(t);
  const BufferAllocation table = spec.AddConstant("table", BytesOfInts({4, 5}));
  const BufferAllocation temp = spec.AddInts("temp", 2);
  const BufferAllocation y = spec.AddInts("y", 2);
  spec.thunks = Sequence(CopyThunk(table, temp), spec.Sum(table, temp, y));
  Executable& executable = Build(t, spec);
  const Ints out = t.Zeros(2);
  MUST(executable.Run(t.stream,
                      MUST(executable.AllocateBuffers(
                          t.executor, BufferAllocations().Bind(y, out)))));
  EXPECT_HOLDS(out, 8, 10);
  EXPECT_ERROR(RunOn(t.stream, executable, {out, out, out}), kInvalidArgument,
               "'table'");
}

CASE(executable, RunsThunksOneAtATime) {
  TestSpec spec(t);
  const BufferAllocation x = spec.AddInts("x", 1);
  spec.thunks = Sequence(spec.Affine(x, 10, 1), spec.Affine(x, 10, 2));
  Executable& executable = Build(t, spec);
  const Ints out = t.Zeros(1);
  const BufferAllocations buffers({out});
  for (const size_t index : {1, 0, 1})
    MUST(executable.RunThunk(index, t.stream, buffers));
  EXPECT_HOLDS(out, 212);
  EXPECT_ERROR(executable.RunThunk(2, t.stream, buffers), kOutOfRange);
}

CASE(executable, MayBeDestroyedWithWorkInFlight) {
  TestSpec spec(t);
  const BufferAllocation one = spec.AddConstant("one", BytesOfInts({1}));
  const BufferAllocation x = spec.AddInts("x", 1);
  spec.thunks = Sequence(spec.Sum(one, x, x), spec.Affine(x, 10, 0));
  std::unique_ptr<Executable> executable = MUST(TryToBuild(spec));
  const Ints out = t.Zeros(1);
  MUST(RunOn(t.stream, *executable, {{}, out}));
  {
    const Gate gate(t, t.stream);
    MUST(RunOn(t.stream, *executable, {{}, out}));
    executable.reset();
  }
  EXPECT_HOLDS(out, 110);
}

CASE(executable, RunsOnManyThreadsAndExecutors) {
  StreamExecutor* executors[] = {&t.executor, &t.NewExecutor()};
  TestSpec spec(t);
  const BufferAllocation x = spec.AddInts("x", 1);
  const Scalar step = spec.AddScalar("step", 0);
  spec.thunks = Sequence(spec.Affine(x, 1, step), spec.Affine(x, 1, 100));
  Executable& executable = Build(t, spec);
  std::vector<Stream*> streams;
  std::vector<Ints> outs;
  for (int i = 0; i < 4; ++i) {
    streams.push_back(&t.NewStream(executors[i % 2]));
    outs.push_back(t.Zeros(1, executors[i % 2]));
  }
  t.RunThreads(4, [&](int i) {
    for (int run = 0; run < 10; ++run)
      MUST(RunOn(*streams[i], executable, {outs[i]}, With(step, i * run)));
  });
  for (int i = 0; i < 4; ++i)
    EXPECT_EQ(t.Read(outs[i], streams[i]), Values{1000 + 45 * i});
  EXPECT_EQ(executable.GetStatistics().command_buffers, 4);
}

// Module state.

// Bumps the counter of Module::kStateful, which starts at 5, into two buffers.
ExecutableSpec BumpTwice(const MultiModuleLoaderSpec& stateful) {
  ExecutableSpec spec;
  const ModuleId module = spec.AddModule("stateful", stateful);
  for (const char* name : {"first", "second"}) {
    spec.thunks.Add(
        KernelThunk(module, "bump", kOneThread,
                    {Write(spec.AddAllocation(name, sizeof(int)))}));
  }
  return spec;
}

CASE(executable, HasPrivateModuleState) {
  const MultiModuleLoaderSpec stateful = t.Spec(Module::kStateful);
  const Ints out = t.Zeros(2);
  for (int i = 0; i < 2; ++i) {
    ExecutableSpec spec = BumpTwice(stateful);
    MUST(RunOn(t.stream, Build(t, spec), {out, t.Slice(out, 1, 1)}));
    EXPECT_HOLDS(out, 6, 7);
  }
}

CASE(executable, OrdersKernelsWithUsersOfTheirSymbols) {
  ExecutableSpec spec = BumpTwice(t.Spec(Module::kStateful));
  const BufferAllocation seen = spec.AddAllocation("seen", sizeof(int));
  spec.AddSymbol("stride", {.module = {0},
                            .symbol = "stride",
                            .contents = BytesOfInts({10}),
                            .constant = true});
  spec.thunks.Add(CopyThunk(spec.AddSymbol("counter", {{0}, "counter"}), seen));
  Executable& executable = Build(t, spec);
  const DependencyGraph graph = MUST(executable.GetDependencyGraph(t.executor));
  EXPECT(Follows(graph, 1, 0) && Follows(graph, 2, 1));
  const Ints out = t.Zeros(3);
  MUST(RunOn(t.stream, executable,
             {out, t.Slice(out, 1, 1), t.Slice(out, 2, 1)}));
  EXPECT_HOLDS(out, 15, 25, 25);
}

CASE(executable, LeavesKernelsUnorderedIfAllGlobalsAreConstants) {
  const ModuleInfo info =
      MUST(t.executor.GetModuleInfo(t.Load(Module::kStateful)));
  for (const size_t left_out : {0, 1}) {
    ExecutableSpec spec;
    const ModuleId module =
        spec.AddModule("stateful", t.Spec(Module::kStateful));
    for (size_t i = left_out; i < info.globals.size(); ++i)
      spec.AddSymbol(
          "", {module, info.globals[i], std::nullopt, /*constant=*/true});
    for (const char* name : {"x", "y"}) {
      spec.thunks.Add(KernelThunk(module, "read_table", Threads(4),
                                  {Write(spec.AddAllocation(name, 16))}));
    }
    EXPECT_EQ(
        Follows(MUST(Build(t, spec).GetDependencyGraph(t.executor)), 1, 0),
        left_out != 0);
  }
}

CASE(executable, ChainsRunsThatWriteModuleState) {
  ExecutableSpec spec = BumpTwice(t.Spec(Module::kStateful));
  Executable& executable = Build(t, spec);
  Stream& other = t.NewStream();
  const Ints out = t.Zeros(4);
  const auto run_both = [&] {
    MUST(RunOn(t.stream, executable, {out, t.Slice(out, 1, 1)}));
    MUST(RunOn(other, executable, {t.Slice(out, 2, 1), t.Slice(out, 3, 1)}));
  };
  run_both();
  MUST(other.BlockHostUntilDone());
  {
    const Gate gate(t, t.stream);
    run_both();
    EXPECT(t.IsHeldBack(other));
  }
  EXPECT_EQ(t.Read(out, &other), Values{10, 11, 12, 13});
}

// Wrong input.

CASE(executable, RefusesWrongThunksWhenItIsMade) {
  const auto build = [&](auto make_thunk) {
    TestSpec spec(t);
    spec.thunks.Add(make_thunk(spec, spec.AddInts("x", 4)));
    return TryToBuild(spec).status();
  };
#define WITH_THUNK(...)                   \
  build(                                  \
      []([[maybe_unused]] TestSpec& spec, \
         [[maybe_unused]] const BufferAllocation& x) { return __VA_ARGS__; })
  EXPECT_ERROR(WITH_THUNK(FillThunk(Items(x, 3, 2), 0)), kOutOfRange,
               "thunks[0]", "'x'", "16 bytes");
  EXPECT_ERROR(WITH_THUNK(FillThunk(Slice(x, UINT64_MAX - 3, 8), 0)),
               kOutOfRange);
  EXPECT_ERROR(WITH_THUNK(FillThunk(Slice(x, 20), 0)), kOutOfRange);
  EXPECT_ERROR(WITH_THUNK(FillThunk(Slice(), 0, "mine")), kInvalidArgument,
               "mine");
  EXPECT_ERROR(WITH_THUNK(FillThunk(Items(x, 0, 3), 1.0)), kInvalidArgument,
               "8", "12");
  EXPECT_ERROR(WITH_THUNK(FillThunk(spec.AddConstant("c", "1234"), 0)),
               kInvalidArgument, "'c'", "constant");
  EXPECT_ERROR(WITH_THUNK(CopyThunk(x, Items(x, 0, 1))), kInvalidArgument, "16",
               "4");
  EXPECT_ERROR(WITH_THUNK(CopyThunk(Items(x, 0, 2), Items(x, 1, 2))),
               kInvalidArgument, "overlaps");
  EXPECT_ERROR(WITH_THUNK(spec.Set(x, Scalar{3})), kInvalidArgument,
               "scalar 3");
  EXPECT_ERROR(WITH_THUNK(spec.Set(x, ComputedArgument{.size = 4})),
               kInvalidArgument, "args[1]");
  EXPECT_ERROR(
      WITH_THUNK(spec.Set(Slice(x).At(spec.AddScalar("f", 1.0f), 4), 0)),
      kInvalidArgument, "'f'", "integer");
  EXPECT_ERROR(WITH_THUNK(KernelThunk({7}, "set", {}, {})), kInvalidArgument,
               "module 7");
  EXPECT_ERROR(WITH_THUNK(WhileThunk(Slice(x, 0, 2), {})), kInvalidArgument,
               "flag");
  EXPECT_ERROR(WITH_THUNK(WhileThunk(x, Sequence(FillThunk(Slice(x, 20), 0)))),
               kOutOfRange, "thunks[0].body[0]");
  EXPECT_ERROR(WITH_THUNK(std::unique_ptr<Thunk>()), kInvalidArgument, "null");
#undef WITH_THUNK
}

CASE(executable, LeavesNothingLoadedAfterAFailedStart) {
  TestSpec spec(t);
  const BufferAllocation x = spec.AddInts("x", 1);
  spec.AddConstant("table", "1234");
  spec.thunks = Sequence(
      spec.Set(x, 1),
      ConditionalThunk(
          x, Sequence(spec.Set(x, 2)),
          Sequence(KernelThunk(spec.module, "sett", {}, {}, "misspelt"))));
  Executable& misspelt = Build(t, spec);
  spec.AddModule("good", t.Spec(Module::kSmall));
  spec.AddModule("empty", {});
  Executable& unloadable = Build(t, spec);

  const int64_t references = t.references();
  const int64_t allocations = t.allocations();
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_ERROR(misspelt.Initialize(t.executor), kNotFound, "misspelt",
                 "sett");
    EXPECT(unloadable.Initialize(t.executor)
               .message()
               .starts_with("module 'empty'"));
    EXPECT_EQ(t.references(), references);
    EXPECT_EQ(t.allocations(), allocations);
  }
}

CASE(executable, RefusesWrongSymbols) {
  const auto start = [&](SymbolSpec symbol, uint64_t offset) {
    ExecutableSpec spec;
    symbol.module = spec.AddModule("stateful", t.Spec(Module::kStateful));
    spec.thunks.Add(
        FillThunk(Slice(spec.AddSymbol("s", symbol), offset, 4), 0));
    return Build(t, spec).Initialize(t.executor);
  };
  EXPECT_ERROR(start({.symbol = "countr"}, 0), kNotFound, "'s'", "countr");
  EXPECT_ERROR(start({.symbol = "counter", .contents = "12"}, 0),
               kInvalidArgument, "4", "2");
  EXPECT_ERROR(start({.symbol = "counter"}, 4), kOutOfRange, "thunks[0]",
               "'s'");
}

CASE(executable, RefusesWrongBuffersBeforeQueuingAnything) {
  const Ints foreign = t.Zeros(2, &t.NewExecutor());
  for (const ExecutableOptions& options : kBothWays) {
    TestSpec spec(t);
    const BufferAllocation x = spec.AddInts("x", 1);
    const BufferAllocation y = spec.AddInts("y", 2);
    spec.thunks = Sequence(spec.Affine(x, 1, 1), spec.Set(y, 1));
    Executable& executable = Build(t, spec, options);
    const Ints runs = t.Zeros(1);
    const Ints out = t.Zeros(2);
    for (const int good_runs : {0, 1}) {
      EXPECT_ERROR(RunOn(t.stream, executable, {runs}), kInvalidArgument,
                   "'y'");
      EXPECT_ERROR(RunOn(t.stream, executable, {runs, t.Slice(out, 0, 1)}),
                   kInvalidArgument, "'y'", "8", "4");
      EXPECT_ERROR(RunOn(t.stream, executable, {runs, out, out}),
                   kInvalidArgument);
      for (int attempt = 0; attempt < 2; ++attempt) {
        EXPECT_ERROR(RunOn(t.stream, executable, {runs, foreign}),
                     kInvalidArgument, "thunks[1]");
      }
      EXPECT_HOLDS(runs, good_runs);
      MUST(RunOn(t.stream, executable, {runs, out}));
    }
    EXPECT_HOLDS(runs, 2);
  }
}

CASE(executable, RefusesWrongArgumentsBeforeQueuingAnything) {
  t.Require(t.kernel("set").metadata().parameter_sizes.has_value(),
            "the image has no signatures");
  for (const ExecutableOptions& options : kBothWays) {
    TestSpec spec(t);
    const BufferAllocation x = spec.AddInts("x", 1);
    spec.thunks = Sequence(spec.Set(x, 1), spec.Set(x, 1.0));
    const Ints out = t.Zeros(1);
    EXPECT_ERROR(RunOn(t.stream, Build(t, spec, options), {out}),
                 kInvalidArgument, "thunks[1]", "'set'");
    EXPECT_HOLDS(out, 0);
  }
}

CASE(executable, FillsWithALongPatternInFewCommands) {
  std::string pattern(5001, 'a');
  pattern.back() = 'b';
  const DeviceMemoryBase memory = t.Uninitialized(3 * pattern.size());
  ExecutableSpec spec;
  spec.thunks.Add(
      FillThunk(spec.AddAllocation("x", memory.size()),
                ScalarValue::FromBytes(pattern.data(), pattern.size())));
  Executable& executable = Build(t, spec);
  MUST(RunOn(t.stream, executable, {memory}));
  EXPECT(t.ReadBytes(memory) == pattern + pattern + pattern);
  EXPECT(executable.GetStatistics().nodes <= 3);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
