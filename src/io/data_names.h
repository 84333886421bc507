// What a save calls its data files.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace onnxsmith {

enum class DataLayout {
  kOneFile,  // m.onnx.data, or where that is taken m.onnx.1.data, m.onnx.2.data, ...
  kSpread,   // m.onnx_data, m.onnx_data_1, ..., as transformers.js expects; or m.onnx.1_data, m.onnx.1_data_1, ...
};

// The name of the first data file of `model_name`, such that neither it nor a later one is among `taken`.
std::string UnusedDataName(std::string_view model_name, DataLayout layout, const std::set<std::string>& taken);

// `first`, then `first_1`, `first_2`, ...
std::string NthDataName(std::string_view first, size_t index);

// Whether a save may remove this data file of the model that it replaces: only one with a name that a save gives, in
// either layout. Whoever removes it must know that no other model reads it.
bool IsOwnDataName(std::string_view model_name, std::string_view location);

}  // namespace onnxsmith
