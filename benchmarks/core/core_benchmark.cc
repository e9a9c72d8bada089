// The library's own costs, which need no GPU. Start it in a bundle's folder.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/benchmarks/core/add.h"
#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/runtime/executable.h"
#include "stream_executor/tests/support/heap_count.h"

namespace stream_executor::inline v1::measure {
namespace {

// An executor on a CUDA driver whose calls return at once.
std::unique_ptr<StreamExecutor> NullExecutor() {
  setenv("STREAMEXEC_CUDA_LIBRARY", "tests/stand_in_cuda/libnull_cuda.so", 1);
  return Must(Must(PluginRegistry::Global().PlatformWithName("cuda"))
                  ->CreateExecutor(0));
}

void MeasureLaunch() {
  constexpr size_t kBatch = 200'000;
  const auto executor = NullExecutor();
  const ScopedModuleHandle module(executor.get(),
                                  Must(executor->LoadModule(Kernels())));
  const auto add = Must(executor->GetKernel(module.get(), "add"));
  const DeviceMemoryBase value = Must(executor->Allocate(4));
  size_t allocations = 0;
  const auto sample = [&](size_t* counted) {
    const auto stream = Must(executor->CreateStream());
    const auto launch = [&] { Must(stream->Launch({}, *add, value, 1)); };
    launch();
    const size_t before = HeapAllocations();
    const double seconds = SecondsEach(kBatch, launch);
    if (counted != nullptr) *counted += HeapAllocations() - before;
    return seconds;
  };
  const auto [alone, together] = Interleave(
      {}, [&] { return sample(&allocations); },
      [&] {
        const std::jthread other(sample, nullptr);
        return sample(nullptr);
      });
  Report({.work = "A checked launch on a do-nothing driver",
          .ours = alone,
          .limit = 50e-9});
  Report({.work = "The same while another thread launches that kernel",
          .ours = together,
          .beside = "one thread",
          .baseline = alone});
  Report({.work = "Heap allocations in those launches",
          .ours = static_cast<double>(allocations),
          .unit = "allocations",
          .limit = 0});
}

// The host's time for a run of a chain, whose buffer may change each time.
double TimeRuns(StreamExecutor& executor, size_t kernels, bool rebind) {
  ExecutableSpec spec;
  const ModuleId module = spec.AddModule("add", Kernels());
  const BufferAllocation value = spec.AddAllocation("value", 4);
  for (size_t i = 0; i < kernels; ++i)
    spec.thunks.Add(KernelThunk(module, "add", {}, {Write(value), 1}));
  const auto executable = Must(Executable::Create(std::move(spec)));
  const auto stream = Must(executor.CreateStream());
  const BufferAllocations buffers[] = {
      Must(executable->AllocateBuffers(executor)),
      Must(executable->AllocateBuffers(executor))};
  size_t runs = 0;
  const auto run = [&] {
    Must(executable->Run(*stream, buffers[rebind ? ++runs % 2 : 0]));
  };
  run();
  return SecondsEach(200'000 / kernels, run);
}

void MeasureRun() {
  constexpr size_t kKernels = 250;
  const auto executor = NullExecutor();
  const auto [run, update] = Interleave(
      {}, [&] { return TimeRuns(*executor, 1, false); },
      [&] { return TimeRuns(*executor, kKernels, true) / kKernels; });
  Report(
      {.work = "A run of an executable on a do-nothing driver", .ours = run});
  Report({.work = "Each node that a run updates there", .ours = update});
}

// Sizes are log-uniform from 256 bytes to 64 MiB. The live set swells and
// shrinks, and most blocks die young.
void RunTrace(StreamExecutor& executor, bool on_stream, uint32_t seed) {
  const auto stream = Must(executor.CreateStream());
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform;
  std::vector<DeviceMemoryBase> live;
  for (int step = 0; step < 200'000; ++step) {
    if (uniform(random) * 2 * (400 + 300 * std::sin(step / 5000.0)) >=
        static_cast<double>(live.size())) {
      const auto size =
          static_cast<uint64_t>(std::exp2(8 + 18 * uniform(random)));
      live.push_back(
          Must(on_stream ? stream->Allocate(size) : executor.Allocate(size)));
      Must(stream->MemZero(live.back()));
    } else {
      const auto victim =
          live.end() - 1 -
          static_cast<ptrdiff_t>(std::pow(uniform(random), 3) *
                                 static_cast<double>(live.size()));
      Must(on_stream ? stream->Deallocate(*victim)
                     : executor.Deallocate(*victim));
      live.erase(victim);
    }
    if (step % 1000 == 0) Must(stream->BlockHostUntilDone());
  }
}

void MeasureAllocator() {
  for (const bool on_stream : {true, false}) {
    Result worst = {
        .work = absl::StrCat("Memory held on a mixed trace, ",
                             on_stream ? "in" : "outside", " stream order"),
        .beside = "the peak of live bytes",
        .baseline = 1,
        .unit = "bytes",
        .at_most = 1.25};
    for (uint32_t seed = 1; seed <= 5; ++seed) {
      const auto executor = NullExecutor();
      RunTrace(*executor, on_stream, seed);
      const AllocatorStatistics held = executor->GetAllocatorStatistics();
      const auto reserved = static_cast<double>(held.peak_reserved_bytes);
      const auto live = static_cast<double>(held.peak_live_bytes);
      if (reserved / live <= worst.ours / *worst.baseline) continue;
      worst.ours = reserved;
      worst.baseline = live;
    }
    Report(worst);
  }
}

void MeasureAllocationTime() {
  const auto executor = NullExecutor();
  const auto stream = Must(executor->CreateStream());
  Must(stream->MemZero(Must(stream->Allocate(4))));
  const auto [pair] = Interleave({}, [&] {
    return SecondsEach(100'000, [&] {
      Must(stream->Deallocate(Must(stream->Allocate(4 << 20))));
    });
  });
  Report({.work = "Allocate and free on a do-nothing driver", .ours = pair});
}

// The child's peak starts from ours, so this section comes first.
void MeasureCommand() {
  const pid_t child = fork();
  if (child == 0) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execl("./streamexec", "streamexec", "run", "examples/plan/plan.json",
          "--platform", "host", nullptr);
    _exit(127);
  }
  int status = -1;
  rusage usage = {};
  wait4(child, &status, 0, &usage);
  if (status != 0) Must(absl::InternalError("./streamexec run failed"));
  Report({.work = "Peak memory of streamexec run on the host",
          .ours = static_cast<double>(usage.ru_maxrss) * 1024,
          .unit = "bytes",
          .limit = 30e6});
}

}  // namespace
}  // namespace stream_executor::inline v1::measure

int main(int argc, char** argv) {
  namespace measure = stream_executor::measure;
  return measure::RunSections(argc, argv,
                              {{"command", measure::MeasureCommand},
                               {"launch", measure::MeasureLaunch},
                               {"run", measure::MeasureRun},
                               {"allocation", measure::MeasureAllocationTime},
                               {"allocator", measure::MeasureAllocator}});
}
