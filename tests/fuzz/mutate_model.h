#pragma once

#include <onnx/onnx_pb.h>

#include <array>
#include <random>

#include "graph/schemas.h"

namespace onnxsmith {

// Changing bytes nearly always breaks a length. These changes keep a model readable, so they reach the analyses.
class ModelMutator {
 public:
  explicit ModelMutator(unsigned seed) : random_(seed) {}

  void Mutate(onnx::GraphProto& graph) {
    onnx::NodeProto& node = *Any(graph.mutable_node());
    switch (Below(9)) {
      case 0:
        return node.set_op_type(Operators()[Below(Operators().size())]->Name());
      case 1:
        *Any(node.mutable_input()) = AnyName(graph);
        return;
      case 2:
        return Resize(Below(2) == 0 ? *node.mutable_input() : *node.mutable_output(), AnyName(graph));
      case 3:
        return MutateAttribute(node);
      case 4:
        return MutateType(*Any(Below(4) == 0 ? graph.mutable_output() : graph.mutable_input())
                               ->mutable_type()
                               ->mutable_tensor_type());
      case 5:
        return FreezeInput(graph);
      case 6:
        return MutateTensor(*Any(graph.mutable_initializer()));
      case 7:
        return Chain(graph);
      default:
        return graph.mutable_node()->SwapElements(0, static_cast<int>(Below(graph.node_size())));
    }
  }

 private:
  static const std::vector<const onnx::OpSchema*>& Operators() {
    static const std::vector<const onnx::OpSchema*> kOperators = SchemasAt("", LatestOpset());
    return kOperators;
  }

  size_t Below(size_t limit) { return random_() % limit; }

  int64_t AnyNumber() {
    constexpr std::array<int64_t, 6> kExtremes = {INT64_MAX, INT64_MIN, INT32_MAX, int64_t{1} << 32, 1000, -1000};
    return Below(6) == 0 ? kExtremes.at(Below(kExtremes.size())) : static_cast<int64_t>(Below(9)) - 3;
  }

  template <typename Item>
  Item* Any(google::protobuf::RepeatedPtrField<Item>* items) {
    return items->empty() ? items->Add() : items->Mutable(static_cast<int>(Below(items->size())));
  }

  std::string AnyName(onnx::GraphProto& graph) {
    if (Below(8) == 0) return "";
    return Below(2) == 0 ? Any(graph.mutable_input())->name() : *Any(Any(graph.mutable_node())->mutable_output());
  }

  template <typename Field, typename Item>
  void Resize(Field& items, Item added) {
    if (items.empty() || Below(2) == 0) return items.Add(std::move(added));
    items.RemoveLast();
  }

  void MutateAttribute(onnx::NodeProto& node) {
    const onnx::OpSchema* schema = FindSchema(node.op_type(), "", LatestOpset());
    if (schema != nullptr && !schema->attributes().empty() && Below(2) == 0) {
      const auto& declared =
          std::next(schema->attributes().begin(), static_cast<int>(Below(schema->attributes().size())))->second;
      node.add_attribute()->set_name(declared.name);
      node.mutable_attribute()->rbegin()->set_type(declared.type);
    }
    onnx::AttributeProto& attribute = *Any(node.mutable_attribute());
    if (attribute.has_g()) return Mutate(*attribute.mutable_g());
    if (attribute.has_t()) return MutateTensor(*attribute.mutable_t());
    if (attribute.type() == onnx::AttributeProto::INT) return attribute.set_i(AnyNumber());
    if (attribute.ints().empty() || Below(3) == 0) return Resize(*attribute.mutable_ints(), AnyNumber());
    attribute.set_ints(static_cast<int>(Below(attribute.ints_size())), AnyNumber());
  }

  void MutateType(onnx::TypeProto::Tensor& type) {
    if (Below(5) == 0) return type.set_elem_type(static_cast<int>(Below(28)));
    if (Below(4) == 0) return Resize(*type.mutable_shape()->mutable_dim(), onnx::TensorShapeProto::Dimension());
    onnx::TensorShapeProto::Dimension& dim = *Any(type.mutable_shape()->mutable_dim());
    Below(3) == 0 ? dim.set_dim_param("N") : dim.set_dim_value(AnyNumber());
  }

  void MutateTensor(onnx::TensorProto& tensor) {
    if (tensor.int64_data().empty() || Below(4) == 0) return Resize(*tensor.mutable_dims(), AnyNumber());
    tensor.set_int64_data(static_cast<int>(Below(tensor.int64_data_size())), AnyNumber());
  }

  // Constant inputs are what folding and shape rules act on.
  void FreezeInput(onnx::GraphProto& graph) {
    const onnx::ValueInfoProto& input = *Any(graph.mutable_input());
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(input.name());
    tensor.set_data_type(input.type().tensor_type().elem_type());
    for (const auto& dim : input.type().tensor_type().shape().dim()) tensor.add_dims(dim.dim_value());
    const uint64_t count = std::min<uint64_t>(ElementCount(Shape(tensor.dims().begin(), tensor.dims().end())), 200);
    if (tensor.data_type() != kInt64)
      return tensor.set_raw_data(std::string(PackedSize(ToElementType(tensor.data_type()), count), '\x01'));
    for (uint64_t index = 0; index < count; ++index) tensor.add_int64_data(AnyNumber());
  }

  // A copy of one node, fed by the last.
  void Chain(onnx::GraphProto& graph) {
    onnx::NodeProto copy = *Any(graph.mutable_node());
    Any(copy.mutable_input())->assign(*Any(graph.mutable_node()->rbegin()->mutable_output()));
    for (std::string& output : *copy.mutable_output()) output += std::to_string(graph.node_size());
    Any(graph.mutable_output())->set_name(*Any(copy.mutable_output()));
    *graph.add_node() = std::move(copy);
  }

  std::minstd_rand random_;
};

}  // namespace onnxsmith
