#include "analysis/shapes/fact.h"

#include <algorithm>
#include <cmath>

#include "analysis/basics.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

std::optional<Dims> ContentsOfTensor(const Tensor& tensor) {
  if (tensor.element_count() > kMostTracedElements) return std::nullopt;
  const ElementType type = tensor.type();
  const bool short_floats = (type == kFloat32 || type == kFloat64) && tensor.rank() <= 1 && tensor.element_count() <= 8;
  if (!(IsInteger(type) || type == kBool || short_floats) || !tensor.readable()) return std::nullopt;
  Dims contents;
  if (short_floats) {
    for (const double number : tensor.Doubles()) {
      if (number != std::floor(number) || std::abs(number) > (1 << 24)) return std::nullopt;
      contents.emplace_back(static_cast<int64_t>(number));
    }
    return contents;
  }
  for (const int64_t number : tensor.Ints()) {
    if (type == kUint64 && number < 0) return std::nullopt;
    contents.emplace_back(number);
  }
  return contents;
}

// Exporters write "?" and "None" for sizes that have nothing to do with each other.
bool IsPlaceholder(const std::string& symbol, const onnx::TensorShapeProto& shape) {
  if (symbol.empty() || symbol == "?" || symbol == "-1") return true;
  const auto same = [&symbol](const auto& dim) { return dim.dim_param() == symbol; };
  return symbol == "None" && std::count_if(shape.dim().begin(), shape.dim().end(), same) > 1;
}

// The same kind of container, with no shapes in it.
onnx::TypeProto WithoutShapes(onnx::TypeProto type) {
  onnx::TypeProto& inner = InnermostType(type);
  if (inner.has_tensor_type()) inner.mutable_tensor_type()->clear_shape();
  return type;
}

}  // namespace

Fact FactOfTensor(const Tensor& tensor) {
  Fact fact{.type = tensor.type(), .constant = tensor};
  const Shape& shape = tensor.shape();
  if (shape.size() > limits::kRank || std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size < 0; })) {
    return fact;
  }
  fact.dims = Dims(shape.begin(), shape.end());
  fact.contents = ContentsOfTensor(tensor);
  return fact;
}

Fact FactOfType(const onnx::TypeProto& type, const std::function<std::optional<Dim>(const std::string&)>& read_symbol) {
  Fact fact;
  if (!type.has_tensor_type()) {
    if (type.value_case() != onnx::TypeProto::VALUE_NOT_SET) fact.container = std::make_shared<onnx::TypeProto>(type);
    return fact;
  }
  fact.type = KnownElementType(type.tensor_type().elem_type());
  const onnx::TensorShapeProto& shape = type.tensor_type().shape();
  if (!type.tensor_type().has_shape() || shape.dim_size() > limits::kRank) return fact;
  Dims& dims = fact.dims.emplace();
  for (const auto& dim : shape.dim()) {
    if (IsFixedSize(dim)) {
      dims.emplace_back(dim.dim_value());
    } else if (const auto known = read_symbol ? read_symbol(dim.dim_param()) : std::nullopt) {
      dims.push_back(*known);
    } else {
      dims.push_back(IsPlaceholder(dim.dim_param(), shape) ? Dim::Unknown() : Dim::Symbol(dim.dim_param()));
    }
  }
  return fact;
}

onnx::TypeProto& InnermostType(onnx::TypeProto& type) {
  onnx::TypeProto* inner = &type;
  while (inner->has_sequence_type() || inner->has_optional_type()) {
    inner = inner->has_sequence_type() ? inner->mutable_sequence_type()->mutable_elem_type()
                                       : inner->mutable_optional_type()->mutable_elem_type();
  }
  return *inner;
}

void WriteDim(const Dim& dim, onnx::TensorShapeProto::Dimension& out) {
  out.clear_value();
  if (const auto size = dim.constant()) {
    if (*size >= 0) out.set_dim_value(*size);
  } else if (dim.is_expressible()) {
    out.set_dim_param(dim.ToString());
  }
}

onnx::TypeProto TypeOfFact(const Fact& fact) {
  if (fact.container) return *fact.container;
  onnx::TypeProto type;
  if (fact.type != kUndefined) type.mutable_tensor_type()->set_elem_type(fact.type);
  if (fact.dims) {
    onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
    for (const Dim& dim : *fact.dims) WriteDim(dim, *shape.add_dim());
  }
  return type;
}

Fact CommonFact(const Fact& left, const Fact& right) {
  Fact common{.type = left.type != kUndefined ? left.type : right.type, .stale = left.stale || right.stale};
  if (left.container || right.container) {
    const bool same = left.container && right.container &&
                      left.container->SerializeAsString() == right.container->SerializeAsString();
    const bool left_leads = left.container && !(right.container && right.container->has_optional_type());
    const auto& either = left_leads ? left.container : right.container;
    common.container = same ? either : std::make_shared<onnx::TypeProto>(WithoutShapes(*either));
    common.type = kUndefined;
    return common;
  }
  if (!left.dims || !right.dims || left.dims->size() != right.dims->size()) return common;
  Dims dims = *left.dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != (*right.dims)[axis]) dims[axis] = Dim::Unknown();
  }
  if (left.dims == right.dims && left.contents == right.contents) common.contents = left.contents;
  common.dims = std::move(dims);
  return common;
}

void FillFromDeclaration(Fact& fact, const onnx::TypeProto& declared) {
  if (fact.container) return;
  const auto expressible = [](const Dim& dim) { return dim.is_expressible(); };
  if (fact.type != kUndefined && fact.dims && std::all_of(fact.dims->begin(), fact.dims->end(), expressible)) return;
  Fact said = FactOfType(declared);
  if (fact.type == kUndefined && !fact.dims) fact.container = said.container;
  if (fact.type == kUndefined) fact.type = said.type;
  if (!fact.dims) {
    // Some writers put an empty shape where they mean that the rank is unknown.
    if (said.dims && !said.dims->empty()) fact.dims = std::move(said.dims);
    return;
  }
  if (!said.dims || said.dims->size() != fact.dims->size()) return;
  for (size_t axis = 0; axis < fact.dims->size(); ++axis) {
    Dim& dim = (*fact.dims)[axis];
    if (!dim.is_expressible() && (*said.dims)[axis].is_expressible()) dim = (*said.dims)[axis];
  }
}

std::optional<size_t> TracedCount(const std::optional<Dims>& dims) {
  if (!dims) return std::nullopt;
  size_t count = 1;
  for (const Dim& dim : *dims) {
    const int64_t size = dim.constant().value_or(-1);
    if (size < 0 || size > static_cast<int64_t>(kMostTracedElements)) return std::nullopt;
    count *= static_cast<size_t>(size);
    if (count > kMostTracedElements) return std::nullopt;
  }
  return count;
}

}  // namespace onnxsmith
