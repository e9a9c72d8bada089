#include "stream_executor/tests/stand_in_cuda/graphs.h"

#include <algorithm>
#include <map>
#include <queue>
#include <unordered_map>
#include <utility>

#include "stream_executor/tests/stand_in_cuda/memory.h"
#include "stream_executor/tests/stand_in_cuda/modules.h"
#include "stream_executor/tests/stand_in_cuda/streams.h"

namespace stream_executor::inline v1::stand_in_cuda {
namespace {

int64_t early_edges = 0;

struct Condition : Object {
  static constexpr char kKind[] = "conditional handle";

  bool value = false;
  bool has_node = false;
};

struct UserObject : Object {
  static constexpr char kKind[] = "user object";

  ~UserObject() override { CallBack(destroy, argument); }

  CUhostFn destroy = nullptr;
  void* argument = nullptr;
};

struct Instance : Object {
  static constexpr char kKind[] = "graph instance";

  std::shared_ptr<Graph> graph;
  std::unordered_map<uintptr_t, Node*> nodes;  // Those of bodies too.
  std::shared_ptr<const Marker> last_launch;
};

std::shared_ptr<Graph> Clone(const Graph& graph) {
  auto clone = std::make_shared<Graph>();
  clone->retained = graph.retained;
  for (const auto& node : graph.nodes) {
    Node& copy = *clone->nodes.emplace_back(std::make_shared<Node>(*node));
    copy.handle = 0;
    for (auto& body : copy.bodies) body = Clone(*body);
  }
  return clone;
}

bool Holds(const Graph& graph, CUgraphNodeType type) {
  return std::ranges::any_of(graph.nodes, [&](const auto& node) {
    return node->step.type == type ||
           std::ranges::any_of(node->bodies, [&](const auto& body) {
             return Holds(*body, type);
           });
  });
}

bool HaveOneTopology(const Graph& a, const Graph& b) {
  std::map<uintptr_t, uintptr_t> twin;
  const auto alike = [&](const auto& x, const auto& y) {
    twin[x->id] = y->id;
    return x->step.type == y->step.type &&
           std::ranges::equal(x->after, y->after, {},
                              [&](uintptr_t id) { return twin[id]; }) &&
           std::ranges::equal(x->bodies, y->bodies, [](auto& p, auto& q) {
             return HaveOneTopology(*p, *q);
           });
  };
  return std::ranges::equal(a.nodes, b.nodes, alike);
}

CUresult Run(const Graph& graph, const Context& context);

CUresult Run(const Node& node, const Context& context) {
  CHECK_RESULT(context.fault);
  if (node.step.work) return node.step.work();
  if (node.step.type == CU_GRAPH_NODE_TYPE_GRAPH)
    return Run(*node.bodies[0], context);
  if (node.step.type != CU_GRAPH_NODE_TYPE_CONDITIONAL) return CUDA_SUCCESS;
  const auto condition = GetAny<Condition>(uintptr_t{node.condition});
  if (!node.loops) {
    const size_t body = condition->value ? 0 : 1;
    return body < node.bodies.size() ? Run(*node.bodies[body], context)
                                     : CUDA_SUCCESS;
  }
  while (condition->value) CHECK_RESULT(Run(*node.bodies[0], context));
  return CUDA_SUCCESS;
}

CUresult Run(const Graph& graph, const Context& context) {
  std::unordered_map<uintptr_t, std::vector<size_t>> successors;
  std::vector<size_t> waiting;
  std::priority_queue<size_t> ready;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const uintptr_t id : graph.nodes[i]->after)
      successors[id].push_back(i);
    if (waiting.emplace_back(graph.nodes[i]->after.size()) == 0) ready.push(i);
  }
  while (!ready.empty()) {
    const Node& node = *graph.nodes[ready.top()];
    ready.pop();
    CHECK_RESULT(Run(node, context));
    for (const size_t i : successors[node.id]) {
      if (--waiting[i] == 0) ready.push(i);
    }
  }
  return CUDA_SUCCESS;
}

// On an H200, two of them side by side in a loop's body can hang the device.
void CheckConditionalsAreOrdered(const Graph& body) {
  std::unordered_map<uintptr_t, const Node*> nodes;
  uintptr_t previous = 0;
  for (const auto& node : body.nodes) {
    nodes[node->id] = node.get();
    if (node->step.type != CU_GRAPH_NODE_TYPE_CONDITIONAL) continue;
    std::set<uintptr_t> ancestors = {0};
    for (std::vector<uintptr_t> open = node->after; !open.empty();) {
      const Node& earlier = *nodes.at(open.back());
      open.pop_back();
      if (ancestors.insert(earlier.id).second)
        open.insert(open.end(), earlier.after.begin(), earlier.after.end());
    }
    if (!ancestors.contains(std::exchange(previous, node->id)))
      Violation(
          "a loop's body has two conditional nodes with no path between them");
  }
}

CUresult Index(Graph& graph, Instance& instance) {
  for (const auto& node : graph.nodes) {
    instance.nodes[node->id] = node.get();
    if (node->step.type != CU_GRAPH_NODE_TYPE_CONDITIONAL) continue;
    for (const auto& body : node->bodies) {
      if (Holds(*body, CU_GRAPH_NODE_TYPE_HOST))
        return CUDA_ERROR_INVALID_VALUE;
      if (node->loops) CheckConditionalsAreOrdered(*body);
      CHECK_RESULT(Index(*body, instance));
    }
  }
  return CUDA_SUCCESS;
}

Node& NodeOf(CUgraphExec exec, CUgraphNode node, CUgraphNodeType type) {
  const auto instance = Get<Instance>(exec);
  const auto found = instance->nodes.find(Get<Node>(node)->id);
  if (found == instance->nodes.end() || found->second->step.type != type)
    Violation("the node isn't of this graph instance, or is of another type");
  return *found->second;
}

CUresult Update(CUgraphExec exec, CUgraphNode handle, Step step) {
  Node& node = NodeOf(exec, handle, step.type);
  if (step.shape != node.step.shape) return CUDA_ERROR_INVALID_VALUE;
  if (node.starts_early && !step.waits_by_itself)
    Violation("a kernel that doesn't wait was put behind an early edge");
  node.step = std::move(step);
  return CUDA_SUCCESS;
}

uint64_t PlaceOf(CUdeviceptr address, uint64_t size) {
  const Range* range = FindRange(address, size);
  if (range == nullptr) Violation("a node reaches outside the driver's memory");
  return reinterpret_cast<uintptr_t>(range->context);
}

Step CopyStep(const CUDA_MEMCPY3D& copy) {
  if (copy.Height != 1 || copy.Depth != 1) Violation("a copy isn't flat");
  return {.type = CU_GRAPH_NODE_TYPE_MEMCPY,
          .work = CopyWork(copy.srcDevice, copy.dstDevice, copy.WidthInBytes),
          .shape = {PlaceOf(copy.srcDevice, copy.WidthInBytes),
                    PlaceOf(copy.dstDevice, copy.WidthInBytes)}};
}

// A real driver may refuse a new size, so this one always does.
Step FillStep(const CUDA_MEMSET_NODE_PARAMS& fill) {
  return {.type = CU_GRAPH_NODE_TYPE_MEMSET,
          .work = FillWork(fill),
          .shape = {PlaceOf(fill.dst, 1), fill.elementSize, fill.width}};
}

Node& AddNode(CUgraphNode* handle, CUgraph graph, const CUgraphNode* after,
              size_t count, Step step) {
  Node& node = Get<Graph>(graph)->Add(std::move(step), {after, count});
  *handle = reinterpret_cast<CUgraphNode>(node.handle);
  return node;
}

DRIVER_FUNCTION(GraphCreate, 10000, kInContext, CUgraph* graph,
                unsigned /*flags*/) {
  Give(graph, std::make_shared<Graph>());
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphDestroy, 10000, kInContext | kDestroys, CUgraph graph) {
  Destroy(*Get<Graph>(graph));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphDestroyNode, 10000, kInContext | kDestroys,
                CUgraphNode handle) {
  const auto node = Get<Node>(handle);
  std::erase(node->graph->nodes, node);
  for (const auto& other : node->graph->nodes)
    std::erase(other->after, node->id);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphGetNodes, 10000, kInContext, CUgraph graph,
                CUgraphNode* handles, size_t* count) {
  const auto& nodes = Get<Graph>(graph)->nodes;
  *count = handles == nullptr ? nodes.size() : std::min(*count, nodes.size());
  for (size_t i = 0; handles != nullptr && i < *count; ++i)
    handles[i] = reinterpret_cast<CUgraphNode>(nodes[i]->handle);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphNodeGetType, 10000, kInContext, CUgraphNode node,
                CUgraphNodeType* type) {
  *type = Get<Node>(node)->step.type;
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphAddEmptyNode, 10000, kInContext, CUgraphNode* node,
                CUgraph graph, const CUgraphNode* after, size_t count) {
  AddNode(node, graph, after, count, {});
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphAddKernelNode, 12000, kInContext, CUgraphNode* node,
                CUgraph graph, const CUgraphNode* after, size_t count,
                const CUDA_KERNEL_NODE_PARAMS* launch) {
  Step step;
  CHECK_RESULT(MakeLaunch(*launch, step));
  AddNode(node, graph, after, count, std::move(step));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphKernelNodeSetAttribute, 11000, kInContext,
                CUgraphNode node, CUkernelNodeAttrID id,
                const CUkernelNodeAttrValue* /*value*/) {
  const bool known = id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
                     id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  return known && Get<Node>(node)->step.type == CU_GRAPH_NODE_TYPE_KERNEL
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_FUNCTION(GraphKernelNodeGetParams, 12000, kInContext, CUgraphNode node,
                CUDA_KERNEL_NODE_PARAMS* parameters) {
  const auto& launch = Get<Node>(node)->step.launch;
  if (launch == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *parameters = launch->parameters;
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphMemcpyNodeGetParams, 10000, kInContext, CUgraphNode node,
                CUDA_MEMCPY3D* parameters) {
  const auto& copy = Get<Node>(node)->step.copy;
  if (!copy) return CUDA_ERROR_INVALID_VALUE;
  *parameters = *copy;
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphMemsetNodeGetParams, 10000, kInContext, CUgraphNode node,
                CUDA_MEMSET_NODE_PARAMS* parameters) {
  const auto& fill = Get<Node>(node)->step.fill;
  if (!fill) return CUDA_ERROR_INVALID_VALUE;
  *parameters = *fill;
  return CUDA_SUCCESS;
}

// Attributes aren't kept, so each has its default.
DRIVER_FUNCTION(GraphKernelNodeGetAttribute, 11000, kInContext,
                CUgraphNode /*node*/, CUkernelNodeAttrID /*id*/,
                CUkernelNodeAttrValue* value) {
  *value = {};
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphKernelNodeCopyAttributes, 11000, kInContext,
                CUgraphNode to, CUgraphNode from) {
  return Get<Node>(to)->step.type == Get<Node>(from)->step.type
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_FUNCTION(GraphGetEdges, 12030, kInContext, CUgraph graph,
                CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                size_t* count) {
  size_t found = 0;
  for (const auto& node : Get<Graph>(graph)->nodes) {
    for (const uintptr_t earlier : node->after) {
      if (from != nullptr && found < *count) {
        from[found] = reinterpret_cast<CUgraphNode>(earlier);
        to[found] = reinterpret_cast<CUgraphNode>(node->handle);
        data[found] = {};
      }
      ++found;
    }
  }
  *count = from == nullptr ? found : std::min(found, *count);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphAddMemcpyNode, 10000, kInContext, CUgraphNode* node,
                CUgraph graph, const CUgraphNode* after, size_t count,
                const CUDA_MEMCPY3D* copy, CUcontext /*context*/) {
  AddNode(node, graph, after, count, CopyStep(*copy));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphAddMemsetNode, 10000, kInContext, CUgraphNode* node,
                CUgraph graph, const CUgraphNode* after, size_t count,
                const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext /*context*/) {
  AddNode(node, graph, after, count, FillStep(*fill));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphAddChildGraphNode, 10000, kInContext, CUgraphNode* node,
                CUgraph graph, const CUgraphNode* after, size_t count,
                CUgraph child) {
  if (Holds(*Get<Graph>(child), CU_GRAPH_NODE_TYPE_CONDITIONAL))
    return CUDA_ERROR_NOT_SUPPORTED;
  AddNode(node, graph, after, count, {.type = CU_GRAPH_NODE_TYPE_GRAPH})
      .bodies = {Clone(*Get<Graph>(child))};
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphConditionalHandleCreate, 12030, kInContext,
                CUgraphConditionalHandle* handle, CUgraph graph,
                CUcontext /*context*/, unsigned /*initial*/,
                unsigned /*flags*/) {
  *handle = Lend(
      *Get<Graph>(graph)->retained.emplace_back(std::make_shared<Condition>()));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphAddNode, 12030, kInContext, CUgraphNode* handle,
                CUgraph graph, const CUgraphNode* after,
                const CUgraphEdgeData* /*edges*/, size_t count,
                CUgraphNodeParams* parameters) {
  if (parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
    return CUDA_ERROR_NOT_SUPPORTED;
  CUDA_CONDITIONAL_NODE_PARAMS& conditional = parameters->conditional;
  const bool loops = conditional.type == CU_GRAPH_COND_TYPE_WHILE;
  const unsigned most = loops || DriverVersion() < 12080 ? 1 : 2;
  if (conditional.size < 1 || conditional.size > most ||
      std::exchange(Get<Condition>(uintptr_t{conditional.handle})->has_node,
                    true))
    return CUDA_ERROR_INVALID_VALUE;
  Node& node = AddNode(handle, graph, after, count, {.type = parameters->type});
  node.condition = conditional.handle;
  node.loops = loops;
  while (node.bodies.size() < conditional.size) {
    node.body_handles.push_back(reinterpret_cast<CUgraph>(
        Lend(*node.bodies.emplace_back(std::make_shared<Graph>()))));
  }
  conditional.phGraph_out = node.body_handles.data();
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphAddDependencies, 12030, kInContext, CUgraph graph,
                const CUgraphNode* from, const CUgraphNode* to,
                const CUgraphEdgeData* edges, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto earlier = Get<Node>(from[i]);
    const auto later = Get<Node>(to[i]);
    if (earlier->graph != Get<Graph>(graph).get() ||
        later->graph != earlier->graph ||
        std::ranges::count(later->after, earlier->id) != 0)
      Violation("an edge leaves its graph, or is there already");
    later->after.push_back(earlier->id);
    if (edges == nullptr ||
        edges[i].type != CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)
      continue;
    if (earlier->step.type != CU_GRAPH_NODE_TYPE_KERNEL ||
        !later->step.waits_by_itself)
      Violation("an early edge doesn't lead from a kernel to one that waits");
    later->starts_early = true;
    ++early_edges;
  }
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphInstantiateWithFlags, 11040, kInContext | kUnsafe,
                CUgraphExec* exec, CUgraph graph,
                unsigned long long /*flags*/) {
  auto instance = std::make_shared<Instance>();
  instance->graph = Clone(*Get<Graph>(graph));
  CHECK_RESULT(Index(*instance->graph, *instance));
  Give(exec, std::move(instance));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphExecDestroy, 10000, kInContext | kDestroys,
                CUgraphExec exec) {
  Destroy(*Get<Instance>(exec));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphExecKernelNodeSetParams, 12000, kInContext,
                CUgraphExec exec, CUgraphNode node,
                const CUDA_KERNEL_NODE_PARAMS* launch) {
  Step step;
  CHECK_RESULT(MakeLaunch(*launch, step));
  return Update(exec, node, std::move(step));
}

DRIVER_FUNCTION(GraphExecMemcpyNodeSetParams, 10020, kInContext,
                CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D* copy,
                CUcontext /*context*/) {
  return Update(exec, node, CopyStep(*copy));
}

DRIVER_FUNCTION(GraphExecMemsetNodeSetParams, 10020, kInContext,
                CUgraphExec exec, CUgraphNode node,
                const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext /*context*/) {
  return Update(exec, node, FillStep(*fill));
}

DRIVER_FUNCTION(GraphExecChildGraphNodeSetParams, 11010, kInContext,
                CUgraphExec exec, CUgraphNode handle, CUgraph child) {
  Node& node = NodeOf(exec, handle, CU_GRAPH_NODE_TYPE_GRAPH);
  if (!HaveOneTopology(*node.bodies[0], *Get<Graph>(child)))
    return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  node.bodies[0] = Clone(*Get<Graph>(child));
  return CUDA_SUCCESS;
}

// Launches of one instance follow each other, and don't see later updates.
DRIVER_FUNCTION(GraphLaunch, 10000, kInContext, CUgraphExec exec,
                CUstream stream) {
  const auto instance = Get<Instance>(exec);
  if (IsCapturing(stream)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  CHECK_RESULT(Submit(stream, {.work = [graph = Clone(*instance->graph),
                                        earlier = instance->last_launch,
                                        context = instance->context] {
                        if (earlier != nullptr) AwaitMarker(*earlier);
                        return Run(*graph, *context);
                      }}));
  instance->last_launch = LastMarker(stream);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(UserObjectCreate, 11030, kInContext, CUuserObject* handle,
                void* argument, CUhostFn destroy, unsigned references,
                unsigned flags) {
  if (references != 1 || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
    return CUDA_ERROR_INVALID_VALUE;
  auto object = std::make_shared<UserObject>();
  object->destroy = destroy;
  object->argument = argument;
  Give(handle, std::move(object));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(UserObjectRelease, 11030, kInContext | kDestroys,
                CUuserObject handle, unsigned /*references*/) {
  Destroy(*Get<UserObject>(handle));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(GraphRetainUserObject, 11030, kInContext, CUgraph graph,
                CUuserObject handle, unsigned /*references*/, unsigned flags) {
  Object& object =
      *Get<Graph>(graph)->retained.emplace_back(Get<UserObject>(handle));
  if (flags == CU_GRAPH_USER_OBJECT_MOVE) Destroy(object);
  return CUDA_SUCCESS;
}

}  // namespace

Node& Graph::Add(Step step, absl::Span<const CUgraphNode> after) {
  auto node = std::make_shared<Node>();
  node->step = std::move(step);
  node->graph = this;
  std::set<CUgraphNode> named;
  for (const CUgraphNode earlier : after) {
    if (Get<Node>(earlier)->graph != this || !named.insert(earlier).second)
      Violation("a dependency is of another graph, or is named twice");
    node->after.push_back(reinterpret_cast<uintptr_t>(earlier));
  }
  node->id = Lend(*node);
  return *nodes.emplace_back(std::move(node));
}

void SetCondition(CUgraphConditionalHandle condition, bool value) {
  GetAny<Condition>(uintptr_t{condition})->value = value;
}

int64_t CountEarlyEdges() { return early_edges; }

}  // namespace stream_executor::inline v1::stand_in_cuda
