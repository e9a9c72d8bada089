// Counting references to modules, and which loads share one.

#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/probe.h"

namespace stream_executor::inline v1::conformance {
namespace {

CASE(module, LoadsRunsAndUnloads) {
  const ModuleHandle module =
      MUST(t.executor.LoadModule(t.Spec(Module::kSmall)));
  EXPECT(module && module.id() != 0 && !ModuleHandle());
  EXPECT_EQ(t.references(), 1);
  EXPECT_EQ(t.Call(module, "answer"), 2);
  MUST(t.executor.UnloadModule(module));
  EXPECT_EQ(t.references(), 0);
}

CASE(module, OneDriverLoadServesEveryLoadAndKernel) {
  Probe& probe = NewProbe(t);
  StreamExecutor& executor = *probe.executor;
  const MultiModuleLoaderSpec spec = t.Spec(Module::kSmall);
  const ScopedModuleHandle first(&executor, MUST(executor.LoadModule(spec)));
  const ScopedModuleHandle second(&executor, MUST(executor.LoadModule(spec)));
  const auto kernel = MUST(executor.GetKernel(first.get(), "answer"));
  EXPECT(first.get() == second.get());
  EXPECT_EQ(probe.loads.load(), 1);
  const ModuleStatistics statistics = executor.GetModuleStatistics();
  EXPECT_EQ(statistics.driver_loads, 1);
  EXPECT_EQ(statistics.shared_loads, 1);
  EXPECT_EQ(statistics.live_modules, 1);
  EXPECT_EQ(statistics.references, 3);
}

CASE(module, EachLoadNeedsItsOwnUnload) {
  const MultiModuleLoaderSpec spec = t.Spec(Module::kSmall);
  ModuleHandle module;
  for (int i = 0; i < 3; ++i) module = MUST(t.executor.LoadModule(spec));
  for (int left = 3; left > 0; --left) {
    EXPECT_EQ(t.references(), left);
    EXPECT_EQ(t.Call(module, "answer"), 2);
    MUST(t.executor.UnloadModule(module));
  }
  EXPECT_ERROR(t.executor.UnloadModule(module), kNotFound);
}

CASE(module, UnloadTooManyFailsAndALiveKernelStillRuns) {
  const ModuleHandle module =
      MUST(t.executor.LoadModule(t.Spec(Module::kSmall)));
  const auto kernel = MUST(t.executor.GetKernel(module, "answer"));
  MUST(t.executor.UnloadModule(module));
  EXPECT_ERROR(t.executor.UnloadModule(module), kNotFound);
  EXPECT_EQ(t.references(), 1);
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_EQ(t.Call(*kernel), 2);
}

CASE(module, HandleWithoutAReferenceIsNotFound) {
  const ModuleHandle module =
      MUST(t.executor.LoadModule(t.Spec(Module::kSmall)));
  MUST(t.executor.UnloadModule(module));
  EXPECT_ERROR(t.executor.GetKernel(module, "answer"), kNotFound);
  EXPECT_ERROR(t.executor.GetModuleInfo(module), kNotFound);
  EXPECT_EQ(t.references(), 0);
}

CASE(module, EmptyHandleIsRefused) {
  EXPECT_ERROR(t.executor.UnloadModule({}), kInvalidArgument);
  EXPECT_ERROR(t.executor.GetKernel(ModuleHandle(), "answer"),
               kInvalidArgument);
  EXPECT_ERROR(t.executor.GetModuleInfo({}), kInvalidArgument);
}

CASE(module, HandleOfAnotherExecutorIsRefused) {
  const ModuleHandle module = t.Load(Module::kSmall);
  StreamExecutor& other = t.NewExecutor();
  EXPECT_ERROR(other.UnloadModule(module), kInvalidArgument);
  EXPECT_ERROR(other.GetKernel(module, "answer"), kInvalidArgument);
  EXPECT_ERROR(other.GetModuleInfo(module), kInvalidArgument);
  EXPECT_EQ(t.Call(module, "answer"), 2);
}

CASE(module, ExecutorsHaveTablesOfTheirOwn) {
  const MultiModuleLoaderSpec spec = t.Spec(Module::kSmall);
  const ModuleHandle mine = t.Load(spec);
  StreamExecutor& other = t.NewExecutor();
  const ModuleHandle theirs = MUST(other.LoadModule(spec));
  EXPECT(mine.id() != theirs.id());
  MUST(other.UnloadModule(theirs));
  EXPECT_EQ(t.references(), 1);
  EXPECT_EQ(t.Call(mine, "answer"), 2);
}

CASE(module, MissingKernelLeavesNoReference) {
  const ModuleHandle module = t.Load(Module::kSmall);
  EXPECT_ERROR(t.executor.GetKernel(module, "absent"), kNotFound, "absent");
  EXPECT_EQ(t.references(), 1);
}

CASE(module, MissingKernelOfASpecLeavesNoEntry) {
  const uint64_t live = t.executor.GetModuleStatistics().live_modules;
  EXPECT_ERROR(
      t.executor.GetKernel(KernelSpecOf(t.Image(Module::kSmall), "absent")),
      kNotFound, "absent");
  EXPECT_EQ(t.executor.GetModuleStatistics().live_modules, live);
  EXPECT_EQ(t.references(), 0);
}

CASE(module, KernelsOfOneNameInTwoModulesStayApart) {
  const ModuleHandle small = t.Load(Module::kSmall);
  const ModuleHandle large = t.Load(Module::kStateless);
  EXPECT(small != large);
  EXPECT_EQ(t.Call(small, "answer"), 2);
  EXPECT_EQ(t.Call(large, "answer"), 1);
}

CASE(module, ScopedHandleUnloadsWhenDestroyed) {
  {
    const ScopedModuleHandle empty;
    const ScopedModuleHandle module(
        &t.executor, MUST(t.executor.LoadModule(t.Spec(Module::kSmall))));
    EXPECT(!empty.get());
    EXPECT_EQ(t.references(), 1);
  }
  EXPECT_EQ(t.references(), 0);
}

CASE(module, MoveAssignedScopedHandleReleasesWhatItHeld) {
  const ModuleHandle small =
      MUST(t.executor.LoadModule(t.Spec(Module::kSmall)));
  ScopedModuleHandle holder(&t.executor, small);
  holder = ScopedModuleHandle(
      &t.executor, MUST(t.executor.LoadModule(t.Spec(Module::kStateless))));
  EXPECT_EQ(t.references(), 1);
  EXPECT_ERROR(t.executor.UnloadModule(small), kNotFound);
  EXPECT_EQ(t.Call(holder.get(), "answer"), 1);
}

CASE(module, MovedScopedHandleHoldsOneReference) {
  ScopedModuleHandle from(&t.executor,
                          MUST(t.executor.LoadModule(t.Spec(Module::kSmall))));
  ScopedModuleHandle to(std::move(from));
  from = {};
  ScopedModuleHandle& itself = to;
  to = std::move(itself);
  EXPECT_EQ(t.references(), 1);
  EXPECT_EQ(t.Call(to.get(), "answer"), 2);
}

CASE(module, ReleasedScopedHandleLeavesTheReferenceToTheCaller) {
  const ModuleHandle module =
      ScopedModuleHandle(&t.executor,
                         MUST(t.executor.LoadModule(t.Spec(Module::kSmall))))
          .Release();
  EXPECT_EQ(t.Call(module, "answer"), 2);
  MUST(t.executor.UnloadModule(module));
}

CASE(module, LoadingManyGivesAResultForEach) {
  const MultiModuleLoaderSpec specs[] = {
      t.Spec(Module::kSmall), {}, t.Spec(Module::kStateless)};
  const auto results = t.executor.LoadModules(specs);
  EXPECT_EQ(results.size(), 3);
  const ScopedModuleHandle first(&t.executor, MUST(results[0]));
  const ScopedModuleHandle third(&t.executor, MUST(results[2]));
  EXPECT_ERROR(results[1], kInvalidArgument);
  EXPECT_EQ(t.Call(first.get(), "answer"), 2);
  EXPECT_EQ(t.Call(third.get(), "answer"), 1);
  EXPECT_EQ(t.executor.LoadModules({}).size(), 0);
}

CASE(module, LoadingManyCopiesOfOneSpecLoadsOnce) {
  StreamExecutor& fresh = t.NewExecutor();
  const auto results = fresh.LoadModules(
      std::vector<MultiModuleLoaderSpec>(9, t.Spec(Module::kSmall)));
  EXPECT_EQ(fresh.GetModuleStatistics().driver_loads, 1);
  EXPECT_EQ(fresh.GetModuleStatistics().references, 9);
  for (const auto& result : results) {
    EXPECT(MUST(result) == MUST(results[0]));
    MUST(fresh.UnloadModule(*result));
  }
}

CASE(module, OverlapOptionGivesTheSameResults) {
  const auto twice = MUST(t.executor.GetKernel(
      t.Load(t.Spec(Module::kSmall), {.overlap = true}), "twice"));
  const Ints x = t.Upload(Values(128, 3));
  CommandBuffer& commands = t.NewCommands();
  CommandBuffer::Node last = MUST(commands.AddJoin({}));
  for (int i = 0; i < 10; ++i)
    last = MUST(commands.AddLaunch(Over(x), *twice, PackKernelArgs(x), {last}));
  t.Run(commands);
  EXPECT_EQ(t.Read(x), Values(128, 3 << 10));
}

// Modules without state.

void RequireProvedStateless(Case& t) {
  const ScopedModuleHandle module(
      &t.executor, MUST(t.executor.LoadModule(t.Spec(Module::kSmall))));
  t.Require(!MUST(t.executor.GetModuleInfo(module.get())).stateful,
            "the backend can't prove that a module has no state");
}

CASE(sharing, StatelessModuleIsSharedByEqualContent) {
  RequireProvedStateless(t);
  const ImageSpec& image = t.Image(Module::kSmall);
  const std::string copy(image.bytes.view());
  const ModuleHandle module = t.Load(SpecOf(image));
  EXPECT(t.Load(SpecOf(image, copy)) == module);
  EXPECT(t.Load(MultiModuleLoaderSpec().AddImageOnDisk(
             image.format, t.WriteFile("module", copy))) == module);
  EXPECT(t.Load(Module::kSmall) == module);
}

CASE(sharing, StatelessModuleIsSharedWithKernelSpecs) {
  RequireProvedStateless(t);
  const ModuleHandle module = t.Load(Module::kSmall);
  const uint64_t loads = t.executor.GetModuleStatistics().driver_loads;
  const auto kernel = MUST(
      t.executor.GetKernel(KernelSpecOf(t.Image(Module::kSmall), "answer")));
  EXPECT(kernel->module() == module);
  EXPECT_EQ(t.executor.GetModuleStatistics().driver_loads, loads);
}

CASE(sharing, StatelessModuleStaysLoadedAfterItsLastReference) {
  RequireProvedStateless(t);
  StreamExecutor& fresh = t.NewExecutor();
  MUST(fresh.UnloadModule(MUST(fresh.LoadModule(t.Spec(Module::kSmall)))));
  MUST(fresh.SynchronizeAllActivity());
  EXPECT_EQ(fresh.GetModuleStatistics().live_modules, 0);
  EXPECT_EQ(fresh.GetModuleStatistics().cached_modules, 1);
  EXPECT_EQ(t.Call(t.NewKernel(Module::kSmall, "answer", &fresh)), 2);
  EXPECT_EQ(fresh.GetModuleStatistics().driver_loads, 1);
  EXPECT_EQ(fresh.GetModuleStatistics().cached_modules, 0);
}

// Modules with state. `bump` gives 6, 7, 8 and so on.

CASE(sharing, StatefulModuleIsSharedByOneSpecAndItsCopies) {
  const MultiModuleLoaderSpec spec = t.Spec(Module::kStateful);
  const ModuleHandle module = t.Load(spec);
  EXPECT(MUST(t.executor.GetModuleInfo(module)).stateful);
  EXPECT_EQ(t.Call(module, "bump"), 6);
  EXPECT_EQ(t.Call(t.Load(spec), "bump"), 7);
  EXPECT_EQ(t.Call(t.Load(MultiModuleLoaderSpec(spec)), "bump"), 8);
}

CASE(sharing, TwoSpecsOfEqualBytesAtOneAddressKeepTheirOwnGlobals) {
  const ImageSpec& image = t.Image(Module::kStateful);
  const ModuleHandle first = t.Load(SpecOf(image));
  const ModuleHandle second = t.Load(SpecOf(image));
  EXPECT(first != second);
  MUST(t.stream.Memset32(MUST(t.executor.GetUntypedSymbol("counter", first)),
                         100));
  MUST(t.stream.Memset32(MUST(t.executor.GetUntypedSymbol("counter", second)),
                         200));
  EXPECT_EQ(t.Call(first, "bump"), 101);
  EXPECT_EQ(t.Call(second, "bump"), 201);
}

CASE(sharing, ChangedCopyOfASpecHasItsOwnGlobals) {
  MultiModuleLoaderSpec spec = t.Spec(Module::kStateful);
  EXPECT_EQ(t.Call(t.Load(spec), "bump"), 6);
  spec.AddImageInMemory("abacus", std::string("beads"));
  EXPECT_EQ(t.Call(t.Load(spec), "bump"), 6);
}

CASE(sharing, PrivateInstanceIsSharedWithNoLoad) {
  const MultiModuleLoaderSpec spec = t.Spec(Module::kStateful);
  EXPECT_EQ(t.Call(t.Load(spec, {.private_instance = true}), "bump"), 6);
  EXPECT_EQ(t.Call(t.Load(spec), "bump"), 6);
  EXPECT_EQ(t.Call(t.Load(spec, {.private_instance = true}), "bump"), 6);
  EXPECT_EQ(t.Call(t.Load(spec), "bump"), 7);
}

CASE(sharing, StateIsGoneAfterTheLastReferenceAndSoIsTheHandle) {
  const MultiModuleLoaderSpec spec = t.Spec(Module::kStateful);
  const ModuleHandle before = MUST(t.executor.LoadModule(spec));
  EXPECT_EQ(t.Call(before, "bump"), 6);
  MUST(t.executor.UnloadModule(before));
  const ModuleHandle after = t.Load(spec);
  EXPECT(after.id() != before.id());
  EXPECT_ERROR(t.executor.UnloadModule(before), kNotFound);
  EXPECT_EQ(t.Call(after, "bump"), 6);
}

CASE(sharing, KernelAloneKeepsTheState) {
  const MultiModuleLoaderSpec spec = t.Spec(Module::kStateful);
  const ModuleHandle module = MUST(t.executor.LoadModule(spec));
  const auto bump = MUST(t.executor.GetKernel(module, "bump"));
  EXPECT_EQ(t.Call(*bump), 6);
  MUST(t.executor.UnloadModule(module));
  EXPECT(t.Load(spec) == module);
  EXPECT_EQ(t.Call(module, "bump"), 7);
}

CASE(sharing, KernelFromAModulesOwnTextSeesItsConstants) {
  const ImageSpec& image = t.Image(Module::kStateful);
  const ModuleHandle module = t.Load(SpecOf(image));
  const Values constants = {4, 3, 2, 1};
  MUST(t.stream.MemcpyH2D(absl::MakeConstSpan(constants),
                          MUST(t.executor.GetSymbol<int>("table", module))));
  MUST(t.stream.BlockHostUntilDone());
  const auto read =
      MUST(t.executor.GetKernel(KernelSpecOf(image, "read_table")));
  const Ints out = t.Zeros(4);
  MUST(t.stream.Launch(ThreadDim(4), BlockDim(1), *read, out));
  EXPECT_EQ(t.Read(out), constants);
}

CASE(sharing, KernelSpecJoinsTheNewestInstanceOfItsBytes) {
  const ImageSpec& image = t.Image(Module::kStateful);
  const ModuleHandle older = t.Load(SpecOf(image));
  const ModuleHandle newer = MUST(t.executor.LoadModule(SpecOf(image)));
  EXPECT(MUST(t.executor.GetKernel(KernelSpecOf(image, "bump")))->module() ==
         newer);
  MUST(t.executor.UnloadModule(newer));
  EXPECT(MUST(t.executor.GetKernel(KernelSpecOf(image, "bump")))->module() ==
         older);
}

CASE(sharing, ModuleSpecDoesNotAdoptFromAKernelSpecThatOwnsItsBytes) {
  const ImageSpec& image = t.Image(Module::kStateful);
  MultiKernelLoaderSpec owner(1);
  owner.AddImageInMemory(image.format, std::string(image.bytes.view()), "bump");
  const auto kernel = MUST(t.executor.GetKernel(owner));
  EXPECT_EQ(t.Call(*kernel), 6);
  // As if the allocator had given the freed bytes' address to another program.
  EXPECT_EQ(
      t.Call(t.Load(SpecOf(image, owner.images()[0].bytes.view())), "bump"), 6);
}

CASE(sharing, KernelSpecOfEqualBytesElsewhereHasItsOwnGlobals) {
  const ImageSpec& image = t.Image(Module::kStateful);
  EXPECT_EQ(t.Call(t.Load(SpecOf(image)), "bump"), 6);
  const std::string copy(image.bytes.view());
  MultiKernelLoaderSpec spec(1);
  spec.AddImageInMemory(image.format, copy, "bump");
  EXPECT_EQ(t.Call(*MUST(t.executor.GetKernel(spec))), 6);
}

CASE(sharing, KernelSpecNeverJoinsAPrivateInstance) {
  const ImageSpec& image = t.Image(Module::kStateful);
  EXPECT_EQ(t.Call(t.Load(SpecOf(image), {.private_instance = true}), "bump"),
            6);
  const MultiKernelLoaderSpec spec = KernelSpecOf(image, "bump");
  const auto shared = MUST(t.executor.GetKernel(spec));
  EXPECT_EQ(t.Call(*shared), 6);
  EXPECT_EQ(
      t.Call(*MUST(t.executor.GetKernel(spec, {.private_instance = true}))), 6);
}

CASE(sharing, KernelSpecsOfOneTextShareItsGlobals) {
  const ImageSpec& image = t.Image(Module::kStateful);
  const auto first = MUST(t.executor.GetKernel(KernelSpecOf(image, "bump")));
  const auto second = MUST(t.executor.GetKernel(KernelSpecOf(image, "bump")));
  EXPECT_EQ(t.Call(*first), 6);
  EXPECT_EQ(t.Call(*second), 7);
}

CASE(sharing, LoadAdoptsAnInstanceOnlyWhileKernelSpecsAloneHaveHeldIt) {
  const ImageSpec& image = t.Image(Module::kStateful);
  const auto bump = MUST(t.executor.GetKernel(KernelSpecOf(image, "bump")));
  EXPECT_EQ(t.Call(*bump), 6);
  const ModuleHandle adopted = MUST(t.executor.LoadModule(SpecOf(image)));
  EXPECT_EQ(t.Call(adopted, "bump"), 7);
  MUST(t.executor.UnloadModule(adopted));
  EXPECT_EQ(t.Call(t.Load(SpecOf(image)), "bump"), 6);
}

CASE(sharing, StatefulModuleIsUnloadedFromTheDriver) {
  const MultiModuleLoaderSpec spec = t.Spec(Module::kStateful);
  Probe& probe = NewProbe(t);
  MUST(probe.executor->UnloadModule(MUST(probe.executor->LoadModule(spec))));
  EXPECT(t.Eventually([&] { return probe.unloads == 1; }));
  EXPECT_EQ(probe.executor->GetModuleStatistics().cached_modules, 0);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
