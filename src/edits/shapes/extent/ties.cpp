// How the elements of a node's results depend on sizes: see Ties.
#include <algorithm>

#include "edits/shapes/extent/extent.h"

namespace onnxsmith::tracing::extent {
namespace {

using Kind = Ties::Kind;

Dims FactorsOfAxes(const Visit& visit, size_t index, const std::vector<size_t>& axes) {
  Dims factors;
  for (const size_t axis : axes) {
    const Dims more = FactorsOfAxis(visit, index, axis);
    factors.insert(factors.end(), more.begin(), more.end());
  }
  return visit.sizes.TidyFactors(factors);
}

// Positions count for more than sums, since a weighted sum of positions is a position.
Ties TiesOfOperands(const Visit& visit) {
  Ties joint;
  for (const Ties& ties : visit.ties) {
    if (joint.kind == Kind::kNone || (ties.positional() && !joint.positional())) {
      joint = ties;
    } else if (ties.kind == joint.kind && ties.kind >= Kind::kCells) {
      for (const Dim& factor : ties.factors) {
        if (std::find(joint.factors.begin(), joint.factors.end(), factor) == joint.factors.end())
          joint.factors.push_back(factor);
      }
    }
  }
  return joint;
}

Ties TiesOfProduct(const Visit& visit) {
  const std::optional<std::vector<size_t>> ranks = visit.inference.Ranks();
  if (!ranks || ranks->size() < 2 || ranks->front() == 0) return {};
  std::vector<size_t> summed;
  if (HasTrait(visit.node, trait::kProduct)) {
    summed = {ProductOf(visit.inference, ranks->front(), 2).left.back()};
  } else if (const auto labels = EinsumLabelsOf(visit.inference, *ranks)) {
    for (size_t axis = 0; axis < ranks->front(); ++axis) {
      if (std::count(labels->back().begin(), labels->back().end(), labels->front()[axis]) == 0) summed.push_back(axis);
    }
  }
  const Dims factors = FactorsOfAxes(visit, 0, summed);
  const Ties operands = TiesOfOperands(visit);
  return factors.empty() ? Ties() : operands.positional() ? operands : Ties{Kind::kGathered, factors};
}

Ties TiesOfReduction(const Visit& visit) {
  const auto axes = MixedAxesOf(visit.inference, visit.DimsIn(0).size());
  const Dims factors = FactorsOfAxes(visit, 0, axes.value_or(std::vector<size_t>()));
  if (HasTrait(visit.node, trait::kRetypes)) return {Kind::kIndex, factors};
  if (factors.empty() || visit.ties[0].positional()) {
    Ties ties = visit.ties[0];
    // A sum that is summed again has more terms than its ties say.
    if (ties.kind == Kind::kSum) ties.kind = Kind::kGathered;
    return ties;
  }
  if (IsOneOf(visit.node, "ReduceMax ReduceMin")) return {};
  Ties ties = {visit.node.Is("ReduceSum") ? Kind::kSum : Kind::kGathered, factors};
  if (visit.ties[0].kind == Kind::kSum)
    ties.factors.insert(ties.factors.end(), visit.ties[0].factors.begin(), visit.ties[0].factors.end());
  return ties;
}

}  // namespace

void PassTies(Visit& visit) {
  const Node& node = visit.node;
  if (visit.inference.DimsIn(0) == nullptr || !visit.inference.outputs[0].dims) return;
  const Dims& input = visit.DimsIn(0);
  if (node.Is("Range")) {
    const auto demand = visit.output_demands.find(0);
    visit.result_ties = {Kind::kCells,
                         demand != visit.output_demands.end() ? demand->second : *visit.inference.outputs[0].dims};
  } else if (HasTrait(node, trait::kReduces) || node.Is("CumSum")) {
    visit.result_ties = TiesOfReduction(visit);
  } else if (HasTrait(node, trait::kProduct) || node.Is("Einsum")) {
    visit.result_ties = TiesOfProduct(visit);
  } else if (node.Is("MaxPool")) {
    visit.trace.SetTies(node.output(1), {Kind::kIndex, FactorsOfAxes(visit, 0, AllAxes(input.size()))});
  } else if (node.Is("TopK")) {
    visit.trace.SetTies(node.output(1), {Kind::kIndex, FactorsOfAxes(visit, 0, {visit.Axis()})});
  } else if (node.Is("NonZero")) {
    Dims varying = input;
    std::erase_if(varying, [&visit](const Dim& size) { return !visit.sizes.Varies(size); });
    visit.result_ties = {Kind::kCells, varying};
  } else if (HasTrait(node, trait::kMoves) && !node.Is("Concat")) {
    for (const Value* output : node.outputs()) visit.trace.SetTies(output, visit.ties[0]);
  } else if (node.Is("Concat") || (HasTrait(node, trait::kPointwise) && !HasTrait(node, trait::kGivesBool))) {
    const bool squashes = OperatorOf(node)->family == Family::kActivation && !IsOneOf(node, "Clip Relu");
    if (!squashes) visit.result_ties = TiesOfOperands(visit);
  }
}

}  // namespace onnxsmith::tracing::extent
