// Portable source that is compiled when it is loaded.

#include "stream_executor/conformance/internal/case.h"

namespace stream_executor::inline v1::conformance {
namespace {

constexpr char kHeader[] =
    "#include \"stream_executor/platform/portable_kernel.h\"\n";

std::string Answering(const std::string& expression) {
  return kHeader +
         ("SE_KERNEL(answer, SE_GLOBAL int* out) {\n  SE_THREADS { *out = " +
          expression + "; }\n}\n");
}

MultiModuleLoaderSpec SourceSpec(std::string text) {
  return MultiModuleLoaderSpec().AddSourceInMemory(std::move(text));
}

// The code alone won't do: a driver that refuses the compiler's output has it
// too. A plugin that takes source and lacks its compiler says "no compiler".
bool LacksCompiler(const absl::Status& status) {
  for (const char* words :
       {"not a format of this platform", "no compiler", "no C++ compiler",
        "compiling source needs", "no longer compiles for"}) {
    if (status.message().find(words) != std::string_view::npos)
      return absl::IsFailedPrecondition(status);
  }
  return false;
}

absl::StatusOr<ModuleHandle> TryToLoad(Case& t,
                                       const MultiModuleLoaderSpec& spec) {
  absl::StatusOr<ModuleHandle> module = t.executor.LoadModule(spec);
  t.Require(
      !LacksCompiler(module.status()),
      "the device has no compiler: " + std::string(module.status().message()));
  if (module.ok())
    t.Keep(std::make_unique<ScopedModuleHandle>(&t.executor, *module));
  return module;
}

CASE(source, NewTextOfEqualSizeAtOneAddressIsCompiledAgain) {
  std::string text = Answering("31");
  const MultiModuleLoaderSpec spec =
      MultiModuleLoaderSpec().AddSourceInMemory(text);
  const ModuleHandle before = MUST(TryToLoad(t, spec));
  EXPECT_EQ(MUST(t.executor.GetModuleInfo(before)).format, "source");
  text[text.rfind("31")] = '7';
  EXPECT_EQ(t.Call(t.Load(spec), "answer"), 71);
  EXPECT_EQ(t.Call(before, "answer"), 31);
}

CASE(source, OptionsArePartOfItsIdentity) {
  for (const int value : {3, 4}) {
    const ModuleHandle module = MUST(TryToLoad(
        t, SourceSpec(Answering("VALUE"))
               .AddCompilerOption("-DVALUE=" + std::to_string(value))));
    EXPECT_EQ(t.Call(module, "answer"), value);
  }
}

CASE(source, HeadersBesideTheFileArePartOfItsIdentity) {
  const MultiModuleLoaderSpec spec = MultiModuleLoaderSpec().AddSourceOnDisk(
      t.WriteFile("main.cc", "#include \"value.h\"\r\n" + Answering("VALUE")));
  for (const int value : {5, 6}) {
    t.WriteFile("value.h", "#define VALUE " + std::to_string(value));
    EXPECT_EQ(t.Call(MUST(TryToLoad(t, spec)), "answer"), value);
  }
}

CASE(source, HeadersInAngleBracketsArePartOfItsIdentity) {
  for (const int value : {7, 8}) {
    const std::string header =
        t.WriteFile("value.h", "#define VALUE " + std::to_string(value));
    const ModuleHandle module = MUST(TryToLoad(
        t, SourceSpec("#include <value.h>\n" + Answering("VALUE"))
               .AddCompilerOption("-I" + header.substr(0, header.rfind('/')))));
    EXPECT_EQ(t.Call(module, "answer"), value);
  }
}

CASE(source, HeaderThatCannotBeHashedIsReadAtEachLoad) {
  const MultiModuleLoaderSpec plain = SourceSpec(
      "#define HEADER \"value.h\"\n#include HEADER\n" + Answering("VALUE"));
  for (const int value : {1, 2}) {
    const std::string header =
        t.WriteFile("value.h", "#define VALUE " + std::to_string(value));
    MUST(TryToLoad(t, SourceSpec(Answering("0"))));
    const ScopedModuleHandle module(
        &t.executor, MUST(t.executor.LoadModule(
                         MultiModuleLoaderSpec(plain).AddCompilerOption(
                             "-I" + header.substr(0, header.rfind('/'))))));
    EXPECT_EQ(t.Call(module.get(), "answer"), value);
  }
}

CASE(source, ErrorGivesTheCompilersLogAndLeavesNothing) {
  const auto module = TryToLoad(t, SourceSpec(Answering("undeclared_name")));
  EXPECT_ERROR(module, kInvalidArgument, "undeclared_name");
  EXPECT_EQ(t.references(), 0);
}

CASE(source, GivesWayToAnImageThatIsCompiledAlready) {
  const ImageSpec& image = t.Image(Module::kSmall);
  const ModuleHandle module =
      t.Load(SourceSpec(Answering("9"))
                 .AddImageInMemory(image.format, image.bytes.view()));
  EXPECT_EQ(t.Call(module, "answer"), 2);
}

CASE(source, HasGlobals) {
  t.Require(t.can.module_globals, "the device has no module globals");
  const ModuleHandle module =
      MUST(TryToLoad(t, SourceSpec(kHeader + ("SE_VARIABLE(int, total, 40);\n" +
                                              Answering("total += 2")))));
  EXPECT_EQ(t.Call(module, "answer"), 42);
  EXPECT_HOLDS(MUST(t.executor.GetSymbol<int>("total", module)), 42);
}

CASE(source, KernelTakes30KilobytesOfParameters) {
  const Values items = Iota(7500);
  const auto bytes = static_cast<uint32_t>(items.size() * sizeof(int));
  t.Require(t.device.max_parameter_bytes >= bytes + 8,
            "the device takes fewer bytes of parameters");
  const auto module = TryToLoad(t, SourceSpec(kHeader + std::string(R"(
typedef struct { int items[7500]; } Huge;
SE_KERNEL(last, SE_GLOBAL int* out, Huge huge) {
  SE_THREADS { *out = huge.items[1] + huge.items[7499]; }
})")));
  t.Require(module.status().message().find("parameter space") ==
                std::string_view::npos,
            "the device's compiler takes fewer bytes of parameters");
  const Ints out = t.Zeros(1);
  KernelArgsArray<2> args;
  args.add_argument(out);
  args.add_bytes_argument(items.data(), bytes);
  MUST(t.stream.Launch(
      kOneThread, *MUST(t.executor.GetKernel(MUST(module), "last")), args));
  EXPECT_HOLDS(out, 7500);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
