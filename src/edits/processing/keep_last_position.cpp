// Before: a decoder's logits for every position, [batch, tokens, vocabulary]. After: [batch, 1, vocabulary]. The Gather
// goes before the last product where it can, so that the other positions' logits are never computed.
#include <algorithm>

#include "edits/processing/steps.h"
#include "graph/types.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

constexpr int kMostNodesPassed = 16;

bool HasRankUpTo(const Value* value, size_t most, Shapes& shapes) {
  const std::optional<Dims> dims = value != nullptr ? shapes.DimsOf(*value) : Dims();
  return dims && dims->size() <= most;
}

// The input whose positions the node treats one by one, while no other input has positions.
std::optional<size_t> PositionwiseInput(const Node& node, Shapes& shapes) {
  const bool multiplies = node.Is("MatMul") || OperatorName(node) == "ms:MatMulNBits";
  if (node.outputs().size() != 1 || HasTrait(node, trait::kRandom)) return std::nullopt;
  if (!multiplies && !HasTrait(node, trait::kPointwise)) return std::nullopt;
  const size_t data = !multiplies && HasRankUpTo(node.input(0), 1, shapes) ? 1 : 0;
  if (node.input(data) == nullptr || shapes.DimsOf(*node.input(data)).value_or(Dims()).size() != 3) return std::nullopt;
  if (multiplies)
    return !node.Is("MatMul") || HasRankUpTo(node.input(1), 2, shapes) ? std::optional(data) : std::nullopt;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (index != data && !HasRankUpTo(node.input(index), 1, shapes)) return std::nullopt;
  }
  return data;
}

// The input of the product that makes the logits, if nothing else reads what lies between.
std::optional<Use> InputOfLastProduct(const Value& logits, Shapes& shapes) {
  const Value* value = &logits;
  if (!logits.uses().empty()) return std::nullopt;
  for (int step = 0; step < kMostNodesPassed && value->producer() != nullptr; ++step) {
    Node& node = *value->producer();
    const std::optional<size_t> index = PositionwiseInput(node, shapes);
    if (!index) break;
    if (!HasTrait(node, trait::kPointwise)) return Use{&node, *index};
    value = node.input(*index);
    if (value->SoleConsumer() == nullptr) break;
  }
  return std::nullopt;
}

void RunKeepLastPosition(Call& call) {
  RaiseOpsetTo(call, 11);
  const FloatOutput output = ChooseOutput(call, "output", "logits", 3);
  if (output.dims[1] == Dim(1)) return;
  const std::string name = output.value->name();
  Graph& main = call.model().graph();
  Shapes shapes(call.model());
  if (const std::optional<Use> use = InputOfLastProduct(*output.value, shapes)) {
    StepBuilder builder(main, use->node, "last_position");
    use->node->SetInput(use->index, &builder.Gather(*use->node->input(use->index), 1, {-1}));
    use->node->output()->MarkStale();
    call.Note(Quoted(name), " now holds the last position alone, and ", Describe(*use->node), " computes no other.");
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
