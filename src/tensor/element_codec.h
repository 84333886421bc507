// Between numbers and the bytes of raw_data. A complex element is two numbers, real then imaginary.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tensor/element_type.h"

namespace onnxsmith {

// `bytes` holds at least `out.size()` numbers.
void DecodeDoubles(ElementType type, std::string_view bytes, std::span<double> out);
// Exact for integer types; uint64 keeps its bits. Floats are cut toward zero.
void DecodeInts(ElementType type, std::string_view bytes, std::span<int64_t> out);

// As ONNX's Cast: floats round to nearest even, 8- and 4-bit floats saturate, integers are cut toward zero and wrap.
std::string EncodeDoubles(ElementType type, std::span<const double> numbers);
std::string EncodeInts(ElementType type, std::span<const int64_t> numbers);

// What `number` becomes when stored as this float type.
double RoundTo(ElementType type, double number);

// The largest finite magnitude of a float type.
double LargestFinite(ElementType type);

}  // namespace onnxsmith
