#include "tensorflow/frozen_graph.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "support/error.h"
#include "tensorflow/inline_calls.h"
#include "tensorflow/read_graph.h"

namespace onnxsmith::tensorflow {

FrozenGraph::FrozenGraph(SourcePtr file) : file_(std::move(file)), def_(ReadGraphDef(file_)) {
  InlineCalls(def_);
  for (NodeDef& node : *def_.mutable_node()) {
    if (!nodes_.emplace(node.name(), &node).second) {
      Refuse(Code::kBadModel, "The graph has two nodes named ", Quoted(node.name()), ".");
    }
  }
}

NodeDefs FrozenGraph::AllNodes() const { return {def_.node().pointer_begin(), def_.node().pointer_end()}; }

NodeDef* FrozenGraph::Find(std::string_view tensor) const {
  const std::string_view name = TensorName(tensor).node;
  if (const auto found = nodes_.find(name); found != nodes_.end()) return found->second;
  std::vector<std::string> names;
  for (const NodeDef& node : def_.node()) names.push_back(node.name());
  Refuse(Code::kNotFound, "The graph has no node named ", Quoted(name), ".", Suggestion(name, names));
}

NodeDefs FrozenGraph::Ancestry(const NodeDefs& roots, const TensorSet& cut, bool with_control_edges) const {
  NodeDefs order;
  std::unordered_set<const NodeDef*> seen;
  std::vector<std::pair<const NodeDef*, int>> path;  // Each with its next input.
  const auto enter = [&](const NodeDef* node) {
    if (seen.insert(node).second) path.emplace_back(node, 0);
  };
  for (const NodeDef* root : roots) {
    for (enter(root); !path.empty();) {
      auto& [node, next] = path.back();
      if (next == node->input_size()) {
        order.push_back(node);
        path.pop_back();
        continue;
      }
      const std::string& text = node->input(next++);
      const TensorName input(text);
      // Tools that strip nodes leave control edges to them behind.
      if (input.control ? with_control_edges && nodes_.contains(input.node) : !cut.contains(input.ToString())) {
        enter(Find(text));
      }
    }
  }
  return order;
}

std::vector<std::string> DataInputs(const NodeDef& node) {
  std::vector<std::string> names;
  for (const std::string& text : node.input()) {
    if (const TensorName input(text); !input.control) names.push_back(input.ToString());
  }
  return names;
}

int64_t OutputCount(const NodeDef& node) {
  if (IsAmong(node.op(), "IdentityN ShapeN")) return std::ssize(DataInputs(node));
  if (IsAmong(node.op(), "TopK TopKV2")) return 2;
  return std::clamp<int64_t>(IntAttr(node, node.op() == "Unpack" ? "num" : "num_split", 1), 1, 65536);
}

bool IsConst(const NodeDef& node) { return IsAmong(node.op(), "Const ConstV2 HostConst"); }

bool IsPlaceholder(const NodeDef& node) { return IsAmong(node.op(), "Placeholder PlaceholderV2"); }

}  // namespace onnxsmith::tensorflow
