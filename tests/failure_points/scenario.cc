#include "stream_executor/tests/failure_points/scenario.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::failure_points {
namespace {

constexpr LaunchDimensions kFour = {.blocks = BlockDim(4)};
constexpr uint64_t kBytes = 4 * sizeof(int);

// Sets allocation 0 to 1 and doubles it three times. Allocation 1 gets that
// plus 5, from the second arm of a branch.
absl::StatusOr<std::unique_ptr<Executable>> MakeExecutable(
    const MultiModuleLoaderSpec& kernels) {
  ExecutableSpec spec;
  const ModuleId module = spec.AddModule("kernels", kernels);
  const BufferAllocation x = spec.AddAllocation("x", kBytes);
  const BufferAllocation y = spec.AddAllocation("y", kBytes);
  const BufferAllocation turns = spec.AddAllocation("turns", kBytes);
  const std::array<int, 4> threes = {3, 3, 3, 3};
  const BufferAllocation three = spec.AddConstant(
      "three",
      std::string(reinterpret_cast<const char*>(threes.data()), kBytes));
  const auto affine = [&](const BufferAllocation& buffer, int a, int b) {
    return KernelThunk(module, "affine", kFour, {Write(buffer), a, b});
  };
  spec.thunks.Add(FillThunk(x, 1));
  spec.thunks.Add(CopyThunk(three, turns));
  ThunkSequence turn;
  turn.Add(affine(x, 2, 0));
  turn.Add(affine(turns, 1, -1));
  spec.thunks.Add(WhileThunk(turns, std::move(turn)));
  spec.thunks.Add(CopyThunk(x, y));
  ThunkSequence if_set;
  if_set.Add(FillThunk(y, -1));
  ThunkSequence otherwise;
  otherwise.Add(affine(y, 1, 5));
  spec.thunks.Add(
      ConditionalThunk(turns, std::move(if_set), std::move(otherwise)));
  return Executable::Create(std::move(spec));
}

}  // namespace

Scenario::Scenario(Platform& platform, const MultiModuleLoaderSpec& kernels)
    : platform_(platform), kernels_(kernels) {}

absl::Status Scenario::Prepare() {
  if (executor_ == nullptr) {
    SE_ASSIGN_OR_RETURN(executor_, platform_.CreateExecutor(0));
  }
  if (stream_ == nullptr) {
    SE_ASSIGN_OR_RETURN(stream_, executor_->CreateStream());
  }
  if (other_stream_ == nullptr) {
    SE_ASSIGN_OR_RETURN(
        other_stream_,
        executor_->CreateStream({.priority = StreamPriority::kHighest}));
  }
  if (executable_ == nullptr) {
    SE_ASSIGN_OR_RETURN(executable_, MakeExecutable(kernels_));
  }
  return executor_->SynchronizeAllActivity();
}

absl::Status Scenario::Run() {
  SE_RETURN_IF_ERROR(Prepare());
  {
    SE_ASSIGN_OR_RETURN(const ModuleHandle handle,
                        executor_->LoadModule(kernels_));
    const ScopedModuleHandle module(executor_.get(), handle);
    SE_ASSIGN_OR_RETURN(const auto affine,
                        executor_->GetKernel(handle, "affine"));
    SE_ASSIGN_OR_RETURN(const Ints x, executor_->AllocateArray<int>(4));
    const ScopedDeviceMemory<int> x_owner(executor_.get(), x);
    SE_ASSIGN_OR_RETURN(const Ints y, stream_->AllocateArray<int>(4));
    const ScopedDeviceMemory<int> y_owner(executor_.get(), y);

    SE_RETURN_IF_ERROR(UseGlobal(handle, x));
    SE_RETURN_IF_ERROR(UseStreams(*affine, x, y));
    SE_RETURN_IF_ERROR(UseCommandBuffer(*affine, x, y));
    SE_RETURN_IF_ERROR(UseExecutable(x, y));
    // It is unloaded and freed with this in flight.
    SE_RETURN_IF_ERROR(stream_->Launch(kFour, *affine, x, 1, 1));
  }
  SE_RETURN_IF_ERROR(executor_->SynchronizeAllActivity());
  return executor_->TrimMemory();
}

absl::Status Scenario::UseGlobal(ModuleHandle module, const Ints& x) {
  SE_ASSIGN_OR_RETURN(const ModuleInfo info, executor_->GetModuleInfo(module));
  if (info.globals.empty()) return absl::OkStatus();
  SE_ASSIGN_OR_RETURN(const Ints seed,
                      executor_->GetSymbol<int>("seed", module));
  SE_RETURN_IF_ERROR(stream_->MemZero(x));
  SE_RETURN_IF_ERROR(stream_->MemcpyD2D(seed, x));
  return Expect(x, {3, 0, 0, 0});
}

absl::Status Scenario::UseStreams(const Kernel& affine, const Ints& x,
                                  const Ints& y) {
  SE_ASSIGN_OR_RETURN(const HostMemory pinned,
                      executor_->AllocateHostMemory(kBytes));
  SE_ASSIGN_OR_RETURN(const auto event, executor_->CreateEvent());
  SE_ASSIGN_OR_RETURN(const auto timer, executor_->CreateTimer());
  host_ = {1, 2, 3, 4};
  callbacks_ = 0;
  SE_RETURN_IF_ERROR(stream_->MemcpyH2D(absl::MakeConstSpan(host_), x));
  SE_RETURN_IF_ERROR(stream_->StartTimer(*timer));
  SE_RETURN_IF_ERROR(stream_->Launch(kFour, affine, x, 10, 1));
  SE_RETURN_IF_ERROR(stream_->StopTimer(*timer));
  SE_RETURN_IF_ERROR(stream_->RecordEvent(*event));
  SE_RETURN_IF_ERROR(other_stream_->WaitFor(*event));
  SE_RETURN_IF_ERROR(other_stream_->MemcpyD2H(x, pinned.span<int>()));
  SE_RETURN_IF_ERROR(other_stream_->DoHostCallback([this] { ++callbacks_; }));
  SE_RETURN_IF_ERROR(other_stream_->MemcpyH2D(pinned.span<int>(), y));
  SE_RETURN_IF_ERROR(stream_->WaitFor(*other_stream_));
  SE_RETURN_IF_ERROR(event->Poll().status());
  SE_RETURN_IF_ERROR(timer->Elapsed().status());
  SE_RETURN_IF_ERROR(Expect(y, {11, 21, 31, 41}));
  if (callbacks_ == 1) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(callbacks_, " callbacks ran"));
}

absl::Status Scenario::UseCommandBuffer(const Kernel& affine, const Ints& x,
                                        const Ints& y) {
  SE_ASSIGN_OR_RETURN(const auto commands, executor_->CreateCommandBuffer());
  SE_ASSIGN_OR_RETURN(const auto fill, commands->AddFill(x, {2, 4}));
  SE_ASSIGN_OR_RETURN(
      auto last,
      commands->AddLaunch(kFour, affine, PackKernelArgs(x, 3, 1), {fill}));
  const CommandBuffer::Node launch = last;
  if (executor_->GetDeviceDescription().capabilities.stream_capture) {
    const auto negate = [&](Stream& on) {
      return on.Launch(kFour, affine, x, -1, 0);
    };
    SE_ASSIGN_OR_RETURN(last, commands->AddCaptured(negate, {last}));
  } else {
    SE_ASSIGN_OR_RETURN(
        last,
        commands->AddLaunch(kFour, affine, PackKernelArgs(x, -1, 0), {last}));
  }
  SE_RETURN_IF_ERROR(commands->AddCopy(x, y, {last}).status());
  SE_RETURN_IF_ERROR(commands->Finalize());
  SE_RETURN_IF_ERROR(commands->Submit(*stream_));
  SE_RETURN_IF_ERROR(Expect(y, {-7, -7, -7, -7}));
  SE_RETURN_IF_ERROR(commands->UpdateFill(fill, x, {5, 4}));
  SE_RETURN_IF_ERROR(
      commands->UpdateLaunch(launch, kFour, affine, PackKernelArgs(x, 4, 2)));
  SE_RETURN_IF_ERROR(commands->Submit(*stream_));
  return Expect(y, {-22, -22, -22, -22});
}

absl::Status Scenario::UseExecutable(const Ints& x, const Ints& y) {
  for (const auto& [first, second] : {std::pair(x, y), {y, x}}) {
    SE_ASSIGN_OR_RETURN(const BufferAllocations buffers,
                        executable_->AllocateBuffers(
                            *executor_, BufferAllocations({first, second})));
    SE_RETURN_IF_ERROR(executable_->Run(*stream_, buffers));
    SE_RETURN_IF_ERROR(Expect(second, {13, 13, 13, 13}));
  }
  return absl::OkStatus();
}

absl::Status Scenario::Expect(const Ints& memory, const Values& expected) {
  SE_RETURN_IF_ERROR(stream_->MemcpyD2H(memory, absl::MakeSpan(host_)));
  SE_RETURN_IF_ERROR(stream_->BlockHostUntilDone());
  if (host_ == expected) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("the result is ",
                                          absl::StrJoin(host_, " "), ", not ",
                                          absl::StrJoin(expected, " ")));
}

absl::Status Scenario::CheckNothingIsHeld() {
  executable_.reset();
  SE_RETURN_IF_ERROR(executor_->TrimMemory());
  // What a driver's graph held, the driver gives back in the background.
  const absl::Time deadline = absl::Now() + absl::Seconds(10);
  while (executor_->GetModuleStatistics().references != 0 &&
         absl::Now() < deadline)
    absl::SleepFor(absl::Milliseconds(1));
  const uint64_t references = executor_->GetModuleStatistics().references;
  const uint64_t bytes = executor_->GetAllocatorStatistics().reserved_bytes;
  if (references == 0 && bytes == 0) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(references, " module references and ",
                                          bytes, " bytes are left"));
}

}  // namespace stream_executor::inline v1::failure_points
