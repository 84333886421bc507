// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tensor/tensor.h"

namespace onnxsmith {

// Takes either byte order, Fortran order and fixed-width strings. Numbers stay in `file` until they are read.
// NumPy saves the types of ml_dtypes as nameless bytes, which are read as `nameless` if its size agrees.
Tensor ReadNpy(SourcePtr file, ElementType nameless = kUndefined);

// What precedes the raw_data in a file. Refuses strings and the types that NumPy lacks.
std::string NpyHeader(ElementType type, const Shape& shape);
inline std::string NpyHeader(const Tensor& tensor) { return NpyHeader(tensor.type(), tensor.shape()); }

// In bounded pieces. A type that NumPy lacks is widened to one that holds every value: float32, int8 or uint8.
void WriteNpy(const Tensor& tensor, const std::function<void(std::string_view bytes)>& write);

}  // namespace onnxsmith
