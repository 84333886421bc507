#include "edits/shapes/trace/growth.h"

#include <algorithm>
#include <unordered_set>

namespace onnxsmith::tracing {

std::vector<Demand> Grower::Plan(size_t index, const FactorsByAxis& axes) {
  for (const auto& [axis, factors] : axes) Push(visit_.node, index, axis, factors);
  while (!pending_.empty()) {
    const Demand next = std::move(pending_.front());
    pending_.pop_front();
    const std::vector<Dims> factors = trace().Of(next.node->input(next.slot)).factors;
    if (next.axis >= factors.size()) visit_.StopUntraceable();
    if (factors[next.axis].empty()) Follow(next);
  }
  return demands_;
}

Dims Grower::DimsOf(const Value* value) const { return trace().Of(value).fact.dims.value_or(Dims()); }

void Grower::Push(const Node& reader, size_t slot, size_t axis, Dims factors) {
  // A Reshape that learns of a further axis says more of the one that they share.
  const auto varying = [this](const Dims& list) {
    return std::count_if(list.begin(), list.end(), [this](const Dim& factor) { return visit_.sizes.Varies(factor); });
  };
  Dims& known = wanted_[{reader.id(), slot}][axis];
  if (varying(factors) <= varying(known)) return;
  known = factors;
  pending_.push_back({&reader, slot, axis, std::move(factors)});
}

void Grower::Settle(Demand demand) {
  std::erase_if(demands_, [&demand](const Demand& earlier) {
    return earlier.node == demand.node && earlier.slot == demand.slot && earlier.axis == demand.axis;
  });
  demands_.push_back(std::move(demand));
}

bool Grower::PushIntoLoop(const Value& value, const Demand& wanted) {
  const Node* loop = value.is_input() ? value.graph().owner() : nullptr;
  if (loop == nullptr) return false;
  const std::vector<Value*> formals = value.graph().FedInputs();
  const auto index = static_cast<size_t>(std::find(formals.begin(), formals.end(), &value) - formals.begin());
  if (DimsOf(loop->input(index)) != DimsOf(&value)) return false;
  Push(*loop, index, wanted.axis, wanted.factors);
  return true;
}

bool Grower::CanBeToldSize(const Node& node, const Demand& wanted) const {
  if (IsOneOf(node, "ConstantOfShape")) return true;
  const Dims input = DimsOf(node.input(0));
  const size_t rank = DimsOf(node.output()).size();
  if (IsOneOf(node, "Expand Tile")) {
    const size_t shifted = wanted.axis + input.size();
    return input.size() <= rank && (shifted < rank || input[shifted - rank] == 1);
  }
  const Dims step = ContentsOf(node.input(2)).value_or(Dims());
  return IsOneOf(node, "Range") && wanted.factors.size() == 1 && step.size() == 1 && step[0].constant() > 0 &&
         ContentsOf(node.input(0));
}

// Each varying factor goes to the axis of the source that has the same elements before it.
bool Grower::PushReshaped(const Node& node, const Dims& result, const Demand& wanted) {
  const Variables& sizes = visit_.sizes;
  const Dims input = DimsOf(node.input(0));
  const FactorsByAxis& all = wanted_[{wanted.node->id(), wanted.slot}];
  Dims factors_in_order;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    const Dims factors = all.contains(axis) ? all.at(axis) : Dims{sizes.Old(result[axis])};
    factors_in_order.insert(factors_in_order.end(), factors.begin(), factors.end());
  }
  Dim before = 1;
  FactorsByAxis placed;
  std::map<size_t, Dim> filled;
  for (const Dim& factor : factors_in_order) {
    const Dim end = before * sizes.Old(factor);
    size_t axis = 0;
    Dim start = 1;
    for (; sizes.Varies(factor) && axis < input.size(); start = start * sizes.Old(input[axis++])) {
      if (DivideExactly(before, start) && DivideExactly(start * sizes.Old(input[axis]), end)) break;
    }
    if (sizes.Varies(factor)) {
      const auto gap = DivideExactly(before, filled.try_emplace(axis, start).first->second);
      if (axis == input.size() || !gap) return false;
      placed[axis].insert(placed[axis].end(), {*gap, factor});
      filled[axis] = end;
    }
    before = end;
  }
  for (auto& [axis, factors] : placed) {
    factors.push_back(FloorDivide(sizes.Old(input[axis]), sizes.Old(Product(factors))));
    Push(node, 0, axis, sizes.TidyFactors(factors));
  }
  return true;
}

bool Grower::PushSources(const Value& value, const Demand& wanted) {
  const Node* node = value.producer();
  if (node == nullptr) return false;
  const Dims result = DimsOf(&value);
  if (HasTrait(*node, trait::kReshapes) && !HasTrait(*node, trait::kUnary)) return PushReshaped(*node, result, wanted);
  std::vector<const Fact*> facts;
  for (const Value* input : node->inputs()) facts.push_back(input != nullptr ? &trace().Original(*input) : nullptr);
  Inference source(*node, facts);
  source.Run();
  const auto flow = AxisFlowOf(source);
  if (!flow || wanted.axis >= flow->outputs[value.output_index()].size()) return false;
  const int label = flow->outputs[value.output_index()][wanted.axis];
  if (label == AxisFlow::kMixed) {
    // A running sum or a triangle is as long as its input.
    const bool same_shape = HasTrait(*node, trait::kKeepsShape) && trace().role().entries_may_mix();
    if (same_shape) Push(*node, 0, wanted.axis, wanted.factors);
    return same_shape;
  }
  bool found = false;
  for (size_t i = 0; i < flow->inputs.size(); ++i) {
    for (size_t from = 0; from < flow->inputs[i].size(); ++from) {
      if (flow->inputs[i][from] != label || (*source.DimsIn(i))[from] != result[wanted.axis]) continue;
      Push(*node, i, from, wanted.factors);
      found = true;
    }
  }
  return found;
}

void Grower::StopIfFed(const Value& value, const Demand& wanted) const {
  if (const Value* fed = FedSourceOf(value, false))
    StopAt(*fed, wanted, "input ", ". Change that input too, with setShapes if its axis is another");
}

void Grower::StopAt(const Value& value, const Demand& wanted, std::string_view kind, std::string_view advice) const {
  const Dim size = Product(wanted.factors);
  const Dims dims = trace().Original(value).dims.value_or(Dims());
  throw Obstacle(Code::kShapeMismatch, visit_.node,
                 Text(Describe(visit_.node), " needs a size of ", Printable(visit_.sizes.Old(size).ToString()),
                      " to fit ", kind, Quoted(value.name()), ' ', DimsText(dims), ", and would get ",
                      Printable(visit_.sizes.New(size).ToString()), advice));
}

const Value* FedSourceOf(const Value& value, bool sizes_count) {
  std::vector<const Value*> pending = {&value};
  std::unordered_set<const Value*> seen = {&value};
  while (!pending.empty()) {
    const Value* next = pending.back();
    pending.pop_back();
    if (next->is_input() && !next->is_initializer() && next->graph().is_main()) return next;
    const Node* node = next->producer();
    std::vector<Value*> reads = node != nullptr ? node->Reads() : std::vector<Value*>();
    if (node != nullptr && !sizes_count && HasTrait(*node, trait::kReadsShape)) continue;
    // A loop's counter runs as far as its first input says.
    if (const Node* loop = next->graph().owner();
        loop != nullptr && next->is_input() && next->graph().inputs()[0].value == next)
      reads = {loop->input(0)};
    for (const Value* read : reads) {
      if (read != nullptr && seen.insert(read).second) pending.push_back(read);
    }
  }
  return nullptr;
}

}  // namespace onnxsmith::tracing
