#include "stream_executor/runtime/internal/recording.h"

#include <utility>

#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/internal/profiler_range.h"

namespace stream_executor::inline v1::internal {
namespace {

using Node = CommandBuffer::Node;

}  // namespace

// Adds the steps of the newest segment to its command buffer.
class Recording::Recorder final : public CommandSink {
 public:
  Recorder(Recording& recording, Bindings& bindings, ArgumentScratch& scratch)
      : CommandSink(scratch),
        recording_(recording),
        commands_(*recording.segments_.back().commands),
        bindings_(bindings) {}

  absl::Status AddGraph(const StepGraph& graph) {
    std::vector<Node> last_nodes;  // Of each node of the graph.
    last_nodes.reserve(graph.order.nodes.size());
    const StepGraph* bodies = graph.bodies.data();
    for (size_t i = 0; i < graph.order.nodes.size(); ++i) {
      after_.clear();
      for (const TaskOrder::Edge& edge : graph.order.EdgesInto(i))
        after_.push_back(last_nodes[edge.from]);
      const uint32_t step = graph.order.nodes[i].task;
      SE_ASSIGN_OR_RETURN(const Node last, step == TaskOrder::kJoin
                                               ? commands_.AddJoin(after_)
                                               : AddStep(step, bodies));
      last_nodes.push_back(last);
    }
    return absl::OkStatus();
  }

 private:
  // `bodies` points to the graph of the next loop body or side of a branch.
  // This advances it past those of the step.
  absl::StatusOr<Node> AddStep(uint32_t index, const StepGraph*& bodies) {
    const Step& step = recording_.program_.steps()[index];
    const ProfilerRange shown(step.thunk->label());
    const auto first = static_cast<uint32_t>(recording_.nodes_.size());
    step_ = index;
    SE_RETURN_IF_ERROR(AddOwnNodes(step, bindings_.ParamsFor(index)));
    recording_.steps_[index] = {
        .segment = static_cast<uint32_t>(recording_.segments_.size() - 1),
        .first_node = first,
        .node_count = static_cast<uint32_t>(recording_.nodes_.size() - first)};
    const Node last = recording_.nodes_.back().node;
    if (step.control == nullptr) return last;

    SE_RETURN_IF_ERROR(AddGraph(*bodies++));
    if (step.control->kind() == Thunk::kConditional) {
      SE_RETURN_IF_ERROR(commands_.Else());
      SE_RETURN_IF_ERROR(AddGraph(*bodies++));
    }
    SE_RETURN_IF_ERROR(commands_.End());
    return last;
  }

  absl::Status AddOwnNodes(const Step& step, const ExecuteParams& params) {
    Thunk& thunk = *step.thunk;
    if (step.command != nullptr)
      return WithContext(thunk, step.command->Emit(params, *this));
    if (step.is_user_thunk()) {
      return WithContext(
          thunk, Keep(NodeKind::kOther, recording_.captures_.Add(
                                            commands_, after_, step, params)));
    }
    SE_ASSIGN_OR_RETURN(const auto flag, step.control->FlagAddress(params));
    return WithContext(
        thunk, Keep(NodeKind::kOther, thunk.kind() == Thunk::kWhile
                                          ? commands_.BeginWhile(flag, after_)
                                          : commands_.BeginIf(flag, after_)));
  }

  absl::Status Launch(const LaunchDimensions& dims, const Kernel& kernel,
                      KernelArgs args) override {
    return Keep(
        NodeKind::kLaunch,
        commands_.AddLaunch(dims, recording_.way_.KernelOf(step_, kernel), args,
                            after_));
  }
  absl::Status Copy(const DeviceMemoryBase& source,
                    const DeviceMemoryBase& destination) override {
    return Keep(NodeKind::kCopy,
                commands_.AddCopy(source, destination, after_));
  }
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override {
    return Keep(NodeKind::kFill, commands_.AddFill(memory, pattern, after_));
  }

  absl::Status Keep(NodeKind kind, const absl::StatusOr<Node>& node) {
    if (!node.ok()) return node.status();
    recording_.nodes_.push_back({*node, kind});
    after_.assign(1, *node);
    return absl::OkStatus();
  }

  Recording& recording_;
  CommandBuffer& commands_;
  Bindings& bindings_;
  uint32_t step_ = 0;        // The one that is being added.
  std::vector<Node> after_;  // What the next command follows.
};

// Takes a step's commands with their new operands, and updates the recorded
// nodes in order. It stops if a command is of another kind than its node.
class Recording::Updater final : public CommandSink {
 public:
  Updater(CommandBuffer& commands, absl::Span<const RecordedNode> nodes,
          const Way& way, uint32_t step, ArgumentScratch& scratch)
      : CommandSink(scratch),
        commands_(commands),
        nodes_(nodes),
        way_(way),
        step_(step) {}

  bool all_agreed() const { return agrees_ && nodes_.empty(); }

 private:
  absl::Status Launch(const LaunchDimensions& dims, const Kernel& kernel,
                      KernelArgs args) override {
    if (!Next(NodeKind::kLaunch)) return absl::OkStatus();
    return commands_.UpdateLaunch(node_, dims, way_.KernelOf(step_, kernel),
                                  args);
  }
  absl::Status Copy(const DeviceMemoryBase& source,
                    const DeviceMemoryBase& destination) override {
    if (!Next(NodeKind::kCopy)) return absl::OkStatus();
    return commands_.UpdateCopy(node_, source, destination);
  }
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override {
    if (!Next(NodeKind::kFill)) return absl::OkStatus();
    return commands_.UpdateFill(node_, memory, pattern);
  }

  bool Next(NodeKind kind) {
    agrees_ = agrees_ && !nodes_.empty() && nodes_.front().kind == kind;
    if (!agrees_) return false;
    node_ = nodes_.front().node;
    nodes_.remove_prefix(1);
    return true;
  }

  CommandBuffer& commands_;
  absl::Span<const RecordedNode> nodes_;  // Those still to come.
  const Way& way_;
  const uint32_t step_;
  Node node_;
  bool agrees_ = true;
};

absl::StatusOr<std::unique_ptr<Recording>> Recording::Record(
    const Program& program, const Way& way, Bindings& bindings,
    CaptureCache& captures, ArgumentScratch& scratch) {
  std::unique_ptr<Recording> recording(new Recording(program, way, captures));
  for (const Segment& segment : *way.segments) {
    RecordedSegment& recorded = recording->segments_.emplace_back();
    recorded.end = segment.steps.end;
    recorded.label = program.steps()[segment.steps.begin].thunk->label();
    if (segment.steps.end - segment.steps.begin > 1)
      recorded.label +=
          " to " + program.steps()[segment.steps.end - 1].thunk->label();
    SE_ASSIGN_OR_RETURN(recorded.commands,
                        bindings.stream().parent()->CreateCommandBuffer());
    SE_RETURN_IF_ERROR(
        Recorder(*recording, bindings, scratch).AddGraph(segment.graph));
    SE_RETURN_IF_ERROR(recorded.commands->Finalize());
  }
  return recording;
}

absl::Status Recording::Update(uint32_t index, const ExecuteParams& params,
                               ArgumentScratch& scratch) {
  const Step& step = program_.steps()[index];
  const RecordedStep& recorded = steps_[index];
  CommandBuffer& commands = *segments_[recorded.segment].commands;
  const RecordedNode* first = &nodes_[recorded.first_node];
  Thunk& thunk = *step.thunk;
  if (step.command != nullptr) {
    Updater updater(commands, {first, recorded.node_count}, way_, index,
                    scratch);
    SE_RETURN_IF_ERROR(WithContext(thunk, step.command->Emit(params, updater)));
    is_outgrown_ |= !updater.all_agreed();
    return absl::OkStatus();
  }
  if (step.is_user_thunk())
    return WithContext(thunk,
                       captures_.Update(commands, first->node, step, params));
  SE_ASSIGN_OR_RETURN(const auto flag, step.control->FlagAddress(params));
  return WithContext(thunk, commands.UpdateFlag(first->node, flag));
}

void Recording::AddStatistics(ExecutableStatistics& sum) const {
  for (const RecordedSegment& segment : segments_) {
    const CommandBuffer::Statistics own = segment.commands->GetStatistics();
    ++sum.command_buffers;
    sum.nodes += own.nodes;
    sum.edges += own.edges;
    sum.instantiations += own.instantiations;
    sum.node_updates += own.node_updates;
  }
}

}  // namespace stream_executor::inline v1::internal
