#include "graph/node.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "graph/model.h"
#include "support/error.h"

namespace onnxsmith {

bool IsDefaultDomain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

Model& Node::model() const { return graph_->model(); }

const Attribute* Node::attribute(std::string_view name) const {
  for (const Attribute& attribute : attributes_) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

int64_t Node::Int(std::string_view name, int64_t fallback) const {
  const Attribute* found = attribute(name);
  return found != nullptr && !found->is_reference() ? found->proto.i() : fallback;
}

float Node::Float(std::string_view name, float fallback) const {
  const Attribute* found = attribute(name);
  return found != nullptr && !found->is_reference() ? found->proto.f() : fallback;
}

std::string Node::String(std::string_view name, std::string_view fallback) const {
  const Attribute* found = attribute(name);
  return found != nullptr && !found->is_reference() ? found->proto.s() : std::string(fallback);
}

std::optional<std::vector<int64_t>> Node::Ints(std::string_view name) const {
  const Attribute* found = attribute(name);
  if (found == nullptr || found->is_reference()) return std::nullopt;
  return std::vector<int64_t>(found->proto.ints().begin(), found->proto.ints().end());
}

bool Node::HasAttributeReference() const {
  return std::any_of(attributes_.begin(), attributes_.end(), [](const Attribute& item) { return item.is_reference(); });
}

std::vector<Graph*> Node::Subgraphs() const {
  std::vector<Graph*> graphs;
  for (const Attribute& item : attributes_) graphs.insert(graphs.end(), item.graphs.begin(), item.graphs.end());
  return graphs;
}

std::vector<Value*> Node::Reads() const {
  constexpr size_t kFew = 8;  // Searching so few is quicker than hashing them.
  std::vector<Value*> reads;
  std::unordered_set<const Value*> later;
  const auto add = [&](Value* value) {
    if (value == nullptr) return;
    const auto few_end = reads.begin() + static_cast<ptrdiff_t>(std::min(reads.size(), kFew));
    if (std::find(reads.begin(), few_end, value) != few_end) return;
    if (reads.size() < kFew || later.insert(value).second) reads.push_back(value);
  };
  const auto add_if_outer = [&](Value* value) {
    if (value != nullptr && value->graph().Encloses(*graph_)) add(value);
  };
  reads.reserve(inputs_.size());
  for (Value* input : inputs_) add(input);
  for (Graph* body : Subgraphs()) {
    for (const Graph* nested : GraphsWithin(*body)) {
      for (const Node* node = nested->first_node(); node != nullptr; node = node->next()) {
        for (Value* input : node->inputs_) add_if_outer(input);
      }
      for (const Port& port : nested->outputs()) add_if_outer(port.value);
    }
  }
  return reads;
}

void Node::RequirePresent() const {
  if (removed()) Refuse(Code::kInternal, "Cannot change ", Describe(*this), ": it was removed.");
}

void Node::EditHeader(const std::function<void(onnx::NodeProto&)>& edit) {
  onnx::NodeProto header = header_;
  edit(header);
  SetHeader(std::move(header));
}

void Node::SetName(std::string_view name) {
  if (name == this->name()) return;
  EditHeader([&](onnx::NodeProto& header) { name.empty() ? header.clear_name() : header.set_name(std::string(name)); });
}

void Node::SetOpType(std::string_view op_type) {
  EditHeader([&](onnx::NodeProto& header) { header.set_op_type(std::string(op_type)); });
}

void Node::SetHeader(onnx::NodeProto header) {
  RequirePresent();
  model().journal().Apply([this, header = std::move(header)]() mutable {
    model().Index(*this, false);
    header_.Swap(&header);
    model().Index(*this, true);
  });
}

// Slots that come or go are empty.
void Node::Resize(std::vector<Value*>& slots, size_t size) {
  if (size == slots.size()) return;
  model().journal().Apply([&slots, size]() mutable { slots.resize(std::exchange(size, slots.size())); });
}

void Node::SetInput(size_t index, Value* value) {
  RequirePresent();
  Resize(inputs_, std::max(inputs_.size(), index + 1));
  Value* old = inputs_[index];
  if (old == value) return;
  model().journal().Apply([this, index, other = value]() mutable {
    Value*& slot = inputs_[index];
    if (slot != nullptr) slot->uses_.erase({this, index});
    std::swap(slot, other);
    if (slot != nullptr) slot->uses_.insert({this, index});
  });
  if (old != nullptr) old->AfterLinkChange();
  if (value == nullptr) return;
  value->AfterLinkChange();
  model().Touch(*value);
}

void Node::SetInputs(const std::vector<Value*>& values) {
  const size_t size = values.size();
  Resize(inputs_, std::max(inputs_.size(), size));
  for (size_t index = 0; index < inputs_.size(); ++index) SetInput(index, index < size ? values[index] : nullptr);
  Resize(inputs_, size);
}

void Node::SetOutput(size_t index, Value* value) {
  RequirePresent();
  Resize(outputs_, std::max(outputs_.size(), index + 1));
  Value* old = outputs_[index];
  if (old == value) return;
  if (value != nullptr) {
    if (value->graph_ != graph_) Refuse(Code::kInternal, Describe(*this), " cannot make a value of another scope.");
    if (value->producer_ != nullptr) value->producer_->SetOutput(value->output_index_, nullptr);
  }
  model().journal().Apply([this, index, other = value]() mutable {
    Value*& slot = outputs_[index];
    if (slot != nullptr) slot->producer_ = nullptr;
    std::swap(slot, other);
    if (slot == nullptr) return;
    slot->producer_ = this;
    slot->output_index_ = index;
  });
  for (Value* changed : {old, value}) {
    if (changed == nullptr) continue;
    changed->AfterLinkChange();
    model().Touch(*changed);
  }
}

void Node::SetOutputs(const std::vector<Value*>& values) {
  // Copied, since `values` may be the list of the node that is losing them.
  const std::vector<Value*> wanted = values;  // NOLINT(performance-unnecessary-copy-initialization)
  Resize(outputs_, std::max(outputs_.size(), wanted.size()));
  for (size_t index = 0; index < outputs_.size(); ++index)
    SetOutput(index, index < wanted.size() ? wanted[index] : nullptr);
  Resize(outputs_, wanted.size());
}

void Node::AppendAttribute(Attribute attribute) {
  model().journal().Apply([this, held = std::move(attribute), present = false]() mutable {
    present = !present;
    if (present) return attributes_.push_back(std::move(held));
    held = std::move(attributes_.back());
    attributes_.pop_back();
  });
}

void Node::SetAttribute(Attribute attribute) {
  RequirePresent();
  for (const Graph* body : attribute.graphs) {
    if (body->owner() != this) Refuse(Code::kInternal, Describe(*this), " cannot take another node's subgraph.");
  }
  const Attribute* old = this->attribute(attribute.name());
  if (old == nullptr) return AppendAttribute(std::move(attribute));
  for (Graph* body : old->graphs) {
    if (std::find(attribute.graphs.begin(), attribute.graphs.end(), body) == attribute.graphs.end()) body->Dismantle();
  }
  model().journal().Apply([this, index = static_cast<size_t>(old - attributes_.data()),
                           other = std::move(attribute)]() mutable { std::swap(attributes_[index], other); });
}

void Node::RemoveAttribute(std::string_view name) {
  RequirePresent();
  if (attribute(name) == nullptr) return;
  std::vector<Attribute> kept;
  for (const Attribute& item : attributes_) {
    if (item.name() != name) {
      kept.push_back(item);
    } else {
      for (Graph* body : item.graphs) body->Dismantle();
    }
  }
  model().journal().Assign(attributes_, std::move(kept));
}

void Node::MoveTo(Graph& graph, Node* before) {
  RequirePresent();
  if (before == this) return;
  if (before != nullptr && (before->removed() || before->graph_ != &graph)) {
    Refuse(Code::kInternal, "Cannot put a node before ", Describe(*before), ": it is not in that scope.");
  }
  Model& owner = model();
  owner.journal().Apply([this, other_graph = &graph, other_next = before]() mutable {
    Node* next = next_;
    graph_->Unlink(*this);
    std::swap(graph_, other_graph);
    graph_->Link(*this, std::exchange(other_next, next));
  });
  for (Value* value : outputs_) {
    if (value == nullptr) continue;
    if (value->graph_ != &graph) {
      value->Relocate(
          graph, owner.ValuesNamed(value->name_, 2).size() > 1 ? owner.FreshValueName(value->name_) : value->name_);
    }
    owner.Touch(*value);
  }
  for (Value* value : Reads()) owner.Touch(*value);
}

// Enters the graph before `before`, or leaves it, keeping its slots either way.
void Node::ToggleLinks(Node* before) {
  linked_ = !linked_;
  linked_ ? graph_->Link(*this, before) : graph_->Unlink(*this);
  model().Index(*this, linked_);
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index] == nullptr) continue;
    if (linked_) {
      inputs_[index]->uses_.insert({this, index});
    } else {
      inputs_[index]->uses_.erase({this, index});
    }
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    if (outputs_[index] == nullptr) continue;
    outputs_[index]->producer_ = linked_ ? this : nullptr;
    outputs_[index]->output_index_ = index;
  }
}

void Node::Remove() {
  if (removed()) return;
  for (Graph* body : Subgraphs()) body->Dismantle();
  model().journal().Apply([this, before = next_] { ToggleLinks(before); });
  for (Value* value : inputs_) {
    if (value != nullptr) value->AfterLinkChange();
  }
  for (Value* value : outputs_) {
    if (value == nullptr) continue;
    value->AfterLinkChange();
    model().Touch(*value);
  }
}

std::string Describe(const Node& node) {
  const std::string op_type = Printable(node.op_type());
  if (!node.name().empty()) return Text(op_type, " node ", Quoted(node.name()));
  for (const Value* output : node.outputs()) {
    if (output != nullptr) return Text("the ", op_type, " node that makes ", Quoted(output->name()));
  }
  return Text("an unnamed ", op_type, " node");
}

}  // namespace onnxsmith
