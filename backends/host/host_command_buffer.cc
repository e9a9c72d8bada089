#include "stream_executor/backends/host/host_command_buffer.h"

#include "stream_executor/backends/host/host_kernel.h"
#include "stream_executor/backends/host/host_stream.h"

namespace stream_executor::inline v1::host {
namespace {

using internal::Command;

void SetOperands(const Command& command, TaskOperands& operands) {
  Work& work = operands.work;
  work.routine = nullptr;
  switch (command.kind) {
    case Command::kLaunch:
      static_cast<const HostKernel*>(command.kernel)
          ->Describe(command.dims, command.args, work);
      break;
    case Command::kCopy:
      work.SetCopy(command.source.opaque(), command.destination.opaque(),
                   command.source.size());
      break;
    case Command::kFill:
      work.SetFill(command.destination, command.pattern);
      break;
    case Command::kWhile:
    case Command::kIf:
      operands.flag = command.source.opaque();
      break;
    case Command::kJoin:
    case Command::kCaptured:  // The host has no capture, so none is recorded.
      break;
  }
}

// `to` waits for `from`, besides its other predecessors.
void Link(Task& from, Task& to) {
  from.successors.push_back(&to);
  ++to.signals_needed;
}

// `to` starts after either of two tasks.
void LinkEither(Task& one, Task& other, Task& to) {
  Link(one, to);
  other.successors.push_back(&to);
}

}  // namespace

HostCommandBuffer::HostCommandBuffer(const internal::CommandList& commands)
    : commands_(commands),
      tasks_(commands.size()),
      update_of_(commands.size()) {
  std::vector<Task*> exits(commands.size());
  Task& start = NewJoin();
  std::vector<Body> pending = {{.end = static_cast<uint32_t>(commands.size()),
                                .before = &start,
                                .after = &NewJoin()}};
  while (!pending.empty()) {
    const Body body = pending.back();
    pending.pop_back();
    LinkBody(body, exits, pending);
  }
}

void HostCommandBuffer::LinkBody(const Body& body, std::vector<Task*>& exits,
                                 std::vector<Body>& pending) {
  if (body.begin == body.end) Link(*body.before, *body.after);
  for (uint32_t i = body.begin; i < body.end; i = commands_[i].end) {
    const auto [entry, exit] = LinkCommand(i, pending);
    exits[i] = exit;
    if (commands_[i].after.empty()) Link(*body.before, *entry);
    for (uint32_t earlier : commands_[i].after) Link(*exits[earlier], *entry);
  }
  for (uint32_t i = body.begin; i < body.end; i = commands_[i].end) {
    if (exits[i]->successors.empty()) Link(*exits[i], *body.after);
  }
}

std::pair<Task*, Task*> HostCommandBuffer::LinkCommand(
    uint32_t index, std::vector<Body>& pending) {
  const Command& command = commands_[index];
  Task& task = tasks_[index];
  SetOperands(command, task.operands);
  if (command.kind != Command::kWhile && command.kind != Command::kIf)
    return {&task, &task};

  // Adds a body as the test's next successor, and returns the body's end.
  const auto add_body = [&](uint32_t begin, uint32_t end) -> Task& {
    const Body& body =
        pending.emplace_back(Body{begin, end, &NewJoin(), &NewJoin()});
    Link(task, *body.before);
    return *body.after;
  };
  Task& exit = NewJoin();
  if (command.kind == Command::kIf) {
    Task& then_end = add_body(index + 1, command.else_begin);
    LinkEither(then_end, add_body(command.else_begin, command.end), exit);
    return {&task, &exit};
  }
  Task& entry = NewJoin();
  LinkEither(entry, add_body(index + 1, command.end), task);
  Link(task, exit);
  return {&entry, &exit};
}

absl::Status HostCommandBuffer::Update(uint32_t index) {
  Task& task = tasks_[index];
  uint32_t& place = update_of_[index];
  if (place < updates_.size() && updates_[place].task == &task) {
    SetOperands(commands_[index], updates_[place].operands);
  } else if (last_submission_.Reached()) {
    SetOperands(commands_[index], task.operands);
  } else {
    place = static_cast<uint32_t>(updates_.size());
    SetOperands(commands_[index],
                updates_.emplace_back(TaskUpdate{.task = &task, .operands = {}})
                    .operands);
  }
  return absl::OkStatus();
}

absl::Status HostCommandBuffer::Submit(internal::StreamInterface& stream) {
  last_submission_ = static_cast<HostStream&>(stream).RunGraph(
      joins_.front(), updates_, last_submission_);
  return absl::OkStatus();
}

}  // namespace stream_executor::inline v1::host
