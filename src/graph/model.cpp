#include "graph/model.h"

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace onnxsmith {
namespace {

size_t NameHash(std::string_view name) { return std::hash<std::string_view>()(name); }

}  // namespace

Model::Model() { content_.main = &MakeGraph(nullptr); }
Model::~Model() = default;

Graph* Model::FunctionCalledBy(const Node& node) const {
  for (Graph* function : content_.functions) {
    const onnx::FunctionProto& header = function->function_header();
    if (header.name() == node.op_type() && header.domain() == node.domain() &&
        header.overload() == node.header().overload()) {
      return function;
    }
  }
  return nullptr;
}

std::vector<Graph*> GraphsWithin(Graph& graph) {
  std::vector<Graph*> graphs;
  std::vector<Graph*> pending = {&graph};
  while (!pending.empty()) {
    graphs.push_back(pending.back());
    pending.pop_back();
    const auto siblings = static_cast<ptrdiff_t>(pending.size());
    for (const Node* node = graphs.back()->first_node(); node != nullptr; node = node->next()) {
      for (const Attribute& attribute : node->attributes()) {
        for (Graph* body : attribute.graphs) pending.push_back(body);
      }
    }
    std::reverse(pending.begin() + siblings, pending.end());
  }
  return graphs;
}

std::vector<Graph*> Model::AllGraphs() const {
  std::vector<Graph*> graphs = GraphsWithin(graph());
  for (Graph* function : content_.functions) {
    for (Graph* nested : GraphsWithin(*function)) graphs.push_back(nested);
  }
  return graphs;
}

std::vector<Node*> Model::AllNodes() const {
  std::vector<Node*> nodes;
  for (const Graph* scope : AllGraphs()) {
    for (Node* node = scope->first_node(); node != nullptr; node = node->next()) nodes.push_back(node);
  }
  return nodes;
}

std::vector<Value*> Model::ValuesNamed(std::string_view name, size_t most) const {
  const size_t hash = NameHash(name);
  std::vector<Value*> values;
  auto entry = content_.value_index.lower_bound({hash, 0, 0});
  for (; entry != content_.value_index.end() && std::get<0>(entry->first) == hash && values.size() < most; ++entry) {
    if (entry->second->name() == name) values.push_back(entry->second);
  }
  std::sort(values.begin(), values.end(),
            [](const Value* left, const Value* right) { return left->id() < right->id(); });
  return values;
}

// The newest, should a broken model define the name twice.
Value* Model::FindIn(const Graph& graph, std::string_view name) const {
  const size_t hash = NameHash(name);
  auto entry = std::make_reverse_iterator(content_.value_index.lower_bound({hash, graph.id() + 1, 0}));
  for (; entry != content_.value_index.rend(); ++entry) {
    if (std::get<0>(entry->first) != hash || std::get<1>(entry->first) != graph.id()) break;
    if (entry->second->name() == name) return entry->second;
  }
  return nullptr;
}

std::vector<Node*> Model::NodesNamed(std::string_view name, size_t most) const {
  const size_t hash = NameHash(name);
  std::vector<Node*> nodes;
  auto entry = content_.node_index.lower_bound({hash, 0});
  for (; entry != content_.node_index.end() && entry->first.first == hash && nodes.size() < most; ++entry) {
    if (entry->second->name() == name) nodes.push_back(entry->second);
  }
  return nodes;
}

bool Model::IsAttached(const Graph& graph) const {
  if (const Node* owner = graph.owner()) {
    const std::vector<Graph*> bodies = owner->Subgraphs();
    return !owner->removed() && std::find(bodies.begin(), bodies.end(), &graph) != bodies.end() &&
           IsAttached(owner->graph());
  }
  return &graph == content_.main || std::find(functions().begin(), functions().end(), &graph) != functions().end();
}

Node* Model::NodeWithId(Id id) const {
  return id < nodes_.size() && !nodes_[id]->removed() && IsAttached(nodes_[id]->graph()) ? nodes_[id].get() : nullptr;
}

Graph* Model::GraphWithId(Id id) const {
  return id < graphs_.size() && IsAttached(*graphs_[id]) ? graphs_[id].get() : nullptr;
}

std::string Model::FreshName(std::string_view stem, bool for_node) {
  const auto taken = [&](std::string_view name) {
    return for_node ? !NodesNamed(name, 1).empty() : !ValuesNamed(name, 1).empty();
  };
  std::string name(!stem.empty() ? stem : for_node ? "node" : "value");
  if (!taken(name)) return name;
  // Counting on from the last one keeps many names of one stem linear.
  uint64_t& suffix = (for_node ? last_node_suffix_ : last_value_suffix_)[name];
  while (taken(Text(name, "_", ++suffix))) {
  }
  return Text(name, "_", suffix);
}

std::string Model::FreshValueName(std::string_view stem) { return FreshName(stem, false); }
std::string Model::FreshNodeName(std::string_view stem) { return FreshName(stem, true); }

void Model::SetHeader(onnx::ModelProto header) { journal_.Assign(header_, std::move(header)); }

void Model::SetIrVersion(int64_t version) {
  if (version == ir_version()) return;
  onnx::ModelProto header = header_;
  header.set_ir_version(version);
  SetHeader(std::move(header));
}

void Model::SetOpset(std::string_view domain, int64_t version) {
  onnx::ModelProto header = header_;
  bool found = false;
  for (onnx::OperatorSetIdProto& entry : *header.mutable_opset_import()) {
    if (entry.domain() != domain && !(IsDefaultDomain(domain) && IsDefaultDomain(entry.domain()))) continue;
    entry.set_version(version);
    found = true;
  }
  if (!found) {
    onnx::OperatorSetIdProto& entry = *header.add_opset_import();
    entry.set_domain(std::string(domain));
    entry.set_version(version);
  }
  SetHeader(std::move(header));
}

void Model::RemoveFunction(Graph& function) {
  const auto index = std::find(functions().begin(), functions().end(), &function) - functions().begin();
  if (index == std::ssize(functions())) return;
  function.Dismantle();
  journal_.Apply([&list = content_.functions, &function, index, present = true]() mutable {
    present = !present;
    present ? list.insert(list.begin() + index, &function) : list.erase(list.begin() + index);
  });
}

void Model::ClearStaleValues() {
  if (!content_.stale.empty()) journal_.Assign(content_.stale, {});
}

void Model::FreeSince(const Allocations& earlier) {
  touched_values_.clear();
  graphs_.resize(earlier.graphs);
  nodes_.resize(earlier.nodes);
  values_.resize(earlier.values);
}

Graph& Model::MakeGraph(Node* owner) {
  return *graphs_.emplace_back(std::unique_ptr<Graph>(new Graph(static_cast<Id>(graphs_.size()), *this, owner)));
}

Node& Model::MakeNode(Graph& graph, onnx::NodeProto header, Node* before) {
  if (before != nullptr && (before->removed() || &before->graph() != &graph)) {
    Refuse(Code::kInternal, "Cannot put a node before ", Describe(*before), ": it is not in that scope.");
  }
  Node& node =
      *nodes_.emplace_back(std::unique_ptr<Node>(new Node(static_cast<Id>(nodes_.size()), graph, std::move(header))));
  journal_.Apply([&node, before] { node.ToggleLinks(before); });
  return node;
}

Value& Model::MakeValue(Graph& graph, std::string_view name) {
  Value& value = *values_.emplace_back(std::unique_ptr<Value>(new Value(static_cast<Id>(values_.size()), graph, name)));
  value.SetListed(true);
  Touch(value);
  return value;
}

void Model::Index(Value& value, bool present) {
  const ValueKey key = {NameHash(value.name()), value.graph().id(), value.id()};
  if (present) {
    content_.value_index.emplace(key, &value);
  } else {
    content_.value_index.erase(key);
  }
}

void Model::Index(Node& node, bool present) {
  if (node.name().empty()) return;
  const NodeKey key = {NameHash(node.name()), node.id()};
  if (present) {
    content_.node_index.emplace(key, &node);
  } else {
    content_.node_index.erase(key);
  }
}

void Model::Touch(Value& value) {
  if (journal_.recording()) touched_values_.push_back(&value);
}

}  // namespace onnxsmith
