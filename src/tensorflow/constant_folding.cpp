// The converter's mappings and the shared evaluator do the computing; this file decides which results count.
#include "tensorflow/constant_folding.h"

#include <algorithm>
#include <map>

#include "graph/constants.h"
#include "tensorflow/translation.h"

namespace onnxsmith::tensorflow {

std::optional<int64_t> IndexOfShapeSlice(const NodeDef& node,
                                         const std::function<std::optional<Tensor>(const std::string&)>& known) {
  const std::vector<std::string> inputs = DataInputs(node);
  if (node.op() != "StridedSlice" || inputs.size() != 4 || IntAttr(node, "shrink_axis_mask") != 1) return std::nullopt;
  for (const std::string_view mask : {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask"}) {
    if (IntAttr(node, mask) != 0) return std::nullopt;
  }
  Ints bounds;
  for (size_t i = 1; i < inputs.size(); ++i) {
    const std::optional<Tensor> bound = known(inputs[i]);
    if (!bound || bound->shape() != Shape{1} || !IsInteger(bound->type())) return std::nullopt;
    bounds.push_back(bound->Ints()[0]);
  }
  if (bounds[0] == INT64_MAX || bounds[1] != bounds[0] + 1 || bounds[2] != 1) return std::nullopt;
  return bounds[0];
}

std::vector<std::pair<std::string, Tensor>> FoldConstants(const FrozenGraph& graph, const TensorSet& outputs) {
  constexpr uint64_t kMostFoldedBytes = uint64_t{64} << 20;
  Translation translation(graph, kMostFoldedBytes);
  const NodeDefs nodes = graph.Ancestry(graph.AllNodes(), {});
  translation.Survey(nodes);

  std::map<std::string, Tensor> values;
  const auto known = [&](const std::string& name) {
    const auto found = values.find(name);
    return found != values.end() ? std::optional(found->second) : std::nullopt;
  };
  const auto may_fold = [&](const NodeDef& node, const std::vector<std::string>& inputs) {
    if (inputs.empty() || OutputCount(node) != 1 || outputs.contains(WithPort(node.name(), 0))) return false;
    if (node.op() == "PlaceholderWithDefault" || node.op().starts_with("Fused")) return false;
    if (graph.Producer(inputs[0]).op() == "Shape" && IndexOfShapeSlice(node, known)) return true;
    return std::all_of(inputs.begin(), inputs.end(), [&](const std::string& input) { return values.contains(input); });
  };
  TensorSet still_read;
  for (const NodeDef* node : nodes) {
    const std::string name = WithPort(node->name(), 0);
    const std::vector<std::string> inputs = DataInputs(*node);
    const Operand* made = IsConst(*node) || may_fold(*node, inputs) ? translation.Find(name) : nullptr;
    if (made != nullptr && made->value->is_initializer()) {
      values.emplace(name, ConstantOf(Arrange(translation.builder(), *made)).value());
    } else {
      still_read.insert(inputs.begin(), inputs.end());
    }
  }
  std::vector<std::pair<std::string, Tensor>> folded;
  for (const auto& [name, tensor] : values) {
    if (still_read.contains(name) && !IsConst(graph.Producer(name))) folded.emplace_back(name, tensor);
  }
  return folded;
}

}  // namespace onnxsmith::tensorflow
