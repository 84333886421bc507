#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "graph/model.h"
#include "tensor/dim.h"

namespace onnxsmith {

// Adds the nodes that compute sizes at run time from the shapes of the model's inputs. They go to the start of the main
// graph, where every scope can read them, and each size is computed once.
class SizeBuilder {
 public:
  explicit SizeBuilder(Model& model);

  // Whether each of its symbols is a size of some input.
  bool CanBuild(const Dim& size) const;
  // An int64 tensor of shape [1].
  Value& Build(const Dim& size);
  // An int64 list. Every size is constant, or can be built.
  Value& BuildList(const Dims& sizes);

 private:
  Value& Add(std::string op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes = {});
  Value& BuildFactor(const Dim::Factor& factor);
  std::optional<std::pair<Value*, int64_t>> FindSymbol(const std::string& name) const;

  Graph* graph_;
  Node* last_added_ = nullptr;
  std::vector<std::pair<Dims, Value*>> built_;
};

}  // namespace onnxsmith
