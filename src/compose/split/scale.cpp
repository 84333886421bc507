#include "compose/split/scale.h"

#include <algorithm>

#include "analysis/costs.h"
#include "graph/proto_export.h"

namespace onnxsmith {
namespace {

// About what a node takes in a file. It also spreads the nodes of a model without weights.
constexpr double kNodeWeight = 64;

uint64_t BytesOfSparse(const SparseTensor& tensor) { return tensor.values.byte_size() + tensor.indices.byte_size(); }

// Attributes this small are settings; larger ones are data, such as the trees of an ensemble.
uint64_t BytesOfAttributes(const Node& node) {
  uint64_t bytes = 0;
  for (const Attribute& attribute : node.attributes()) {
    if (const uint64_t size = attribute.proto.ByteSizeLong(); size > kSmallTensorBytes) bytes += size;
    for (const Tensor& tensor : attribute.tensors) bytes += tensor.byte_size();
    for (const SparseTensor& tensor : attribute.sparse_tensors) bytes += BytesOfSparse(tensor);
  }
  return bytes;
}

// Its data, the fields around it and the padding before it in a data file.
uint64_t FileBytesOf(const Tensor& tensor) {
  constexpr uint64_t kFieldBytes = 160;
  const uint64_t size = std::max<uint64_t>(tensor.byte_size(), tensor.stored() ? tensor.stored()->range.length : 0);
  return std::max<uint64_t>(size, tensor.header().ByteSizeLong()) + kFieldBytes + (size >> 20 > 0 ? 4096 : 0);
}

TensorWriter CountingWriter(uint64_t& bytes) {
  return [&bytes](const Tensor& tensor, const std::string* /*name*/, onnx::TensorProto& /*out*/) {
    bytes += FileBytesOf(tensor);
  };
}

// As an input, an output or in value_info.
uint64_t FileBytesOfEntry(const Value& value) {
  constexpr uint64_t kTypeBytes = 48;
  const onnx::TypeProto* type = value.DeclaredType();
  return value.name().size() + kTypeBytes + (type != nullptr ? type->ByteSizeLong() : 0);
}

uint64_t FileBytesOf(const Node& node) {
  uint64_t bytes = 0;
  const uint64_t message = ExportNode(node, CountingWriter(bytes)).ByteSizeLong();
  for (const std::vector<Value*>* values : {&node.inputs(), &node.outputs()}) {
    for (const Value* value : *values) bytes += value != nullptr ? FileBytesOfEntry(*value) : 0;
  }
  return bytes + message;
}

uint64_t WeightOfStored(const Value& value, Measure measure) {
  const std::optional<Tensor>& dense = value.initializer();
  return measure == Measure::kFileSize && dense ? FileBytesOf(*dense) : BytesStoredIn(value);
}

}  // namespace

uint64_t BytesOfEveryPart(const Model& model) {
  uint64_t bytes = 0;
  uint64_t messages = model.header().ByteSizeLong() + model.graph().header().ByteSizeLong();
  for (const Graph* function : model.functions())
    messages += ExportFunction(*function, CountingWriter(bytes)).ByteSizeLong();
  return bytes + messages;
}

uint64_t BytesHeldBy(const Node& node) {
  uint64_t bytes = BytesOfAttributes(node);
  for (Graph* subgraph : node.Subgraphs()) {
    for (const Graph* graph : GraphsWithin(*subgraph)) {
      for (const Value* initializer : graph->Initializers()) bytes += BytesStoredIn(*initializer);
      for (const Node* inner : graph->Nodes()) bytes += BytesOfAttributes(*inner);
    }
  }
  return bytes;
}

uint64_t BytesStoredIn(const Value& value) {
  if (const std::optional<Tensor>& dense = value.initializer()) return dense->byte_size();
  return value.sparse_initializer() != nullptr ? BytesOfSparse(*value.sparse_initializer()) : 0;
}

Scale::Scale(const Flow& flow, Measure measure, Shapes& shapes)
    : flow_(flow),
      measure_(measure),
      own_weight_(flow.model().node_id_limit()),
      weighed_in_(flow.model().value_id_limit()) {
  if (measure != Measure::kCost) {
    for (const Node* node : flow.model().graph().Nodes()) {
      own_weight_[node->id()] = measure == Measure::kFileSize ? static_cast<double>(FileBytesOf(*node))
                                                              : kNodeWeight + static_cast<double>(BytesHeldBy(*node));
    }
    return;
  }
  for (const Node* node : flow.nodes()) {
    const NodeCost cost = CostOf(*node, shapes);
    own_weight_[node->id()] = 1 + static_cast<double>(cost.macs) + static_cast<double>(cost.activation_bytes) / 4;
  }
}

void Scale::Clear() {
  ++round_;
  total_ = 0;
}

double Scale::Add(const Node& node) {
  if (measure_ == Measure::kCost) return total_ += own_weight_[node.id()];
  pending_.assign(1, &node);
  while (!pending_.empty()) {
    const Node& next = *pending_.back();
    pending_.pop_back();
    total_ += own_weight_[next.id()];
    for (const Value* read : flow_.ReadsOf(next)) {
      if (weighed_in_[read->id()] == round_ || !flow_.constants().IsConstant(*read)) continue;
      weighed_in_[read->id()] = round_;
      total_ += static_cast<double>(WeightOfStored(*read, measure_));
      if (read->producer() != nullptr) pending_.push_back(read->producer());
    }
  }
  return total_;
}

}  // namespace onnxsmith
