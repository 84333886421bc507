// Before: a decoder's logits for every position, [batch, tokens, vocabulary]. After: [batch, 1, vocabulary]. The Gather
// goes before the last product where it can, so that the other positions' logits are never computed. In a merged
// decoder it goes into both branches.
#include <algorithm>

#include "edits/processing/steps.h"
#include "graph/types.h"
#include "operators/matching.h"
#include "operators/views.h"

namespace onnxsmith {
namespace {

constexpr int kMostNodesPassed = 16;

// Whether an operand that is broadcast to [batch, tokens, width] is the same at every position.
bool IsSameEverywhere(const Value* operand, Shapes& shapes) {
  const std::optional<Dims> dims = operand != nullptr ? shapes.DimsOf(*operand) : Dims();
  return dims && dims->size() <= 3 && (dims->size() < 2 || (*dims)[dims->size() - 2] == Dim(1));
}

bool HasThreeAxes(const Value* value, Shapes& shapes) {
  return value != nullptr && shapes.DimsOf(*value).value_or(Dims()).size() == 3;
}

bool MultipliesByOneMatrix(const Node& node, Shapes& shapes) {
  if (!HasThreeAxes(node.input(0), shapes)) return false;
  if (IsOneOf(node, "ms:MatMulNBits ms:MatMulBnb4")) return true;
  if (!HasTrait(node, trait::kMatMul) || node.Int("transA", 0) != 0 || node.Int("transBatchA", 0) != 0) return false;
  return std::all_of(node.inputs().begin() + 1, node.inputs().end(), [&](const Value* operand) {
    return operand == nullptr || shapes.DimsOf(*operand).value_or(Dims(3)).size() <= 2;
  });
}

// The input whose positions the node treats one by one, while no other input has positions.
std::optional<size_t> PositionwiseInput(const Node& node, Shapes& shapes) {
  if (node.outputs().size() != 1 || node.input(0) == nullptr || HasTrait(node, trait::kRandom)) return std::nullopt;
  size_t data = 0;
  if (IsOneOf(node, "Softmax LogSoftmax")) {
    if (MixedAxesOf(Operands(node), 3) != std::vector<size_t>{2}) return std::nullopt;
  } else if (IsOneOf(node, "QuantizeLinear DequantizeLinear ms:QuantizeLinear ms:DequantizeLinear")) {
    const bool has_one_scale = node.input(1) != nullptr && shapes.StaticShapeOf(*node.input(1)) == Shape();
    if (!has_one_scale && Operands(node).Axis(3) != 2U) return std::nullopt;
  } else if (!HasTrait(node, trait::kPointwise)) {
    return std::nullopt;
  } else if (HasTrait(node, trait::kBroadcasts)) {
    while (data + 1 < node.inputs().size() && IsSameEverywhere(node.input(data), shapes)) ++data;
  }
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (index != data && !IsSameEverywhere(node.input(index), shapes)) return std::nullopt;
  }
  return HasThreeAxes(node.input(data), shapes) ? std::optional(data) : std::nullopt;
}

// A runtime fuses a DequantizeLinear with the product that reads it, so nothing goes between the two.
Use CutBefore(Node& product, Shapes& shapes) {
  Node* maker = MadeBy(product.input(0), "DequantizeLinear");
  const bool passes =
      maker != nullptr && maker->output()->SoleConsumer() != nullptr && PositionwiseInput(*maker, shapes).has_value();
  return {passes ? maker : &product, 0};
}

// Adds the input of the product that makes an output, or one for each branch. False if there is none, or if something
// else reads what lies between.
bool FindCuts(const Value& output, Shapes& shapes, std::vector<Use>& cuts) {
  if (!output.uses().empty() || output.output_of().size() != 1) return false;
  const Value* value = &output;
  for (int step = 0; step < kMostNodesPassed && value->producer() != nullptr; ++step) {
    Node& node = *value->producer();
    if (node.Is("If")) {
      return std::ranges::all_of(node.Subgraphs(), [&](const Graph* branch) {
        const size_t index = value->output_index();
        return index < branch->outputs().size() && FindCuts(*branch->outputs()[index].value, shapes, cuts);
      });
    }
    if (MultipliesByOneMatrix(node, shapes)) {
      cuts.push_back(CutBefore(node, shapes));
      return true;
    }
    const std::optional<size_t> index = PositionwiseInput(node, shapes);
    if (!index) break;
    value = node.input(*index);
    if (value->SoleConsumer() == nullptr) break;
  }
  return false;
}

void RunKeepLastPosition(Call& call) {
  RaiseOpsetTo(call, 11);
  const FloatOutput output = ChooseTokenOutput(call, "logits");
  if (output.dims[1] == Dim(1)) return;
  const std::string name = output.value->name();
  Graph& main = call.model().graph();
  Shapes shapes(call.model());
  if (std::vector<Use> cuts; FindCuts(*output.value, shapes, cuts)) {
    for (const auto& [node, index] : cuts) {
      StepBuilder builder(node->graph(), node, "last_position");
      node->SetInput(index, &builder.Gather(*node->input(index), 1, {-1}));
      node->output()->MarkStale();
    }
    call.Note(Quoted(name), " now holds the last position alone, and the last product computes no other.");
  } else {
    StepBuilder builder(main, nullptr, "last_position");
    Json dims = output.declared_dims;
    dims[1] = 1;
    const auto port = std::ranges::find(main.outputs(), output.value, &Port::value);
    if (output.value->is_input())
      Refuse(Code::kUnsupported, Quoted(name), " is an input too, so it can have only one shape.");
    Value& last = builder.Gather(*output.value, 1, {-1});
    output.value->Rename(call.model().FreshValueName(name + "_inner"));
    last.Rename(name);
    main.SetOutput(port - main.outputs().begin(), Port(last, TensorTypeFromDims(output.type, dims)));
    call.Note(Quoted(name), " now holds the last position alone. The others are still computed.");
  }
}

const Registration kKeepLastPosition({
    .name = "keepLastPosition",
    .group = "Pre- and post-processing",
    .help = "Makes a decoder give the logits of its last position alone.",
    .parameters = {Optional("output", Kind::kValue, "The output; by default `logits`, or the only one of three axes.")},
    .run = RunKeepLastPosition,
    .details =
        "The output keeps its name and its three axes, so a client that reads the last position needs no change. "
        "In a batch, pad on the left.",
});

}  // namespace
}  // namespace onnxsmith
