#include "graph/value.h"

#include <algorithm>
#include <utility>

#include "graph/model.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

// `only` is the value's one entry among the ports, where that is known.
const onnx::TypeProto* PortType(const std::vector<Port>& ports, const Value& value, const onnx::ValueInfoProto* only) {
  if (only != nullptr) return only->has_type() ? &only->type() : nullptr;
  for (const Port& port : ports) {
    if (port.value == &value && port.info->has_type()) return &port.info->type();
  }
  return nullptr;
}

bool TrainingMentions(const onnx::ModelProto& header, const std::string& name) {
  for (const onnx::TrainingInfoProto& training : header.training_info()) {
    for (const onnx::NodeProto& node : training.algorithm().node()) {
      if (std::find(node.input().begin(), node.input().end(), name) != node.input().end()) return true;
    }
    for (const auto* bindings : {&training.initialization_binding(), &training.update_binding()}) {
      for (const onnx::StringStringEntryProto& binding : *bindings) {
        if (binding.key() == name || binding.value() == name) return true;
      }
    }
  }
  return false;
}

void RenameInShardings(Node& node, const std::string& from, const std::string& to) {
  if (node.header().device_configurations().empty()) return;
  onnx::NodeProto header = node.header();
  for (onnx::NodeDeviceConfigurationProto& configuration : *header.mutable_device_configurations()) {
    for (onnx::ShardingSpecProto& sharding : *configuration.mutable_sharding_spec()) {
      if (sharding.tensor_name() == from) sharding.set_tensor_name(to);
    }
  }
  node.SetHeader(std::move(header));
}

// Every string of the annotations that is a tensor's name, in a fixed order.
std::vector<std::string*> AnnotatedNames(onnx::GraphProto& header) {
  std::vector<std::string*> names;
  for (onnx::TensorAnnotation& annotation : *header.mutable_quantization_annotation()) {
    if (annotation.has_tensor_name()) names.push_back(annotation.mutable_tensor_name());
    for (onnx::StringStringEntryProto& entry : *annotation.mutable_quant_parameter_tensor_names()) {
      if (entry.has_value()) names.push_back(entry.mutable_value());
    }
  }
  return names;
}

}  // namespace

bool Use::operator<(const Use& other) const {
  return std::pair(node->id(), index) < std::pair(other.node->id(), other.index);
}

std::vector<Node*> Value::Consumers() const {
  std::vector<Node*> consumers;
  for (const Use& use : uses_) {
    if (consumers.empty() || consumers.back() != use.node) consumers.push_back(use.node);
  }
  return consumers;
}

Node* Value::SoleConsumer() const { return uses_.size() == 1 && !is_output() ? uses_.begin()->node : nullptr; }

const onnx::TypeProto* Value::DeclaredType() const {
  const onnx::TypeProto* type = nullptr;
  if (is_input()) type = PortType(graph_->inputs(), *this, input_count_ == 1 ? latest_input_ : nullptr);
  if (type == nullptr && std::find(output_of_.begin(), output_of_.end(), graph_) != output_of_.end()) {
    type = PortType(graph_->outputs(), *this, output_of_.size() == 1 ? latest_output_ : nullptr);
  }
  if (type == nullptr && recorded_.info && recorded_.info->has_type()) type = &recorded_.info->type();
  return type;
}

void Value::Rename(std::string_view name) {
  if (name == name_) return;
  if (name.empty()) Refuse(Code::kBadArgument, "The new name of ", Quoted(name_), " is empty.");
  Model& model = graph_->model();
  for (const Value* other : model.ValuesNamed(name)) {
    // A custom operator's subgraph may hide an outer name behind an input or an output, as BeamSearch's does.
    const Node* owner = other->graph_->owner();
    const bool is_custom_port =
        owner != nullptr && !IsDefaultDomain(owner->domain()) && (other->is_input() || other->is_output());
    const auto reads_within = [other](const Use& use) { return other->graph_->Encloses(use.node->graph()); };
    if (is_custom_port && !other->graph_->Encloses(*graph_) && std::none_of(uses_.begin(), uses_.end(), reads_within))
      continue;
    if (other->graph_->Encloses(*graph_) || graph_->Encloses(*other->graph_)) {
      Refuse(Code::kNameTaken, "Cannot rename ", Quoted(name_), ": ", Describe(*other->graph_),
             " already has a value named ", Quoted(name), ".");
    }
  }
  if (graph_->is_main() && TrainingMentions(model.header(), name_)) {
    Refuse(Code::kUnsupported, "Cannot rename ", Quoted(name_), ": the model's training_info refers to it.");
  }
  RenameInAnnotations(std::string(name));
  Relocate(*graph_, name);
}

void Value::RenameInAnnotations(const std::string& name) {
  if (producer_ != nullptr) RenameInShardings(*producer_, name_, name);
  for (const Use& use : uses_) RenameInShardings(*use.node, name_, name);
  const std::vector<std::string*> annotated = AnnotatedNames(graph_->header_);
  for (size_t index = 0; index < annotated.size(); ++index) {
    if (*annotated[index] != name_) continue;
    graph_->model().journal().Apply(
        [graph = graph_, index, other = name]() mutable { AnnotatedNames(graph->header_)[index]->swap(other); });
  }
}

void Value::Relocate(Graph& graph, std::string_view name) {
  graph.model().journal().Apply([this, other_graph = &graph, other_name = std::string(name)]() mutable {
    if (listed_) graph_->model().Index(*this, false);
    std::swap(graph_, other_graph);
    name_.swap(other_name);
    if (listed_) graph_->model().Index(*this, true);
  });
}

void Value::SetListed(bool listed) {
  if (listed == listed_) return;
  graph_->model().journal().Apply([this] {
    listed_ = !listed_;
    graph_->model().Index(*this, listed_);
  });
}

void Value::AfterLinkChange() {
  Model& model = graph_->model();
  // Its name was free to take while nothing linked to it.
  if (!listed_ && is_linked() && model.FindIn(*graph_, name_) != nullptr)
    Relocate(*graph_, model.FreshValueName(name_));
  SetListed(is_linked());
}

void Value::SetStorage(Storage storage) {
  Model& model = graph_->model();
  const bool present = storage.dense || storage.sparse;
  storage.position = !present ? 0 : is_initializer() ? storage_.position : model.next_position_++;
  model.journal().Apply([this, storage = std::move(storage)]() mutable {
    if (is_initializer()) graph_->initializers_.erase(storage_.position);
    std::swap(storage_, storage);
    if (is_initializer()) graph_->initializers_.emplace(storage_.position, this);
  });
  if (!present) model.Touch(*this);
  AfterLinkChange();
}

void Value::SetInitializer(std::optional<Tensor> tensor) {
  if (tensor && graph_->is_function()) Refuse(Code::kUnsupported, "A function cannot have initializers.");
  if (tensor || is_initializer()) SetStorage({.dense = std::move(tensor)});
}

void Value::SetSparseInitializer(std::shared_ptr<const SparseTensor> tensor) {
  SetStorage({.sparse = std::move(tensor)});
}

void Value::RecordType(const onnx::TypeProto& type) {
  onnx::ValueInfoProto info = recorded_.info ? *recorded_.info : onnx::ValueInfoProto();
  *info.mutable_type() = type;
  SetRecordedInfo(std::move(info));
}

void Value::SetRecordedInfo(std::optional<onnx::ValueInfoProto> info) {
  Model& model = graph_->model();
  if (!retyped_) model.journal().Assign(retyped_, true);
  if (!info && !recorded_.info) return;
  Recorded recorded;
  if (info) {
    recorded.info = std::make_shared<const onnx::ValueInfoProto>(std::move(*info));
    recorded.position = recorded_.info ? recorded_.position : model.next_position_++;
  }
  model.journal().Assign(recorded_, std::move(recorded));
}

void Value::RedirectUses(Value& other) {
  if (&other == this) return;
  while (!uses_.empty()) {
    const Use use = *uses_.begin();
    use.node->SetInput(use.index, &other);
  }
}

void Value::MarkStale() {
  Model& model = graph_->model();
  if (!retyped_) model.journal().Assign(retyped_, true);
  model.journal().Apply([this, &model, marked = false]() mutable {
    marked = !marked;
    marked ? model.content_.stale.push_back(this) : model.content_.stale.pop_back();
  });
}

}  // namespace onnxsmith
