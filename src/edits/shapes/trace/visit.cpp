// What holds for every operator: varying axes pass along its AxisFlow, and the sizes that it needs equal stay equal.
#include "edits/shapes/trace/visit.h"

#include <algorithm>

#include "analysis/shapes/rules.h"
#include "graph/constants.h"

namespace onnxsmith {
namespace {

bool ReadsAsSizes(const Node& node, size_t index) {
  if (node.Is("ConstantOfShape") || node.Is("Range") || node.Is("Shape") || node.Is("Size")) return true;
  if (node.Is("Slice")) return index == 1 || index == 2;
  if (node.Is("Resize")) return index == 3;
  return index == 1 && (node.Is("Reshape") || node.Is("Expand") || node.Is("Tile") || node.Is("Split") ||
                        node.Is("AffineGrid") || node.Is("CastLike"));
}

// The model ran at the old sizes and is meant to run at the new ones, so a number such as H-2 is a size if it is one at
// both.
void BoundSizes(const Variables& sizes, std::optional<Dims>& dims) {
  if (!dims) return;
  for (Dim& dim : *dims) {
    if (!sizes.Varies(dim) || dim.LooksLikeSize()) continue;
    if (sizes.Old(dim).constant().value_or(0) >= 0 && sizes.New(dim).constant().value_or(0) >= 0) dim = dim.AtLeast(0);
  }
}

std::vector<Traced> TracedInputs(Trace& trace, const Node& node) {
  std::vector<Traced> inputs;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    Fact& fact = inputs.emplace_back(trace.Of(node.input(i))).fact;
    BoundSizes(trace.sizes(), fact.dims);
    BoundSizes(trace.sizes(), fact.contents);
    // Each element of a list that is not traced gets one identity, so that a list that stays the same compares equal.
    if (!ReadsAsSizes(node, i) || fact.contents || fact.type != kInt64 || node.Is("Shape") || node.Is("Size")) continue;
    FillContents(fact, [](const Shape&) { return Dim::UnknownNumber(); });
  }
  return inputs;
}

std::vector<const Fact*> FactsOfInputs(const Node& node, const std::vector<Traced>& inputs) {
  std::vector<const Fact*> facts;
  for (size_t i = 0; i < inputs.size(); ++i) facts.push_back(node.input(i) != nullptr ? &inputs[i].fact : nullptr);
  return facts;
}

// An item's result must not depend on how many items there are, so their count may only make other sizes.
void CheckUseOfBatchSize(const Visit& visit) {
  const auto traced = [](const Fact& output) {
    return output.contents && std::all_of(output.contents->begin(), output.contents->end(), IsTraced);
  };
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    if (!visit.sizes.AnyVaries(visit.inputs[i].fact.contents) || ReadsAsSizes(visit.node, i)) continue;
    // Joining a size with a number that is not traced leaves the size in its place.
    if (visit.node.Is("Concat") && visit.inference.outputs[0].contents) continue;
    if (!std::all_of(visit.inference.outputs.begin(), visit.inference.outputs.end(), traced))
      visit.Stop("computes with the number of items");
  }
}

// A kept batch axis shifts the others, which only operators that count from the right do not notice.
void CheckLiftedInputs(const Visit& visit) {
  const Node& node = visit.node;
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    if (!visit.inputs[i].lifted || HasTrait(node, trait::kPointwise) || node.Is("QuantizeLinear") ||
        node.Is("DequantizeLinear"))
      continue;
    if (node.Is("MatMul") && i == 0 && visit.DimsIn(1).size() == 2) continue;
    const bool softmax = node.Is("Softmax") || node.Is("LogSoftmax");
    const bool last_by_default =
        (softmax && visit.inference.opset() >= 13) || node.Is("LayerNormalization") || node.Is("TopK");
    if ((softmax || last_by_default || node.Is("ArgMax")) && visit.inference.Int("axis", last_by_default ? -1 : 0) < 0)
      continue;
    visit.Stop("reads a value from which the batch axis was squeezed away");
  }
}

// The factors that pass along each label.
std::map<int, Dims> GatherLabels(const Visit& visit, const AxisFlow& flow) {
  std::map<int, Dims> passing;
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    for (size_t axis = 0; axis < visit.inputs[i].factors.size(); ++axis) {
      const Dims& factors = visit.inputs[i].factors[axis];
      const int label = flow.inputs[i][axis];
      if (factors.empty() || label == AxisFlow::kMixed || label == AxisFlow::kExempt) continue;
      if (Dims& known = passing[label]; factors.size() > known.size()) known = factors;
    }
  }
  return passing;
}

void MatchLabelledAxes(Visit& visit, const AxisFlow& flow, const std::map<int, Dims>& passing) {
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    for (size_t axis = 0; axis < visit.inputs[i].factors.size(); ++axis) {
      const auto wanted = passing.find(flow.inputs[i][axis]);
      const Dims& have = visit.inputs[i].factors[axis];
      if (wanted == passing.end() || have == wanted->second) continue;
      const Dim& size = visit.DimsIn(i)[axis];
      if (have.empty()) {
        if (size == 1 && flow.broadcasts) continue;
        if (size == visit.sizes.Old(Product(wanted->second))) Grow(visit, i, axis, wanted->second);
      } else if (visit.trace.is_batch() && flow.broadcasts && have.size() == 1 && visit.trace.old_batch() == 1) {
        // It was broadcast from 1, and must now be repeated within each item.
        visit.trace.Raise({{&visit.node, i, axis, wanted->second}});
      }
      if (visit.trace.is_batch())
        visit.Stop("would pair entries of different items, as its inputs hold them in different places");
    }
  }
}

void CheckItemsStayApart(const Visit& visit, const AxisFlow& flow, const std::map<int, Dims>& passing) {
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    const auto axis = visit.inputs[i].FirstVaryingAxis();
    if (axis && flow.inputs[i][*axis] == AxisFlow::kMixed) visit.StopMixing();
  }
  if (passing.size() > 1) visit.StopMixing();
  for (size_t i = 0; !passing.empty() && i < flow.outputs.size(); ++i) {
    const bool exempt =
        visit.node.output(i) == nullptr || !visit.node.output(i)->is_read() || visit.inference.outputs[i].container;
    const bool shared_range = i > 0 && visit.node.Is("DynamicQuantizeLinear");
    if (!exempt && !shared_range &&
        std::count(flow.outputs[i].begin(), flow.outputs[i].end(), passing.begin()->first) != 1)
      visit.StopMixing();
  }
}

std::string NameOfWeight(const Node& node) {
  for (const Value* input : node.inputs()) {
    const auto tensor = ConstantOf(input);
    if (tensor && tensor->element_count() > 1 && tensor->type() != kInt64)
      return Text(" to fit ", Quoted(input->name()), ' ', ListText(tensor->shape()));
  }
  return "";
}

void CheckRequirements(const Visit& visit) {
  const Variables& sizes = visit.sizes;
  for (const auto& [left, right, broadcasts] : visit.inference.requirements) {
    if (!sizes.Varies(left) && !sizes.Varies(right)) continue;
    const std::string first = Printable(sizes.New(sizes.Varies(left) ? left : right).ToString());
    const std::string second = Printable(sizes.New(sizes.Varies(left) ? right : left).ToString());
    if (!sizes.Agree(left, right)) {
      const std::string reason = sizes.Varies(left) && sizes.Varies(right) ? "" : NameOfWeight(visit.node);
      throw Obstacle(Code::kShapeMismatch, visit.node,
                     Text(Describe(visit.node), " needs a size of ", second, reason, ", and would get ", first));
    }
    if (first != second)
      visit.trace.Warn(Text(Describe(visit.node), " runs only where ", first, " equals ", second, "."));
  }
}

// The factors of a varying axis that no input passes on.
Dims FactorsOfNewAxis(const Visit& visit, size_t axis, const Dim& size) {
  const Node& node = visit.node;
  const bool uniform = node.Is("Expand") || node.Is("ConstantOfShape") || node.Is("Tile");
  if (visit.trace.is_batch() && !uniform && !node.Is("Range")) visit.Stop("computes with the number of items");
  if (!visit.trace.is_batch() && axis < visit.inputs[0].factors.size() && visit.DimsIn(0)[axis] == size)
    return visit.inputs[0].factors[axis];
  const std::vector<Dims> seen = visit.trace.SeenFactorsOf(size);
  // A batch's new axis is the same all along, so any order of its factors is right. H*W and W*H are not alike.
  if (!visit.trace.is_batch()) return seen.size() == 1 ? seen.front() : Dims{size};
  if (!seen.empty()) return seen[visit.trace.Choose(seen.size(), false)];
  const auto rest = DivideExactly(size, visit.trace.batch());
  if (!rest || visit.sizes.Varies(*rest)) visit.Stop("computes with the number of items");
  return TidyFactors(visit.sizes, {visit.trace.batch(), *rest});
}

// A size that inference loses might vary unseen.
void CheckSizesAreKnown(const Visit& visit, const Fact& result) {
  const auto expressible = [](const Fact& fact) {
    return !fact.dims ||
           std::all_of(fact.dims->begin(), fact.dims->end(), [](const Dim& dim) { return dim.is_expressible(); });
  };
  const auto known = [&](const Traced& input) { return expressible(input.fact); };
  if (HasDataDependentShape(visit.node) || !std::all_of(visit.inputs.begin(), visit.inputs.end(), known)) return;
  for (const Dim& dim : result.dims.value()) {
    if (!dim.is_expressible() && !visit.sizes.Varies(dim)) visit.StopUntraceable();
  }
}

void PassAlong(Visit& visit, AxisFlow flow) {
  for (const auto& [place, label] : visit.labels) flow.inputs[place.first][place.second] = label;
  const std::map<int, Dims> passing = GatherLabels(visit, flow);
  if (!visit.trace.is_batch() || passing.size() == 1) MatchLabelledAxes(visit, flow, passing);
  if (passing.size() < 2 || !visit.trace.is_batch()) CheckRequirements(visit);
  if (visit.trace.is_batch()) CheckItemsStayApart(visit, flow, passing);
  const Dims step = visit.trace.is_batch() ? StepOfResult(visit) : Dims();
  for (size_t i = 0; i < flow.outputs.size(); ++i) {
    if (visit.node.output(i) == nullptr) continue;
    Traced result{.fact = visit.inference.outputs[i], .step = step};
    if (!result.fact.dims && !result.fact.container && visit.node.output(i)->is_read()) visit.StopUntraceable();
    if (result.fact.dims && !visit.trace.is_batch()) CheckSizesAreKnown(visit, result.fact);
    for (size_t axis = 0; axis < flow.outputs[i].size(); ++axis) {
      Dim& size = result.fact.dims.value()[axis];
      Dims& factors = result.factors.emplace_back();
      if (const auto given = visit.factors.find({i, axis}); given != visit.factors.end()) {
        factors = given->second;
      } else if (const auto passed = passing.find(flow.outputs[i][axis]); passed != passing.end()) {
        factors = passed->second;
      } else if (visit.sizes.Varies(size)) {
        factors = FactorsOfNewAxis(visit, axis, size);
      }
      if (!factors.empty()) size = Product(factors);
    }
    StoreResult(visit, i, std::move(result));
  }
}

std::optional<AxisFlow> FlowOfVisit(const Visit& visit) {
  std::optional<AxisFlow> flow = AxisFlowOf(visit.inference);
  if (flow && visit.node.Is("DynamicQuantizeLinear") && visit.trace.role() != AxisRole::kBatch) {
    for (size_t axis = 0; axis < flow->inputs[0].size(); ++axis)
      flow->inputs[0][axis] = flow->outputs[0].at(axis) = static_cast<int>(axis);
  }
  return flow;
}

void TraceVisit(Visit& visit) {
  const Node& node = visit.node;
  if (visit.trace.model().FunctionCalledBy(node) != nullptr || !node.Subgraphs().empty() || node.outputs().empty())
    visit.StopUntraceable();
  visit.inference.Run();
  if (visit.trace.is_batch()) CheckUseOfBatchSize(visit);
  if (OnlyReshapes(visit)) return TraceReshaping(visit);
  CheckLiftedInputs(visit);
  const auto varies = [](const Traced& input) { return input.FirstVaryingAxis().has_value(); };
  const bool measures = node.Is("Shape") || node.Is("Size");
  const bool only_arithmetic = visit.inference.outputs.size() == 1 && visit.inference.outputs[0].contents &&
                               visit.output_demands.empty() &&
                               std::none_of(visit.inputs.begin(), visit.inputs.end(), varies);
  if (measures || only_arithmetic) {
    const Fact& result = visit.inference.outputs[0];
    return StoreResult(visit, 0, {.fact = result, .factors = std::vector<Dims>(result.dims.value().size())});
  }
  FollowSizes(visit);
  FollowIndices(visit);
  if (!visit.patch.empty()) visit.inference.Run();
  if (!visit.patch.op_type.empty()) {
    Dims& dims = visit.inference.outputs[0].dims.value();
    std::fill(dims.begin() + 2, dims.end(), 1);  // The only other operator put in here is a global pool.
  }
  const auto flow = FlowOfVisit(visit);
  if (!flow) visit.StopUntraceable();
  PassAlong(visit, *flow);
}

}  // namespace

Visit::Visit(Trace& trace, Node& node)
    : trace(trace),
      sizes(trace.sizes()),
      node(node),
      inputs(TracedInputs(trace, node)),
      inference(node, FactsOfInputs(node, inputs)),
      patch{.node = &node} {
  for (const Demand& demand : trace.DemandsOn(node)) {
    if (demand.slot == Demand::kOutput) {
      output_demands.push_back(demand);
    } else {
      MeetDemand(*this, demand);
    }
  }
}

const Dims& Visit::DimsIn(size_t index) const {
  const Dims* dims = inference.DimsIn(index);
  if (dims == nullptr) StopUntraceable();
  return *dims;
}

Dims Visit::ListIn(std::string_view attribute, size_t index) const {
  auto list = inference.Has(index) ? inference.ListAt(index) : inference.List(attribute);
  if (!list) StopUntraceable();
  return *list;
}

void Visit::SetList(std::string_view attribute, size_t index, Dims list) {
  const std::optional<Dims> before = inference.Has(index) ? inference.ListAt(index) : inference.List(attribute);
  if (before == list) return;
  patch.lists.try_emplace(index, ListPatch{std::string(attribute), before.value_or(Dims())}).first->second.after = list;
  inference.OverrideList(index, std::move(list));
}

void Visit::Widen(size_t index, const Widening& widening) {
  Traced& input = inputs[index];
  patch.inputs.try_emplace(index, InputPatch{input.fact.type, DimsIn(index)})
      .first->second.widenings.push_back(widening);
  input.fact.dims.value()[widening.axis] = Product(widening.factors);
  input.fact.contents.reset();
  input.fact.constant.reset();
  input.factors[widening.axis] = widening.factors;
  if (trace.is_batch() && !widening.step.empty()) input.step = widening.step;
}

void Visit::StopMixing() const { Stop("would mix the items along that axis"); }

void Visit::StopUntraceable() const {
  throw Obstacle(Code::kUnsupported, node, Text("the size cannot be followed through ", Describe(node)));
}

BatchPlace PlaceOfBatch(const Variables& sizes, const Dims& factors) {
  return {sizes.Varies(factors.front()) ? Dim(1) : factors.front(),
          sizes.Varies(factors.back()) ? Dim(1) : factors.back()};
}

Dims TidyFactors(const Variables& sizes, const Dims& factors) {
  Dims tidy;
  for (const Dim& factor : factors) {
    if (!tidy.empty() && !sizes.Varies(factor) && !sizes.Varies(tidy.back())) {
      tidy.back() = tidy.back() * factor;
    } else if (factor != 1) {
      tidy.push_back(factor);
    }
  }
  return sizes.AnyVaries(tidy) ? tidy : Dims();
}

void StoreResult(Visit& visit, size_t index, Traced result) {
  const Value* value = visit.node.output(index);
  if (value == nullptr) return;
  const Fact& original = visit.trace.Original(*value);
  const auto varies = [](const Dims& factors) { return !factors.empty(); };
  if (visit.trace.is_batch() && std::count_if(result.factors.begin(), result.factors.end(), varies) > 1)
    visit.StopMixing();
  if (result.fact.type == kUndefined) result.fact.type = original.type;
  if (result.fact.dims && original.dims) {
    Dims& dims = *result.fact.dims;
    result.lifted = dims.size() == original.dims->size() + 1 && result.FirstVaryingAxis() == 0U;
    const size_t shift = result.lifted ? 1 : 0;
    if (dims.size() != original.dims->size() + shift) visit.StopUntraceable();
    for (size_t axis = shift; axis < dims.size(); ++axis) {
      const Dim& before = (*original.dims)[axis - shift];
      const Dim traced_before = visit.sizes.Old(dims[axis]);
      if (before.constant() && traced_before.constant() && before != traced_before) visit.StopUntraceable();
      const Dim planned = visit.sizes.New(dims[axis]);
      if (planned.constant().value_or(1) < 1 && before != 0)
        visit.Stop("would be left with a size of ", planned.ToString(), " on axis ", axis);
      if (result.factors[axis].empty() && !dims[axis].constant()) dims[axis] = before;
    }
  }
  if (index == 0) visit.patch.result_dims = result.fact.dims;
  visit.trace.Set(*value, std::move(result));
}

void TraceNode(Trace& trace, Node& node) {
  const std::vector<Value*> reads = node.Reads();
  const auto affected = [&trace](const Value* value) { return trace.IsAffected(value); };
  if (std::none_of(reads.begin(), reads.end(), affected) && trace.DemandsOn(node).empty()) {
    for (const Value* output : node.outputs()) {
      if (output != nullptr) trace.Set(*output, {});
    }
    return;
  }
  Visit visit(trace, node);
  try {
    TraceVisit(visit);
  } catch (const Obstacle&) {
    throw;
  } catch (const Error& error) {
    if (error.code() != Code::kShapeMismatch) throw;
    visit.Stop("is malformed: ", error.what());
  } catch (const std::logic_error&) {
    visit.StopUntraceable();
  } catch (const std::bad_optional_access&) {
    visit.StopUntraceable();
  }
  visit.patch.data_dims = visit.inference.In(0).dims;
  trace.Record(std::move(visit.patch));
}

}  // namespace onnxsmith
