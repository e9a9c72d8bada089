// Loads of generated PTX. No two modules are equal, so no cache knows them.

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "stream_executor/benchmarks/cuda/bare_driver.h"
#include "stream_executor/benchmarks/cuda/sections.h"
#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/runtime/executable.h"

namespace stream_executor::inline v1::measure {
namespace {

constexpr int kModules = 32;
constexpr double kSecondsPerModule = 0.15;

std::string GeneratePtx(int steps, int serial) {
  std::string text = R"(.version 8.0
.target sm_50
.address_size 64
.visible .entry work(.param .u64 data) {
  .reg .u64 %p;
  .reg .u32 %a, %b;
  ld.param.u64 %p, [data];
)";
  absl::StrAppend(&text, "  mov.u32 %a, ", serial, ";\n");
  for (int i = 0; i < steps; ++i) {
    absl::StrAppend(&text, "  ld.global.u32 %b, [%p+", 4 * i,
                    "];\n  rem.u32 %a, %b, %a;\n  add.u32 %a, %a, ", i, ";\n");
  }
  return text + "  st.global.u32 [%p], %a;\n  ret;\n}\n";
}

std::vector<MultiModuleLoaderSpec> GenerateSpecs(int steps, int batch) {
  std::vector<MultiModuleLoaderSpec> specs(kModules);
  for (int i = 0; i < kModules; ++i)
    specs[i].AddCudaPtxInMemory(
        GeneratePtx(steps, 1000 + batch * kModules + i));
  return specs;
}

// The size at which the driver takes about kSecondsPerModule.
int Calibrate() {
  double steps = 200;
  for (int attempt = 1; attempt <= 8; ++attempt) {
    const std::string text = GeneratePtx(static_cast<int>(steps), attempt);
    const double seconds = SecondsEach(1, [&] { BareModule module(text); });
    steps *= std::sqrt(kSecondsPerModule / seconds);  // Cost outgrows size.
  }
  return static_cast<int>(steps);
}

double TimeLoadModules(StreamExecutor& executor, int steps, int batch) {
  const auto specs = GenerateSpecs(steps, batch);
  std::vector<absl::StatusOr<ModuleHandle>> modules;
  const double seconds =
      SecondsEach(1, [&] { modules = executor.LoadModules(specs); });
  for (auto& module : modules) Must(executor.UnloadModule(Must(module)));
  Must(executor.SynchronizeAllActivity());
  return seconds;
}

double TimeExecutable(StreamExecutor& executor, int steps, int batch) {
  ExecutableSpec spec;
  const BufferAllocation data = spec.AddAllocation("data", 4 * steps);
  for (const MultiModuleLoaderSpec& module : GenerateSpecs(steps, batch)) {
    spec.thunks.Add(KernelThunk(spec.AddModule("module", module), "work", {},
                                {Write(data)}));
  }
  const auto executable = Must(Executable::Create(std::move(spec)));
  return SecondsEach(1, [&] { Must(executable->Initialize(executor)); });
}

double TimeBare(int steps, int batch) {
  const auto specs = GenerateSpecs(steps, batch);
  std::deque<BareModule> modules;
  return SecondsEach(1, [&] {
    for (const MultiModuleLoaderSpec& spec : specs)
      modules.emplace_back(std::string(spec.images()[0].bytes.view()));
  });
}

double TimeSecondProcess(int steps, int batch) {
  const std::string command = absl::StrCat(kSecondProcess, "=", steps, ",",
                                           batch, " /proc/", getpid(), "/exe");
  FILE* child = popen(command.c_str(), "r");
  double seconds = 0;
  if (child == nullptr || std::fscanf(child, "%lf", &seconds) != 1 ||
      pclose(child) != 0)
    Must(absl::InternalError("the second process failed"));
  return seconds;
}

std::string Assemble(std::string ptx) {
  CUlinkState link = nullptr;
  CU(cuLinkCreate, 0, nullptr, nullptr, &link);
  CU(cuLinkAddData, link, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "work",
     0, nullptr, nullptr);
  void* bytes = nullptr;
  size_t size = 0;
  CU(cuLinkComplete, link, &bytes, &size);
  std::string cubin(static_cast<char*>(bytes), size);
  CU(cuLinkDestroy, link);
  return cubin;
}

}  // namespace

void ReloadInSecondProcess(StreamExecutor& executor, std::string_view which) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(which, ',');
  std::cout << TimeLoadModules(executor, std::stoi(parts.first),
                               std::stoi(parts.second));
}

void MeasureFirstLoads(StreamExecutor& executor) {
  const int steps = Calibrate();
  int batch = 0;
  std::vector<double> second;
  const auto [ours, by_executable, bare] = Interleave(
      {.rounds = 3, .warm_up = false},
      [&] {
        const double seconds = TimeLoadModules(executor, steps, ++batch);
        second.push_back(TimeSecondProcess(steps, batch));
        return seconds;
      },
      [&] { return TimeExecutable(executor, steps, ++batch); },
      [&] { return TimeBare(steps, ++batch); });
  for (const auto& [way, seconds] :
       {std::pair("LoadModules", ours), {"an Executable", by_executable}}) {
    Report({.work = absl::StrCat("First load of 32 PTX modules by ", way),
            .ours = seconds,
            .beside = "cuModuleLoadData on each",
            .baseline = bare,
            .times_faster = 10});
  }
  Report({.work = "Loading those in a second process",
          .ours = Median(second),
          .beside = "the first",
          .baseline = ours,
          .times_faster = 10});
}

void MeasureKnownLoad(StreamExecutor& executor) {
  std::string cubin;
  for (int steps = 16; cubin.size() < 20'000; steps += 2)
    cubin = Assemble(GeneratePtx(steps, 1));
  MultiModuleLoaderSpec borrowing;
  MultiModuleLoaderSpec owning;
  borrowing.AddCudaCubinInMemory(cubin);
  owning.AddCudaCubinInMemory(std::string(cubin));
  const ScopedModuleHandle held(&executor, Must(executor.LoadModule(owning)));
  constexpr size_t kBatch = 100;
  const auto time_loads = [&](const MultiModuleLoaderSpec& spec) {
    const double seconds =
        SecondsEach(kBatch, [&] { Must(executor.LoadModule(spec)); });
    for (size_t i = 0; i < kBatch; ++i) Must(executor.UnloadModule(held.get()));
    return seconds;
  };
  const auto [borrowed, owned, bare] = Interleave(
      {.rounds = 51}, [&] { return time_loads(borrowing); },
      [&] { return time_loads(owning); },
      [&] {
        std::deque<BareModule> modules;
        return SecondsEach(kBatch, [&] { modules.emplace_back(cubin); });
      });
  for (const auto& [work, seconds] :
       {std::pair("LoadModule of a loaded 20 KB cubin", borrowed),
        {"The same with a spec that owns its bytes", owned}}) {
    Report({.work = work,
            .ours = seconds,
            .beside = "cuModuleLoadData",
            .baseline = bare,
            .times_faster = 30});
  }
}

}  // namespace stream_executor::inline v1::measure
