#include "compose/type_agreement.h"

#include "analysis/basics.h"

namespace onnxsmith {
namespace {

std::optional<Code> NarrowShape(onnx::TensorShapeProto& shape, const onnx::TensorShapeProto& other) {
  if (shape.dim_size() != other.dim_size()) return Code::kShapeMismatch;
  for (int axis = 0; axis < shape.dim_size(); ++axis) {
    auto& dim = *shape.mutable_dim(axis);
    const auto& theirs = other.dim(axis);
    if (IsFixedSize(theirs)) {
      if (IsFixedSize(dim) && dim.dim_value() != theirs.dim_value()) return Code::kShapeMismatch;
      dim.set_dim_value(theirs.dim_value());
    } else if (!IsFixedSize(dim) && dim.dim_param().empty() && !theirs.dim_param().empty()) {
      dim.set_dim_param(theirs.dim_param());
    }
  }
  return std::nullopt;
}

template <typename TensorKind>
std::optional<Code> NarrowTensor(TensorKind& type, const TensorKind& other) {
  if (type.elem_type() == 0) type.set_elem_type(other.elem_type());
  if (other.elem_type() != 0 && type.elem_type() != other.elem_type()) return Code::kTypeMismatch;
  if (!other.has_shape()) return std::nullopt;
  if (type.has_shape()) return NarrowShape(*type.mutable_shape(), other.shape());
  *type.mutable_shape() = other.shape();
  return std::nullopt;
}

// Inside a container a tensor may leave its rank open.
bool HasElementType(const onnx::TypeProto& type) {
  return type.has_tensor_type() ? type.tensor_type().elem_type() != 0 : IsCompleteType(type);
}

}  // namespace

std::optional<Code> NarrowType(onnx::TypeProto& type, const onnx::TypeProto& other) {
  if (other.value_case() == onnx::TypeProto::VALUE_NOT_SET) return std::nullopt;
  if (type.value_case() == onnx::TypeProto::VALUE_NOT_SET) type = other;
  if (type.value_case() != other.value_case()) return Code::kTypeMismatch;
  switch (type.value_case()) {
    case onnx::TypeProto::kTensorType:
      return NarrowTensor(*type.mutable_tensor_type(), other.tensor_type());
    case onnx::TypeProto::kSparseTensorType:
      return NarrowTensor(*type.mutable_sparse_tensor_type(), other.sparse_tensor_type());
    case onnx::TypeProto::kSequenceType:
      return NarrowType(*type.mutable_sequence_type()->mutable_elem_type(), other.sequence_type().elem_type());
    case onnx::TypeProto::kOptionalType:
      return NarrowType(*type.mutable_optional_type()->mutable_elem_type(), other.optional_type().elem_type());
    case onnx::TypeProto::kMapType:
      if (type.map_type().key_type() != other.map_type().key_type()) return Code::kTypeMismatch;
      return NarrowType(*type.mutable_map_type()->mutable_value_type(), other.map_type().value_type());
    default:
      if (type.SerializeAsString() != other.SerializeAsString()) return Code::kTypeMismatch;
      return std::nullopt;
  }
}

bool IsCompleteType(const onnx::TypeProto& type) {
  switch (type.value_case()) {
    case onnx::TypeProto::kTensorType:
      return type.tensor_type().elem_type() != 0 && type.tensor_type().has_shape();
    case onnx::TypeProto::kSparseTensorType:
      return type.sparse_tensor_type().elem_type() != 0 && type.sparse_tensor_type().has_shape();
    case onnx::TypeProto::kSequenceType:
      return HasElementType(type.sequence_type().elem_type());
    case onnx::TypeProto::kOptionalType:
      return HasElementType(type.optional_type().elem_type());
    case onnx::TypeProto::kMapType:
      return HasElementType(type.map_type().value_type());
    default:
      return type.value_case() != onnx::TypeProto::VALUE_NOT_SET;
  }
}

}  // namespace onnxsmith
