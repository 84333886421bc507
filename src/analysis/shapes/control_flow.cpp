// Inference through subgraphs and calls of local functions.
#include <algorithm>

#include "analysis/basics.h"
#include "analysis/shapes/frame.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

const Graph* SubgraphNamed(const Inference& node, std::string_view name) {
  const Attribute* attribute = node.node().attribute(name);
  return attribute != nullptr && !attribute->graphs.empty() ? attribute->graphs.front() : nullptr;
}

Fact WithoutContents(const Fact& fact) {
  return {.type = fact.type, .dims = fact.dims, .container = fact.container, .stale = fact.stale};
}

// Makes `carried` true of the next iteration too. Gives whether it had to change. An axis that has been given up is
// marked in `open`, and stays as it is.
bool WidenCarried(Fact& carried, const Fact& next, std::vector<bool>& open) {
  if (carried.container) {
    const Fact common = CommonFact(carried, next);
    const bool changed = common.container->SerializeAsString() != carried.container->SerializeAsString();
    carried.container = common.container;
    return changed;
  }
  if (!carried.dims) return false;
  if (!next.dims || next.dims->size() != carried.dims->size()) {
    carried.dims.reset();
    return true;
  }
  bool changed = false;
  open.resize(carried.dims->size());
  for (size_t axis = 0; axis < open.size(); ++axis) {
    if (open[axis] || (*carried.dims)[axis] == (*next.dims)[axis]) continue;
    (*carried.dims)[axis] = Dim::Unknown();
    open[axis] = changed = true;
  }
  return changed;
}

Fact Stacked(const Fact& item, int64_t axis, const Dim& count) {
  Fact stack = WithoutContents(item);
  if (!stack.dims) return stack;
  const std::optional<size_t> index = AxisWithin(axis, stack.dims->size() + 1);
  if (!index) return {.type = item.type};
  stack.dims->insert(stack.dims->begin() + static_cast<int>(*index), count);
  return stack;
}

// Removes an axis from `fact`, and gives its size.
Dim Unstack(Fact& fact, int64_t axis) {
  const std::optional<size_t> index = fact.dims ? AxisWithin(axis, fact.dims->size()) : std::nullopt;
  if (!fact.dims || !index) {
    fact.dims.reset();
    return Dim::Unknown();
  }
  const auto place = fact.dims->begin() + static_cast<int>(*index);
  Dim size = *place;
  fact.dims->erase(place);
  return size;
}

int64_t EntryOrZero(const std::vector<int64_t>& list, size_t index) { return index < list.size() ? list[index] : 0; }

// Whether the body hands on the condition that it was given.
bool PassesConditionOn(const Graph& body) {
  const Value* condition = body.outputs()[0].value;
  for (size_t hops = 0; hops < body.node_count() && condition != nullptr; ++hops) {
    if (condition->producer() == nullptr || !condition->producer()->Is("Identity")) break;
    condition = condition->producer()->input(0);
  }
  return condition == body.inputs()[1].value;
}

// The last value of a carried variable. A size that changes with each iteration is not that of the body's input.
Fact FinalCarried(const Fact& initial, const Fact& next) {
  Fact last = CommonFact(WithoutContents(initial), next);
  if (next.container && !next.container->has_optional_type() && initial.container &&
      initial.container->has_optional_type()) {
    last = CommonFact(next, Fact());
  }
  return last;
}

}  // namespace

std::unique_ptr<Frame> Frame::BindCall(const Inference& node, const Graph& function) {
  std::unique_ptr<Frame> call(new Frame(*this, function, nullptr));
  call->bindings_ = &call->own_bindings_;
  for (const onnx::AttributeProto& proto : function.function_header().attribute_proto()) {
    Attribute& fallback = call->default_attributes_.emplace_back(Attribute{.proto = proto});
    if (proto.has_t()) fallback.tensors.emplace_back(proto.t());
    call->own_bindings_[proto.name()] = &fallback;
  }
  for (const Attribute& written : node.node().attributes()) {
    if (const Attribute* given = node.FindAttribute(written.name())) call->own_bindings_[written.name()] = given;
  }
  for (size_t i = 0; i < function.inputs().size(); ++i) {
    call->facts_[function.inputs()[i].value] = node.Has(i) ? node.In(i) : Fact{.absent = true};
  }
  return call;
}

void Frame::InferCall(Inference& node, const Graph& function) {
  if (!MayNest() || (bindings_ == nullptr && node.node().HasAttributeReference())) return;
  const std::unique_ptr<Frame> bound = BindCall(node, function);
  Frame& call = *bound;
  for (size_t i = 0; i < function.outputs().size(); ++i) node.Out(i) = call.Of(*function.outputs()[i].value);
  for (const Node* inner = function.first_node(); inner != nullptr && !call.conflicts_.empty(); inner = inner->next()) {
    if (!call.conflicts_.contains(inner)) continue;
    node.conflict = Text("at ", Describe(*inner), " within it, ", call.conflicts_[inner]);
    break;
  }
}

void Frame::InferIf(Inference& node) {
  const Graph* yes = SubgraphNamed(node, "then_branch");
  const Graph* no = SubgraphNamed(node, "else_branch");
  if (yes == nullptr || no == nullptr) return;
  const auto& condition = node.In(0).contents;
  if (condition == Dims{1}) no = yes;
  if (condition == Dims{0}) yes = no;
  for (size_t i = 0; i < std::min(yes->outputs().size(), no->outputs().size()); ++i) {
    const Fact first = Of(*yes->outputs()[i].value);
    node.Out(i) = yes == no ? first : CommonFact(first, Of(*no->outputs()[i].value));
  }
}

// Widens the `carried` inputs until they hold of every iteration, then gives the body's outputs.
std::vector<Fact> Frame::InferBody(const Graph& body, std::vector<Fact>& inputs, size_t first_input,
                                   size_t first_output, size_t carried) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const onnx::TypeProto* declared = body.inputs()[i].value->DeclaredType();
    if (declared != nullptr && inputs[i].type == kUndefined && !inputs[i].container && !inputs[i].stale) {
      const Fact said = FactOfType(*declared);
      inputs[i].type = said.type;
      if (said.container) inputs[i] = CommonFact(said, Fact());
    }
  }
  std::vector<Fact> outputs(body.outputs().size());
  std::vector<std::vector<bool>> open(carried);
  for (bool changed = true; std::exchange(changed, false);) {
    if (!MayNest()) {
      for (Fact& fact : inputs) fact = CommonFact(fact, Fact());
      std::fill(outputs.begin(), outputs.end(), Fact());
      break;
    }
    ++root_->nested_work_;
    Frame pass(*this, body, bindings_);
    for (size_t i = 0; i < inputs.size(); ++i) pass.facts_[body.inputs()[i].value] = inputs[i];
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = pass.Of(*body.outputs()[i].value);
    for (size_t i = 0; i < carried; ++i) {
      changed = WidenCarried(inputs[first_input + i], outputs[first_output + i], open[i]) || changed;
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) facts_.try_emplace(body.inputs()[i].value, inputs[i]);
  return outputs;
}

void Frame::InferLoop(Inference& node) {
  const Graph* body = SubgraphNamed(node, "body");
  const size_t count = std::max<size_t>(node.input_count(), 2);
  if (body == nullptr || body->inputs().size() != count || body->outputs().size() + 1 < count) return;
  std::vector<Fact> inputs = {{.type = kInt64, .dims = Dims()},
                              {.type = kBool, .dims = node.Has(1) ? node.In(1).dims : Dims()}};
  // Runtimes pass these two as [1] where the body declares them so.
  for (size_t i = 0; i < 2; ++i) {
    const onnx::TypeProto* declared = body->inputs()[i].value->DeclaredType();
    if (declared != nullptr && declared->tensor_type().shape().dim_size() == 1) inputs[i].dims = Dims{1};
  }
  for (size_t i = 2; i < count; ++i) inputs.push_back(WithoutContents(node.In(i)));
  const size_t carried = count - 2;
  const std::vector<Fact> results = InferBody(*body, inputs, 2, 1, carried);
  const bool starts = !node.Has(1) || node.In(1).contents == Dims{1};
  const bool goes_on = results[0].contents == Dims{1} || PassesConditionOn(*body);
  const auto& limit = node.In(0).contents;
  const bool counted = starts && goes_on && limit && limit->size() == 1 && limit->front().LooksLikeSize();
  const Dim trips = counted ? limit->front() : Dim::Unknown();
  for (size_t i = 0; i + 1 < results.size(); ++i) {
    node.Out(i) = i < carried ? FinalCarried(node.In(i + 2), results[i + 1]) : Stacked(results[i + 1], 0, trips);
  }
}

void Frame::InferScan(Inference& node) {
  const Graph* body = SubgraphNamed(node, "body");
  // Opset 8 has a list of lengths first, and a batch axis on everything.
  const size_t skipped = node.opset() < 9 ? 1 : 0;
  const int64_t scanned = node.Int("num_scan_inputs", 0);
  if (body == nullptr || body->inputs().size() + skipped != node.input_count()) return;
  if (scanned < 1 || scanned > static_cast<int64_t>(body->inputs().size())) return;
  const size_t carried = body->inputs().size() - static_cast<size_t>(scanned);
  if (body->outputs().size() < carried) return;
  const std::vector<int64_t> input_axes = node.Ints("scan_input_axes");
  const std::vector<int64_t> output_axes = node.Ints("scan_output_axes");
  std::vector<Fact> inputs;
  Dim batch;
  Dim steps = Dim::Unknown();
  for (size_t i = 0; i < body->inputs().size(); ++i) {
    Fact& input = inputs.emplace_back(WithoutContents(node.In(i + skipped)));
    if (skipped > 0) batch = Unstack(input, 0);
    if (i >= carried) steps = node.Unify(steps, Unstack(input, EntryOrZero(input_axes, i - carried)));
  }
  const std::vector<Fact> initial = inputs;
  // A state must keep its shape, so there is nothing to widen.
  const std::vector<Fact> results = InferBody(*body, inputs, 0, 0, 0);
  for (size_t i = 0; i < results.size(); ++i) {
    const Fact result = i < carried ? FinalCarried(initial[i], results[i])
                                    : Stacked(results[i], EntryOrZero(output_axes, i - carried), steps);
    node.Out(i) = skipped > 0 ? Stacked(result, 0, batch) : result;
  }
}

void Frame::InferSequenceMap(Inference& node) {
  const Graph* body = SubgraphNamed(node, "body");
  if (body == nullptr || body->inputs().size() != node.input_count()) return;
  std::vector<Fact> inputs;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Fact& given = node.In(i);
    inputs.push_back(given.container ? FactOfType(given.container->sequence_type().elem_type()) : given);
    inputs.back().stale = given.stale;
  }
  const std::vector<Fact> results = InferBody(*body, inputs, 0, 0, 0);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].type == kUndefined) continue;
    onnx::TypeProto sequence;
    *sequence.mutable_sequence_type()->mutable_elem_type() = TypeOfFact(results[i]);
    node.Out(i) = FactOfType(sequence);
  }
}

}  // namespace onnxsmith
