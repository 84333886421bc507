#pragma once

#include <onnx/onnx_pb.h>

#include <memory>
#include <optional>
#include <string>

#include "graph/model.h"
#include "tensor/dim.h"

namespace onnxsmith {

class Frame;

// The types and shapes of a model's values in every scope. It never refuses: what cannot be known is unknown.
//
// A value is inferred when first asked for, with what it depends on, and then remembered. So making one is free, and it
// stays right through edits that keep the types of existing values; after any other edit, make a new one.
// Declared types fill in only what inference cannot give, and never where they are stale.
class Shapes {
 public:
  // How much of the declarations of outputs and inner values is believed. Exporters leave wrong sizes there.
  enum class Trust { kSizes, kElementTypes };

  explicit Shapes(const Model& model, Trust trust = Trust::kSizes);
  // Sees the body of the local function that `call` calls as it is in that one call. `caller` must outlive it.
  Shapes(Shapes& caller, const Node& call);
  Shapes(const Shapes&) = delete;
  Shapes& operator=(const Shapes&) = delete;
  ~Shapes();

  // Empty if nothing is known. Expressions become dim_params; sizes that are not expressible are left unset.
  onnx::TypeProto TypeOf(const Value& value);
  // kUndefined if it is unknown or no tensor.
  ElementType ElementTypeOf(const Value& value);
  // Nothing if the rank is unknown or it is no tensor.
  std::optional<Dims> DimsOf(const Value& value);
  // Nothing unless every size is constant.
  std::optional<Shape> StaticShapeOf(const Value& value);
  // The elements of a small integer or bool tensor, such as the result of Shape, flat; nothing if they are not traced.
  std::optional<Dims> ContentsOf(const Value& value);
  // Why the node cannot run on the shapes that reach it ("sizes 3 and 4 must be equal"); empty if no reason is known.
  std::string ConflictOf(const Node& node);

 private:
  std::unique_ptr<Frame> frame_;
};

// Rewrites the declared types (outputs and value_info) of whatever depends on Model::stale_values(), drops value_info
// that can no longer be known, and clears the marks. The editor calls it before queries and saves.
void RefreshStaleShapes(Model& model);

}  // namespace onnxsmith
