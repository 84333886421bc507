// The float types narrower than float32.
#pragma once

#include <cstdint>

#include "tensor/element_type.h"

namespace onnxsmith {

double DecodeSmallFloat(ElementType type, uint32_t bits);

// Rounds to nearest even. The 16-bit types overflow to infinity; the others saturate.
uint32_t EncodeSmallFloat(ElementType type, double number);

double LargestSmallFloat(ElementType type);

}  // namespace onnxsmith
