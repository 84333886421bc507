// The proof that each item of a batch gives what it gave alone: no node combines items, and none computes with their
// number.
#include <algorithm>

#include "edits/shapes/batch/batch.h"

namespace onnxsmith::tracing {
namespace batch {
namespace {

// The number of items may only make other sizes.
void CheckUseOfBatchSize(const Visit& visit) {
  const auto traced = [](const Fact& output) {
    return output.contents && std::all_of(output.contents->begin(), output.contents->end(), IsTraced);
  };
  const Node& node = visit.node;
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    if (!visit.sizes.AnyVaries(visit.inputs[i].fact.contents) || ReadsAsSizes(node, i) ||
        HasTrait(node, trait::kReadsShape))
      continue;
    // Joining a size with a number that is not traced leaves the size in its place.
    if ((node.Is("Concat") && visit.inference.outputs[0].contents) || (node.Is("CastLike") && i == 1)) continue;
    if (!std::all_of(visit.inference.outputs.begin(), visit.inference.outputs.end(), traced)) StopCounting(visit);
  }
}

// A kept batch axis shifts the others, which only operators that count from the right do not notice.
bool CountsFromTheRight(const Visit& visit, size_t index) {
  const Node& node = visit.node;
  const Inference& operands = visit.inference;
  if (HasTrait(node, trait::kPointwise)) return operands.opset() >= 7 || !operands.IsGiven("axis");
  if (IsOneOf(node, "MatMul")) return index == 0 && visit.DimsIn(1).size() == 2;
  if (IsOneOf(node, "QuantizeLinear DequantizeLinear")) {
    const bool one_scale = Product(visit.DimsIn(1)) == 1;
    return index == 0 && operands.Int("block_size", 0) == 0 && (one_scale || operands.Int("axis", 1) < 0);
  }
  if (index > 0 || !IsOneOf(node, "Softmax LogSoftmax LayerNormalization TopK ArgMax")) return false;
  const bool first_by_default = OperatorOf(node)->family == Family::kActivation && operands.opset() < 13;
  return operands.Int("axis", first_by_default ? 1 : OperatorOf(node)->axis) < 0;
}

void MatchLabelledAxes(Visit& visit, const AxisFlow& flow, int label, const Dims& wanted) {
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    for (size_t axis = 0; axis < visit.inputs[i].factors.size(); ++axis) {
      const Dims& have = visit.inputs[i].factors[axis];
      if (flow.inputs[i][axis] != label || have == wanted) continue;
      const Dim& size = visit.DimsIn(i)[axis];
      if (have.empty()) {
        if (size == 1 && flow.broadcasts) continue;
        if (size == visit.sizes.Old(Product(wanted))) visit.Grow(i, {{axis, wanted}});
      } else if (flow.broadcasts && have.size() == 1 && OldBatch(visit) == 1) {
        // It was broadcast from 1, and must now be repeated within each item.
        visit.trace.Raise({{&visit.node, i, axis, wanted}});
      }
      visit.Stop("would pair entries of different items, as its inputs hold them in different places");
    }
  }
}

void CheckItemsStayApart(const Visit& visit, const AxisFlow& flow, const FactorsByLabel& passing) {
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    const auto axis = visit.inputs[i].FirstVaryingAxis();
    if (axis && flow.inputs[i][*axis] == AxisFlow::kMixed) visit.StopMixing();
  }
  for (size_t i = 0; !passing.empty() && i < flow.outputs.size(); ++i) {
    const bool exempt =
        visit.node.output(i) == nullptr || !visit.node.output(i)->is_read() || visit.inference.outputs[i].container;
    const bool shared_range = i > 0 && visit.node.Is("DynamicQuantizeLinear");
    if (!exempt && !shared_range &&
        std::count(flow.outputs[i].begin(), flow.outputs[i].end(), passing.begin()->first) != 1)
      visit.StopMixing();
  }
}

class Items final : public Role {
 public:
  explicit Items(bool shared_ranges) : shared_ranges_(shared_ranges) {}

  bool entries_may_mix() const override { return false; }
  std::span<const Step> steps() const override { return Steps(); }

  void Inspect(Visit& visit) const override {
    CheckUseOfBatchSize(visit);
    for (size_t i = 0; i < visit.inputs.size(); ++i) {
      if (visit.inputs[i].lifted && !OnlyReshapes(visit) && !CountsFromTheRight(visit, i))
        visit.Stop("reads a value from which the batch axis was squeezed away");
    }
  }

  void Pair(Visit& visit, AxisFlow& flow, FactorsByLabel& passing) const override {
    const std::optional<size_t> axis = visit.inputs[0].FirstVaryingAxis();
    if (shared_ranges_ && axis && visit.node.Is("DynamicQuantizeLinear") && *axis < flow.outputs[0].size()) {
      flow.inputs[0][*axis] = flow.outputs[0][*axis] = 0;
      passing[0] = visit.inputs[0].factors[*axis];
    }
    if (passing.size() > 1) visit.StopMixing();
    if (!passing.empty()) MatchLabelledAxes(visit, flow, passing.begin()->first, passing.begin()->second);
    CheckRequirements(visit);
    CheckItemsStayApart(visit, flow, passing);
    visit.result_step = StepOfResult(visit);
  }

  Dims FactorsOfNewAxis(Visit& visit, size_t axis, const Dim& size) const override {
    if (!IsOneOf(visit.node, "Expand ConstantOfShape Tile Range")) StopCounting(visit);
    // The new axis is the same all along, so any order of its factors is right.
    const std::vector<Dims> seen = visit.trace.SeenFactorsOf(size);
    if (!seen.empty()) return seen[visit.trace.ChooseAny(visit.node, Text("order-", axis), seen.size())];
    const auto rest = DivideExactly(size, Batch(visit));
    if (!rest || visit.sizes.Varies(*rest)) StopCounting(visit);
    return visit.sizes.TidyFactors({Batch(visit), *rest});
  }

  std::vector<Demand> PlanGrowth(Visit& visit, size_t index, const FactorsByAxis& axes) const override {
    return batch::PlanGrowth(visit, index, axes);
  }

  void Widen(Visit& visit, size_t index, const FactorsByAxis& axes) const override {
    for (const auto& [axis, factors] : axes) MeetDemand(visit, index, axis, factors);
  }

 private:
  bool shared_ranges_;
};

}  // namespace

BatchPlace PlaceOfBatch(const Variables& sizes, const Dims& factors) {
  return {sizes.Varies(factors.front()) ? Dim(1) : factors.front(),
          sizes.Varies(factors.back()) ? Dim(1) : factors.back()};
}

}  // namespace batch

const Role& BatchRole(bool shared_ranges) {
  static const batch::Items kApart(false);
  static const batch::Items kSharing(true);
  return shared_ranges ? kSharing : kApart;
}

}  // namespace onnxsmith::tracing
