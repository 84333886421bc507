#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/shapes.h"

namespace onnxsmith {

// As Shapes, but of a value in a function it tells what holds in every one of the function's calls.
class ShapesInCalls {
 public:
  explicit ShapesInCalls(const Model& model) : model_(model), outside_(model) {}

  onnx::TypeProto TypeOf(const Value& value);
  ElementType ElementTypeOf(const Value& value);
  std::optional<Dims> DimsOf(const Value& value);
  std::optional<Shape> StaticShapeOf(const Value& value);
  // A reason why the node cannot run, in any call; empty if none is known.
  std::string ConflictOf(const Node& node);
  // The same for element types that its operator does not take.
  std::string TypeConflictOf(const Node& node);
  // One for each chain of calls that reaches `graph`, and never none.
  const std::vector<Shapes*>& ViewsOf(const Graph& graph, int depth = 0);

 private:
  const Model& model_;
  Shapes outside_;
  std::vector<std::unique_ptr<Shapes>> inside_;
  std::map<Id, std::vector<Shapes*>> views_;
  std::optional<std::multimap<Id, const Node*>> calls_;
};

}  // namespace onnxsmith
