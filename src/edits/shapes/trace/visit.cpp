// What holds for every operator: varying axes pass along its AxisFlow, and the sizes that it needs equal stay equal.
#include "edits/shapes/trace/visit.h"

#include <algorithm>

#include "analysis/shapes/rules.h"
#include "graph/constants.h"

namespace onnxsmith::tracing {
namespace {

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
    if (fact.contents || fact.type != kInt64 || !ReadsAsSizes(node, i)) continue;
    FillContents(fact, [](const Shape&) { return Dim::UnknownNumber(); });
  }
  return inputs;
}

std::vector<const Fact*> FactsOfInputs(const Node& node, const std::vector<Traced>& inputs) {
  std::vector<const Fact*> facts;
  for (size_t i = 0; i < inputs.size(); ++i) facts.push_back(node.input(i) != nullptr ? &inputs[i].fact : nullptr);
  return facts;
}

FactorsByLabel GatherLabels(const Visit& visit, const AxisFlow& flow) {
  FactorsByLabel passing;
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

std::string NameOfWeight(const Node& node) {
  for (const Value* input : node.inputs()) {
    const auto tensor = ConstantOf(input);
    if (tensor && tensor->element_count() > 1 && tensor->type() != kInt64)
      return Text(" to fit ", Quoted(input->name()), ' ', ListText(tensor->shape()));
  }
  return "";
}

// A size that inference loses might vary unseen.
void CheckSizesAreKnown(const Visit& visit, const Dims& result) {
  const auto known = [](const Traced& input) {
    const Dims dims = input.fact.dims.value_or(Dims());
    return std::all_of(dims.begin(), dims.end(), [](const Dim& dim) { return dim.is_expressible(); });
  };
  if (HasTrait(visit.node, trait::kDataShaped) || !std::all_of(visit.inputs.begin(), visit.inputs.end(), known)) return;
  for (const Dim& dim : result) {
    if (!dim.is_expressible() && !visit.sizes.Varies(dim)) visit.StopUntraceable();
  }
}

void PassAlong(Visit& visit, AxisFlow flow) {
  const Role& role = visit.trace.role();
  for (const auto& [place, label] : visit.labels) flow.inputs[place.first][place.second] = label;
  FactorsByLabel passing = GatherLabels(visit, flow);
  role.Pair(visit, flow, passing);
  for (size_t i = 0; i < flow.outputs.size(); ++i) {
    if (visit.node.output(i) == nullptr) continue;
    Traced result{.fact = visit.inference.outputs[i], .step = visit.result_step};
    // Only a ZipMap's result may hide the size: nothing reads it but the user.
    const bool lists_maps = result.fact.container && HasTrait(visit.node, trait::kPerSample);
    if (!result.fact.dims && !lists_maps && visit.node.output(i)->is_read()) visit.StopUntraceable();
    if (result.fact.dims && role.entries_may_mix()) CheckSizesAreKnown(visit, *result.fact.dims);
    for (size_t axis = 0; axis < flow.outputs[i].size(); ++axis) {
      Dim& size = (*result.fact.dims)[axis];
      Dims& factors = result.factors.emplace_back();
      if (const auto given = visit.factors.find({i, axis}); given != visit.factors.end()) {
        factors = given->second;
      } else if (const auto passed = passing.find(flow.outputs[i][axis]); passed != passing.end()) {
        factors = passed->second;
      } else if (visit.sizes.Varies(size)) {
        factors = role.FactorsOfNewAxis(visit, axis, size);
      }
      if (!factors.empty()) size = Product(factors);
    }
    StoreResult(visit, i, std::move(result));
  }
}

// Computing with sizes needs no more than inference.
bool OnlyComputesSizes(const Visit& visit) {
  const auto varies = [](const Traced& input) { return input.FirstVaryingAxis().has_value(); };
  if (!visit.inference.outputs[0].dims) return false;
  return HasTrait(visit.node, trait::kReadsShape) ||
         (visit.inference.outputs.size() == 1 && visit.inference.outputs[0].contents && visit.output_demands.empty() &&
          std::none_of(visit.inputs.begin(), visit.inputs.end(), varies));
}

// `reached` is false if no shape that the node reads varies. Its arguments may hold the old size all the same.
void TraceVisit(Visit& visit, bool reached) {
  const Node& node = visit.node;
  const Role& role = visit.trace.role();
  if (visit.trace.model().FunctionCalledBy(node) != nullptr) visit.StopUntraceable();
  if (OperatorOf(node) == nullptr || !node.Subgraphs().empty() || node.outputs().empty()) {
    if (!reached) return;
    throw Obstacle(Code::kUnsupported, node,
                   Text("the size cannot be followed through ", Describe(node), ", as its operator is not known"));
  }
  visit.inference.Run();
  role.Inspect(visit);
  if (reached && OnlyReshapes(visit)) return TraceReshaping(visit);
  if (reached && OnlyComputesSizes(visit)) {
    const Fact& result = visit.inference.outputs[0];
    return StoreResult(visit, 0, {.fact = result, .factors = std::vector<Dims>(result.dims->size())});
  }
  if (!reached && (visit.inference.DimsIn(0) == nullptr || !visit.inference.outputs[0].dims)) return;
  for (const Step& step : role.steps()) {
    if (IsOneOf(node, step.operators) || HasTrait(node, step.traits)) step.follow(visit);
  }
  if (!reached && visit.patch.lists.empty()) return;
  if (!visit.patch.empty()) visit.inference.Run();
  if (visit.result_dims) visit.inference.outputs[0].dims = visit.result_dims;
  const std::optional<AxisFlow> flow = AxisFlowOf(visit.inference);
  if (!flow) visit.StopUntraceable();
  PassAlong(visit, *flow);
}

}  // namespace

std::string SizesText(const Dims& sizes) {
  return sizes.size() == 1 ? Printable(sizes[0].ToString()) : DimsText(sizes);
}

bool ReadsAsSizes(const Node& node, size_t index) {
  if (IsOneOf(node, "ConstantOfShape Range")) return true;
  for (const std::string_view name : {"shape", "size", "sizes", "repeats", "split", "starts", "ends"}) {
    if (index > 0 && OperandIndex(node, name) == index) return true;
  }
  return false;
}

Visit::Visit(Trace& trace, Node& node)
    : trace(trace),
      sizes(trace.sizes()),
      node(node),
      inputs(TracedInputs(trace, node)),
      inference(node, FactsOfInputs(node, inputs)),
      patch{.node = &node} {
  for (const Value* input : node.inputs()) ties.push_back(trace.TiesOf(input));
  std::map<size_t, FactorsByAxis> demands;
  for (const Demand& demand : trace.DemandsOn(node)) {
    const bool met = demand.slot != Demand::kOutput && (demand.axis >= inputs[demand.slot].factors.size() ||
                                                        inputs[demand.slot].factors[demand.axis] == demand.factors);
    if (!met) (demand.slot == Demand::kOutput ? output_demands : demands[demand.slot])[demand.axis] = demand.factors;
  }
  for (const auto& [slot, axes] : demands) trace.role().Widen(*this, slot, axes);
}

const Dims& Visit::DimsIn(size_t index) const {
  const Dims* dims = inference.DimsIn(index);
  if (dims == nullptr) StopUntraceable();
  return *dims;
}

size_t Visit::Axis() const {
  const std::optional<size_t> axis = inference.Axis(DimsIn(0).size());
  if (!axis) StopUntraceable();
  return *axis;
}

Dims Visit::ListIn(size_t index, std::string_view attribute) const {
  auto list = inference.Has(index) ? inference.ListAt(index) : inference.List(attribute);
  if (!list) StopUntraceable();
  return *list;
}

Dims Visit::List(std::string_view name) const { return ListIn(OperandIndex(node, name).value(), name); }

void Visit::SetList(std::string_view name, Dims list) {
  SetListIn(OperandIndex(node, name).value(), name, std::move(list));
}

void Visit::SetListIn(size_t index, std::string_view name, Dims list) {
  const std::optional<Dims> before = inference.Has(index) ? inference.ListAt(index) : inference.List(name);
  if (before == list) return;
  const Fact& given = inference.In(index);
  const ListPatch first = {std::string(name), before.value_or(Dims()), {}, given.dims == Dims(), given.type};
  patch.lists.try_emplace(index, first).first->second.after = list;
  if (given.contents && given.contents->size() == list.size()) inputs[index].fact.contents = list;
  inference.OverrideList(index, std::move(list));
}

void Visit::ReplaceInput(size_t index, std::string note, std::function<Value&(Builder&, Value&)> build) {
  inputs[index].fact.contents.reset();
  inputs[index].fact.constant.reset();
  patch.edits.push_back({std::move(note), [index, build = std::move(build)](Builder& builder) {
                           builder.Replace(index, build(builder, *builder.node().input(index)));
                         }});
}

void Visit::Grow(size_t index, const FactorsByAxis& axes) {
  trace.Raise(trace.role().PlanGrowth(*this, index, axes));
  CheckRequirements(*this);
  StopUntraceable();
}

void Visit::Mix(std::string_view how) const {
  if (!trace.role().entries_may_mix()) StopMixing(how);
}

void Visit::StopMixing(std::string_view how) const {
  throw Obstacle(Code::kChangesResult, node, Text(Describe(node), ' ', how), Obstacle::Cause::kMixing);
}

void Visit::StopUntraceable() const {
  throw Obstacle(Code::kUnsupported, node, Text("the size cannot be followed through ", Describe(node)));
}

Readings::Readings(Visit& visit, std::string topic, Dims kept, std::string subject)
    : visit_(visit), kept_(std::move(kept)), choice_{.topic = std::move(topic), .subject = std::move(subject)} {
  Dims before;
  for (const Dim& size : kept_) before.push_back(visit.sizes.Old(size));
  choice_.number = SizesText(before);
}

void Readings::Follow(const Dims& list, std::string meaning, bool daring) {
  const Variables& sizes = visit_.sizes;
  const Dims after = sizes.New(list);
  const auto agree = [&sizes](const Dim& left, const Dim& right) {
    return sizes.New(left) == sizes.New(right) || sizes.Agree(left, right);
  };
  for (const Dims& earlier : lists_) {
    if (std::equal(list.begin(), list.end(), earlier.begin(), earlier.end(), agree)) return;
  }
  if (meaning.empty()) {
    std::vector<std::string> words;
    for (const Dim& size : list) words.push_back(sizes.Words(size));
    meaning = Text("it stands for ", list.size() == 1 ? words[0] : Text('[', Join(words, ","), ']'));
  }
  lists_.push_back(list);
  choice_.readings.push_back({SizesText(after), std::move(meaning), after == sizes.New(kept_), daring});
}

Dims Readings::Pick(Doubt doubt) {
  choice_.doubt = doubt;
  return lists_.empty() ? kept_ : lists_[visit_.trace.Choose(visit_.node, choice_)];
}

void CheckRequirements(const Visit& visit) {
  const Variables& sizes = visit.sizes;
  for (const auto& [left, right, broadcasts] : visit.inference.requirements) {
    if ((!sizes.Varies(left) && !sizes.Varies(right)) || sizes.Agree(left, right)) continue;
    const std::string got = Printable(sizes.New(sizes.Varies(left) ? left : right).ToString());
    const std::string needed = Printable(sizes.New(sizes.Varies(left) ? right : left).ToString());
    const bool both = sizes.Varies(left) && sizes.Varies(right);
    // They may differ only at the old sizes, where the node broadcast one of them.
    if (got == needed) visit.Stop("broadcast an axis of size 1 that would now have size ", got);
    const bool two_symbols = both && sizes.New(left).symbol() && sizes.New(right).symbol();
    throw Obstacle(Code::kShapeMismatch, visit.node,
                   both ? Text(Describe(visit.node), " needs two sizes to be equal, and would get ", got, " and ",
                               needed, two_symbols ? ". Give both axes the same symbol" : "")
                        : Text(Describe(visit.node), " needs a size of ", needed, NameOfWeight(visit.node),
                               ", and would get ", got));
  }
}

void StoreResult(Visit& visit, size_t index, Traced result) {
  const Value* value = visit.node.output(index);
  if (value == nullptr) return;
  const Fact& original = visit.trace.Original(*value);
  const auto varies = [](const Dims& factors) { return !factors.empty(); };
  if (std::count_if(result.factors.begin(), result.factors.end(), varies) > 1) visit.Mix();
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
  const bool reached = std::any_of(reads.begin(), reads.end(), affected) || !trace.DemandsOn(node).empty();
  for (const Value* output : node.outputs()) {
    if (output != nullptr && !reached) trace.Set(*output, {});
    trace.SetTies(output, {});
  }
  if (!reached && !trace.IsDownstream(node.output())) return;
  Visit visit(trace, node);
  try {
    TraceVisit(visit, reached);
  } catch (const Obstacle&) {
    throw;
  } catch (const Error& error) {
    // This is how the operands and views say that a node breaks its schema.
    if (error.code() != Code::kShapeMismatch) throw;
    if (reached) visit.Stop("is malformed: ", error.what());
    return;
  }
  if (visit.result_ties) trace.SetTies(node.output(), *visit.result_ties);
  if (!visit.patch.moves_data) visit.patch.data_dims = visit.inference.In(0).dims;
  trace.Record(std::move(visit.patch));
}

}  // namespace onnxsmith::tracing
