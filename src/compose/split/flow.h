#pragma once

#include <cstddef>
#include <vector>

#include "compose/constant_nodes.h"
#include "compose/region.h"

namespace onnxsmith {

// The work that a split shares out: the main graph's nodes that reach an output and are not constant.
class Flow {
 public:
  Flow(const Model& model, const RegionTracer& tracer);

  const Model& model() const { return model_; }
  const ConstantNodes& constants() const { return constants_; }
  // In running order.
  const std::vector<Node*>& nodes() const { return nodes_; }
  // The model's outputs, each once.
  const std::vector<Value*>& outputs() const { return outputs_; }
  size_t dead_node_count() const { return dead_node_count_; }

  // Node::Reads, kept for every node that reaches an output.
  const std::vector<Value*>& ReadsOf(const Node& node) const { return reads_[node.id()]; }
  // The node of nodes() that makes `value`; null for inputs, constants and dead values.
  Node* SourceOf(const Value& value) const;

 private:
  const Model& model_;
  ConstantNodes constants_;
  std::vector<Node*> nodes_;
  std::vector<Value*> outputs_;
  std::vector<std::vector<Value*>> reads_;
  std::vector<bool> member_;
  size_t dead_node_count_ = 0;
};

// Each node of a flow in one of `count` parts. No node reads from a later part.
struct Stages {
  size_t count = 0;
  std::vector<size_t> of_node;  // By node id.
};

// One region for each stage. With `relay`, a value that skips a part passes through it.
std::vector<Region> RegionsOfStages(const Flow& flow, const Stages& stages, const RegionTracer& tracer, bool relay);

}  // namespace onnxsmith
