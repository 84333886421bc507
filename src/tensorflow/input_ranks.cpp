#include "tensorflow/input_ranks.h"

#include <algorithm>

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

bool IsElementwise(const NodeDef& node) {
  const std::span<const Mapping> rows = ElementwiseMappings();
  return std::any_of(rows.begin(), rows.end(),
                     [&node](const Mapping& row) { return IsAmong(node.op(), row.operators); });
}

// The node behind the Identity that freezing leaves on a variable.
const NodeDef& SourceOf(const FrozenGraph& graph, const std::string& tensor) {
  const NodeDef& node = graph.Producer(tensor);
  return node.op() == "Identity" && !node.input().empty() ? graph.Producer(node.input(0)) : node;
}

Shape ShapeOfConst(const NodeDef& node) {
  return IsConst(node) ? ReadShape(Attr(node, "value").tensor().tensor_shape()).value_or(Shape()) : Shape();
}

// The rank that a node which is not elementwise wants of its first input. Most take a batch of rows.
size_t RankWantedBy(const FrozenGraph& graph, const NodeDef& node) {
  const std::string& op = node.op();
  if (op.find("3D") != std::string::npos) return 5;
  for (const std::string_view part : {"Conv2", "Pool", "BatchNorm", "LRN", "Resize", "Space", "ImagePatches"}) {
    if (op.find(part) != std::string::npos) return 4;
  }
  if (op.starts_with("BatchMatMul")) return 3;
  const std::vector<std::string> inputs = DataInputs(node);
  // These have an entry for each axis in their second input.
  if (inputs.size() > 1 && IsAmong(op, "MirrorPad Pad PadV2 Slice Tile Transpose")) {
    const Shape list = ShapeOfConst(SourceOf(graph, inputs[1]));
    if (!list.empty()) return static_cast<size_t>(std::clamp<int64_t>(list[0], 0, 8));
  }
  return 2;
}

}  // namespace

size_t LikelyRank(const FrozenGraph& graph, const NodeDefs& nodes, const std::string& input) {
  // The input, and what is made of it and constants alone, element by element.
  TensorSet alike = {input};
  size_t widest_constant = 1;
  std::optional<size_t> wanted;
  bool scales_other_data = false;
  for (const NodeDef* node : nodes) {
    const std::vector<std::string> inputs = DataInputs(*node);
    if (std::none_of(inputs.begin(), inputs.end(), [&alike](const std::string& one) { return alike.contains(one); }))
      continue;
    if (!IsElementwise(*node)) {
      if (alike.contains(inputs[0]) && !IsAmong(node->op(), "Rank Shape Size"))
        wanted = std::max(wanted.value_or(0), RankWantedBy(graph, *node));
      continue;
    }
    bool meets_result = false;
    for (const std::string& other : inputs) {
      const NodeDef& source = SourceOf(graph, other);
      widest_constant = std::max(widest_constant, ShapeOfConst(source).size());
      meets_result = meets_result || (!alike.contains(other) && !IsConst(source) && !IsPlaceholder(source));
    }
    scales_other_data = scales_other_data || meets_result;
    if (!meets_result) alike.insert(WithPort(node->name(), 0));
  }
  // A keep probability or a temperature only ever meets what was computed from other inputs.
  return wanted ? *wanted : scales_other_data ? 0 : widest_constant;
}

}  // namespace onnxsmith::tensorflow
