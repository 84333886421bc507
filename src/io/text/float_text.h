#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace onnxsmith {

// The fewest digits that read back exactly, laid out as Python does: 1.0, 0.001, 1e-05, inf, nan. A float reads back
// the same whether it is parsed as a float or as a double first.
std::string FloatText(float number);
std::string FloatText(double number);

// A decimal number, or inf, infinity or nan in any case. Nothing for other text, or a number too large for a double.
std::optional<double> ParseFloatText(std::string_view text);

// Rounds to the nearest float; nothing if a finite number would become infinite.
std::optional<float> NarrowToFloat(double number);

}  // namespace onnxsmith
