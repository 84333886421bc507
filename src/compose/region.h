#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

// A piece of a model that can stand alone. Its nodes may come from a subgraph and the scopes around it.
struct Region {
  std::vector<Value*> inputs;  // Those to feed.
  std::vector<Value*> outputs;
  std::vector<Node*> nodes;  // In running order.
  std::vector<Value*> initializers;
};

using ValueTest = std::function<bool(const Value&)>;

// Finds regions, each at a cost that follows its own size. Refuses a model with a cycle.
class RegionTracer {
 public:
  explicit RegionTracer(const Model& model);

  // What computes `outputs`, back to the values at which `stops` holds and to the inputs of any graph. Follows what
  // subgraphs read.
  Region Trace(std::vector<Value*> outputs, const ValueTest& stops) const;
  // The same, from exactly the `inputs`, which keep their order. Refuses if it needs another, and names it.
  Region Between(std::span<Value* const> inputs, std::vector<Value*> outputs) const;

  // The model's inputs, then its initializers, then other values in running order. Each stays once.
  void Sort(std::vector<Value*>& values) const;

 private:
  std::vector<uint32_t> node_rank_;
  std::vector<uint32_t> value_rank_;
  std::vector<uint32_t> initializer_rank_;
};

// In order, and each once.
std::vector<Value*> DistinctOutputs(const Graph& graph);
std::vector<std::string> NamesOfValues(std::span<Value* const> values);

}  // namespace onnxsmith
