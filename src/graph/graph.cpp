#include "graph/graph.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "graph/model.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

onnx::ValueInfoProto InfoWithType(const onnx::TypeProto& type) {
  onnx::ValueInfoProto info;
  *info.mutable_type() = type;
  return info;
}

}  // namespace

Port::Port(Value& value) : Port(value, onnx::ValueInfoProto()) {}
Port::Port(Value& value, const onnx::TypeProto& type) : Port(value, InfoWithType(type)) {}
Port::Port(Value& value, onnx::ValueInfoProto info)
    : value(&value), info(std::make_shared<const onnx::ValueInfoProto>(std::move(info))) {}

Graph& Graph::Root() { return owner_ != nullptr ? parent()->Root() : *this; }
const Graph& Graph::Root() const { return owner_ != nullptr ? parent()->Root() : *this; }
bool Graph::is_main() const { return owner_ == nullptr && !is_function(); }

bool Graph::Encloses(const Graph& other) const {
  const Graph* scope = &other;
  while (scope != nullptr && scope != this) scope = scope->parent();
  return scope != nullptr;
}

Node* Graph::AncestorOf(Node& node) const {
  Node* ancestor = &node;
  while (ancestor != nullptr && &ancestor->graph() != this) ancestor = ancestor->graph().owner();
  return ancestor;
}

int64_t Graph::Opset(std::string_view domain) const {
  const auto find = [&](const auto& imports) {
    int64_t version = 0;
    for (const onnx::OperatorSetIdProto& entry : imports) {
      if (entry.domain() == domain || (IsDefaultDomain(domain) && IsDefaultDomain(entry.domain())))
        version = entry.version();
    }
    return version;
  };
  const Graph& root = Root();
  int64_t version = root.is_function() ? find(root.function_->opset_import()) : 0;
  if (version == 0) version = find(model_->header().opset_import());
  // Opset imports came with IR 3; before it, 1 was implied.
  return version == 0 && IsDefaultDomain(domain) && model_->ir_version() < 3 ? 1 : version;
}

std::vector<Node*> Graph::Nodes() const {
  std::vector<Node*> nodes;
  nodes.reserve(node_count_);
  for (Node* node = first_; node != nullptr; node = node->next()) nodes.push_back(node);
  return nodes;
}

std::vector<Value*> Graph::FedInputs() const {
  std::vector<Value*> fed;
  for (const Port& port : inputs_) {
    if (!port.value->is_initializer()) fed.push_back(port.value);
  }
  return fed;
}

std::vector<Value*> Graph::Initializers() const {
  std::vector<Value*> values;
  values.reserve(initializers_.size());
  for (const auto& entry : initializers_) values.push_back(entry.second);
  return values;
}

std::vector<Value*> Graph::Values() const {
  std::vector<Value*> values;
  std::unordered_set<const Value*> repeated;
  for (const Port& port : inputs_) {
    if (port.value->input_count_ == 1 || repeated.insert(port.value).second) values.push_back(port.value);
  }
  for (const auto& entry : initializers_) {
    if (!entry.second->is_input()) values.push_back(entry.second);
  }
  for (const Node* node = first_; node != nullptr; node = node->next()) {
    for (Value* value : node->outputs()) {
      if (value != nullptr && !value->is_input() && !value->is_initializer()) values.push_back(value);
    }
  }
  return values;
}

std::vector<onnx::ValueInfoProto> Graph::ValueInfos() const {
  std::map<uint64_t, std::pair<const Value*, const onnx::ValueInfoProto*>> entries;
  for (const Value* value : Values()) {
    if (value->recorded_.info) entries[value->recorded_.position] = {value, value->recorded_.info.get()};
  }
  for (const StrayInfo& stray : stray_infos_) {
    // A name that meant nothing may since have been given to a value that the entry does not describe.
    const bool holds =
        stray.value != nullptr ? stray.value->listed_ && !stray.value->retyped_ : Resolve(stray.info.name()) == nullptr;
    if (holds) entries[stray.position] = {stray.value, &stray.info};
  }
  std::vector<onnx::ValueInfoProto> infos;
  infos.reserve(entries.size());
  for (const auto& [position, entry] : entries) {
    infos.push_back(*entry.second);
    if (entry.first != nullptr) infos.back().set_name(entry.first->name());
  }
  return infos;
}

Value* Graph::Resolve(std::string_view name) const {
  if (name.empty()) return nullptr;
  for (const Graph* scope = this; scope != nullptr; scope = scope->parent()) {
    if (Value* value = model_->FindIn(*scope, name)) return value;
  }
  return nullptr;
}

Value& Graph::NewValue(std::string_view stem) { return model_->MakeValue(*this, model_->FreshValueName(stem)); }

Node& Graph::AddNode(NewNode description, Node* before) {
  onnx::NodeProto header;
  header.set_name(model_->FreshNodeName(description.name.empty() ? description.op_type : description.name));
  header.set_op_type(description.op_type);
  if (!description.domain.empty()) header.set_domain(description.domain);
  Node& node = model_->MakeNode(*this, std::move(header), before);
  node.SetInputs(description.inputs);
  for (Attribute& attribute : description.attributes) node.SetAttribute(std::move(attribute));
  for (size_t index = 0; index < description.output_count; ++index) {
    node.SetOutput(index, &NewValue(Text(node.name(), "_output_", index)));
  }
  return node;
}

void Graph::CountPort(const std::vector<Port>& ports, const Port& port, bool present) {
  Value& value = *port.value;
  (&ports == &inputs_ ? value.latest_input_ : value.latest_output_) = present ? port.info.get() : nullptr;
  if (&ports == &inputs_) {
    value.input_count_ += present ? 1 : -1;
    return;
  }
  // Sorted, so that the order does not depend on what was undone.
  std::vector<Graph*>& graphs = value.output_of_;
  const auto place =
      std::lower_bound(graphs.begin(), graphs.end(), id_, [](Graph* graph, Id id) { return graph->id_ < id; });
  present ? graphs.insert(place, this) : graphs.erase(place);
}

void Graph::TogglePort(std::vector<Port>& ports, size_t index, Port port, bool present) {
  if (index > ports.size()) Refuse(Code::kInternal, Describe(*this), " has no input or output ", index, ".");
  Value& value = *port.value;
  model_->journal().Apply([this, &ports, index, port = std::move(port), present]() mutable {
    const auto place = ports.begin() + static_cast<ptrdiff_t>(index);
    present ? ports.insert(place, port) : ports.erase(place);
    CountPort(ports, port, present);
    present = !present;
  });
  value.AfterLinkChange();
  // A new output must be defined, and a former input must be unread.
  if (present == (&ports == &outputs_)) model_->Touch(value);
}

void Graph::SwapPort(std::vector<Port>& ports, size_t index, Port port) {
  Value& old = *ports.at(index).value;
  Value& value = *port.value;
  model_->journal().Apply([this, &ports, index, other = std::move(port)]() mutable {
    CountPort(ports, ports[index], false);
    std::swap(ports[index], other);
    CountPort(ports, ports[index], true);
  });
  if (&old == &value) return;
  old.AfterLinkChange();
  value.AfterLinkChange();
  model_->Touch(&ports == &outputs_ ? value : old);
}

void Graph::InsertInput(size_t index, Port port) { TogglePort(inputs_, index, std::move(port), true); }
void Graph::RemoveInput(size_t index) { TogglePort(inputs_, index, inputs_.at(index), false); }
void Graph::SetInput(size_t index, Port port) { SwapPort(inputs_, index, std::move(port)); }
void Graph::InsertOutput(size_t index, Port port) { TogglePort(outputs_, index, std::move(port), true); }
void Graph::RemoveOutput(size_t index) { TogglePort(outputs_, index, outputs_.at(index), false); }
void Graph::SetOutput(size_t index, Port port) { SwapPort(outputs_, index, std::move(port)); }

void Graph::SetHeader(onnx::GraphProto header) { model_->journal().Assign(header_, std::move(header)); }
void Graph::SetFunctionHeader(onnx::FunctionProto header) { model_->journal().Assign(*function_, std::move(header)); }

void Graph::ClearValueInfos() {
  for (Value* value : Values()) {
    if (value->recorded_.info) model_->journal().Assign(value->recorded_, {});
  }
  if (!stray_infos_.empty()) model_->journal().Assign(stray_infos_, {});
}

// Order labels leave gaps. When one is used up, only as many later nodes are spread out as it takes to find room.
void Graph::Link(Node& node, Node* before) {
  constexpr uint64_t kGap = uint64_t{1} << 32;
  node.next_ = before;
  node.previous_ = before != nullptr ? before->previous_ : last_;
  (node.previous_ != nullptr ? node.previous_->next_ : first_) = &node;
  (before != nullptr ? before->previous_ : last_) = &node;
  ++node_count_;

  uint64_t label = node.previous_ != nullptr ? node.previous_->order_ : 0;
  uint64_t crowd = 2;
  const Node* end = before;
  for (; end != nullptr && end->order_ - label < crowd * crowd; end = end->next_) ++crowd;
  const uint64_t gap = end != nullptr ? (end->order_ - label) / crowd : kGap;
  for (Node* moved = &node; moved != end; moved = moved->next_) moved->order_ = label += gap;
}

void Graph::Unlink(Node& node) {
  (node.previous_ != nullptr ? node.previous_->next_ : first_) = node.next_;
  (node.next_ != nullptr ? node.next_->previous_ : last_) = node.previous_;
  --node_count_;
}

// Lets go of outer values and of names, when its owner no longer holds it.
void Graph::Dismantle() {
  while (!outputs_.empty()) RemoveOutput(outputs_.size() - 1);
  while (last_ != nullptr) last_->Remove();
  for (Value* value : Initializers()) value->SetInitializer(std::nullopt);
  while (!inputs_.empty()) RemoveInput(inputs_.size() - 1);
}

std::string Describe(const Graph& graph) {
  if (graph.is_function()) return Text("function ", Quoted(graph.name()));
  if (graph.owner() == nullptr) return "the main graph";
  for (const Attribute& attribute : graph.owner()->attributes()) {
    if (std::find(attribute.graphs.begin(), attribute.graphs.end(), &graph) != attribute.graphs.end()) {
      return Text(Quoted(attribute.name()), " of ", Describe(*graph.owner()));
    }
  }
  return Text("a subgraph of ", Describe(*graph.owner()));
}

}  // namespace onnxsmith
