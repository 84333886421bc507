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
  const Node* softmax;
  std::string reason;
};

struct FuseOptions {
  // ONNX Runtime's operators, and not ONNX's own.
  bool for_runtime;
  // A batch of several must be able to add several tokens to a filled cache.
  bool chunked_batches;
};

struct FuseReport {
  // By operator.
  std::map<std::string, size_t> counts;
  std::vector<UnfusedBlock> unfused;
  // By their text, each with the first node that it applies to.
  std::map<std::string, std::string> warnings;
};

// One walk through the model. Each has its own shapes, since a fused block's are often better known than its parts'.
class Fusion : public FuseOptions {
 public:
  Fusion(Model& model, FuseOptions options, FuseReport& report)
      : FuseOptions(options), shapes(model), report(&report) {}

  Shapes shapes;
  FuseReport* report;

  // Adds and counts a fused operator. Names with "ms:" are of ONNX Runtime's domain.
  Node& Add(NodeBuilder& add, std::string_view name, std::vector<Value*> inputs, std::vector<Attribute> attributes);
  // `text` continues a sentence that begins with the node.
  void WarnOnce(const Node& node, const std::string& text) { report->warnings.try_emplace(text, Describe(node)); }
  // One size of `value` as a list of one. Equal sizes give one value, so that all layers share what is made from it.
  Value& SizeOf(NodeBuilder& add, Value& value, int64_t axis);

 private:
  std::map<const Graph*, std::vector<std::pair<Dim, Value*>>> sizes_;
};

// Each looks at the block that ends in `node`, or for attention has it as its Softmax.
void FuseNormalization(Fusion& fusion, Node& node);
void FuseSkipConnection(Fusion& fusion, Node& node);
void FuseSwish(Fusion& fusion, Node& node);
void FuseRotary(Fusion& fusion, Node& node);
void SpellOutEinsums(Fusion& fusion, Node& node);
void FuseAttention(Fusion& fusion, Node& node);
// `node` is the fused attention.
void JoinProjections(Fusion& fusion, Node& node);

// A constant list of integers.
Value& List(NodeBuilder& add, const Shape& numbers);

// The Shape nodes that read `value` give their part of `shape` instead, which may come later in the graph than they do.
void AnswerShapeReaders(NodeBuilder& add, Value& value, Value& shape);

}  // namespace onnxsmith
