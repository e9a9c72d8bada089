#include "stream_executor/runtime/dependency_graph.h"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1 {
namespace {

constexpr size_t kNone = SIZE_MAX;
constexpr size_t kMaxLabelBytes = 1000;

// A string of the DOT language that is drawn as `text`.
std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    // Graphviz takes 16 KiB. The cut falls between two characters of UTF-8.
    const bool starts_character = (c & 0xc0) != 0x80;
    if (quoted.size() >= kMaxLabelBytes + (starts_character ? 0 : 3))
      return quoted + "...\"";
    if (c == '&') {
      quoted += "&amp;";  // Graphviz expands HTML entities in any label.
    } else if (c == '\n') {
      quoted += "\\n";
    } else if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else {
      quoted += absl::ascii_iscntrl(c) ? ' ' : c;
    }
  }
  return quoted + "\"";
}

void AppendGraph(const DependencyGraph& graph, const std::string& prefix,
                 bool is_critical, std::string& dot);

void AppendBodies(const DependencyGraph::Node& node, const std::string& name,
                  bool is_critical, std::string& dot) {
  for (size_t i = 0; i < node.bodies.size(); ++i) {
    if (node.bodies[i].nodes.empty()) continue;
    const std::string prefix = absl::StrCat(name, "_", i, "_");
    const char* title = node.bodies.size() == 1 ? "while"
                        : i == 0                ? "then"
                                                : "else";
    absl::StrAppend(&dot, "  subgraph cluster_", prefix, " {\n  label=\"",
                    title, "\";\n");
    AppendGraph(node.bodies[i], prefix, is_critical, dot);
    absl::StrAppend(&dot, "  }\n  ", name, " -> ", prefix,
                    "0 [style=dashed, lhead=cluster_", prefix, "];\n");
  }
}

void AppendGraph(const DependencyGraph& graph, const std::string& prefix,
                 bool is_critical, std::string& dot) {
  const std::vector<size_t> path =
      is_critical ? graph.CriticalPath() : std::vector<size_t>();
  size_t passed = 0;  // Nodes of the path.
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const DependencyGraph::Node& node = graph.nodes[i];
    const bool on_path = passed < path.size() && path[passed] == i;
    const size_t previous = on_path && passed > 0 ? path[passed - 1] : kNone;
    if (on_path) ++passed;
    const std::string name = absl::StrCat(prefix, i);
    absl::StrAppend(&dot, "  ", name, " [",
                    node.thunk == nullptr
                        ? "shape=point"
                        : "label=" + Quoted(node.thunk->label()),
                    on_path ? ", color=red" : "", "];\n");
    for (const DependencyGraph::Edge& edge : node.after) {
      absl::StrAppend(&dot, "  ", prefix, edge.from, " -> ", name,
                      " [label=", Quoted(edge.cause),
                      edge.from == previous ? ", color=red" : "", "];\n");
    }
    AppendBodies(node, name, on_path, dot);
  }
}

}  // namespace

std::vector<size_t> DependencyGraph::CriticalPath() const {
  std::vector<double> total(nodes.size());
  std::vector<size_t> previous(nodes.size(), kNone);
  size_t last = kNone;
  const auto keep_costlier = [&](size_t candidate, size_t& best) {
    if (best == kNone || total[candidate] > total[best]) best = candidate;
  };
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Edge& edge : nodes[i].after) {
      if (edge.from < i) keep_costlier(edge.from, previous[i]);
    }
    total[i] = nodes[i].cost + (previous[i] == kNone ? 0 : total[previous[i]]);
    keep_costlier(i, last);
  }
  std::vector<size_t> path;
  for (size_t i = last; i != kNone; i = previous[i]) path.push_back(i);
  std::ranges::reverse(path);
  return path;
}

std::string DependencyGraph::ToGraphviz() const {
  std::string dot =
      "digraph executable {\n  compound=true;\n  node [shape=box];\n";
  AppendGraph(*this, "n", /*is_critical=*/true, dot);
  return dot + "}\n";
}

}  // namespace stream_executor::inline v1
