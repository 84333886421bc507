// ONNX Runtime's JavaScript API passes only tensors, and only of the common element types. These functions wrap a
// model's other inputs and outputs in tensors that it can pass.
#pragma once

#include <string>
#include <vector>

#include "analysis/shapes.h"
#include "support/json.h"

namespace onnxsmith {

// The type of the tensor that stands for this input: a map that feeds a DictVectorizer is its row of features. Holds
// no tensor type if there is none.
onnx::TypeProto CarriedInputType(const Port& input);

// Makes each input of the main graph take its CarriedInputType, under its own name.
void CarryInputs(Model& model);

// As DimsToJson, but a negative size, which some exporters write for an unknown one, is null.
Json RuntimeDims(const onnx::TypeProto& type);

// The keys that go with the columns of a map carried as a tensor; none for any other value.
std::vector<std::string> KeysOf(const Value& value);

struct CarriedOutput {
  Value* elements = nullptr;
  // Only for a sequence, whose items lie end to end in `elements`: the dims of each item, each followed by -1.
  Value* item_dims = nullptr;
};

// Adds the nodes that turn `value`, of type `type`, into tensors. A ZipMap's maps are the scores that it was given.
CarriedOutput CarryOutput(Value& value, const onnx::TypeProto& type);

}  // namespace onnxsmith
