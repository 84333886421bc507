#include "tensorflow/settle_conditions.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "support/text.h"
#include "tensorflow/tensors.h"

namespace onnxsmith::tensorflow {
namespace {

class ConditionSettler {
 public:
  ConditionSettler(const FrozenGraph& graph, const TensorSet& fed) : graph_(&graph), fed_(&fed) {}

  void Visit(NodeDef& node) {
    const std::vector<std::string> inputs = DataInputs(node);
    if (node.op() == "Merge") {
      VisitMerge(node, inputs);
    } else if (std::any_of(node.input().begin(), node.input().end(),
                           [&](const auto& input) { return IsDead(input); })) {
      Kill(node);
    } else if (node.op() == "Switch" && inputs.size() == 2 && ValueOf(inputs[1])) {
      const bool taken = ValueOf(inputs[1]) == true;
      dead_.insert(WithPort(node.name(), taken ? 0 : 1));
      Remember(node, taken ? 1 : 0, ValueOf(inputs[0]));
      node.set_op("IdentityN");
      node.set_input(1, inputs[0]);
    } else if (IsConst(node) && TypeIsBool(node)) {
      const Tensor tensor = ReadTensor(Attr(node, "value").tensor(), graph_->file());
      if (tensor.element_count() == 1) Remember(node, 0, tensor.Ints()[0] != 0);
    } else if (IsAmong(node.op(), "Identity LogicalNot PlaceholderWithDefault Squeeze") && inputs.size() == 1) {
      if (const auto value = ValueOf(inputs[0])) Remember(node, 0, *value != (node.op() == "LogicalNot"));
    }
  }

 private:
  static bool TypeIsBool(const NodeDef& node) {
    constexpr int kTensorFlowBool = 10;
    return Attr(node, "value").tensor().dtype() == kTensorFlowBool;
  }

  void VisitMerge(NodeDef& node, std::vector<std::string> inputs) {
    std::erase_if(inputs, [&](const std::string& input) { return IsDead(input); });
    if (inputs.empty()) Kill(node);
    if (inputs.size() != 1) return;
    node.set_op("Identity");
    node.clear_input();
    node.add_input(inputs[0]);
    Remember(node, 0, ValueOf(inputs[0]));
  }

  void Kill(NodeDef& node) {
    dead_.insert("^" + node.name());
    node.set_op("NoOp");
  }

  bool IsDead(std::string_view input) const {
    const TensorName name(input);
    if (name.control) return dead_.contains(std::string(input));
    return !fed_->contains(name.ToString()) &&
           (dead_.contains(name.ToString()) || dead_.contains(Text("^", name.node)));
  }

  std::optional<bool> ValueOf(const std::string& tensor) const {
    if (fed_->contains(tensor) || !known_.contains(tensor)) return std::nullopt;
    return true_.contains(tensor);
  }

  void Remember(const NodeDef& node, int port, std::optional<bool> value) {
    if (value.has_value()) known_.insert(WithPort(node.name(), port));
    if (value == true) true_.insert(WithPort(node.name(), port));
  }

  const FrozenGraph* graph_;
  const TensorSet* fed_;
  TensorSet known_;
  TensorSet true_;
  TensorSet dead_;  // Tensors that are never made, and "^node" for nodes that never run.
};

}  // namespace

void SettleConditions(FrozenGraph& graph, const TensorSet& fed) {
  const NodeDefs nodes = graph.AllNodes();
  if (std::none_of(nodes.begin(), nodes.end(), [](const NodeDef* node) { return node->op() == "Switch"; })) return;
  ConditionSettler settler(graph, fed);
  for (const NodeDef* node : graph.Ancestry(nodes, fed, true))
    settler.Visit(graph.MutableProducer(WithPort(node->name(), 0)));
}

}  // namespace onnxsmith::tensorflow
