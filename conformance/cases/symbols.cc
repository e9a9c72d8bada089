// Globals and kernels: finding them by name, and what they tell of themselves.

#include <algorithm>

#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/probe.h"

namespace stream_executor::inline v1::conformance {
namespace {

Ints Symbol(Case& t, std::string_view name, ModuleHandle module) {
  return MUST(t.executor.GetSymbol<int>(name, module));
}

// OpenCL C has no namespaces.
ModuleHandle LoadWithNamespace(Case& t) {
  const ModuleHandle module = t.Load(Module::kStateful);
  const ModuleInfo info = MUST(t.executor.GetModuleInfo(module));
  t.Require(std::ranges::any_of(info.globals,
                                [](const std::string& name) {
                                  return name.find("depth") !=
                                         std::string::npos;
                                }),
            "the device's language has no namespaces");
  return module;
}

CASE(symbol, HasItsSizeAndInitialValue) {
  const ModuleHandle module = t.Load(Module::kStateful);
  EXPECT_HOLDS(Symbol(t, "counter", module), 5);
  EXPECT_HOLDS(Symbol(t, "table", module), 10, 20, 30, 40);
}

CASE(symbol, WithoutAValueStartsAsZeros) {
  EXPECT_EQ(t.Read(Symbol(t, "blank", t.Load(Module::kStateful))), Values(64));
}

CASE(symbol, ShowsWhatAKernelWrote) {
  const ModuleHandle module = t.Load(Module::kStateful);
  const auto shift = MUST(t.executor.GetKernel(module, "shift_history"));
  MUST(t.stream.Launch(kOneThread, *shift, 0x4241));
  EXPECT_EQ(t.ReadBytes(MUST(t.executor.GetUntypedSymbol("history", module))),
            std::string_view("\2\0\3\0AB", 6));
}

CASE(symbol, WrittenByTheHostReachesAKernelInStreamOrder) {
  const ModuleHandle module = t.Load(Module::kStateful);
  const auto bump = MUST(t.executor.GetKernel(module, "bump"));
  const Ints counter = Symbol(t, "counter", module);
  const Ints out = t.Zeros(2);
  const absl::Span<int> values = t.Pinned({100, 200});
  for (int i = 0; i < 2; ++i) {
    MUST(t.stream.MemcpyH2D(values.subspan(i, 1), counter));
    MUST(t.stream.Launch(kOneThread, *bump, t.Slice(out, i, 1)));
  }
  EXPECT_HOLDS(out, 101, 201);
}

CASE(symbol, ConstantIsNotFoldedIntoTheCode) {
  const ModuleHandle module = t.Load(Module::kStateful);
  MUST(t.stream.Memset32(Symbol(t, "stride", module), 30));
  EXPECT_EQ(t.Call(module, "bump"), 35);
}

CASE(symbol, SliceOfOneIsWrittenAlone) {
  const Ints table = Symbol(t, "table", t.Load(Module::kStateful));
  MUST(t.stream.MemZero(t.Slice(table, 1, 2)));
  EXPECT_HOLDS(table, 10, 0, 0, 40);
  EXPECT_HOLDS(t.Slice(table, 3, 1), 40);
}

CASE(symbol, IsCopiedToAndFromDeviceMemory) {
  const Ints table = Symbol(t, "table", t.Load(Module::kStateful));
  const Ints saved = t.Zeros(4);
  MUST(t.stream.MemcpyD2D(table, saved));
  MUST(t.stream.MemcpyD2D(t.Upload({1, 2}), table));
  EXPECT_HOLDS(saved, 10, 20, 30, 40);
  EXPECT_HOLDS(table, 1, 2, 30, 40);
}

CASE(symbol, IsUsedByACommandBuffer) {
  const ModuleHandle module = t.Load(Module::kStateful);
  const Ints counter = Symbol(t, "counter", module);
  const Ints out = t.Zeros(2);
  CommandBuffer& commands = t.NewCommands();
  const auto fill = MUST(commands.AddFill(counter, {70, 4}));
  const auto bump = MUST(commands.AddLaunch(
      kOneThread, *MUST(t.executor.GetKernel(module, "bump")),
      PackKernelArgs(out), {fill}));
  MUST(commands.AddCopy(counter, t.Slice(out, 1, 1), {bump}));
  t.Run(commands);
  EXPECT_HOLDS(out, 71, 71);
}

CASE(symbol, IsTheSameMemoryEachTime) {
  const ModuleHandle module = t.Load(Module::kStateful);
  EXPECT(Symbol(t, "table", module) == Symbol(t, "table", module));
  EXPECT(!Symbol(t, "table", module).Overlaps(Symbol(t, "blank", module)));
}

CASE(symbol, IsFoundByItsSourceNameOrItsMangledName) {
  const ModuleHandle module = LoadWithNamespace(t);
  EXPECT_HOLDS(Symbol(t, "ns::depth", module), 42);
  EXPECT(Symbol(t, "_ZN2ns5depthE", module) == Symbol(t, "ns::depth", module));
}

CASE(symbol, TypeMustDivideItsSize) {
  const ModuleHandle module = t.Load(Module::kStateful);
  EXPECT_EQ(
      MUST(t.executor.GetSymbol<int16_t>("history", module)).ElementCount(), 3);
  EXPECT_ERROR(t.executor.GetSymbol<int>("history", module), kInvalidArgument,
               "history", "6", "4");
}

CASE(symbol, MissListsNearNames) {
  EXPECT_ERROR(
      t.executor.GetUntypedSymbol("countre", t.Load(Module::kStateful)),
      kNotFound, "countre", "counter");
}

CASE(symbol, KernelsAndLibcAreNoGlobals) {
  const ModuleHandle module = t.Load(Module::kStateful);
  for (const char* name : {"bump", "environ", "stdout", "malloc"})
    EXPECT_ERROR(t.executor.GetUntypedSymbol(name, module), kNotFound, name);
  EXPECT_ERROR(t.executor.GetKernel(module, "counter"), kNotFound, "counter");
  EXPECT_ERROR(t.executor.GetKernel(module, "exit"), kNotFound, "exit");
}

CASE(symbol, EmptyHandleSearchesEveryReferencedModule) {
  t.Load(Module::kSmall);
  const ModuleHandle module = t.Load(Module::kStateful);
  EXPECT(Symbol(t, "table", {}) == Symbol(t, "table", module));
  EXPECT_ERROR(t.executor.GetUntypedSymbol("tabel"), kNotFound, "tabel");
}

CASE(symbol, TwoHitsOfAnEmptyHandleAreAnError) {
  t.Load(Module::kStateful);
  const ModuleHandle second =
      MUST(t.executor.LoadModule(t.Spec(Module::kStateful)));
  EXPECT_ERROR(t.executor.GetUntypedSymbol("counter"), kInvalidArgument,
               "counter");
  MUST(t.executor.UnloadModule(second));
  EXPECT_HOLDS(Symbol(t, "counter", {}), 5);
}

CASE(symbol, OfAnUnloadedModuleIsNotFound) {
  const ModuleHandle module =
      MUST(t.executor.LoadModule(t.Spec(Module::kStateful)));
  Symbol(t, "counter", module);
  MUST(t.executor.UnloadModule(module));
  EXPECT_ERROR(t.executor.GetUntypedSymbol("counter", module), kNotFound);
  EXPECT_ERROR(t.executor.GetUntypedSymbol("counter"), kNotFound, "counter");
}

CASE(symbol, IsReachedThroughAKernelsModule) {
  const Kernel& bump = t.NewKernel(Module::kStateful, "bump");
  EXPECT_EQ(t.Call(bump), 6);
  EXPECT_HOLDS(Symbol(t, "counter", bump.module()), 6);
}

CASE(symbol, IsListedByItsModule) {
  const ModuleInfo info =
      MUST(t.executor.GetModuleInfo(t.Load(Module::kStateful)));
  t.Require(!info.kernels.empty(),
            "the backend can't list a module's contents");
  for (const char* name : {"counter", "table"})
    EXPECT_EQ(std::count(info.globals.begin(), info.globals.end(), name), 1);
}

CASE(symbol, CannotBeFreed) {
  const Ints counter = Symbol(t, "counter", t.Load(Module::kStateful));
  EXPECT_ERROR(t.executor.Deallocate(counter), kInvalidArgument);
  EXPECT_HOLDS(counter, 5);
}

CASE(symbol, BelongsToItsExecutor) {
  const ModuleHandle module = t.Load(Module::kStateful);
  StreamExecutor& other = t.NewExecutor();
  EXPECT_ERROR(other.GetUntypedSymbol("counter", module), kInvalidArgument);
  EXPECT_ERROR(t.NewStream(&other).MemZero(Symbol(t, "counter", module)),
               kInvalidArgument);
}

CASE(kernel, KnowsItsNameParentAndModule) {
  const ModuleHandle module = t.Load(Module::kSmall);
  const std::unique_ptr<KernelBase> kernel =
      MUST(t.executor.GetKernel(module, "twice"));
  EXPECT_EQ(kernel->name(), "twice");
  EXPECT_EQ(kernel->demangled_name(), "twice");
  EXPECT(kernel->parent() == &t.executor && kernel->module() == module);
}

CASE(kernel, LoadsFromASpecInOneStep) {
  auto kernel = MUST(
      t.executor.GetKernel(KernelSpecOf(t.Image(Module::kSmall), "twice")));
  EXPECT_EQ(t.references(), 1);
  EXPECT_EQ(t.Call(*kernel, 8), 16);
  EXPECT_ERROR(t.executor.UnloadModule(kernel->module()), kNotFound);
  kernel.reset();
  EXPECT_EQ(t.references(), 0);
}

CASE(kernel, SpecGivesEachImageANameOfItsOwn) {
  const ImageSpec& image = t.Image(Module::kSmall);
  MultiKernelLoaderSpec spec(1);
  spec.AddImageInMemory("abacus", std::string("beads"), "answer")
      .AddImageOnDisk(image.format, t.WriteFile("m", image.bytes.view()),
                      "twice");
  EXPECT_EQ(t.Call(*MUST(t.executor.GetKernel(spec)), 8), 16);
}

CASE(kernel, SpecWithTheWrongArityIsRefused) {
  t.Require(t.kernel("set").metadata().parameter_sizes.has_value(),
            "the device's images have no signatures");
  EXPECT_ERROR(
      t.executor.GetKernel(KernelSpecOf(t.Image(Module::kSmall), "twice", 3)),
      kInvalidArgument, "twice", "3", "1");
  EXPECT_EQ(t.references(), 0);
}

CASE(kernel, ArityIsCheckedWhereThereIsNoSignature) {
  Probe& probe = NewProbe(t);
  probe.hide_signatures = true;
  const auto twice = MUST(probe.executor->GetKernel(
      KernelSpecOf(t.Image(Module::kSmall), "twice")));
  const Ints x = t.Upload({1}, probe.executor);
  EXPECT_ERROR(t.NewStream(probe.executor).Launch(kOneThread, *twice, x, x),
               kInvalidArgument, "twice", "1", "2");
  EXPECT_EQ(t.Call(*twice, 4), 8);
}

CASE(kernel, MisspeltNameGetsASuggestion) {
  const ModuleHandle module = t.Load(Module::kSmall);
  t.Require(!MUST(t.executor.GetModuleInfo(module)).kernels.empty(),
            "the backend can't list a module's contents");
  EXPECT_ERROR(t.executor.GetKernel(module, "twise"), kNotFound, "twise",
               "twice");
}

CASE(kernel, NameIsMatchedWhole) {
  const ModuleHandle module = t.Load(Module::kSmall);
  for (const std::string_view name :
       {std::string_view("twic"), {"TWICE"}, {""}})
    EXPECT_ERROR(t.executor.GetKernel(module, name), kNotFound);
  EXPECT_ERROR(t.executor.GetKernel(module, {"twice\0x", 7}), kInvalidArgument);
  const std::string_view unterminated = std::string_view("twiced").substr(0, 5);
  EXPECT_EQ(t.Call(*MUST(t.executor.GetKernel(module, unterminated)), 1), 2);
}

CASE(kernel, TemplateIsFoundByItsSourceNameUnlessThatIsAmbiguous) {
  t.Require(t.Image(Module::kSmall).bytes.view().find("_ZN2ns5store") !=
                std::string_view::npos,
            "the device's kernels can't be templates");
  const ModuleHandle module = t.Load(Module::kSmall);
  const auto store = MUST(t.executor.GetKernel(module, "ns::store<double>"));
  EXPECT_EQ(store->name(), "_ZN2ns5storeIdEEvPT_S1_");
  EXPECT_EQ(store->demangled_name(), "void ns::store<double>(double*, double)");
  EXPECT_EQ(MUST(t.executor.GetKernel(module, store->name()))->name(),
            store->name());
  EXPECT_ERROR(t.executor.GetKernel(module, "ns::store"), kInvalidArgument,
               "store<float>", "store<double>");
}

CASE(kernel, UnloadingReleasesEarlyAndLaterLaunchesFail) {
  const Kernel& twice = t.NewKernel(Module::kSmall, "twice");
  const Ints x = t.Upload({1});
  MUST(t.stream.Launch(kOneThread, twice, x));
  MUST(t.executor.UnloadKernel(twice));
  EXPECT_EQ(t.references(), 0);
  EXPECT_ERROR(t.stream.Launch(kOneThread, twice, x), kFailedPrecondition,
               "twice");
  EXPECT_ERROR(t.NewCommands().AddLaunch(kOneThread, twice, PackKernelArgs(x)),
               kFailedPrecondition, "twice");
  EXPECT_HOLDS(x, 2);
}

CASE(kernel, UnloadingTwiceTakesNobodyElsesReference) {
  const Kernel& first = t.NewKernel(Module::kSmall, "twice");
  const Kernel& second = t.NewKernel(Module::kSmall, "twice");
  MUST(t.executor.UnloadKernel(first));
  EXPECT_ERROR(t.executor.UnloadKernel(first), kFailedPrecondition);
  EXPECT_EQ(t.references(), 1);
  EXPECT_EQ(t.Call(second, 5), 10);
}

CASE(kernel, KeepsItsNameAndMetadataAfterItsModuleIsGone) {
  const Kernel& bump = t.NewKernel(Module::kStateful, "bump");
  const uint64_t threads = bump.metadata().max_threads_per_block;
  MUST(t.executor.UnloadKernel(bump));
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_EQ(bump.name(), "bump");
  EXPECT_EQ(bump.metadata().max_threads_per_block, threads);
  EXPECT_ERROR(bump.MaxActiveBlocksPerCore(ThreadDim(1)), kFailedPrecondition);
}

CASE(kernel, OfAnotherExecutorIsRefused) {
  StreamExecutor& other = t.NewExecutor();
  const Ints x = t.Upload({1}, &other);
  Stream& theirs = t.NewStream(&other);
  EXPECT_ERROR(theirs.Launch(kOneThread, t.kernel("set"), x, 2),
               kInvalidArgument);
  EXPECT_ERROR(other.UnloadKernel(t.kernel("set")), kInvalidArgument);
  EXPECT_EQ(t.Read(x, &theirs), Values{1});
}

CASE(kernel, MetadataStaysWithinTheDevicesLimits) {
  const KernelMetadata& metadata = t.kernel("block_sum").metadata();
  EXPECT(metadata.max_threads_per_block >= 64);
  EXPECT(metadata.max_threads_per_block <= t.device.max_threads_per_block);
  // A device that keeps it on the stack reports none.
  EXPECT(metadata.static_shared_bytes == 0 ||
         metadata.static_shared_bytes >= 256);
  EXPECT(metadata.static_shared_bytes <= t.device.max_shared_bytes_per_block);
  EXPECT(!metadata.required_threads && !metadata.required_cluster);
  EXPECT(metadata.registers_per_thread.value_or(1) > 0);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
