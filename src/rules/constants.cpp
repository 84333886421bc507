#include "rules/constants.h"

#include <algorithm>
#include <cmath>

#include "edits/common/listed_initializers.h"
#include "graph/constants.h"
#include "tensor/compare.h"
#include "tensor/element_codec.h"

namespace onnxsmith::rules {

bool IsNear(double number, double expected, ElementType type) {
  if (number == expected) return true;
  if (!IsFloat(type) || RoundTo(kFloat16, expected) == expected) return false;
  // Models written by hand cut float32 constants at five digits.
  const double tolerance = type == kFloat64 ? 1e-12 : type == kFloat32 ? 2e-5 : type == kFloat16 ? 1e-3 : 8e-3;
  return std::abs(number - expected) <= tolerance * std::abs(expected);
}

std::optional<double> UniformNumberOf(const Tensor& tensor) {
  if (tensor.element_count() == 0 || !tensor.readable()) return std::nullopt;
  if (!IsFloat(tensor.type()) && !IsInteger(tensor.type()) && tensor.type() != kBool) return std::nullopt;
  const double number = tensor.Doubles(0, 1)[0];
  // Most constants differ within the first few elements.
  for (uint64_t first = 0, step = 8; first < tensor.element_count(); first += step, step = 32768) {
    const auto count = static_cast<size_t>(std::min(step, tensor.element_count() - first));
    for (const double other : tensor.Doubles(first, count)) {
      if (other != number) return std::nullopt;
    }
  }
  return number;
}

bool BroadcastsInto(const Shape& shape, const Value& data, Shapes& shapes) {
  if (shape.empty()) return true;
  const auto dims = shapes.DimsOf(data);
  if (!dims || dims->size() < shape.size()) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && (*dims)[dims->size() - shape.size() + axis].constant() != shape[axis]) return false;
  }
  return true;
}

std::optional<double> ScalarFor(const Node& reader, const Value& value, Shapes& shapes) {
  const std::optional<Tensor> tensor = MayBeFed(value) ? std::nullopt : ConstantOf(&value);
  const auto number = tensor ? UniformNumberOf(*tensor) : std::nullopt;
  if (!number || tensor->rank() == 0) return number;
  if (!HasTrait(reader, trait::kBroadcasts)) {
    // A Clip's bounds do not shape its result.
    return tensor->element_count() == 1 && HasTrait(reader, trait::kUnary) && reader.input(0) != &value ? number
                                                                                                        : std::nullopt;
  }
  const auto spans = [&](const Value* other) {
    return other != nullptr && !ConstantOf(other) && BroadcastsInto(tensor->shape(), *other, shapes);
  };
  return std::ranges::any_of(reader.inputs(), spans) ? number : std::nullopt;
}

bool HaveSameElements(const Binding& found, const Binding& expected) {
  const std::optional<Tensor> given = found.Constant();
  const std::optional<Tensor> wanted = expected.Constant();
  if (!given || !wanted || given->element_count() != wanted->element_count()) return false;
  const bool are_tensors = found.form == onnx::AttributeProto::TENSOR && expected.form == found.form;
  if (are_tensors && (given->shape() != wanted->shape() || given->type() != wanted->type())) return false;
  if (IsInteger(given->type()) && IsInteger(wanted->type())) return given->Ints() == wanted->Ints();
  const auto is_number = [](ElementType type) { return IsFloat(type) || IsInteger(type); };
  if (!is_number(given->type()) || !is_number(wanted->type())) return HaveSameContent(*given, *wanted);
  return std::ranges::equal(given->Doubles(), wanted->Doubles(),
                            [&](double left, double right) { return IsNear(left, right, given->type()); });
}

Binding DefaultOf(const onnx::OpSchema* schema, const std::string& name) {
  if (schema == nullptr || !schema->attributes().contains(name)) return {};
  return BindingOf({schema->attributes().at(name).default_value});
}

bool IsDefault(const onnx::OpSchema* schema, const Attribute& attribute) {
  const auto given = BindingOf(attribute).tensor;
  const auto fallback = DefaultOf(schema, attribute.name()).tensor;
  return given && fallback && HaveSameContent(*given, *fallback);
}

}  // namespace onnxsmith::rules
