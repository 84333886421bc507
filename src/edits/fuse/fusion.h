// One run of `fuse`. Each kind of block has a file of its own.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/shapes.h"
#include "edits/common/node_builder.h"
#include "operators/matching.h"

namespace onnxsmith {

struct UnfusedBlock {
  std::string name;
  std::string output;
  // As Describe gives the node.
  std::string description;
  std::string reason;
};

class Fusion {
 public:
  Fusion(Model& model, bool for_runtime) : shapes(model), for_runtime(for_runtime) {}

  Shapes shapes;
  // ONNX Runtime's operators, and not ONNX's own.
  bool for_runtime;
  // By operator.
  std::map<std::string, size_t> counts;
  std::vector<UnfusedBlock> unfused;
  std::vector<std::string> warnings;

  // Adds and counts a fused operator. Names with "ms:" are of ONNX Runtime's domain.
  Node& Add(NodeBuilder& add, std::string_view name, std::vector<Value*> inputs, std::vector<Attribute> attributes);
  // One size of `value` as a list of one. Equal sizes give one value, so that all layers share what is made from it.
  Value& SizeOf(NodeBuilder& add, Value& value, int64_t axis);
  // Call it before each walk from the start of the graph.
  void ForgetSizes() { sizes_.clear(); }

 private:
  std::map<const Graph*, std::vector<std::pair<Dim, Value*>>> sizes_;
};

// Each looks at the block that ends in `node`, or for attention has it as its Softmax.
void FuseNormalization(Fusion& fusion, Node& node);
void FuseSkipConnection(Fusion& fusion, Node& node);
void FuseSwish(Fusion& fusion, Node& node);
void FuseRotary(Fusion& fusion, Node& node);
void FuseAttention(Fusion& fusion, Node& node);

}  // namespace onnxsmith
