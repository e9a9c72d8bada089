// Calls from many threads at once.

#include <algorithm>
#include <atomic>

#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/probe.h"

namespace stream_executor::inline v1::conformance {
namespace {

CASE(threads, SlowCompileHoldsUpNoOtherCall) {
  const ImageSpec& small = t.Image(Module::kSmall);
  const MultiModuleLoaderSpec slow = SpecOf(t.Image(Module::kStateless));
  Probe& probe = NewProbe(t);
  StreamExecutor& executor = *probe.executor;
  const Latch compiling = t.NewLatch();
  const Latch finish = t.NewLatch();
  probe.before_load = [&](std::string_view bytes) {
    if (bytes == small.bytes.view()) return absl::OkStatus();
    compiling.Open();
    finish.Wait();
    return absl::InvalidArgumentError("it took long, and failed");
  };
  t.RunThreads(2, [&](int i) {
    if (i == 0) {
      EXPECT_ERROR(executor.LoadModule(slow), kInvalidArgument, "took long");
    } else {
      compiling.Wait();
      const ModuleHandle module = MUST(executor.LoadModule(SpecOf(small)));
      EXPECT_EQ(t.Call(module, "answer", &executor), 2);
      MUST(executor.UnloadModule(module));
      finish.Open();
    }
  });
}

// Has 8 threads load one spec. The driver's load starts once all are under way.
std::vector<absl::StatusOr<ModuleHandle>> LoadAtOnce(
    Case& t, Probe& probe, const absl::Status& outcome) {
  const MultiModuleLoaderSpec spec = SpecOf(t.Image(Module::kSmall));
  std::atomic<int> started = 0;
  probe.before_load = [&](std::string_view) {
    t.Eventually([&] { return started == 8; });
    return outcome;
  };
  std::vector<absl::StatusOr<ModuleHandle>> results(8);
  t.RunThreads(8, [&](int i) {
    ++started;
    results[i] = probe.executor->LoadModule(spec);
  });
  probe.before_load = nullptr;
  return results;
}

CASE(threads, LoadsOfOneImageCollapseIntoOne) {
  Probe& probe = NewProbe(t);
  const auto results = LoadAtOnce(t, probe, absl::OkStatus());
  EXPECT_EQ(probe.loads.load(), 1);
  for (const auto& result : results) {
    EXPECT(MUST(result) == MUST(results[0]));
    MUST(probe.executor->UnloadModule(*result));
  }
}

CASE(threads, FailedLoadFailsEveryoneWhoWaitedForIt) {
  Probe& probe = NewProbe(t);
  for (const auto& result :
       LoadAtOnce(t, probe, absl::InvalidArgumentError("bad opcode")))
    EXPECT_ERROR(result, kInvalidArgument, "bad opcode");
  EXPECT_EQ(probe.executor->GetModuleStatistics().live_modules, 0);
}

CASE(threads, SixteenLoadAndUnloadOneImage) {
  const bool stateful = t.can.module_globals;
  const MultiModuleLoaderSpec spec =
      t.Spec(stateful ? Module::kStateful : Module::kSmall);
  Probe& probe = NewProbe(t);
  StreamExecutor& executor = *probe.executor;
  // A load begins only after the one before it has ended.
  std::atomic<int> begun = 0;
  std::atomic<int> overlaps = 0;
  probe.before_load = [&](std::string_view) {
    overlaps += begun++ != probe.loads;
    return absl::OkStatus();
  };
  t.RunThreads(16, [&](int) {
    for (int i = 0; i < 6; ++i) {
      const ModuleHandle module = MUST(executor.LoadModule(spec));
      const auto kernel =
          MUST(executor.GetKernel(module, stateful ? "bump" : "twice"));
      MUST(executor.UnloadModule(module));
      EXPECT(kernel->module() == module);
    }
  });
  MUST(executor.SynchronizeAllActivity());
  const ModuleStatistics statistics = executor.GetModuleStatistics();
  EXPECT_EQ(overlaps.load(), 0);
  EXPECT_EQ(statistics.driver_loads + statistics.shared_loads, 96);
  EXPECT_EQ(statistics.live_modules, 0);
  EXPECT_EQ(probe.unloads + statistics.cached_modules, probe.loads.load());
}

CASE(threads, OnlyOneOfManyUnloadsGetsTheReference) {
  const ModuleHandle module =
      MUST(t.executor.LoadModule(t.Spec(Module::kSmall)));
  const auto kernel = MUST(t.executor.GetKernel(module, "twice"));
  const DeviceMemoryBase memory = MUST(t.executor.Allocate(4));
  Values successes(8);
  t.RunThreads(8, [&](int i) {
    successes[i] = t.executor.UnloadModule(module).ok() +
                   10 * t.executor.UnloadKernel(*kernel).ok() +
                   100 * t.executor.Deallocate(memory).ok();
  });
  int total = 0;
  for (const int count : successes) total += count;
  EXPECT_EQ(total, 111);
}

CASE(threads, LaunchEitherRunsOrFailsWhileItsKernelIsUnloaded) {
  const Kernel& bump = t.NewKernel(Module::kStateful, "bump");
  const Ints out = t.Zeros(1);
  std::atomic<int> launched = 0;
  t.RunThreads(2, [&](int i) {
    if (i == 0) {
      EXPECT(t.Eventually([&] { return launched > 0; }));
      MUST(t.executor.UnloadKernel(bump));
      return;
    }
    absl::Status status;
    while (launched < 2000 &&
           (status = t.stream.Launch(kOneThread, bump, out)).ok())
      ++launched;
    if (!status.ok()) EXPECT_ERROR(status, kFailedPrecondition);
  });
  EXPECT_HOLDS(out, 5 + launched);
}

CASE(threads, LaunchOneKernelWithTheirOwnArguments) {
  const Ints x = t.Zeros(4);
  t.RunThreads(4, [&](int i) {
    Stream& stream = t.NewStream();
    const Kernel& affine = t.kernel("affine");
    const Ints mine = t.Slice(x, i, 1);
    for (int n = 0; n < 100; ++n)
      MUST(stream.Launch(kOneThread, affine, mine, 1, i + 1));
    MUST(stream.BlockHostUntilDone());
  });
  EXPECT_HOLDS(x, 100, 200, 300, 400);
}

CASE(threads, ShareOneStreamAndEachKeepsItsOrder) {
  const Ints x = t.Zeros(4);
  t.RunThreads(4, [&](int i) {
    const Ints mine = t.Slice(x, i, 1);
    for (int round = 0; round < 10; ++round) {
      MUST(t.stream.Memset32(mine, i));
      for (int digit = 1; digit <= 3; ++digit)
        t.Affine(t.stream, mine, 10, digit);
      EXPECT_HOLDS(mine, 1000 * i + 123);
    }
  });
}

CASE(threads, GetKernelsOfOneModuleForTheFirstTime) {
  StreamExecutor& fresh = t.NewExecutor();
  const ScopedModuleHandle module(
      &fresh, MUST(fresh.LoadModule(t.Spec(Module::kSmall))));
  t.RunThreads(8, [&](int i) {
    const auto kernel =
        MUST(fresh.GetKernel(module.get(), i % 2 ? "twice" : "answer"));
    EXPECT_EQ(t.Call(*kernel, i), i % 2 ? 2 * i : 2);
  });
}

CASE(threads, KeepTheirPrivateInstancesApart) {
  const MultiModuleLoaderSpec spec = t.Spec(Module::kStateful);
  t.RunThreads(3, [&](int i) {
    const ModuleHandle module = t.Load(spec, {.private_instance = true});
    MUST(t.stream.Memset32(MUST(t.executor.GetUntypedSymbol("counter", module)),
                           100 * i));
    EXPECT_EQ(t.Call(module, "bump"), 100 * i + 1);
  });
}

CASE(threads, NeverGetEachOthersMemory) {
  t.RunThreads(4, [&](int i) {
    Stream& stream = t.NewStream();
    const Ints results = t.Zeros(40);
    for (int n = 0; n < 40; ++n) {
      const uint64_t count = 1 + n * 37 % 300;
      const Ints x = MUST(n % 2 ? stream.AllocateArray<int>(count)
                                : t.executor.AllocateArray<int>(count));
      MUST(stream.Memset32(x, 100 * i + n));
      MUST(stream.MemcpyD2D(t.Slice(x, count - 1, 1), t.Slice(results, n, 1)));
      MUST(n % 3 ? stream.Deallocate(x) : t.executor.Deallocate(x));
    }
    EXPECT_EQ(t.Read(results, &stream), Iota(40, 100 * i));
  });
}

CASE(threads, CopyLargePageableBuffersSideBySide) {
  t.RunThreads(3, [&](int i) {
    Stream& stream = t.NewStream();
    const std::string bytes = Noise((5 << 20) + i, i);
    const DeviceMemoryBase memory = t.Uninitialized(bytes.size());
    MUST(stream.MemcpyH2D(absl::MakeSpan(bytes), memory));
    EXPECT_EQ(t.ReadBytes(memory, &stream), bytes);
  });
}

CASE(threads, RecordAndWaitForOneEvent) {
  Event& event = t.NewEvent();
  const Ints x = t.Zeros(4);
  t.RunThreads(4, [&](int i) {
    Stream& stream = t.NewStream();
    for (int n = 0; n < 25; ++n) {
      MUST(stream.WaitFor(event));
      t.Affine(stream, t.Slice(x, i, 1), 1, 1);
      MUST(stream.RecordEvent(event));
      MUST(n % 2 ? event.Wait() : event.Poll().status());
    }
    MUST(stream.BlockHostUntilDone());
  });
  EXPECT_HOLDS(x, 25, 25, 25, 25);
}

CASE(threads, TwoStreamsWaitForEachOther) {
  Stream* streams[] = {&t.stream, &t.NewStream()};
  const Ints x = t.Zeros(2);
  t.RunThreads(2, [&](int i) {
    for (int n = 0; n < 50; ++n) {
      MUST(streams[i]->WaitFor(*streams[1 - i]));
      t.Affine(*streams[i], t.Slice(x, i, 1), 1, 1);
    }
    MUST(streams[i]->BlockHostUntilDone());
  });
  EXPECT_HOLDS(x, 50, 50);
}

CASE(threads, SubmitOneCommandBuffer) {
  const Ints total = t.Zeros(1);
  CommandBuffer& commands = t.NewCommands();
  for (int i = 0; i < 2; ++i)
    MUST(commands.AddLaunch(kOneThread, t.kernel("count_threads"),
                            PackKernelArgs(total)));
  MUST(commands.Finalize());
  t.RunThreads(4, [&](int) {
    Stream& stream = t.NewStream();
    for (int n = 0; n < 20; ++n) MUST(commands.Submit(stream));
    MUST(stream.BlockHostUntilDone());
  });
  EXPECT_HOLDS(total, 160);
}

CASE(threads, SubmissionIsOnePieceOfASharedStream) {
  const Ints x = t.Zeros(1);
  CommandBuffer* buffers[2];
  for (CommandBuffer*& commands : buffers) {
    // Together the two add 1. A launch between them would subtract.
    commands = &t.NewCommands();
    t.AddAffine(*commands, x, -1, 1, {t.AddAffine(*commands, x, -1, 0)});
    MUST(commands->Finalize());
  }
  t.RunThreads(3, [&](int i) {
    for (int n = 0; n < 50; ++n) {
      if (i == 2) {
        t.Affine(t.stream, x, 1, 1);
      } else {
        MUST(buffers[i]->Submit(t.stream));
      }
    }
  });
  EXPECT_HOLDS(x, 150);
}

CASE(threads, SynchronizeWhileOthersMakeAndDestroyStreams) {
  const Ints x = t.Zeros(3);
  t.RunThreads(4, [&](int i) {
    for (int n = 0; n < 10; ++n) {
      if (i == 3) {
        MUST(t.executor.SynchronizeAllActivity());
      } else {
        t.Affine(*MUST(t.executor.CreateStream()), t.Slice(x, i, 1), 1, 1);
      }
    }
  });
  EXPECT_HOLDS(x, 10, 10, 10);
}

CASE(threads, GetOneExecutorForADevice) {
  std::vector<StreamExecutor*> executors(8);
  t.RunThreads(8, [&](int i) {
    executors[i] = MUST(t.platform.ExecutorForDevice(t.ordinal));
  });
  EXPECT_EQ(std::count(executors.begin(), executors.end(), executors[0]), 8);
  EXPECT(executors[0] != &t.executor);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
