#include "stream_executor/runtime/internal/stream_runner.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/internal/access.h"
#include "stream_executor/runtime/internal/device_runner.h"
#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/internal/profiler_range.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr size_t kRememberedCaptures = 16;

// Checks each command as its stream would, and queues none.
class CheckSink final : public CommandSink {
 public:
  CheckSink(StreamExecutor& executor, ArgumentScratch& scratch)
      : CommandSink(scratch), executor_(Access::State(executor)) {}

  absl::Status Launch(const LaunchDimensions& dims, const Kernel& kernel,
                      KernelArgs args) override {
    SE_RETURN_IF_ERROR(executor_.health->CheckUsable());
    return executor_.CheckLaunch(dims, Access::State(kernel), args);
  }
  absl::Status Copy(const DeviceMemoryBase& source,
                    const DeviceMemoryBase& destination) override {
    return executor_.CheckCopy(source, destination);
  }
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override {
    return executor_.CheckFill(memory, pattern);
  }

 private:
  ExecutorState& executor_;
};

absl::StatusOr<std::shared_ptr<const DeviceMemoryBase>> AllocateFromExecutor(
    StreamExecutor& executor, uint64_t bytes) {
  SE_ASSIGN_OR_RETURN(const DeviceMemoryBase memory, executor.Allocate(bytes));
  const auto owner =
      std::make_shared<ScopedDeviceMemory<std::byte>>(&executor, memory);
  return std::shared_ptr<const DeviceMemoryBase>(owner, &**owner);
}

absl::StatusOr<std::shared_ptr<const DeviceMemoryBase>> AllocateFromCaller(
    ScratchAllocator& allocator, Stream& stream, uint64_t bytes) {
  std::shared_ptr<const DeviceMemoryBase> memory;
  SE_RETURN_IF_ERROR(CallUser("its allocator", [&]() -> absl::Status {
    SE_ASSIGN_OR_RETURN(memory, allocator.Allocate(stream, bytes));
    return absl::OkStatus();
  }));
  const uint64_t size = memory && !memory->is_null() ? memory->size() : 0;
  if (size < bytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "its allocator was asked for ", bytes, " bytes, and gave ", size));
  }
  if (memory->address() % kScratchAlignment != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("its allocator gave memory that isn't aligned to ",
                     kScratchAlignment, " bytes"));
  }
  // The caller's pool would reuse the memory at once, so the reaper holds it
  // until the work in flight has finished.
  const ExecutorState& executor = Access::State(*stream.parent());
  return std::shared_ptr<const DeviceMemoryBase>(
      memory.get(),
      [memory, reaper = executor.reaper,
       streams = executor.streams](const DeviceMemoryBase*) mutable {
        reaper->Destroy(streams->Now(), std::move(memory));
      });
}

}  // namespace

void Add(const ExecutableStatistics& part, ExecutableStatistics& sum) {
  sum.runs += part.runs;
  sum.in_order_runs += part.in_order_runs;
  sum.command_buffers += part.command_buffers;
  sum.nodes += part.nodes;
  sum.edges += part.edges;
  sum.instantiations += part.instantiations;
  sum.node_updates += part.node_updates;
  sum.scratch_bytes += part.scratch_bytes;
}

StreamRunner::StreamRunner(DeviceRunner& device, const Stream& stream)
    : device_(device),
      program_(device.loaded()->program()),
      stream_lifetime_(stream.lifetime()),
      captures_(device.options().tune ? kRememberedCaptures : 0) {}

// Another stream's thread may destroy the runner. The lock orders that after
// the runner's last run.
StreamRunner::~StreamRunner() { LightMutex::Lock lock(&mutex_); }

absl::Status StreamRunner::Run(const RunRequest& request) {
  LightMutex::Lock lock(&mutex_);
  if (!is_settled_) [[unlikely]]
    return RunUnsettled(request);
  const bool may_replay = request.is_whole && !device_.options().in_order;
  if (may_replay && device_.options().recordings_per_stream > 1)
    ChooseSetup(request.buffers);
  Ready ready;
  SE_RETURN_IF_ERROR(Prepare(request, may_replay, ready));
  return QueueRun(request, ready);
}

absl::Status StreamRunner::AllocateScratch(Stream& stream) {
  const uint64_t bytes = device_.layouts().recorded.bytes();
  ScratchAllocator* allocator = device_.options().scratch_allocator;
  auto memory = allocator != nullptr && bytes != 0
                    ? AllocateFromCaller(*allocator, stream, bytes)
                    : AllocateFromExecutor(*stream.parent(), bytes);
  if (!memory.ok()) return Prefixed("the scratch", memory.status());
  scratch_memory_ = *std::move(memory);
  scratch_bytes_.Add(bytes);
  return absl::OkStatus();
}

absl::Status StreamRunner::RunUnsettled(const RunRequest& request) {
  if (scratch_memory_ == nullptr)
    SE_RETURN_IF_ERROR(AllocateScratch(request.stream));
  Tuner& tuner = device_.tuner();
  const bool may_replay = request.is_whole && !device_.options().in_order;
  const bool is_capturing = request.stream.IsCapturing();
  const Tuner::Turn turn = tuner.Next(may_replay && !is_capturing);
  SwitchTo(turn.way);
  const bool checks_promises =
      program_.has_promises() &&
      Access::State(*request.stream.parent()).is_checked;
  is_settled_ = turn.is_final && !checks_promises;
  // The check waits for the stream, which a callback may be holding up.
  if (checks_promises && request.is_whole && !is_capturing &&
      !ProcessState::HasPendingCallback())
    return RunChecked(request);

  Ready ready;
  const absl::Status prepared = Prepare(request, may_replay, ready);
  if (turn.is_trial && prepared.ok() && ready.recording != nullptr) {
    return tuner.Time(*turn.way, request.stream,
                      [&] { return QueueRun(request, ready); });
  }
  if (!prepared.ok()) {
    if (!turn.is_trial) return prepared;
    // Blame the way that was tried, unless the default refuses these inputs
    // too.
    SwitchTo(tuner.Next(/*may_try=*/false).way);
    SE_RETURN_IF_ERROR(Prepare(request, may_replay, ready));
    tuner.Reject(*turn.way);
  }
  return QueueRun(request, ready);
}

absl::Status StreamRunner::RunChecked(const RunRequest& request) {
  PromiseChecker checker(*device_.loaded());
  Ready ready = {.checker = &checker};
  SE_RETURN_IF_ERROR(Prepare(request, /*may_replay=*/false, ready));
  return QueueRun(request, ready);
}

void StreamRunner::SwitchTo(const std::shared_ptr<const Way>& way) {
  if (!setups_.empty() && setups_.front()->way == way) return;
  std::vector<std::unique_ptr<Setup>> other;  // The old is destroyed unlocked.
  other.push_back(
      std::make_unique<Setup>(*device_.loaded(), *scratch_memory_, way));
  absl::MutexLock lock(&statistics_mutex_);
  setups_.swap(other);
  if (!other.empty() && other.front()->recording != nullptr)
    other.front()->recording->AddStatistics(statistics_);
}

absl::Status StreamRunner::Prepare(const RunRequest& request, bool may_replay,
                                   Ready& ready) {
  Setup& setup = *setups_.front();
  ready.bindings = &setup.bindings;
  SE_RETURN_IF_ERROR(setup.bindings.Set(request.buffers, request.options));
  if (!may_replay || setup.bindings.IsAliased()) {
    setup.bindings.Use(request.stream, device_.layouts().in_order);
    return CheckUnrecorded(setup);
  }
  setup.bindings.Use(request.stream, device_.layouts().recorded);
  if (setup.recorded != setup.bindings.version() ||
      setup.recording->is_outgrown())
    SE_RETURN_IF_ERROR(UpdateRecording(setup));
  ready.recording = setup.recording.get();
  return absl::OkStatus();
}

absl::Status StreamRunner::QueueRun(const RunRequest& request,
                                    const Ready& ready) {
  const auto queue = [&] { return Queue(request.steps, ready); };
  if (request.stream.IsCapturing()) {
    SE_RETURN_IF_ERROR(JoinCapture(request, ready.recording));
    SE_RETURN_IF_ERROR(queue());
  } else if (device_.loaded()->writes_globals()) {
    SE_RETURN_IF_ERROR(device_.QueueAfterEarlierRuns(request.stream, queue));
  } else {
    SE_RETURN_IF_ERROR(queue());
  }
  if (request.is_whole) {
    runs_.Add(1);
    if (ready.recording == nullptr) in_order_runs_.Add(1);
  }
  return absl::OkStatus();
}

void StreamRunner::AddStatistics(ExecutableStatistics& sum) const {
  sum.runs += runs_.get();
  sum.in_order_runs += in_order_runs_.get();
  sum.scratch_bytes += scratch_bytes_.get();
  absl::MutexLock lock(&statistics_mutex_);
  Add(statistics_, sum);
  for (const auto& setup : setups_) {
    if (setup->recording != nullptr) setup->recording->AddStatistics(sum);
  }
}

void StreamRunner::ChooseSetup(const BufferAllocations& buffers) {
  if (setups_.front()->recording == nullptr) return;
  const auto distance = [&](const std::unique_ptr<Setup>& setup) {
    return setup->bindings.DistanceTo(buffers);
  };
  auto chosen = std::ranges::min_element(setups_, {}, distance);
  const bool is_near = distance(*chosen) <= program_.steps().size() / 4;
  if (is_near && chosen == setups_.begin()) return;
  absl::MutexLock lock(&statistics_mutex_);
  if (!is_near) {
    if (setups_.size() < device_.options().recordings_per_stream)
      setups_.push_back(std::make_unique<Setup>(
          *device_.loaded(), *scratch_memory_, setups_.front()->way));
    chosen = setups_.end() - 1;
  }
  std::rotate(setups_.begin(), chosen, chosen + 1);
}

absl::Status StreamRunner::CheckUnrecorded(Setup& setup) {
  const auto check = [&](uint32_t step) {
    mutex_.AssertHeld();
    return Check(step, setup.bindings);
  };
  if (setup.checked != 0)
    return setup.bindings.VisitChangedSteps(setup.checked, check);
  for (uint32_t i = 0; i < program_.steps().size(); ++i)
    SE_RETURN_IF_ERROR(check(i));
  setup.checked = setup.bindings.version();
  return absl::OkStatus();
}

absl::Status StreamRunner::UpdateRecording(Setup& setup) {
  Recording* const recording = setup.recording.get();
  Bindings& bindings = setup.bindings;
  if (recording != nullptr && !recording->is_outgrown()) {
    SE_RETURN_IF_ERROR(
        bindings.VisitChangedSteps(setup.recorded, [&](uint32_t step) {
          mutex_.AssertHeld();
          return recording->SegmentOf(step) != nullptr
                     ? recording->Update(step, bindings.ParamsFor(step),
                                         arguments_)
                     : Check(step, bindings);
        }));
    if (!recording->is_outgrown()) return absl::OkStatus();
  }
  return Record(setup);
}

absl::Status StreamRunner::Record(Setup& setup) {
  SE_ASSIGN_OR_RETURN(std::unique_ptr<Recording> recording,
                      Recording::Record(program_, *setup.way, setup.bindings,
                                        captures_, arguments_));
  for (uint32_t i = 0; i < program_.steps().size(); ++i) {
    if (recording->SegmentOf(i) == nullptr)
      SE_RETURN_IF_ERROR(Check(i, setup.bindings));
  }
  setup.recorded = setup.bindings.version();
  absl::MutexLock lock(&statistics_mutex_);
  if (setup.recording != nullptr) setup.recording->AddStatistics(statistics_);
  setup.recording.swap(recording);
  return absl::OkStatus();
}

absl::Status StreamRunner::Check(uint32_t index, Bindings& bindings) {
  const Step& step = program_.steps()[index];
  const ExecuteParams& params = bindings.ParamsFor(index);
  if (step.command != nullptr) {
    CheckSink sink(*params.stream->parent(), arguments_);
    return WithContext(*step.thunk, step.command->Emit(params, sink));
  }
  if (step.control != nullptr)
    return step.control->FlagAddress(params).status();
  for (const BufferUse& use : step.uses.buffers) {
    SE_RETURN_IF_ERROR(
        WithContext(*step.thunk, params.GetDeviceAddress(use.slice).status()));
  }
  return absl::OkStatus();
}

absl::Status StreamRunner::JoinCapture(const RunRequest& request,
                                       const Recording* recording) const {
  const bool device_tests_flags = request.stream.parent()
                                      ->GetDeviceDescription()
                                      .capabilities.native_control_flow;
  for (uint32_t i = request.steps.begin; i < request.steps.end; ++i) {
    const Step& step = program_.steps()[i];
    if (step.control == nullptr ||
        (device_tests_flags && recording && recording->SegmentOf(i)))
      continue;
    return WithContext(
        *step.thunk,
        absl::FailedPreconditionError(
            "this run would read the flag back, which it can't while the "
            "stream is being captured"));
  }
  SE_RETURN_IF_ERROR(request.stream.RetainInCapture(scratch_memory_));
  return request.stream.RetainInCapture(device_.loaded());
}

absl::Status StreamRunner::Queue(StepRange range, const Ready& ready) {
  const Recording* recording = ready.recording;
  for (uint32_t i = range.begin; i < range.end;) {
    if (const auto* segment = recording ? recording->SegmentOf(i) : nullptr) {
      const ProfilerRange shown(segment->label);
      SE_RETURN_IF_ERROR(segment->commands->Submit(ready.bindings->stream()));
      i = segment->end;
    } else {
      SE_RETURN_IF_ERROR(QueueStep(i, ready));
      i = program_.steps()[i].end;
    }
  }
  return absl::OkStatus();
}

absl::Status StreamRunner::QueueStep(uint32_t index, const Ready& ready) {
  const Step& step = program_.steps()[index];
  const ExecuteParams& params = ready.bindings->ParamsFor(index);
  const ProfilerRange shown(step.thunk->label());
  if (step.control != nullptr) {
    if (ready.checker != nullptr)
      SE_RETURN_IF_ERROR(
          WithContext(*step.thunk, ready.checker->CheckFlag(step, params)));
    return step.control->RunFromHost(params, [&](bool is_set) {
      return Queue(is_set ? step.body : step.else_body, ready);
    });
  }
  const auto queue = [&] {
    if (step.command == nullptr)
      return CallUser([&] { return step.thunk->ExecuteOnStream(params); });
    StreamSink sink(*params.stream, arguments_);
    return step.command->Emit(params, sink);
  };
  return WithContext(*step.thunk,
                     ready.checker == nullptr
                         ? queue()
                         : ready.checker->Run(step, params, queue));
}

}  // namespace stream_executor::inline v1::internal
