// When a constant of the model counts as one in a rule.
#pragma once

#include <onnx/defs/schema.h>

#include <optional>
#include <string>

#include "analysis/shapes.h"
#include "rules/pattern.h"

namespace onnxsmith::rules {

// Whether `number`, stored as `type`, stands for `expected`.
bool IsNear(double number, double expected, ElementType type);

// The number that fills a non-empty tensor.
std::optional<double> UniformNumberOf(const Tensor& tensor);

// Whether broadcasting `data` with a tensor of this shape is known to leave its shape as it is.
bool BroadcastsInto(const Shape& shape, const Value& data, Shapes& shapes);

// The number, if `reader` would give the same result with that scalar in place of `value`.
std::optional<double> ScalarFor(const Node& reader, const Value& value, Shapes& shapes);

// Floats are near and all else is equal. An attribute has no shape to compare.
bool HaveSameElements(const Binding& found, const Binding& expected);

// The schema may be null.
Binding DefaultOf(const onnx::OpSchema* schema, const std::string& name);
bool IsDefault(const onnx::OpSchema* schema, const Attribute& attribute);

}  // namespace onnxsmith::rules
