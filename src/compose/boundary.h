#pragma once

#include <onnx/onnx_pb.h>

#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/shapes.h"
#include "compose/given_types.h"
#include "compose/region.h"

namespace onnxsmith {

// Declares the inputs and outputs of regions. The model's own keep their declarations; others get their inferred type,
// completed by what the user gave. Nothing is guessed.
class Boundary {
 public:
  Boundary(const Model& model, GivenTypes given);

  onnx::ValueInfoProto AsInput(const Value& value);
  onnx::ValueInfoProto AsOutput(const Value& value);
  // Refuses a given type that contradicts the inferred one.
  onnx::TypeProto TypeOf(const Value& value);

  // The inputs and outputs that are new and whose element type or rank is unknown.
  std::vector<Value*> Untyped(const Region& region);
  // Refuses if there are any, and says how to give their types.
  void RequireTypes(const Region& region);

  Shapes& shapes() { return shapes_; }

 private:
  using Ports = std::unordered_map<const Value*, const Port*>;

  onnx::ValueInfoProto Declare(const Value& value, const Ports& ports);

  Shapes shapes_;
  GivenTypes given_;
  Ports inputs_;
  Ports outputs_;
};

}  // namespace onnxsmith
