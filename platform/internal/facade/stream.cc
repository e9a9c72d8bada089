#include "stream_executor/platform/stream.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/unique_id.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1 {
namespace {

using internal::Access;
using internal::ExecutorState;
using internal::ProcessState;
using internal::StagedCopier;
using internal::StreamInterface;
using internal::StreamState;

// Closes a stream once its work has finished, without waiting for that.
void CloseLater(ExecutorState& executor, std::shared_ptr<StreamState> stream) {
  internal::Fence fence;
  fence.Add(*stream, stream->TakeTicket());
  executor.reaper->Defer(std::move(fence), [&executor, stream] {
    executor.streams->Close(*stream);
    executor.allocator.Collect();
  });
}

// The owner may destroy its stream next, so stop using the handle now. That
// calls the driver, which a host callback must leave to the reaper.
void CloseWrapped(ExecutorState& executor,
                  const std::shared_ptr<StreamState>& stream) {
  auto detach = [&executor, stream] {
    stream->Detach();
    CloseLater(executor, stream);
  };
  if (!ProcessState::InCallback()) return detach();
  executor.reaper->Defer({}, std::move(detach));
}

// Waits for the stream's work, and closes it. A host callback and a capturing
// stream can't wait, so the reaper closes those. At exit the wait is bounded.
void CloseOwned(ExecutorState& executor,
                const std::shared_ptr<StreamState>& stream) {
  if (ProcessState::InCallback() || stream->IsCapturing())
    return CloseLater(executor, stream);
  if (!stream->KnownToHaveReached(stream->TakeTicket()) &&
      ProcessState::InsideExit()) {
    CloseLater(executor, stream);
    return ExecutorState::AwaitWorkAtExit();
  }
  if (const absl::Status status = stream->Synchronize();
      !status.ok() && !internal::IsDeviceFault(status))
    return CloseLater(executor, stream);
  executor.streams->Close(*stream);
  executor.allocator.Collect();
}

absl::Status CheckSamePlatform(const StreamExecutor& ours,
                               const StreamExecutor& theirs,
                               std::string_view what) {
  if (ours.GetPlatform() == theirs.GetPlatform()) return absl::OkStatus();
  return Access::State(ours).CheckOwner(&Access::State(theirs), what);
}

absl::Status CopyWithHost(ExecutorState& executor, StreamState& stream,
                          StagedCopier::Direction direction, void* host,
                          const DeviceMemoryBase& whole, uint64_t size) {
  const bool to_device = direction == StagedCopier::Direction::kToDevice;
  SE_RETURN_IF_ERROR(stream.health().CheckUsable());
  SE_RETURN_IF_ERROR(executor.CheckCopyable(
      whole, to_device ? "the destination of a copy" : "the source of a copy"));
  if (size > whole.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("can't copy ", size,
                     to_device ? " bytes into a destination of "
                               : " bytes from a source of ",
                     whole.size()));
  }
  if (size == 0) return absl::OkStatus();
  if (host == nullptr)
    return absl::InvalidArgumentError("the host memory of a copy is null");
  const DeviceMemoryBase memory(whole.opaque(), size, whole.owner());

  if (executor.backend->IsPageable(host)) {
    SE_RETURN_IF_ERROR(stream.CheckUncaptured("a copy with pageable memory"));
    const bool staged = StagedCopier::IsWorthwhile(size) &&
                        std::ranges::all_of(executor.observers,
                                            &internal::Observer::AllowsStaging);
    // A driver may use pageable memory during this call, before the stream
    // reaches the copy, and staging always does. So wait first if we stage, or
    // if an earlier callback may still write the memory. Other code may have
    // put callbacks on an exported stream.
    if (staged || stream.exported() || ProcessState::HasPendingCallback())
      SE_RETURN_IF_ERROR(stream.SynchronizeInternally());
    if (staged) {
      if (auto status = executor.staged_copier.Copy(direction, host, memory))
        return stream.health().Observe(*std::move(status));
    }
  }
  return stream.Queue([&](StreamInterface& backend) {
    return to_device ? backend.CopyToDevice(host, memory)
                     : backend.CopyToHost(memory, host);
  });
}

// Keeps the kernel's module loaded for as long as the graph that is being
// captured.
absl::Status RetainModule(ExecutorState& executor, StreamState& stream,
                          StreamInterface& backend,
                          const internal::KernelState& kernel) {
  SE_ASSIGN_OR_RETURN(internal::ModuleReference module, kernel.NewReference());
  return executor.RetainInCapture(
      stream, backend,
      std::make_shared<internal::ModuleReference>(std::move(module)));
}

}  // namespace

Stream::Stream(StreamExecutor* parent, std::shared_ptr<StreamState> state,
               StreamPriority priority)
    : parent_(parent),
      state_(std::move(state)),
      lifetime_(std::make_shared<char>()),
      priority_(priority),
      id_(internal::NewId<Stream>()) {
  StreamInterface* stream = &state_->backend();
  for (internal::Observer* observer : Access::State(*parent).observers) {
    observer->OnNewStream(*stream, id_);
    stream = &observer->InnerStream(*stream);
  }
}

Stream::~Stream() {
  if (ProcessState::Gone()) {
    internal::Abandon(new std::shared_ptr<StreamState>(std::move(state_)));
  } else if (state_->role() == StreamState::Role::kWrapped) {
    CloseWrapped(Access::State(*parent_), state_);
  } else if (state_->role() == StreamState::Role::kOwned) {
    CloseOwned(Access::State(*parent_), state_);
  }
}

absl::Status Stream::Launch(const LaunchDimensions& dims, const Kernel& kernel,
                            KernelArgs args) {
  ExecutorState& executor = Access::State(*parent_);
  const internal::KernelState& state = Access::State(kernel);
  if (kernel.parent() != parent_ ||
      !state.PassesQuickCheck(dims, args, &executor)) [[unlikely]] {
    SE_RETURN_IF_ERROR(state_->health().CheckUsable());
    SE_RETURN_IF_ERROR(internal::CheckParent(parent_, kernel, "the kernel"));
    if (!state.loaded()) return state.UnloadedError();
    SE_RETURN_IF_ERROR(executor.CheckLaunch(dims, state, args));
    if (internal::HasNoBlocks(dims)) return absl::OkStatus();
  }
  return state_->Queue([&](StreamInterface& backend) {
    if (!state.loaded()) [[unlikely]]
      return state.UnloadedError();
    if (state_->queues_into_capture()) [[unlikely]]
      SE_RETURN_IF_ERROR(RetainModule(executor, *state_, backend, state));
    state_->recent_work().Add(state.label());
    return backend.Launch(state.backend(), dims, args);
  });
}

absl::Status Stream::MemcpyH2D(const void* source,
                               const DeviceMemoryBase& destination,
                               uint64_t size) {
  return CopyWithHost(Access::State(*parent_), *state_,
                      StagedCopier::Direction::kToDevice,
                      const_cast<void*>(source), destination, size);
}

absl::Status Stream::MemcpyD2H(const DeviceMemoryBase& source,
                               void* destination, uint64_t size) {
  return CopyWithHost(Access::State(*parent_), *state_,
                      StagedCopier::Direction::kToHost, destination, source,
                      size);
}

absl::Status Stream::CopyAllToHost(const DeviceMemoryBase& source,
                                   void* destination, uint64_t capacity) {
  if (source.size() > capacity) {
    return absl::InvalidArgumentError(
        absl::StrCat("can't copy ", source.size(),
                     " bytes into a destination of ", capacity));
  }
  return MemcpyD2H(source, destination, source.size());
}

absl::Status Stream::MemcpyD2D(const DeviceMemoryBase& source,
                               const DeviceMemoryBase& destination) {
  SE_RETURN_IF_ERROR(state_->health().CheckUsable());
  SE_RETURN_IF_ERROR(Access::State(*parent_).CheckCopy(source, destination));
  if (source.size() == 0 || source.opaque() == destination.opaque())
    return absl::OkStatus();
  return state_->Queue([&](StreamInterface& backend) {
    return backend.CopyOnDevice(
        source, DeviceMemoryBase(destination.opaque(), source.size(),
                                 destination.owner()));
  });
}

absl::Status Stream::Upload(const void* source,
                            const DeviceMemoryBase& destination,
                            uint64_t size) {
  constexpr uint64_t kMaxStagedBytes = 1 << 20;
  SE_RETURN_IF_ERROR(state_->CheckUncaptured("an upload"));
  // These cases copy nothing. MemcpyH2D gives their error, if any.
  if (source == nullptr || size == 0 || size > destination.size())
    return MemcpyH2D(source, destination, size);
  if (size <= kMaxStagedBytes) {
    // The pinned memory isn't reused until the copy has run. If there is none,
    // copy directly and wait.
    if (const auto staged = parent_->AllocateHostMemory(size); staged.ok()) {
      std::memcpy(staged->data(), source, size);
      return MemcpyH2D(staged->data(), destination, size);
    }
  }
  SE_RETURN_IF_ERROR(MemcpyH2D(source, destination, size));
  return state_->Synchronize();
}

absl::Status Stream::Memcpy(const void* source, void* destination,
                            uint64_t size) {
  SE_RETURN_IF_ERROR(state_->health().CheckUsable());
  if (size == 0) return absl::OkStatus();
  if (source == nullptr || destination == nullptr)
    return absl::InvalidArgumentError("an address of a copy is null");
  ExecutorState& executor = Access::State(*parent_);
  const auto from = executor.FindDeviceMemory(source);
  const auto to = executor.FindDeviceMemory(destination);
  for (const auto& [memory, what] :
       {std::pair(from, "source"), {to, "destination"}}) {
    if (!memory || size <= memory->size()) continue;
    return absl::OutOfRangeError(
        absl::StrCat("can't copy ", size, " bytes: the ", what, " has only ",
                     memory->size(), " before the end of its allocation"));
  }
  if (from && to)
    return MemcpyD2D(*from->ByteSlice(0, size), *to->ByteSlice(0, size));
  if (from) return MemcpyD2H(*from, destination, size);
  if (to) return MemcpyH2D(source, *to, size);
  return DoHostCallback([=] { std::memmove(destination, source, size); });
}

absl::Status Stream::Fill(const DeviceMemoryBase& memory, FillPattern pattern) {
  SE_RETURN_IF_ERROR(state_->health().CheckUsable());
  SE_RETURN_IF_ERROR(Access::State(*parent_).CheckFill(memory, pattern));
  if (memory.size() == 0) return absl::OkStatus();
  return state_->Queue(
      [&](StreamInterface& backend) { return backend.Fill(memory, pattern); });
}

absl::StatusOr<DeviceMemoryBase> Stream::AllocateElements(
    uint64_t count, uint64_t element_size) {
  return Access::State(*parent_).Allocate(count, element_size, state_.get());
}

absl::Status Stream::Deallocate(const DeviceMemoryBase& memory) {
  return Access::State(*parent_).Deallocate(memory, state_.get());
}

absl::Status Stream::DeallocateAt(void* address) {
  return Access::State(*parent_).DeallocateAt(address, state_.get());
}

absl::Status Stream::RecordEvent(Event& event) {
  SE_RETURN_IF_ERROR(state_->CheckUncaptured("recording an event"));
  SE_RETURN_IF_ERROR(internal::CheckParent(parent_, event, "the event"));
  return state_->Queue([&](StreamInterface& backend) {
    return backend.Record(*event.backend_);
  });
}

absl::Status Stream::WaitFor(const Event& event) {
  SE_RETURN_IF_ERROR(state_->CheckUncaptured("waiting for an event"));
  SE_RETURN_IF_ERROR(CheckSamePlatform(*parent_, *event.parent(), "the event"));
  internal::EventInterface* awaited = event.backend_.get();
  if (event.parent() != parent_) {
    for (internal::Observer* observer :
         Access::State(*event.parent()).observers)
      awaited = &observer->OnWaitBy(*Access::State(*parent_).backend, *awaited);
  }
  return state_->Queue(
      [&](StreamInterface& backend) { return backend.WaitFor(*awaited); });
}

absl::Status Stream::WaitFor(Stream& other) {
  if (&other == this) return state_->health().CheckUsable();
  SE_RETURN_IF_ERROR(state_->CheckUncaptured("waiting for a stream"));
  SE_RETURN_IF_ERROR(CheckSamePlatform(*parent_, *other.parent_, "the stream"));
  SE_ASSIGN_OR_RETURN(const auto event, other.parent_->CreateEvent());
  SE_RETURN_IF_ERROR(other.RecordEvent(*event));
  return WaitFor(*event);
}

absl::Status Stream::StartTimer(Timer& timer) {
  SE_RETURN_IF_ERROR(RecordEvent(*timer.start_));
  timer.phase_ = Timer::Phase::kStarted;
  return absl::OkStatus();
}

absl::Status Stream::StopTimer(Timer& timer) {
  SE_RETURN_IF_ERROR(internal::CheckParent(parent_, *timer.stop_, "the timer"));
  if (timer.phase_ == Timer::Phase::kNew)
    return absl::FailedPreconditionError("the timer was never started");
  SE_RETURN_IF_ERROR(RecordEvent(*timer.stop_));
  timer.phase_ = Timer::Phase::kStopped;
  return absl::OkStatus();
}

absl::Status Stream::DoHostCallback(absl::AnyInvocable<void() &&> callback) {
  if (!callback) return DoHostCallbackWithStatus(nullptr);
  return DoHostCallbackWithStatus([callback = std::move(callback)]() mutable {
    std::move(callback)();
    return absl::OkStatus();
  });
}

absl::Status Stream::DoHostCallbackWithStatus(
    absl::AnyInvocable<absl::Status() &&> callback) {
  SE_RETURN_IF_ERROR(state_->CheckUncaptured("a host callback"));
  if (!callback) return absl::InvalidArgumentError("the callback is empty");
  return state_->Queue([&](StreamInterface& backend) {
    return state_->callbacks().Queue(backend, callback);
  });
}

absl::Status Stream::BlockHostUntilDone() {
  // After a fault it still waits, since work may yet be using host memory.
  SE_RETURN_IF_ERROR(ProcessState::CheckMayCallDriver());
  if (state_->IsCapturing()) return state_->CheckUncaptured("waiting");
  SE_RETURN_IF_ERROR(state_->Synchronize());
  SE_RETURN_IF_ERROR(state_->health().Check());
  SE_RETURN_IF_ERROR(state_->callbacks().TakeError());
  return Access::State(*parent_).TakeLateError();
}

absl::StatusOr<void*> Stream::native_handle() {
  SE_RETURN_IF_ERROR(ProcessState::CheckNotForked());
  if (!parent_->GetDeviceDescription().capabilities.native_handles) {
    return absl::UnimplementedError(
        absl::StrCat(parent_->name(), " has no native streams"));
  }
  return state_->Export();
}

bool Stream::IsCapturing() const {
  return state_->exported() && ProcessState::CheckMayCallDriver().ok() &&
         state_->IsCapturing();
}

absl::Status Stream::RetainInCapture(std::shared_ptr<const void> object) {
  if (!IsCapturing()) return absl::OkStatus();
  return state_->Queue([&](StreamInterface& backend) {
    return Access::State(*parent_).RetainInCapture(*state_, backend,
                                                   std::move(object));
  });
}

}  // namespace stream_executor::inline v1
