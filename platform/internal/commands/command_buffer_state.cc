#include "stream_executor/platform/internal/commands/command_buffer_state.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/symbol_names.h"
#include "stream_executor/platform/internal/commands/replay.h"

namespace stream_executor::inline v1::internal {
namespace {

using Operands = CommandBufferState::Operands;

constexpr size_t kMaxCommands = size_t{1} << 28;
// The Slot::body of commands that AddChild copied. No later command is in this
// body, so none can depend on them.
constexpr uint32_t kInsideChild = UINT32_MAX;

uint32_t NewId() {
  static std::atomic<uint32_t> last = 0;
  const uint32_t id = ++last;
  return id != 0 ? id : ++last;
}

bool HasBody(Command::Kind kind) {
  return kind == Command::kWhile || kind == Command::kIf;
}

std::string_view NameOf(Command::Kind kind) {
  constexpr std::array kNames = {"a join",  "a launch",      "a copy",
                                 "a fill",  "captured work", "a loop",
                                 "a branch"};
  return kNames[kind];
}

absl::Status TooDeep() {
  return absl::InvalidArgumentError(
      absl::StrCat("loops and branches nest at most ",
                   CommandBufferState::kMaxNesting, " deep"));
}

bool IsEmptyWork(const Operands& operands) {
  switch (operands.kind) {
    case Command::kLaunch:
      return HasNoBlocks(operands.dims);
    case Command::kCopy:
      return operands.source.size() == 0 ||
             operands.source.opaque() == operands.destination.opaque();
    case Command::kFill:
      return operands.destination.size() == 0;
    default:
      return false;
  }
}

bool Equal(KernelArgs a, KernelArgs b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    const KernelArgType type = a.type(i);
    if (type != b.type(i)) return false;
    if (type.is_memory()
            ? a.memory(i) != b.memory(i)
            : std::memcmp(a.values()[i], b.values()[i], type.size) != 0)
      return false;
  }
  return true;
}

KernelInterface* KernelOf(const Operands& operands) {
  return operands.kernel == nullptr ? nullptr : &operands.kernel->backend();
}

bool HasOperands(const Command& command, const Operands& operands) {
  return command.kernel == KernelOf(operands) &&
         command.dims == operands.dims && command.source == operands.source &&
         command.destination == operands.destination &&
         command.pattern == operands.pattern &&
         command.captured == operands.captured &&
         Equal(command.args, operands.args);
}

void Assign(Command& command, Command::Kind kind, const Operands& operands) {
  command.kind = IsEmptyWork(operands) ? Command::kJoin : kind;
  command.kernel = KernelOf(operands);
  command.dims = operands.dims;
  command.args.assign(operands.args);
  command.source = operands.source;
  command.destination = operands.destination;
  command.pattern = operands.pattern;
  command.captured = operands.captured;
}

WorkLabel LabelOf(const CommandList& commands) {
  std::string text = "a command buffer";
  const KernelInterface* last = nullptr;
  for (size_t i = 0; i < commands.size() && text.size() < 100; ++i) {
    const KernelInterface* kernel = commands[i].kernel;
    if (kernel == nullptr || kernel == last) continue;
    absl::StrAppend(&text, last == nullptr ? " of " : " + ",
                    images::Demangle(kernel->name()));
    last = kernel;
  }
  return WorkLabel(text);
}

}  // namespace

CommandBufferState::CommandBufferState(ExecutorState& executor)
    : executor_(executor),
      id_(NewId()),
      commands_(std::make_shared<CommandList>()) {}

// modules_ is destroyed after this body has run, so the reaper destroys the
// graph before it unloads the graph's modules.
CommandBufferState::~CommandBufferState() {
  executor_.reaper->Defer(
      executor_.streams->OwnWork(),
      [backend = std::move(backend_),
       commands = std::move(commands_)]() mutable { backend.reset(); });
}

uint32_t CommandBufferState::CurrentBody() const {
  return open_.empty() ? 0 : open_.back().body;
}

absl::Status CommandBufferState::CheckRecording() const {
  if (!finalized_) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the command buffer is finalized, and can only be updated or submitted");
}

absl::StatusOr<std::vector<uint32_t>> CommandBufferState::CheckDependencies(
    After after, size_t new_commands) const {
  SE_RETURN_IF_ERROR(CheckRecording());
  if (slots_.size() + new_commands > kMaxCommands) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "a command buffer holds at most ", kMaxCommands, " commands"));
  }
  std::vector<uint32_t> indices;
  indices.reserve(after.size());
  for (const Node node : after) {
    if (node.buffer_ != id_ || node.index_ >= slots_.size()) {
      return absl::InvalidArgumentError(
          "a dependency isn't a node of this command buffer");
    }
    if (slots_[node.index_].body != CurrentBody()) {
      return absl::InvalidArgumentError(
          "a dependency crosses the edge of a loop's or a branch's body");
    }
    indices.push_back(node.index_);
  }
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  return indices;
}

absl::Status CommandBufferState::CheckAdd(After after) const {
  LightMutex::Lock lock(&mutex_);
  return CheckDependencies(after, 1).status();
}

Command& CommandBufferState::Append(Slot slot, std::vector<uint32_t> after) {
  slots_.push_back(slot);
  Command& command = commands_->emplace_back();
  command.after = std::move(after);
  command.end = static_cast<uint32_t>(slots_.size());
  return command;
}

absl::Status CommandBufferState::AddModuleUser(const KernelState& kernel) {
  auto held = modules_.find(kernel.module_id());
  if (held == modules_.end()) {
    SE_ASSIGN_OR_RETURN(ModuleReference reference, kernel.NewReference());
    held = modules_.emplace(kernel.module_id(), std::move(reference)).first;
  } else if (!kernel.loaded()) {
    return kernel.UnloadedError();
  }
  ++held->second.users;
  return absl::OkStatus();
}

void CommandBufferState::RemoveModuleUser(uint64_t module_id) {
  const auto held = modules_.find(module_id);
  if (--held->second.users == 0) modules_.erase(held);
}

absl::StatusOr<CommandBuffer::Node> CommandBufferState::Add(
    const Operands& operands, After after) {
  LightMutex::Lock lock(&mutex_);
  SE_ASSIGN_OR_RETURN(std::vector<uint32_t> earlier,
                      CheckDependencies(after, 1));
  if (HasBody(operands.kind) && open_.size() == kMaxNesting) return TooDeep();
  Slot slot = {operands.kind, CurrentBody()};
  if (operands.kernel != nullptr) {
    SE_RETURN_IF_ERROR(AddModuleUser(*operands.kernel));
    slot.module_id = operands.kernel->module_id();
  }
  const auto index = static_cast<uint32_t>(slots_.size());
  statistics_.nodes.Add(1);
  statistics_.edges.Add(earlier.size());
  Assign(Append(slot, std::move(earlier)), operands.kind, operands);
  if (HasBody(operands.kind)) {
    open_.push_back({index, ++last_body_});
    has_flags_ = true;
  }
  return Node(id_, index);
}

// Copies the child's commands into the current body, between two joins. Those
// that depend on nothing follow the first join. The second join follows those
// that nothing depends on, and is the node that the caller gets.
absl::StatusOr<CommandBuffer::Node> CommandBufferState::AddChild(
    const CommandBufferState& child, After after) {
  CommandList commands;
  HeldModules modules;
  {
    LightMutex::Lock lock(&child.mutex_);
    if (!child.finalized_) {
      return absl::FailedPreconditionError(
          "a command buffer must be finalized before it becomes a child");
    }
    commands = *child.commands_;
    modules = child.modules_;
  }
  size_t depth = 0;
  std::vector<uint32_t> ends;
  for (uint32_t i = 0; i < commands.size(); ++i) {
    while (!ends.empty() && ends.back() <= i) ends.pop_back();
    if (HasBody(commands[i].kind)) ends.push_back(commands[i].end);
    depth = std::max(depth, ends.size());
  }

  LightMutex::Lock lock(&mutex_);
  SE_ASSIGN_OR_RETURN(std::vector<uint32_t> earlier,
                      CheckDependencies(after, commands.size() + 2));
  if (open_.size() + depth > kMaxNesting) return TooDeep();
  statistics_.nodes.Add(1);
  statistics_.edges.Add(earlier.size());
  has_flags_ |= depth > 0;
  for (auto& [id, module] : modules) {
    ++modules_.try_emplace(id, std::move(module.reference)).first->second.users;
  }

  const auto entry = static_cast<uint32_t>(slots_.size());
  const uint32_t shift = entry + 1;
  Append({Command::kJoin, kInsideChild}, std::move(earlier));
  std::vector<bool> is_last(commands.size());
  for (uint32_t i = 0; i < commands.size(); i = commands[i].end) {
    is_last[i] = true;
    for (const uint32_t before : commands[i].after) is_last[before] = false;
  }
  std::vector<uint32_t> last;
  for (uint32_t i = 0, outermost = 0; i < commands.size(); ++i) {
    Command& command = commands[i];
    for (uint32_t& before : command.after) before += shift;
    if (i == outermost) {
      outermost = command.end;
      if (command.after.empty()) command.after.push_back(entry);
      if (is_last[i]) last.push_back(i + shift);
    }
    command.end += shift;
    if (command.kind == Command::kIf) command.else_begin += shift;
    slots_.push_back({command.kind, kInsideChild});
    commands_->push_back(std::move(command));
  }
  if (last.empty()) last.push_back(entry);
  Append({Command::kJoin, CurrentBody()}, std::move(last));
  return Node(id_, static_cast<uint32_t>(slots_.size() - 1));
}

absl::Status CommandBufferState::Else() {
  LightMutex::Lock lock(&mutex_);
  SE_RETURN_IF_ERROR(CheckRecording());
  if (open_.empty() || open_.back().is_else ||
      slots_[open_.back().command].kind != Command::kIf) {
    return absl::FailedPreconditionError(
        "Else must follow the first body of a BeginIf");
  }
  OpenBody& open = open_.back();
  (*commands_)[open.command].else_begin = static_cast<uint32_t>(slots_.size());
  open.body = ++last_body_;
  open.is_else = true;
  return absl::OkStatus();
}

absl::Status CommandBufferState::End() {
  LightMutex::Lock lock(&mutex_);
  SE_RETURN_IF_ERROR(CheckRecording());
  if (open_.empty())
    return absl::FailedPreconditionError("End has no BeginWhile or BeginIf");
  Command& command = (*commands_)[open_.back().command];
  command.end = static_cast<uint32_t>(slots_.size());
  if (command.kind == Command::kIf && !open_.back().is_else)
    command.else_begin = command.end;
  open_.pop_back();
  return absl::OkStatus();
}

absl::Status CommandBufferState::Finalize() {
  LightMutex::Lock lock(&mutex_);
  SE_RETURN_IF_ERROR(CheckRecording());
  if (!open_.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        NameOf(slots_[open_.back().command].kind), " lacks its End"));
  }
  SE_RETURN_IF_ERROR(Instantiate());
  label_ = LabelOf(*commands_);
  finalized_ = true;
  return absl::OkStatus();
}

absl::Status CommandBufferState::Instantiate() {
  if (commands_->empty()) return absl::OkStatus();
  auto backend = executor_.health->Observe(
      executor_.backend->CreateCommandBuffer(*commands_));
  if (backend.ok()) {
    backend_ = *std::move(backend);
    statistics_.instantiations.Add(1);
  } else if (!absl::IsUnimplemented(backend.status())) {
    return backend.status();
  }
  must_instantiate_ = false;
  return absl::OkStatus();
}

void CommandBufferState::RetireBackend() {
  executor_.reaper->Defer(
      executor_.streams->OwnWork(),
      [backend = std::move(backend_), commands = commands_]() mutable {
        backend.reset();
      });
  must_instantiate_ = true;
}

absl::Status CommandBufferState::CheckUpdatable(Node node,
                                                Command::Kind kind) const {
  if (!finalized_) {
    return absl::FailedPreconditionError(
        "a command buffer must be finalized before it is updated");
  }
  if (node.buffer_ != id_ || node.index_ >= slots_.size()) {
    return absl::InvalidArgumentError(
        "the node to update isn't of this command buffer");
  }
  const Command::Kind recorded = slots_[node.index_].kind;
  if (recorded == kind || (HasBody(recorded) && HasBody(kind)))
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the node to update is ", NameOf(recorded), ", not ", NameOf(kind)));
}

absl::Status CommandBufferState::CheckUpdate(Node node,
                                             Command::Kind kind) const {
  LightMutex::Lock lock(&mutex_);
  return CheckUpdatable(node, kind);
}

absl::Status CommandBufferState::Update(Node node, const Operands& operands) {
  LightMutex::Lock lock(&mutex_);
  SE_RETURN_IF_ERROR(CheckUpdatable(node, operands.kind));
  Slot& slot = slots_[node.index_];
  Command& command = (*commands_)[node.index_];
  const uint64_t old_module = slot.module_id;
  if (const KernelState* kernel = operands.kernel) {
    if (!kernel->loaded()) return kernel->UnloadedError();
    if (kernel->module_id() != old_module)
      SE_RETURN_IF_ERROR(AddModuleUser(*kernel));
    slot.module_id = kernel->module_id();
  }
  if (slot.module_id == old_module && HasOperands(command, operands))
    return absl::OkStatus();

  statistics_.node_updates.Add(1);
  const Command::Kind old_kind = command.kind;
  Assign(command, slot.kind, operands);
  // If the backend can't update the node, the next submission builds the graph
  // again, and reports any error.
  if (backend_ != nullptr &&
      (command.kind != old_kind ||
       !executor_.health->Observe(backend_->Update(node.index_)).ok())) {
    RetireBackend();
  }
  if (slot.module_id != old_module) RemoveModuleUser(old_module);
  return executor_.health->Check();
}

std::shared_ptr<CapturedWork> CommandBufferState::CapturedAt(Node node) const {
  LightMutex::Lock lock(&mutex_);
  return (*commands_)[node.index_].captured;
}

absl::Status CommandBufferState::Submit(StreamState& stream) {
  LightMutex::Lock lock(&mutex_);
  if (!finalized_) {
    return absl::FailedPreconditionError(
        "a command buffer must be finalized before it is submitted");
  }
  if (must_instantiate_) SE_RETURN_IF_ERROR(Instantiate());
  return stream.Queue([&](StreamInterface& backend) {
    mutex_.AssertHeld();
    return QueueOn(stream, backend);
  });
}

absl::Status CommandBufferState::QueueOn(StreamState& stream,
                                         StreamInterface& backend) {
  const bool capturing = stream.queues_into_capture();
  if (capturing) [[unlikely]] {
    std::vector<std::shared_ptr<const void>> held = {
        std::make_shared<const HeldModules>(modules_)};
    for (const Command& command : *commands_) {
      if (command.captured != nullptr) held.push_back(command.captured);
    }
    SE_RETURN_IF_ERROR(executor_.RetainInCapture(
        stream, backend, std::make_shared<decltype(held)>(std::move(held))));
  }
  stream.recent_work().Add(label_);
  if (backend_ != nullptr) {
    absl::Status status = backend_->Submit(backend);
    if (!absl::IsUnimplemented(status)) return status;
  }
  if (capturing && has_flags_) {
    return absl::FailedPreconditionError(
        "these loops and branches can't be captured, since the host must read "
        "their flags");
  }
  return Replay(*commands_, stream, backend);
}

CommandBuffer::Statistics CommandBufferState::GetStatistics() const {
  return {statistics_.nodes.get(), statistics_.edges.get(),
          statistics_.instantiations.get(), statistics_.node_updates.get()};
}

}  // namespace stream_executor::inline v1::internal
