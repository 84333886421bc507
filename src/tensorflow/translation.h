#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tensorflow/frozen_graph.h"
#include "tensorflow/layout.h"

namespace onnxsmith::tensorflow {

// What is known of a tensor's type.
struct TensorFacts {
  ElementType type = kUndefined;
  std::optional<Shape> shape;  // -1 for an unknown size.
};

// Converts nodes one by one into a new model, and remembers what each TensorFlow tensor became.
// Tensors are named with their ports.
class Translation {
 public:
  // Enough for shapes and per-channel numbers. Folding weights is left to Simplify.
  static constexpr uint64_t kSmallFoldBytes = uint64_t{32} << 10;

  explicit Translation(const FrozenGraph& graph, uint64_t fold_bytes = kSmallFoldBytes);

  const FrozenGraph& graph() const { return *graph_; }
  Builder& builder() { return builder_; }
  Model& model() { return *model_; }
  // Ends the translation.
  std::unique_ptr<Model> TakeModel() { return std::move(model_); }

  // Makes it an input of the model, whatever its producer is.
  void Feed(const std::string& tensor, const onnx::TypeProto& type);
  // Its inputs must be fed or converted. A refusal names the node.
  void Convert(const NodeDef& node);
  // Converts all that it can of `roots` and their ancestors, to learn types, shapes and constants. What does not
  // convert is fed instead, so the model is of no further use.
  void Survey(const NodeDefs& roots);

  // Null if it was neither fed nor made.
  const Operand* Find(const std::string& tensor) const;
  const Operand& Get(const std::string& tensor) const;
  std::vector<Operand> InputsOf(const NodeDef& node) const;
  // The node that makes `reader`'s first input, if that is one of the space-separated `ops` and the input is not fed.
  // Null gives null.
  const NodeDef* Feeder(const NodeDef* reader, std::string_view ops) const;
  // What was inferred, and failing that what the graph declares.
  TensorFacts FactsOf(const std::string& tensor);

 private:
  TensorFacts DeclaredFacts(const std::string& tensor) const;
  void Record(const std::string& tensor, Operand made, Id first_new_value);

  const FrozenGraph* graph_;
  std::unique_ptr<Model> model_;
  Builder builder_;
  std::unordered_map<std::string, Operand> tensors_;
};

}  // namespace onnxsmith::tensorflow
