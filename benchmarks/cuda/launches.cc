// Launches: one by one, in a loop, and beside frees.

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "stream_executor/benchmarks/cuda/bare_driver.h"
#include "stream_executor/benchmarks/cuda/kernels.h"
#include "stream_executor/benchmarks/cuda/sections.h"
#include "stream_executor/benchmarks/measure/measure.h"

namespace stream_executor::inline v1::measure {
namespace {

// The same kernels and counter, for us and for the baseline.
struct Setup {
  explicit Setup(StreamExecutor& executor)
      : spec(MultiModuleLoaderSpec().AddCudaPtxInMemory(KernelsPtx())),
        module(&executor, Must(executor.LoadModule(spec))),
        add(Must(executor.GetKernel(module.get(), "add"))),
        counter(&executor, Must(executor.AllocateArray<int>(2))),
        stream(Must(executor.CreateStream())),
        bare_module(std::string(KernelsPtx())),
        bare_add(bare_module.Function("add")) {}

  void BareAdd(void* value, int step) const {
    std::array<void*, 2> args = {&value, &step};
    CU(cuLaunchKernel, bare_add, 1, 1, 1, 1, 1, 1, 0, bare_stream.get(),
       args.data(), nullptr);
  }

  MultiModuleLoaderSpec spec;
  ScopedModuleHandle module;
  std::unique_ptr<Kernel> add;
  ScopedDeviceMemory<int> counter;
  std::unique_ptr<Stream> stream;
  BareModule bare_module;
  CUfunction bare_add;
  BareStream bare_stream;
};

// Times `unload` and `free` beside a kernel of 200 ms, and the slowest launch
// that another thread makes meanwhile.
struct Stalls {
  std::vector<double> unload, free, other_launch;

  void Sample(Setup& setup, const Kernel& spin,
              absl::FunctionRef<void()> do_unload,
              absl::FunctionRef<void()> do_free) {
    StreamExecutor& executor = *setup.stream->parent();
    const auto other = Must(executor.CreateStream());
    std::atomic<bool> done = false;
    std::atomic<bool> started = false;
    double slowest = 0;
    std::jthread launcher([&] {
      for (int turn = 0; !done; ++turn) {
        const double seconds = SecondsEach(
            1, [&] { Must(other->Launch({}, *setup.add, *setup.counter, 1)); });
        if (turn > 0) slowest = std::max(slowest, seconds);
        started = true;
        std::this_thread::sleep_for(std::chrono::microseconds(500));
      }
    });
    while (!started) std::this_thread::yield();
    for (const auto& [samples, call] :
         {std::pair(&unload, do_unload), std::pair(&free, do_free)}) {
      Must(setup.stream->Launch({}, spin, uint64_t{200'000'000}));
      samples->push_back(SecondsEach(1, call));
      Must(setup.stream->BlockHostUntilDone());
    }
    done = true;
    launcher.join();
    other_launch.push_back(slowest);
    Must(executor.SynchronizeAllActivity());
  }
};

}  // namespace

void MeasureLaunch(StreamExecutor& executor) {
  Setup setup(executor);
  constexpr size_t kBatch = 200;
  const auto stream = Must(executor.CreateStream());
  Must(stream->native_handle());
  const auto ours_on = [&](Stream& target) {
    const double seconds = SecondsEach(kBatch, [&] {
      Must(target.Launch({}, *setup.add, *setup.counter, 1));
    });
    Must(target.BlockHostUntilDone());
    return seconds;
  };
  const auto [ours, exported, no_context, bare] = Interleave(
      {.rounds = 501}, [&] { return ours_on(*setup.stream); },
      [&] { return ours_on(*stream); },
      [&] {
        CUcontext context = nullptr;
        CU(cuCtxPopCurrent, &context);
        const double seconds = ours_on(*setup.stream);
        CU(cuCtxPushCurrent, context);
        return seconds;
      },
      [&] {
        const double seconds = SecondsEach(
            kBatch, [&] { setup.BareAdd(setup.counter->opaque(), 1); });
        setup.bare_stream.Wait();
        return seconds;
      });
  Report({.work = "One checked launch",
          .ours = ours,
          .beside = "cuLaunchKernel",
          .baseline = bare,
          .at_most = 1.03});
  Report({.work = "The same from a thread with no current context",
          .ours = no_context,
          .beside = "cuLaunchKernel",
          .baseline = bare});
  Report({.work = "The same on a stream that is shared with the caller",
          .ours = exported,
          .beside = "cuLaunchKernel",
          .baseline = bare});
}

void MeasureLoop(StreamExecutor& executor) {
  constexpr int kTurns = 1000;
  Setup setup(executor);
  const auto flag = Must(setup.counter->Slice(0, 1));
  const auto sum = Must(setup.counter->Slice(1, 1));
  const auto loop = Must(executor.CreateCommandBuffer());
  Must(loop->BeginWhile(flag));
  auto last = Must(loop->AddLaunch({}, *setup.add, PackKernelArgs(flag, -1)));
  for (int i = 0; i < 3; ++i)
    last =
        Must(loop->AddLaunch({}, *setup.add, PackKernelArgs(sum, 1), {last}));
  Must(loop->End());
  Must(loop->Finalize());

  const HostMemory pinned = Must(executor.AllocateHostMemory(sizeof(int)));
  const auto per_turn = [&](auto run) {
    Must(setup.stream->Memset32(flag, kTurns));
    Must(setup.stream->BlockHostUntilDone());
    return SecondsEach(1, run) / kTurns;
  };
  const auto [ours, bare] = Interleave(
      {.rounds = 15},
      [&] {
        return per_turn([&] {
          Must(loop->Submit(*setup.stream));
          Must(setup.stream->BlockHostUntilDone());
        });
      },
      [&] {
        return per_turn([&] {
          do {
            setup.BareAdd(flag.opaque(), -1);
            for (int i = 0; i < 3; ++i) setup.BareAdd(sum.opaque(), 1);
            CU(cuMemcpyDtoHAsync, pinned.data(), flag.address(), sizeof(int),
               setup.bare_stream.get());
            setup.bare_stream.Wait();
          } while (pinned.span<int>()[0] != 0);
        });
      });
  Report({.work = "A turn of a loop of four kernels",
          .ours = ours,
          .beside = "reading the flag back",
          .baseline = bare,
          .at_most = 0.55});
}

void MeasureFreesBesideKernel(StreamExecutor& executor) {
  Setup setup(executor);
  const auto spin = Must(executor.GetKernel(setup.module.get(), "spin"));
  Stalls ours;
  Stalls bare;
  for (int round = 0; round < 3; ++round) {
    const ModuleHandle module =
        Must(executor.LoadModule(setup.spec, {.private_instance = true}));
    Must(executor.GetKernel(module, "add"));
    const DeviceMemoryBase memory = Must(executor.Allocate(4 << 20));
    ours.Sample(
        setup, *spin, [&] { Must(executor.UnloadModule(module)); },
        [&] { Must(executor.Deallocate(memory)); });

    auto bare_module = std::make_unique<BareModule>(std::string(KernelsPtx()));
    bare_module->Function("add");
    CUdeviceptr address = 0;
    CU(cuMemAlloc, &address, 4 << 20);
    bare.Sample(
        setup, *spin, [&] { bare_module.reset(); },
        [&] { CU(cuMemFree, address); });
  }
  Report({.work = "UnloadModule beside a 200 ms kernel",
          .ours = Median(ours.unload),
          .beside = "cuModuleUnload",
          .baseline = Median(bare.unload),
          .limit = 50e-6});
  Report({.work = "Deallocate beside a 200 ms kernel",
          .ours = Median(ours.free),
          .beside = "cuMemFree",
          .baseline = Median(bare.free),
          .limit = 50e-6});
  Report({.work = "Another thread's slowest launch meanwhile",
          .ours = Median(ours.other_launch),
          .beside = "the same beside the driver's calls",
          .baseline = Median(bare.other_launch)});
}

}  // namespace stream_executor::inline v1::measure
