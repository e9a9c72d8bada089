#include "stream_executor/runtime/internal/schedule.h"

#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::internal {
namespace {

// Turns each step's uses into accesses for OrderTasks. The spaces are numbered
// in this order: one for each allocation, one for all scratch, one for each
// module's globals, and one for each named resource.
class Analyzer {
 public:
  Analyzer(const LoadedProgram& loaded, const Layout& layout)
      : loaded_(loaded),
        layout_(layout),
        program_(loaded.program()),
        steps_(program_.steps()),
        scratch_space_(static_cast<uint32_t>(program_.allocations().size())),
        first_module_(scratch_space_ + 1),
        first_resource_(first_module_ +
                        static_cast<uint32_t>(program_.modules().size())) {}

  StepGraph Analyze(StepRange range) {
    StepGraph graph;
    std::vector<uint32_t> step_of_task;
    std::vector<RangeAccess> accesses;
    for (uint32_t i = range.begin; i < range.end; i = steps_[i].end) {
      const Step& step = steps_[i];
      const auto task = static_cast<uint32_t>(step_of_task.size());
      step_of_task.push_back(i);
      for (uint32_t inner = i; inner < step.end; ++inner)
        AddAccesses(inner, task, accesses);
      if (step.control == nullptr) continue;
      graph.bodies.push_back(Analyze(step.body));
      if (step.control->kind() == Thunk::kConditional)
        graph.bodies.push_back(Analyze(step.else_body));
    }
    graph.order = OrderTasks(static_cast<uint32_t>(step_of_task.size()),
                             std::move(accesses));
    for (TaskOrder::Node& node : graph.order.nodes) {
      if (node.task != TaskOrder::kJoin) node.task = step_of_task[node.task];
    }
    return graph;
  }

  TaskOrder OrderAll() {
    const uint32_t count = program_.all_steps().end;
    std::vector<RangeAccess> accesses;
    for (uint32_t i = 0; i < count; ++i) AddAccesses(i, i, accesses);
    return OrderTasks(count, std::move(accesses));
  }

  void AddSegments(StepRange range, std::vector<Segment>& segments) {
    const auto close = [&](StepRange open) {
      if (open.begin < open.end) segments.push_back({open, Analyze(open)});
    };
    uint32_t begin = range.begin;
    for (uint32_t i = range.begin; i < range.end; i = steps_[i].end) {
      if (CanRecord(i)) continue;
      close({std::exchange(begin, steps_[i].end), i});
      AddSegments(steps_[i].body, segments);
      AddSegments(steps_[i].else_body, segments);
    }
    close({begin, range.end});
  }

  DependencyGraph Describe(const StepGraph& graph) const {
    DependencyGraph described;
    auto body = graph.bodies.begin();
    for (size_t i = 0; i < graph.order.nodes.size(); ++i) {
      DependencyGraph::Node& node = described.nodes.emplace_back();
      const uint32_t task = graph.order.nodes[i].task;
      for (const TaskOrder::Edge& edge : graph.order.EdgesInto(i))
        node.after.push_back(
            {edge.from,
             edge.space == scratch_space_
                 ? DescribeSharing(graph.order.nodes[edge.from].task, task)
                 : DescribeSpace(edge.space)});
      if (task == TaskOrder::kJoin) continue;
      const Step& step = steps_[task];
      node.thunk = step.thunk;
      node.cost = 1;
      if (step.control == nullptr) continue;
      node.bodies.push_back(Describe(*body++));
      if (step.control->kind() == Thunk::kConditional)
        node.bodies.push_back(Describe(*body++));
    }
    return described;
  }

 private:
  bool CanRecord(uint32_t index) const {
    const bool can_capture =
        loaded_.executor().GetDeviceDescription().capabilities.stream_capture;
    for (uint32_t i = index; i < steps_[index].end; ++i) {
      if (steps_[i].is_user_thunk() &&
          !(can_capture && steps_[i].uses.capturable))
        return false;
    }
    return true;
  }

  void AddAccesses(uint32_t step, uint32_t task,
                   std::vector<RangeAccess>& accesses) {
    const Thunk::Uses& uses = steps_[step].uses;
    const absl::Span<const MovedRange> moved = layout_.RangesOf(step);
    const auto add_scratch = [&](uint64_t begin, uint64_t size, bool writes) {
      accesses.push_back({task, scratch_space_, begin, begin + size, writes});
    };
    if (uses.workspace_bytes != 0)
      add_scratch(moved.back().scratch_offset, uses.workspace_bytes,
                  /*writes=*/true);
    const auto add_whole = [&](uint32_t space, bool writes) {
      accesses.push_back({task, space, 0, 1, writes});
    };
    for (const auto& [slice, access, overwrites] : uses.buffers) {
      if (const MovedRange* range = MovedRange::Find(moved, slice)) {
        add_scratch(range->scratch_offset + (slice.offset() - range->begin),
                    slice.size(), access == MemoryAccess::kWrite);
        continue;
      }
      uint64_t end = slice.size() == BufferAllocation::kRest
                         ? loaded_.program().allocations()[slice.index()].size()
                         : slice.offset() + slice.size();
      if (end == BufferAllocation::kRest)  // Of a symbol.
        end = loaded_.OwnedMemory(slice.index()).size();
      accesses.push_back({task, slice.index(), slice.offset(), end,
                          access == MemoryAccess::kWrite});
      // A step that uses a symbol counts as reading its module's state. That
      // orders it with the module's kernels, but not with other such steps,
      // which their slices order.
      if (const SymbolSpec* symbol = loaded_.MutableSymbol(slice.index()))
        add_whole(first_module_ + symbol->module.index, /*writes=*/false);
    }
    for (const ModuleId module : uses.modules) {
      if (loaded_.IsMutable(module))
        add_whole(first_module_ + module.index, /*writes=*/true);
    }
    for (const std::string& name : uses.resources) {
      const auto [entry, is_new] =
          resource_numbers_.emplace(name, resources_.size());
      if (is_new) resources_.push_back(name);
      add_whole(first_resource_ + entry->second, /*writes=*/true);
    }
  }

  // Names the buffer through which two steps share bytes of the scratch.
  std::string DescribeSharing(uint32_t earlier, uint32_t later) const {
    if (earlier == TaskOrder::kJoin || later == TaskOrder::kJoin)
      return "scratch";
    const auto end_of = [](const MovedRange& range) {
      return range.scratch_offset + (range.end - range.begin);
    };
    for (const MovedRange& a : layout_.RangesOf(earlier)) {
      for (const MovedRange& b : layout_.RangesOf(later)) {
        if (a.allocation == b.allocation && a.scratch_offset < end_of(b) &&
            b.scratch_offset < end_of(a)) {
          return a.allocation == MovableValue::kWorkspace
                     ? "workspace"
                     : program_.DescribeAllocation(a.allocation);
        }
      }
    }
    return "scratch";
  }

  std::string DescribeSpace(uint32_t space) const {
    if (space < scratch_space_) return program_.DescribeAllocation(space);
    if (space < first_resource_)
      return program_.DescribeModule(space - first_module_);
    return absl::StrCat("resource '", resources_[space - first_resource_], "'");
  }

  const LoadedProgram& loaded_;
  const Layout& layout_;
  const Program& program_;
  const std::vector<Step>& steps_;
  const uint32_t scratch_space_;
  const uint32_t first_module_;
  const uint32_t first_resource_;
  std::map<std::string_view, uint32_t> resource_numbers_;
  std::vector<std::string_view> resources_;
};

void MakeChain(StepGraph& graph) {
  TaskOrder chain;
  for (const TaskOrder::Node& node : graph.order.nodes) {
    if (node.task == TaskOrder::kJoin) continue;
    const auto index = static_cast<uint32_t>(chain.nodes.size());
    if (index > 0) chain.edges.push_back({.from = index - 1});
    chain.nodes.push_back({node.task, index});
  }
  graph.order = std::move(chain);
  for (StepGraph& body : graph.bodies) MakeChain(body);
}

}  // namespace

std::vector<Segment> PlanSegments(const LoadedProgram& loaded,
                                  const Layout& layout) {
  std::vector<Segment> segments;
  Analyzer(loaded, layout).AddSegments(loaded.program().all_steps(), segments);
  return segments;
}

std::vector<Segment> InProgramOrder(std::vector<Segment> segments) {
  for (Segment& segment : segments) MakeChain(segment.graph);
  return segments;
}

TaskOrder OrderAllSteps(const LoadedProgram& loaded, const Layout& layout) {
  return Analyzer(loaded, layout).OrderAll();
}

DependencyGraph DescribeDependencies(const LoadedProgram& loaded,
                                     const Layout& layout) {
  Analyzer analyzer(loaded, layout);
  return analyzer.Describe(analyzer.Analyze(loaded.program().all_steps()));
}

}  // namespace stream_executor::inline v1::internal
