#pragma once

#include <string_view>
#include <vector>

#include "tensorflow/layout.h"

namespace onnxsmith::tensorflow {

// Builds elementwise ONNX operators from text such as "Sub(1,Erf(x))". The operands are x, y, z and w, and broadcast
// together in whatever order they are stored. Numbers take the type of x. Fmod is Mod with the sign of the dividend.
Operand Formula(Builder& b, std::string_view text, const std::vector<Operand>& operands);

}  // namespace onnxsmith::tensorflow
