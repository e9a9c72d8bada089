// What happens to a process: device faults, fork and exit.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include "absl/time/clock.h"
#include "stream_executor/conformance/internal/case.h"

namespace stream_executor::inline v1::conformance {
namespace {

const Kernel& WarmTrap(Case& t, const Ints& out) {
  t.Require(t.can.reports_faults, "the device doesn't report faults");
  const Kernel& trap = t.kernel("trap_if");
  MUST(t.stream.Launch(kOneThread, trap, 0, out));
  EXPECT_HOLDS(out, 1);
  return trap;
}

LAST_CASE_OF_PROCESS(fault,
                     WakesEveryWaiterWithTheFirstErrorAndTheKernelsName) {
  const Ints out = t.Zeros(1);
  const Kernel& trap = WarmTrap(t, out);
  Stream& follower = t.NewStream();
  Event& event = t.NewEvent();
  const Gate gate(t, t.stream);
  MUST(t.stream.Launch(kOneThread, trap, 1, out));
  MUST(t.stream.DoHostCallback([] {}));
  MUST(t.stream.RecordEvent(event));
  MUST(follower.WaitFor(event));
  absl::Status errors[5];
  t.RunThreads(6, [&](int i) {
    if (i == 0) errors[i] = t.stream.BlockHostUntilDone();
    if (i == 1) errors[i] = follower.BlockHostUntilDone();
    if (i == 2) errors[i] = event.Wait();
    if (i == 3) errors[i] = event.Wait(absl::Hours(1));
    if (i == 4) errors[i] = t.executor.SynchronizeAllActivity();
    if (i == 5) {
      EXPECT(t.IsHeldBack(t.stream));
      gate.Open();
    }
  });
  EXPECT_ERROR(errors[0], kInternal, "trap_if");
  for (const absl::Status& error : errors) EXPECT_EQ(error, errors[0]);
}

LAST_CASE_OF_PROCESS(fault,
                     IsReportedByEveryLaterCallAndThingsCanStillBeDestroyed) {
  const Ints out = t.Zeros(1);
  const Kernel& trap = WarmTrap(t, out);
  Stream& other = t.NewStream();
  Event& event = t.NewEvent();
  CommandBuffer& commands = t.NewCommands();
  t.AddSet(commands, out, 1);
  MUST(commands.Finalize());
  const ModuleHandle module =
      MUST(t.executor.LoadModule(t.Spec(Module::kSmall)));
  const DeviceMemoryBase memory = MUST(t.executor.Allocate(4));
  // A driver may know of the fault before the launch returns.
  t.stream.Launch(kOneThread, trap, 1, out).IgnoreError();
  const absl::Status fault = t.stream.BlockHostUntilDone();
  EXPECT_ERROR(fault, kInternal);
  EXPECT_EQ(t.stream.BlockHostUntilDone(), fault);
  EXPECT_EQ(other.Launch(kOneThread, trap, 0, out), fault);
  EXPECT_EQ(other.MemZero(out), fault);
  EXPECT_EQ(other.RecordEvent(event), fault);
  EXPECT_EQ(other.DoHostCallback([] {}), fault);
  EXPECT_EQ(commands.Submit(other), fault);
  EXPECT_EQ(t.executor.CreateStream().status(), fault);
  MUST(t.executor.UnloadModule(module));
  MUST(t.executor.Deallocate(memory));
}

LAST_CASE_OF_PROCESS(fault, EndsALoopThatWouldNeverEnd) {
  const Ints out = t.Zeros(1);
  const Kernel& trap = WarmTrap(t, out);
  CommandBuffer& commands = t.NewCommands();
  MUST(commands.BeginWhile(out));
  MUST(commands.AddLaunch(kOneThread, trap, PackKernelArgs(1, out)));
  MUST(commands.End());
  MUST(commands.Finalize());
  commands.Submit(t.stream).IgnoreError();
  EXPECT_ERROR(t.stream.BlockHostUntilDone(), kInternal, "trap_if");
}

// Runs `child` in a fork, and gives the exit status that it returns.
int InFork(Case& t, absl::FunctionRef<int()> child) {
  const pid_t process = fork();
  if (process == 0) {
    alarm(20);
    _exit(child());
  }
  EXPECT(process > 0);
  int status = 0;
  EXPECT_EQ(waitpid(process, &status, 0), process);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

CASE(fork, ChildGetsAClearErrorAndTheParentGoesOn) {
  const Ints x = t.Upload({1});
  const Kernel& set = t.kernel("set");
  Event& event = t.NewEvent();
  const MultiModuleLoaderSpec spec = t.Spec(Module::kSmall);
  MUST(t.executor.SynchronizeAllActivity());
  // The child's status is the number of the first call that went wrong.
  EXPECT_EQ(
      InFork(t,
             [&] {
               int call = 0;
               for (const absl::Status& status :
                    {t.stream.Launch(kOneThread, set, x, 2),
                     t.stream.BlockHostUntilDone(), event.Wait(),
                     t.executor.SynchronizeAllActivity(),
                     t.executor.Allocate(4).status(),
                     t.executor.LoadModule(spec).status(),
                     t.executor.CreateStream().status(),
                     t.platform.CreateExecutor(t.ordinal).status()}) {
                 ++call;
                 if (!absl::IsFailedPrecondition(status) ||
                     status.message().find("fork") == std::string_view::npos)
                   return call;
               }
               return 0;
             }),
      0);
  t.Affine(t.stream, x, 10, 2);
  EXPECT_HOLDS(x, 12);
}

CASE(fork, ChildDestroysThingsWithoutWaitingForTheParentsWork) {
  auto executor = MUST(t.platform.CreateExecutor(t.ordinal));
  auto stream = MUST(executor->CreateStream());
  auto event = MUST(executor->CreateEvent());
  auto commands = MUST(executor->CreateCommandBuffer());
  auto twice =
      MUST(executor->GetKernel(KernelSpecOf(t.Image(Module::kSmall), "twice")));
  ScopedDeviceMemory<int> x(executor.get(), MUST(executor->Allocate(4)));
  MUST(commands->AddLaunch(kOneThread, *twice, PackKernelArgs(*x)));
  MUST(commands->Finalize());
  MUST(stream->Memset32(*x, 3));
  MUST(commands->Submit(*stream));
  const Gate gate(t, *stream);
  MUST(commands->Submit(*stream));
  MUST(stream->RecordEvent(*event));
  EXPECT_ERROR(event->Wait(absl::Milliseconds(20)), kDeadlineExceeded);
  const int status = InFork(t, [&] {
    x = {};
    twice.reset();
    commands.reset();
    event.reset();
    stream.reset();
    executor.reset();
    return 0;
  });
  gate.Open();
  EXPECT_EQ(status, 0);
  EXPECT_EQ(t.Read(*x, stream.get()), Values{12});
}

LAST_CASE_OF_PROCESS(exit, WithLiveObjectsAndWorkInFlightIsClean) {
  const Ints x = t.Upload(Iota(64));
  CommandBuffer& commands = t.NewCommands();
  t.AddAffine(commands, x, 1, 1);
  t.Run(commands);
  const DeviceMemoryBase freed = MUST(t.executor.Allocate(4));
  const ModuleHandle unloaded = MUST(t.executor.LoadModule(
      t.Spec(t.can.module_globals ? Module::kStateful : Module::kSmall)));
  for (int i = 0; i < 50; ++i) {
    MUST(t.stream.Launch(Over(x), t.kernel("churn"), x, 200));
    MUST(t.stream.DoHostCallback([] {}));
  }
  MUST(t.executor.Deallocate(freed));
  MUST(t.executor.UnloadModule(unloaded));
  t.PassAndExit();
}

// Made before the library first runs, and so destroyed after its exit handler.
struct Statics {
  ~Statics() {
    const bool was_used = stream != nullptr;
    stream.reset();
    if (was_used && !finished) _exit(9);
  }

  std::atomic<bool> finished = false;
  std::unique_ptr<StreamExecutor> executor;
  std::unique_ptr<Kernel> kernel;
  ScopedDeviceMemory<int> memory;
  HostMemory pinned;
  std::unique_ptr<Event> event;
  std::unique_ptr<CommandBuffer> commands;
  std::unique_ptr<Stream> stream;
} statics;

LAST_CASE_OF_PROCESS(exit, LetsWorkFinishBeforeStaticObjectsAreDestroyed) {
  statics.executor = MUST(t.platform.CreateExecutor(t.ordinal));
  StreamExecutor& executor = *statics.executor;
  statics.kernel =
      MUST(executor.GetKernel(KernelSpecOf(t.Image(Module::kSmall), "twice")));
  statics.memory = {&executor, MUST(executor.Allocate(4))};
  statics.pinned = MUST(executor.AllocateHostMemory(4));
  statics.event = MUST(executor.CreateEvent());
  statics.commands = MUST(executor.CreateCommandBuffer());
  statics.stream = MUST(executor.CreateStream());
  MUST(statics.stream->DoHostCallback([] {
    absl::SleepFor(absl::Milliseconds(100));  // Until the exit has begun.
    statics.finished = true;
  }));
  t.PassAndExit();
}

LAST_CASE_OF_PROCESS(exit, GivesUpOnTheStuckWorkOfALocalStaticStream) {
  t.Require(t.device.kind == DeviceKind::kHost,
            "a driver's own exit may wait for the work");
  // Made after the library's exit handler, and so destroyed before it.
  static const auto executor = MUST(t.platform.CreateExecutor(t.ordinal));
  static const auto stream = MUST(executor->CreateStream());
  MUST(
      stream->DoHostCallback([] { absl::SleepFor(absl::InfiniteDuration()); }));
  t.PassAndExit();
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
