// Before: w is a large constant. After: w = ConstantOfShape(w__SHAPE), or with useRange a ramp whose flat element i of
// n is i/n. The model keeps its structure and runs, but its results change.
// Refused: an opset below 9, or below 11 for the ramp.
#include <algorithm>
#include <set>
#include <unordered_set>

#include "edits/common/node_builder.h"
#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "edits/common/wiring.h"
#include "graph/constants.h"
#include "graph/port_lists.h"
#include "graph/rewiring.h"
#include "graph/types.h"
#include "operation/operation.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

class WeightStripper {
 public:
  explicit WeightStripper(Call& call)
      : call_(call), threshold_(call.Integer("threshold")), use_range_(call.Boolean("useRange")) {
    if (threshold_ < 0) Refuse(Code::kBadArgument, "'threshold' cannot be negative.");
  }

  void Strip(Graph& graph) {
    const std::vector<Node*> nodes = graph.Nodes();
    // Chosen before any is stripped, so that the shapes made here are not stripped in their turn.
    std::vector<Value*> weights = graph.Values();
    std::erase_if(weights, [this](const Value* value) { return !IsWeight(*value); });
    if (!weights.empty()) RequireSchema(graph, use_range_ ? "Range" : "ConstantOfShape", "");
    std::erase_if(weights, [&](const Value* value) {
      if (Makes(graph, "Cast", ConstantOf(value)->type())) return false;
      kept_.push_back(value->name());
      return true;
    });
    const std::unordered_set<const Value*> going(weights.begin(), weights.end());
    RemoveInputsIf(graph, [&going](const Value& input) { return going.contains(&input); });
    for (Value* weight : weights) StripWeight(*weight);
    if (call_.Boolean("spareExisting")) return;
    for (Node* node : nodes) {
      if (!node->removed() && OperatorName(*node) == "ConstantOfShape") Refill(*node);
    }
  }

  void Report() {
    if (stripped_ > 0) call_.Note("Stripped ", Counted(stripped_, "weight"), " of ", Counted(bytes_, "byte"), ".");
    if (refilled_ > 0) call_.Note("Changed the fill of ", Counted(refilled_, "older ConstantOfShape node"), ".");
    if (!kept_.empty()) call_.Warn("Kept ", QuotedList(kept_), ": no operator of this opset makes that type.");
  }

 private:
  bool IsWeight(const Value& value) const {
    const std::optional<Tensor> tensor = ConstantOf(&value);
    if (!tensor || tensor->element_count() <= static_cast<uint64_t>(threshold_) || tensor->type() == kString)
      return false;
    const std::set<Use>& uses = value.uses();
    return uses.empty() ||
           !std::all_of(uses.begin(), uses.end(), [](const Use& use) { return use.node->Is("ConstantOfShape"); });
  }

  static bool Makes(const Graph& graph, std::string_view op_type, ElementType type) {
    return AllowsType(RequireSchema(graph, op_type, "")->outputs()[0], type);
  }

  void StripWeight(Value& weight) {
    Graph& graph = weight.graph();
    const Tensor tensor = *ConstantOf(&weight);
    Node* old_node = weight.producer();
    NodeBuilder builder(graph, old_node != nullptr ? old_node : graph.first_node(), weight.name());
    const std::string shape_name = weight.name() + "__SHAPE";
    const Tensor sizes = Tensor::Int64List(tensor.shape());
    Value* shape = nullptr;
    if (old_node != nullptr) {
      shape = &builder.Add("Constant", {}, {TensorAttribute("value", sizes)});
      shape->Rename(call_.model().FreshValueName(shape_name));
    } else {
      shape = &AddConstant(graph, shape_name, sizes);
      if (weight.sparse_initializer()) UpdateDeclaredTypes(weight, TypeOfTensor(tensor));
      RemoveConstant(weight);
    }
    Value& filled = use_range_ ? Ramp(builder, *shape, tensor.type()) : Uniform(builder, *shape, tensor.type());
    HandOver(filled, weight);
    if (old_node != nullptr) old_node->Remove();
    ++stripped_;
    bytes_ += PackedSize(tensor.type(), tensor.element_count());
  }

  void Refill(Node& node) {
    if (node.input(0) == nullptr || node.output() == nullptr || node.HasAttributeReference()) return;
    const Attribute* fill = node.attribute("value");
    const ElementType type = fill != nullptr && !fill->tensors.empty() ? fill->tensors[0].type() : kFloat32;
    if (use_range_) {
      RequireSchema(node.graph(), "Range", "");
      NodeBuilder builder(node);
      builder.Replace(node, Ramp(builder, *node.input(0), type));
    } else {
      node.SetAttribute(FillAttribute(type));
    }
    ++refilled_;
  }

  Attribute FillAttribute(ElementType type) const {
    return TensorAttribute("value", Tensor::Scalar(type, call_.Number("value")).WithShape({1}));
  }

  Value& Uniform(NodeBuilder& builder, Value& shape, ElementType type) const {
    // ONNX Runtime casts to the packed types, but does not fill with them.
    if (TraitsOf(type).bits >= 8 && Makes(builder.graph(), "ConstantOfShape", type)) {
      return builder.Add("ConstantOfShape", {&shape}, {FillAttribute(type)});
    }
    return builder.Cast(builder.Add("ConstantOfShape", {&shape}, {FillAttribute(kFloat32)}), type);
  }

  static Value& Ramp(NodeBuilder& builder, Value& shape, ElementType type) {
    // Narrow types cannot hold the count, so they are made last.
    const ElementType wide = type == kFloat64 ? kFloat64 : kFloat32;
    Value& count = builder.Add("ReduceProd", {&shape}, {IntAttribute("keepdims", 0)});
    Value& zero = builder.Constant("zero", Tensor::Scalar(kInt64, 0));
    Value& one = builder.Constant("one", Tensor::Scalar(kInt64, 1));
    Value& indices = builder.Cast(builder.Add("Range", {&zero, &count, &one}), wide);
    Value& ramp = builder.ReshapeExactly(builder.Add("Div", {&indices, &builder.Cast(count, wide)}), shape);
    return type == wide ? ramp : builder.Cast(ramp, type);
  }

  Call& call_;
  int64_t threshold_;
  bool use_range_;
  uint64_t stripped_ = 0;
  uint64_t refilled_ = 0;
  uint64_t bytes_ = 0;
  std::vector<std::string> kept_;
};

void RunStripWeights(Call& call) {
  WeightStripper stripper(call);
  for (Graph* graph : SearchedGraphs(call)) stripper.Strip(*graph);
  stripper.Report();
}

const Registration kStripWeights({
    .name = "stripWeights",
    .group = "Constants",
    .help = "Replaces large constants by nodes that fill them in, for a small model of the same structure.",
    .parameters =
        {
            Optional("threshold", Kind::kInteger, "Constants with more elements than this are stripped.", "128"),
            Optional("useRange", Kind::kBoolean, "Fill with a ramp from 0 to 1 in place of one value.", "false"),
            Optional("value", Kind::kNumber, "The fill; integer types cut it toward zero.", "0.5"),
            Optional("spareExisting", Kind::kBoolean, "Leave the model's own ConstantOfShape nodes alone.", "false"),
            Optional("scope", Kind::kScope, "Strip only this subgraph or function."),
        },
    .run = RunStripWeights,
    .details = "The model's results change. Every ConstantOfShape gets the fill, older ones too, so stripping again "
               "changes the fill. No weight is read, and strings stay. Needs opset 9, or 11 with useRange.",
});

}  // namespace
}  // namespace onnxsmith
