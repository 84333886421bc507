#include "graph/types.h"

namespace onnxsmith {
namespace {

const onnx::TensorShapeProto* DeclaredShape(const onnx::TypeProto& type) {
  if (type.tensor_type().has_shape()) return &type.tensor_type().shape();
  return type.sparse_tensor_type().has_shape() ? &type.sparse_tensor_type().shape() : nullptr;
}

std::string TensorTypeText(const onnx::TypeProto& type) {
  const onnx::TensorShapeProto* shape = DeclaredShape(type);
  if (shape == nullptr) return Text(NameOf(ElementTypeOf(type)), "[...]");
  std::vector<std::string> sizes;
  for (const onnx::TensorShapeProto::Dimension& dim : shape->dim()) {
    sizes.push_back(dim.has_dim_value()       ? Text(dim.dim_value())
                    : dim.dim_param().empty() ? "?"
                                              : Printable(dim.dim_param()));
  }
  return Text(NameOf(ElementTypeOf(type)), "[", Join(sizes, ","), "]");
}

}  // namespace

onnx::TypeProto TensorType(ElementType type, const Shape& shape) {
  onnx::TypeProto proto;
  proto.mutable_tensor_type()->set_elem_type(type);
  onnx::TensorShapeProto& dims = *proto.mutable_tensor_type()->mutable_shape();
  for (const int64_t size : shape) dims.add_dim()->set_dim_value(size);
  return proto;
}

onnx::TypeProto TensorTypeFromDims(ElementType type, const Json& dims) {
  onnx::TypeProto proto;
  proto.mutable_tensor_type()->set_elem_type(type);
  if (dims.is_null()) return proto;
  onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const Json& size : dims) {
    onnx::TensorShapeProto::Dimension& dim = *shape.add_dim();
    if (size.is_string()) dim.set_dim_param(size.get<std::string>());
    if (size.is_number() && size.get<int64_t>() >= 0) dim.set_dim_value(size.get<int64_t>());
  }
  return proto;
}

Json DimsToJson(const onnx::TypeProto& type) {
  const onnx::TensorShapeProto* shape = DeclaredShape(type);
  if (shape == nullptr) return nullptr;
  Json dims = Json::array();
  for (const onnx::TensorShapeProto::Dimension& dim : shape->dim()) {
    dims.push_back(dim.has_dim_value()       ? Json(dim.dim_value())
                   : dim.dim_param().empty() ? Json()
                                             : Json(dim.dim_param()));
  }
  return dims;
}

ElementType ElementTypeOf(const onnx::TypeProto& type) {
  return ToElementType(type.has_tensor_type() ? type.tensor_type().elem_type() : type.sparse_tensor_type().elem_type());
}

std::string TypeText(const onnx::TypeProto& type) {
  switch (type.value_case()) {
    case onnx::TypeProto::kTensorType:
      return TensorTypeText(type);
    case onnx::TypeProto::kSparseTensorType:
      return Text("sparse<", TensorTypeText(type), ">");
    case onnx::TypeProto::kSequenceType:
      return Text("sequence<", TypeText(type.sequence_type().elem_type()), ">");
    case onnx::TypeProto::kOptionalType:
      return Text("optional<", TypeText(type.optional_type().elem_type()), ">");
    case onnx::TypeProto::kMapType:
      return Text("map<", NameOf(ToElementType(type.map_type().key_type())), ",",
                  TypeText(type.map_type().value_type()), ">");
    case onnx::TypeProto::kOpaqueType:
      return Text("opaque<", Printable(type.opaque_type().name()), ">");
    default:
      return "unknown";
  }
}

}  // namespace onnxsmith
