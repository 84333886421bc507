#include "edits/quantize/layers.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/constants.h"
#include "operators/traits.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

// Smaller tables are more likely to hold anchors or other exact numbers than embeddings, and save nothing.
constexpr uint64_t kLeastTableElements = 4096;
constexpr int64_t kLeastTableWidth = 16;
constexpr uint64_t kMostWeightElements = uint64_t{1} << 30;

bool IsFloatConstant(const Value* value) {
  const std::optional<Tensor> tensor = ConstantOf(value);
  return tensor && IsFloat(tensor->type()) && TraitsOf(tensor->type()).bits >= 16;
}

// The constant behind a product's second factor, and whether a Transpose lies between.
std::pair<Value*, bool> FactorOf(const Node& product) {
  Value* factor = product.input(1);
  const Node* maker = factor != nullptr ? factor->producer() : nullptr;
  const bool flips =
      maker != nullptr && maker->Is("Transpose") && maker->Ints("perm").value_or(Shape{1, 0}) == Shape{1, 0};
  return {flips ? maker->input(0) : factor, flips};
}

class LayerFinder {
 public:
  LayerFinder(QuantizeMode mode, Shapes& shapes) : mode_(mode), shapes_(&shapes) {}

  void Consider(Node& node) {
    const std::string_view name = OperatorName(node);
    if (node.output() == nullptr || node.input(0) == nullptr || node.input(1) == nullptr) return;
    if (name == "MatMul" || name == "Gemm") return ConsiderProduct(node);
    if (name == "Gather") return ConsiderTable(node);
    if (name.empty() || OperatorOf(node)->family != Family::kLayer || HasTrait(node, trait::kRetypes) ||
        !IsFloatConstant(node.input(1))) {
      return;
    }
    if (name != "Conv") return Skip(node, Text("no mode quantizes ", node.op_type()));
    if (mode_ != QuantizeMode::kStatic) return Skip(node, "only the static mode quantizes convolutions");
    const Shape shape = ConstantOf(node.input(1))->shape();
    const int64_t groups = node.Int("group", 1);
    if (shape.size() >= 3 && groups >= 1 && shape.front() % groups == 0)
      Add(node, Layer::Kind::kConvolution, *node.input(1), true);
  }

  FoundLayers Finish() {
    Group();
    std::set<const Value*> tables;
    std::set<const Value*> factors;
    for (const Layer& layer : found_.layers) {
      if (layer.matrix.by_columns && layer.matrix.factor == 1)
        (layer.kind == Layer::Kind::kEmbedding ? tables : factors).insert(layer.constant);
    }
    for (Layer& layer : found_.layers) {
      layer.tied = layer.matrix.by_columns && layer.matrix.factor == 1 && tables.contains(layer.constant) &&
                   factors.contains(layer.constant);
    }
    return std::move(found_);
  }

 private:
  void Skip(const Node& node, std::string reason) { found_.skipped.push_back({&node, std::move(reason)}); }

  void ConsiderProduct(Node& node) {
    const auto [constant, flipped] = FactorOf(node);
    if (!IsFloatConstant(constant)) {
      if (IsFloatConstant(node.input(0))) Skip(node, "its weights are the first factor");
      return;
    }
    if (ConstantOf(constant)->rank() != 2) return Skip(node, "its weights are not one matrix");
    if (node.Int("transA", 0) != 0) return Skip(node, "it transposes its input");
    if (ConstantOf(node.input(0))) return Skip(node, "both factors are constant, which simplify folds");
    if (Layer* layer = Add(node, Layer::Kind::kProduct, *constant, flipped != (node.Int("transB", 0) != 0)))
      layer->matrix.factor = node.Float("alpha", 1);
  }

  void ConsiderTable(Node& node) {
    if (!IsFloatConstant(node.input(0)) || ConstantOf(node.input(1))) return;
    const Tensor table = *ConstantOf(node.input(0));
    if (table.rank() == 2 && node.Int("axis", 0) % 2 == 0 && table.element_count() >= kLeastTableElements &&
        table.shape()[1] >= kLeastTableWidth) {
      Add(node, Layer::Kind::kEmbedding, *node.input(0), true);
    }
  }

  Layer* Add(Node& node, Layer::Kind kind, Value& constant, bool by_columns) {
    const Tensor tensor = *ConstantOf(&constant);
    const char* obstacle = nullptr;
    if (tensor.element_count() == 0 || tensor.element_count() > kMostWeightElements)
      obstacle = "its weights are empty, or more than 2^30";
    if (tensor.type() != kFloat32 && tensor.type() != kFloat16) obstacle = "its weights are not float32 or float16";
    // An input of an open size is meant to be fed.
    if (!shapes_->StaticShapeOf(constant)) obstacle = "its weights are only the default of an input";
    if (obstacle != nullptr) {
      Skip(node, obstacle);
      return nullptr;
    }
    return &found_.layers.emplace_back(Layer{&node, kind, &constant, MatrixOf(tensor, by_columns)});
  }

  // Joins the products that share an input or their weights, directly or through others.
  void Group() {
    std::vector<size_t> leaders;
    const auto leader_of = [&leaders](size_t index) {
      while (leaders[index] != index) index = leaders[index] = leaders[leaders[index]];
      return index;
    };
    std::map<std::pair<const Value*, size_t>, size_t> first_user;
    for (const Layer& layer : found_.layers) {
      const size_t index = leaders.size();
      leaders.push_back(index);
      if (layer.kind != Layer::Kind::kProduct) continue;
      for (const auto& key : {std::pair<const Value*, size_t>(&layer.input(), layer.matrix.depth),
                              std::pair<const Value*, size_t>(layer.constant, layer.matrix.by_columns ? 1 : 0)}) {
        const size_t other = leader_of(first_user.try_emplace(key, index).first->second);
        const size_t own = leader_of(index);
        leaders[std::max(own, other)] = std::min(own, other);
      }
    }
    for (size_t index = 0; index < leaders.size(); ++index) {
      const size_t leader = leader_of(index);
      found_.layers[index].group = leader == index ? found_.group_count++ : found_.layers[leader].group;
    }
  }

  QuantizeMode mode_;
  Shapes* shapes_;
  FoundLayers found_;
};

void CollectNodes(const Graph& graph, std::vector<Node*>& nodes) {
  for (Node* node : graph.Nodes()) {
    for (const Graph* subgraph : node->Subgraphs()) {
      if (HasTrait(*node, trait::kRunsBodies)) CollectNodes(*subgraph, nodes);
    }
    nodes.push_back(node);
  }
}

}  // namespace

std::vector<Node*> QuantizableNodes(const Graph& graph) {
  std::vector<Node*> nodes;
  CollectNodes(graph, nodes);
  return nodes;
}

FoundLayers FindLayers(const Model& model, QuantizeMode mode, Shapes& shapes) {
  LayerFinder finder(mode, shapes);
  for (Node* node : QuantizableNodes(model.graph())) finder.Consider(*node);
  return finder.Finish();
}

}  // namespace onnxsmith
