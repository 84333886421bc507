#include "graph/attribute.h"

#include <utility>

namespace onnxsmith {
namespace {

Attribute EmptyAttribute(std::string_view name, onnx::AttributeProto::AttributeType type) {
  Attribute attribute;
  attribute.proto.set_name(std::string(name));
  attribute.proto.set_type(type);
  return attribute;
}

}  // namespace

Attribute IntAttribute(std::string_view name, int64_t value) {
  Attribute attribute = EmptyAttribute(name, onnx::AttributeProto::INT);
  attribute.proto.set_i(value);
  return attribute;
}

Attribute IntsAttribute(std::string_view name, std::span<const int64_t> values) {
  Attribute attribute = EmptyAttribute(name, onnx::AttributeProto::INTS);
  attribute.proto.mutable_ints()->Add(values.begin(), values.end());
  return attribute;
}

Attribute FloatAttribute(std::string_view name, float value) {
  Attribute attribute = EmptyAttribute(name, onnx::AttributeProto::FLOAT);
  attribute.proto.set_f(value);
  return attribute;
}

Attribute FloatsAttribute(std::string_view name, std::span<const float> values) {
  Attribute attribute = EmptyAttribute(name, onnx::AttributeProto::FLOATS);
  attribute.proto.mutable_floats()->Add(values.begin(), values.end());
  return attribute;
}

Attribute StringAttribute(std::string_view name, std::string_view value) {
  Attribute attribute = EmptyAttribute(name, onnx::AttributeProto::STRING);
  attribute.proto.set_s(std::string(value));
  return attribute;
}

Attribute TensorAttribute(std::string_view name, Tensor value) {
  Attribute attribute = EmptyAttribute(name, onnx::AttributeProto::TENSOR);
  attribute.proto.mutable_t();
  attribute.tensors.push_back(std::move(value));
  return attribute;
}

}  // namespace onnxsmith
