#include "stream_executor/platform/command_buffer.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/exceptions.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/internal/access.h"
#include "stream_executor/platform/internal/commands/command_buffer_state.h"

namespace stream_executor::inline v1 {
namespace {

using internal::Access;
using internal::Command;
using internal::ExecutorState;
using internal::StreamInterface;
using Node = CommandBuffer::Node;
using Operands = internal::CommandBufferState::Operands;

absl::Status CheckUsable(const StreamExecutor* parent) {
  return Access::State(*parent).health->CheckUsable();
}

absl::Status CheckLaunch(StreamExecutor* parent, const LaunchDimensions& dims,
                         const Kernel& kernel, KernelArgs args) {
  SE_RETURN_IF_ERROR(CheckUsable(parent));
  SE_RETURN_IF_ERROR(internal::CheckParent(parent, kernel, "the kernel"));
  return Access::State(*parent).CheckLaunch(dims, Access::State(kernel), args);
}

// Unlike the functions below, this one checks nothing: call CheckLaunch first.
// Launches are updated so often that returning a StatusOr would be too slow.
Operands LaunchOperands(const LaunchDimensions& dims, const Kernel& kernel,
                        KernelArgs args) {
  return {.kind = Command::kLaunch,
          .kernel = &Access::State(kernel),
          .dims = dims,
          .args = args};
}

absl::StatusOr<Operands> CopyOperands(StreamExecutor* parent,
                                      const DeviceMemoryBase& source,
                                      const DeviceMemoryBase& destination) {
  SE_RETURN_IF_ERROR(CheckUsable(parent));
  SE_RETURN_IF_ERROR(Access::State(*parent).CheckCopy(source, destination));
  return Operands{.kind = Command::kCopy,
                  .source = source,
                  .destination = *destination.ByteSlice(0, source.size())};
}

absl::StatusOr<Operands> FillOperands(StreamExecutor* parent,
                                      const DeviceMemoryBase& memory,
                                      FillPattern pattern) {
  SE_RETURN_IF_ERROR(CheckUsable(parent));
  SE_RETURN_IF_ERROR(Access::State(*parent).CheckFill(memory, pattern));
  return Operands{
      .kind = Command::kFill, .destination = memory, .pattern = pattern};
}

absl::StatusOr<Operands> FlagOperands(StreamExecutor* parent,
                                      Command::Kind kind,
                                      const DeviceMemoryBase& flag) {
  SE_RETURN_IF_ERROR(CheckUsable(parent));
  SE_ASSIGN_OR_RETURN(const DeviceMemoryBase tested,
                      Access::State(*parent).CheckFlag(flag));
  return Operands{.kind = kind, .source = tested};
}

// Calls `record` with a spare stream that is capturing, and gives the work that
// it queued there.
absl::StatusOr<Operands> CaptureOperands(StreamExecutor* parent,
                                         CommandBuffer::Recorder record) {
  ExecutorState& executor = Access::State(*parent);
  if (!executor.device.capabilities.stream_capture) {
    return absl::UnimplementedError(
        absl::StrCat(executor.name, " can't capture a stream"));
  }
  SE_ASSIGN_OR_RETURN(auto recorder, executor.TakeRecorder());
  SE_RETURN_IF_ERROR(recorder->Queue(
      [](StreamInterface& stream) { return stream.BeginCapture(); }));
  absl::Status status = internal::CallUser("the work to capture", [&] {
    return record(*Access::NewStream(parent, recorder));
  });
  struct Captured {
    std::vector<std::shared_ptr<const void>> retained;
    std::shared_ptr<internal::CapturedWork> work;
  };
  auto captured = std::make_shared<Captured>();
  const absl::Status ended = recorder->Queue([&](StreamInterface& stream) {
    captured->retained.swap(recorder->retained());
    SE_ASSIGN_OR_RETURN(captured->work, stream.EndCapture());
    return absl::OkStatus();
  });
  if (ended.ok()) executor.ReturnRecorder(std::move(recorder));
  status.Update(ended);
  SE_RETURN_IF_ERROR(status);
  // Destroying the captured work calls the driver, and must wait until no
  // submission uses it. So its last owner hands it to the reaper.
  internal::CapturedWork* const work = captured->work.get();
  auto retire = [captured = std::move(captured), reaper = executor.reaper,
                 streams = executor.streams](internal::CapturedWork*) mutable {
    reaper->Destroy(streams->OwnWork(), std::move(captured));
  };
  return Operands{.kind = Command::kCaptured,
                  .captured = {work, std::move(retire)}};
}

absl::StatusOr<Node> Add(internal::CommandBufferState& state,
                         const absl::StatusOr<Operands>& operands,
                         CommandBuffer::After after) {
  if (!operands.ok()) return operands.status();
  return state.Add(*operands, after);
}

absl::Status Update(internal::CommandBufferState& state, Node node,
                    const absl::StatusOr<Operands>& operands) {
  return operands.ok() ? state.Update(node, *operands) : operands.status();
}

}  // namespace

CommandBuffer::CommandBuffer(StreamExecutor* parent)
    : parent_(parent),
      state_(std::make_unique<internal::CommandBufferState>(
          Access::State(*parent))) {}

CommandBuffer::~CommandBuffer() { internal::AbandonIfGone(state_); }

absl::StatusOr<Node> CommandBuffer::AddLaunch(const LaunchDimensions& dims,
                                              const Kernel& kernel,
                                              KernelArgs args, After after) {
  SE_RETURN_IF_ERROR(CheckLaunch(parent_, dims, kernel, args));
  return state_->Add(LaunchOperands(dims, kernel, args), after);
}

absl::StatusOr<Node> CommandBuffer::AddCopy(const DeviceMemoryBase& source,
                                            const DeviceMemoryBase& destination,
                                            After after) {
  return Add(*state_, CopyOperands(parent_, source, destination), after);
}

absl::StatusOr<Node> CommandBuffer::AddFill(const DeviceMemoryBase& memory,
                                            FillPattern pattern, After after) {
  return Add(*state_, FillOperands(parent_, memory, pattern), after);
}

absl::StatusOr<Node> CommandBuffer::AddJoin(After after) {
  SE_RETURN_IF_ERROR(CheckUsable(parent_));
  return state_->Add({}, after);
}

absl::StatusOr<Node> CommandBuffer::AddChild(const CommandBuffer& child,
                                             After after) {
  SE_RETURN_IF_ERROR(CheckUsable(parent_));
  SE_RETURN_IF_ERROR(internal::CheckParent(parent_, child, "the child"));
  return state_->AddChild(*child.state_, after);
}

absl::StatusOr<Node> CommandBuffer::AddCaptured(Recorder record, After after) {
  SE_RETURN_IF_ERROR(CheckUsable(parent_));
  SE_RETURN_IF_ERROR(state_->CheckAdd(after));
  return Add(*state_, CaptureOperands(parent_, record), after);
}

absl::StatusOr<Node> CommandBuffer::BeginWhile(const DeviceMemoryBase& flag,
                                               After after) {
  return Add(*state_, FlagOperands(parent_, Command::kWhile, flag), after);
}

absl::StatusOr<Node> CommandBuffer::BeginIf(const DeviceMemoryBase& flag,
                                            After after) {
  return Add(*state_, FlagOperands(parent_, Command::kIf, flag), after);
}

absl::Status CommandBuffer::Else() {
  SE_RETURN_IF_ERROR(CheckUsable(parent_));
  return state_->Else();
}

absl::Status CommandBuffer::End() {
  SE_RETURN_IF_ERROR(CheckUsable(parent_));
  return state_->End();
}

absl::Status CommandBuffer::Finalize() {
  SE_RETURN_IF_ERROR(CheckUsable(parent_));
  return state_->Finalize();
}

absl::Status CommandBuffer::UpdateLaunch(Node node,
                                         const LaunchDimensions& dims,
                                         const Kernel& kernel,
                                         KernelArgs args) {
  SE_RETURN_IF_ERROR(CheckLaunch(parent_, dims, kernel, args));
  return state_->Update(node, LaunchOperands(dims, kernel, args));
}

absl::Status CommandBuffer::UpdateCopy(Node node,
                                       const DeviceMemoryBase& source,
                                       const DeviceMemoryBase& destination) {
  return Update(*state_, node, CopyOperands(parent_, source, destination));
}

absl::Status CommandBuffer::UpdateFill(Node node,
                                       const DeviceMemoryBase& memory,
                                       FillPattern pattern) {
  return Update(*state_, node, FillOperands(parent_, memory, pattern));
}

absl::Status CommandBuffer::UpdateCaptured(Node node, Recorder record) {
  SE_RETURN_IF_ERROR(CheckUsable(parent_));
  SE_RETURN_IF_ERROR(state_->CheckUpdate(node, Command::kCaptured));
  return Update(*state_, node, CaptureOperands(parent_, record));
}

absl::Status CommandBuffer::UpdateFlag(Node node,
                                       const DeviceMemoryBase& flag) {
  return Update(*state_, node, FlagOperands(parent_, Command::kWhile, flag));
}

absl::Status CommandBuffer::Submit(Stream& stream) {
  SE_RETURN_IF_ERROR(CheckUsable(parent_));
  SE_RETURN_IF_ERROR(internal::CheckParent(parent_, stream, "the stream"));
  return state_->Submit(Access::State(stream));
}

CommandBuffer::Statistics CommandBuffer::GetStatistics() const {
  return state_->GetStatistics();
}

}  // namespace stream_executor::inline v1
