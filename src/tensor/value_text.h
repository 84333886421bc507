// Values as people type them, and as we print them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/json.h"
#include "tensor/tensor.h"

namespace onnxsmith {

// `[1, 3]`, `(1,3)`, `1, 3`, NumPy's `[[1. 2.] [3. 4.]]` or `array([1, 2])`, `1e-5`, `nan`, `True`, `['a', "b"]`,
// `1+2j`. Gives a scalar or nested arrays; the leaves stay strings, so that no digit is lost before the type is known.
Json ParseValueText(std::string_view text);

// `values` is a scalar, rectangular nested arrays, text for ParseValueText, or `{dtype, base64, shape?}` (a typed
// array). The shape is that of the nesting. Refuses a fraction for an integer type and a number out of range.
// For strings, text that does not start with a bracket is one string.
Tensor TensorFromValues(const Json& values, ElementType type);

// The type that untyped `values` suggest: bool, int64, float32 or string, or that of a typed array.
ElementType NaturalElementType(const Json& values);

// A whole number from JSON or from digits, exactly; nothing for anything else.
std::optional<int64_t> AsInteger(const Json& value);
// Takes "nan", "inf" and "-Infinity" too.
std::optional<double> AsNumber(const Json& value);

// The fewest digits that read back as the same float32 (float64 stays as it is): 0.1 for 0.100000001490116.
double ShortestDecimal(ElementType type, double number);

// Elements `first` to `first + count`, flat. Integers are exact, floats shortest, a complex number is [re, im].
Json ElementsToJson(const Tensor& tensor, uint64_t first, size_t count);
// All elements, nested by shape; a scalar is bare.
Json TensorToJson(const Tensor& tensor);

}  // namespace onnxsmith
