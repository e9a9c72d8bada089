#include "stream_executor/runtime/executable.h"

#include <atomic>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/internal/bindings.h"
#include "stream_executor/runtime/internal/contents.h"
#include "stream_executor/runtime/internal/device_runner.h"
#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/internal/per_executor.h"

namespace stream_executor::inline v1 {
namespace {

using internal::DeviceRunner;
using internal::LoadedProgram;
using internal::Program;

// Marks the thread as inside an executable, whose thunks may call others.
class Visit {
 public:
  explicit Visit(const void* executable)
      : executable_(executable), outer_(std::exchange(innermost_, this)) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { innermost_ = outer_; }

  // The outer call holds locks that this one would wait for.
  absl::Status CheckNotRecursive() const {
    for (const Visit* visit = outer_; visit != nullptr; visit = visit->outer_) {
      if (visit->executable_ == executable_) {
        return absl::FailedPreconditionError(
            "an executable can't be run or initialised by one of its thunks");
      }
    }
    return absl::OkStatus();
  }

 private:
  static inline thread_local constinit const Visit* innermost_ = nullptr;

  const void* executable_;
  const Visit* outer_;
};

}  // namespace

struct Executable::State {
  struct Device {
    absl::Mutex mutex;  // Held while loading.
    std::unique_ptr<DeviceRunner> runner;
    std::atomic<DeviceRunner*> ready = nullptr;
  };

  absl::StatusOr<DeviceRunner*> On(StreamExecutor& executor) {
    // Before any lock, whose holder may be waiting for this very callback.
    SE_RETURN_IF_ERROR(internal::ProcessState::CheckMayCallDriver());
    Device& device = devices.FindOrAdd(&executor);
    if (DeviceRunner* runner = device.ready) return runner;
    const Visit visit(this);
    SE_RETURN_IF_ERROR(visit.CheckNotRecursive());
    absl::MutexLock lock(&device.mutex);
    if (device.runner == nullptr) {
      SE_ASSIGN_OR_RETURN(
          auto loaded, LoadedProgram::Load(program, executor, options.overlap));
      device.runner =
          std::make_unique<DeviceRunner>(std::move(loaded), options);
      device.ready = device.runner.get();
    }
    return device.runner.get();
  }

  absl::Status Run(const internal::RunRequest& request) {
    SE_ASSIGN_OR_RETURN(DeviceRunner * device, On(*request.stream.parent()));
    const Visit visit(this);
    SE_RETURN_IF_ERROR(visit.CheckNotRecursive());
    return device->RunnerFor(request.stream).Run(request);
  }

  const std::shared_ptr<const Program> program;
  const ExecutableOptions options;
  internal::PerExecutor<Device> devices = {};
};

absl::StatusOr<std::unique_ptr<Executable>> Executable::Create(
    ExecutableSpec spec, const ExecutableOptions& options) {
  if (options.recordings_per_stream == 0) {
    return absl::InvalidArgumentError(
        "recordings_per_stream is 0; for no recording, set in_order");
  }
  if (options.tune && options.in_order) {
    return absl::InvalidArgumentError(
        "tune and in_order are both set, but in_order leaves nothing to "
        "choose");
  }
  SE_ASSIGN_OR_RETURN(auto program, Program::Create(std::move(spec)));
  return std::unique_ptr<Executable>(
      new Executable(std::make_unique<State>(std::move(program), options)));
}

Executable::Executable(std::unique_ptr<State> state)
    : state_(std::move(state)) {}

Executable::~Executable() {
  if (internal::AbandonIfGone(state_)) return;
  // A caller's graph may keep the thunks beyond the life of another executor.
  state_->devices.ForEach([&](const State::Device& device) {
    if (device.runner == nullptr) return;
    for (const internal::Step& step : state_->program->steps()) {
      if (step.thunk->kind() == Thunk::kKernel && step.command != nullptr)
        step.thunk->Release(device.runner->loaded()->executor());
    }
  });
}

const ThunkSequence& Executable::thunks() const {
  return state_->program->thunks();
}

absl::Span<const BufferAllocation> Executable::allocations() const {
  return state_->program->allocations();
}

const Program& Program::Of(const Executable& executable) {
  return *executable.state_->program;
}

BufferKind Executable::KindOf(const BufferAllocation& allocation) const {
  return state_->program->Declared(allocation.index()).kind;
}

const BufferInfo& Executable::InfoOf(const BufferAllocation& allocation) const {
  return state_->program->Declared(allocation.index()).info;
}

bool Executable::IsWritten(const BufferAllocation& allocation) const {
  return state_->program->UsageOf(allocation.index()).written;
}

absl::Span<const std::string> Executable::scalar_names() const {
  return state_->program->scalar_names();
}

absl::Span<const ScalarValue> Executable::scalar_defaults() const {
  return state_->program->scalar_defaults();
}

absl::StatusOr<BufferAllocation> Executable::FindAllocation(
    std::string_view name) const {
  SE_ASSIGN_OR_RETURN(const uint32_t index,
                      state_->program->FindAllocation(name));
  return allocations()[index];
}

absl::StatusOr<Scalar> Executable::FindScalar(std::string_view name) const {
  SE_ASSIGN_OR_RETURN(const uint32_t index, state_->program->FindScalar(name));
  return Scalar{index};
}

absl::Status Executable::Initialize(StreamExecutor& executor) {
  return state_->On(executor).status();
}

absl::StatusOr<BufferAllocations> Executable::AllocateBuffers(
    StreamExecutor& executor, BufferAllocations buffers) {
  const Program& program = *state_->program;
  SE_RETURN_IF_ERROR(internal::CheckBindingCount(program, buffers));
  SE_ASSIGN_OR_RETURN(const DeviceRunner* device, state_->On(executor));
  const LoadedProgram& loaded = *device->loaded();
  std::unique_ptr<Stream> stream;
  for (const BufferAllocation& allocation : allocations()) {
    const uint32_t index = allocation.index();
    const DeviceMemoryBase given = buffers.GetDeviceAddress(index);
    SE_RETURN_IF_ERROR(internal::CheckBinding(loaded, index, given));
    if (!given.is_null()) continue;
    if (program.IsOwn(index)) {
      buffers.Bind(allocation, loaded.OwnedMemory(index));
      continue;
    }
    const auto memory = executor.Allocate(allocation.size());
    if (!memory.ok())
      return internal::Prefixed(program.DescribeAllocation(index),
                                memory.status());
    buffers.owned_.push_back(
        std::make_shared<ScopedDeviceMemory<std::byte>>(&executor, *memory));
    buffers.Bind(allocation, *memory);
    const BufferInfo& info = InfoOf(allocation);
    if (!info.initial && !info.zeroed) continue;
    if (stream == nullptr) {
      SE_ASSIGN_OR_RETURN(stream, executor.CreateStream());
    }
    SE_RETURN_IF_ERROR(internal::WithContext(
        program.DescribeAllocation(index),
        internal::WriteFirstContents(info, *memory, *stream)));
  }
  if (stream != nullptr) SE_RETURN_IF_ERROR(stream->BlockHostUntilDone());
  return buffers;
}

absl::Status Executable::Run(Stream& stream, const BufferAllocations& buffers,
                             const RunOptions& options) {
  return state_->Run({stream, buffers, options, state_->program->all_steps(),
                      /*is_whole=*/true});
}

absl::Status Executable::RunThunk(size_t index, Stream& stream,
                                  const BufferAllocations& buffers,
                                  const RunOptions& options) {
  if (index >= thunks().size()) {
    return absl::OutOfRangeError(
        absl::StrCat("thunk ", index, " was asked for, but the executable has ",
                     thunks().size()));
  }
  return state_->Run({stream, buffers, options,
                      state_->program->StepsOfThunk(index),
                      /*is_whole=*/false});
}

absl::StatusOr<DependencyGraph> Executable::GetDependencyGraph(
    StreamExecutor& executor) {
  SE_ASSIGN_OR_RETURN(const DeviceRunner* device, state_->On(executor));
  return internal::DescribeDependencies(*device->loaded(),
                                        device->layouts().recorded);
}

absl::StatusOr<TuningReport> Executable::GetTuning(StreamExecutor& executor) {
  SE_ASSIGN_OR_RETURN(DeviceRunner * device, state_->On(executor));
  return device->tuner().Report();
}

ExecutableStatistics Executable::GetStatistics() const {
  ExecutableStatistics sum;
  state_->devices.ForEach([&](const State::Device& device) {
    if (const DeviceRunner* runner = device.ready) runner->AddStatistics(sum);
  });
  return sum;
}

}  // namespace stream_executor::inline v1
