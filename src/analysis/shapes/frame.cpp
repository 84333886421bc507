#include "analysis/shapes/frame.h"

#include <algorithm>

#include "analysis/basics.h"
#include "analysis/shapes/rules.h"
#include "support/error.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

// Calls and loops multiply the work with each level of nesting. Past these, their results are unknown.
constexpr int kDeepestFrame = 48;
constexpr uint64_t kMostNestedNodes = 2'000'000;

bool HasSubgraph(const Node& node) {
  return std::any_of(node.attributes().begin(), node.attributes().end(),
                     [](const Attribute& attribute) { return !attribute.graphs.empty(); });
}

std::vector<Value*> ValuesReadBy(const Node& node) { return HasSubgraph(node) ? node.Reads() : node.inputs(); }

// Exporters list weights as inputs too. But an input that declares an open size is meant to be fed.
bool IsOnlyDefault(const Value& initializer) {
  if (!initializer.is_input() || !initializer.graph().is_main() || initializer.graph().model().ir_version() < 4)
    return false;
  const onnx::TypeProto* declared = initializer.DeclaredType();
  if (declared == nullptr) return false;
  const auto& dims = declared->tensor_type().shape().dim();
  return !std::all_of(dims.begin(), dims.end(), IsFixedSize);
}

// With whether it is a container.
std::pair<ElementType, bool> ElementTypeWithin(const Fact& fact) {
  if (!fact.container) return {fact.type, false};
  onnx::TypeProto type = *fact.container;
  return {KnownElementType(InnermostType(type).tensor_type().elem_type()), true};
}

}  // namespace

Frame::Frame(const Model& model, bool trusts_declared_sizes)
    : model_(&model),
      root_(this),
      marked_(model.stale_values().begin(), model.stale_values().end()),
      trusts_declared_sizes_(trusts_declared_sizes) {}

Frame::Frame(Frame& parent, const Graph& scope, const AttributeBindings* bindings)
    : model_(parent.model_),
      root_(parent.root_),
      parent_(&parent),
      scope_(&scope),
      bindings_(bindings),
      depth_(parent.depth_ + 1) {}

const Fact& Frame::Of(const Value& value) {
  if (!Holds(value)) return parent_->Of(value);
  if (const auto found = facts_.find(&value); found != facts_.end()) return found->second;
  // A value that is asked for again while it waits lies on a cycle, and counts as unknown meanwhile.
  if (opened_.contains(&value)) return Known(value);
  std::vector<std::pair<const Value*, bool>> pending = {{&value, false}};
  while (!pending.empty()) {
    const auto [next, prepared] = pending.back();
    pending.pop_back();
    if (prepared) {
      if (!facts_.contains(next)) Compute(*next);
      opened_.erase(next);
    } else if (!facts_.contains(next) && opened_.insert(next).second) {
      pending.emplace_back(next, true);
      for (const Value* needed : Prerequisites(*next)) {
        if (needed != nullptr && Holds(*needed)) pending.emplace_back(needed, false);
      }
    }
  }
  return Known(value);
}

const Fact& Frame::Known(const Value& value) {
  static const Fact kUnknown;
  if (!Holds(value)) return parent_->Of(value);
  const auto found = facts_.find(&value);
  return found == facts_.end() ? kUnknown : found->second;
}

std::vector<const Value*> Frame::Prerequisites(const Value& value) {
  const Node* node = value.producer() != nullptr ? value.producer()
                     : value.is_input()          ? value.graph().owner()
                                                 : nullptr;
  std::vector<const Value*> needed;
  if (node != nullptr) {
    const std::vector<Value*> reads = ValuesReadBy(*node);
    needed.assign(reads.rbegin(), reads.rend());
  } else if (value.is_input() && value.graph().is_function()) {
    const size_t index = InputIndex(value);
    for (const Node* call : CallersOf(value.graph())) needed.push_back(call->input(index));
  }
  return needed;
}

void Frame::Compute(const Value& value) {
  if (value.producer() != nullptr) return Evaluate(*value.producer());
  const Node* owner = value.is_input() ? value.graph().owner() : nullptr;
  // Evaluating a loop settles its body's inputs.
  if (owner != nullptr && (owner->Is("Loop") || owner->Is("Scan") || owner->Is("SequenceMap"))) Evaluate(*owner);
  if (!facts_.contains(&value)) facts_.emplace(&value, FactOfSource(value));
}

Fact Frame::FactOfSource(const Value& value) {
  Fact fact;
  if (value.initializer() && !IsOnlyDefault(value)) {
    fact = FactOfTensor(*value.initializer());
  } else if (const auto& sparse = value.sparse_initializer()) {
    const Shape shape = sparse->shape();
    fact = {.type = sparse->values.type(), .dims = Dims(shape.begin(), shape.end())};
  } else if (value.is_input() && value.graph().is_function() && !CallersOf(value.graph()).empty()) {
    fact = FactOfArguments(value);
  } else if (const onnx::TypeProto* declared = value.DeclaredType()) {
    fact = FactOfType(*declared);
  }
  fact.stale = fact.stale || root_->marked_.contains(&value);
  return fact;
}

// What holds of a function's input in all its calls.
Fact Frame::FactOfArguments(const Value& input) {
  const size_t index = InputIndex(input);
  std::optional<Fact> common;
  bool one_type = true;
  bool always_given = true;
  for (const Node* call : CallersOf(input.graph())) {
    always_given = always_given && call->input(index) != nullptr;
    if (call->input(index) == nullptr) continue;
    const Fact& given = Known(*call->input(index));
    one_type = one_type && (!common || ElementTypeWithin(*common) == ElementTypeWithin(given));
    common = CommonFact(common.value_or(given), given);
  }
  if (!common) return {};
  if (!one_type) common = Fact{.dims = common->dims, .stale = common->stale};
  if (!always_given) common->dims.reset();
  // A function must not be specialised to the values that it happens to be called with.
  common->contents.reset();
  return *common;
}

Inference Frame::Prepare(const Node& node) {
  std::vector<const Fact*> inputs;
  inputs.reserve(node.inputs().size());
  for (const Value* input : node.inputs()) {
    // Within a call, an argument that was left out is an empty slot.
    const bool absent = input == nullptr || (bindings_ != nullptr && input->is_input() &&
                                             input->graph().is_function() && Known(*input).absent);
    inputs.push_back(absent ? nullptr : &Known(*input));
  }
  return {node, std::move(inputs), bindings_};
}

void Frame::Evaluate(const Node& node) {
  if (parent_ != nullptr) ++root_->nested_work_;
  if (node.id() % 4096 == 4095) ReportProgress("Inferring shapes", node.id(), model_->node_id_limit());
  Inference inference = Prepare(node);
  inference.outputs.resize(node.outputs().size());
  const std::string_view name = OperatorName(node);
  if (const Graph* function = model_->functions().empty() ? nullptr : model_->FunctionCalledBy(node)) {
    InferCall(inference, *function);
  } else if (name == "If") {
    InferIf(inference);
  } else if (name == "Loop") {
    InferLoop(inference);
  } else if (name == "Scan") {
    InferScan(inference);
  } else if (name == "SequenceMap") {
    InferSequenceMap(inference);
  } else {
    inference.Run();
    if (root_->pools_as_onnx_ && OnnxMayAddWindow(node)) InferWithOnnx(inference);
  }
  if (!inference.conflict.empty()) conflicts_[&node] = std::move(inference.conflict);
  bool stale = false;
  if (!root_->marked_.empty()) {
    for (const Value* read : ValuesReadBy(node)) stale = stale || (read != nullptr && Known(*read).stale);
  }
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (node.output(i) == nullptr) continue;
    inference.outputs[i].stale = inference.outputs[i].stale || stale;
    Store(*node.output(i), std::move(inference.outputs[i]));
  }
}

void Frame::Store(const Value& value, Fact fact) {
  fact.stale = fact.stale || root_->marked_.contains(&value);
  // What a function declares was true of one call at best.
  const Graph& root = value.graph().Root();
  const bool is_called = root.is_function() && !CallersOf(root).empty();
  const onnx::TypeProto* declared = fact.stale || is_called ? nullptr : value.DeclaredType();
  if (declared != nullptr && root_->trusts_declared_sizes_) {
    FillFromDeclaration(fact, *declared);
  } else if (declared != nullptr && fact.type == kUndefined && !fact.container) {
    fact.type = FactOfType(*declared).type;
  }
  facts_.try_emplace(&value, std::move(fact));
}

std::string Frame::ConflictOf(const Node& node) {
  for (const Value* output : node.outputs()) {
    if (output != nullptr) Of(*output);
  }
  const auto found = conflicts_.find(&node);
  return found == conflicts_.end() ? "" : found->second;
}

std::vector<Requirement> Frame::RequirementsOf(const Node& node) {
  for (const Value* input : node.inputs()) {
    if (input != nullptr) Of(*input);
  }
  Inference inference = Prepare(node);
  if (!HasSubgraph(node) && model_->FunctionCalledBy(node) == nullptr) inference.Run();
  return std::move(inference.requirements);
}

std::unique_ptr<Frame> Frame::EnterCall(const Node& call) {
  const Graph* function = model_->FunctionCalledBy(call);
  if (function == nullptr) Refuse(Code::kInternal, Describe(call), " calls no local function.");
  for (const Value* input : call.inputs()) {
    if (input != nullptr) Of(*input);
  }
  return BindCall(Prepare(call), *function);
}

const std::vector<const Node*>& Frame::CallersOf(const Graph& function) {
  if (!std::exchange(root_->callers_listed_, true)) {
    for (const Node* node : model_->AllNodes()) {
      if (const Graph* called = model_->FunctionCalledBy(*node)) root_->callers_[called].push_back(node);
    }
  }
  return root_->callers_[&function];
}

bool Frame::MayNest() { return depth_ < kDeepestFrame && root_->nested_work_ < kMostNestedNodes; }

}  // namespace onnxsmith
