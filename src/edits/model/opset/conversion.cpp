#include "edits/model/opset/conversion.h"

#include <algorithm>
#include <map>

#include "analysis/basics.h"
#include "edits/common/listed_initializers.h"
#include "edits/common/node_builder.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "graph/types.h"

namespace onnxsmith::opset {
namespace {

// Null unless the type is known down to its elements, and they are of a kind that ONNX can name.
onnx::DataType SchemaNameOf(const onnx::TypeProto& type) {
  const onnx::TypeProto* inner = &type;
  while (inner->has_sequence_type() || inner->has_optional_type())
    inner = inner->has_sequence_type() ? &inner->sequence_type().elem_type() : &inner->optional_type().elem_type();
  const bool known = inner->has_tensor_type() && TraitsOf(ElementTypeOf(*inner)).kind != ElementClass::kUnknown;
  return known ? onnx::Utils::DataTypeUtils::ToType(type) : nullptr;
}

// An input's default that the elements of `value` are computed from, or null.
const Value* FeedableSourceOf(const Value* value) {
  std::vector<const Value*> pending = {value};
  std::unordered_set<const Value*> seen = {nullptr};
  while (!pending.empty()) {
    const Value* next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    if (MayBeFed(*next)) return next;
    const Node* producer = next->producer();
    if (producer == nullptr || HasTrait(*producer, trait::kReadsShape)) continue;
    for (const Value* read : producer->Reads()) pending.push_back(read);
  }
  return nullptr;
}

}  // namespace

void Job::Learn(const Node& node, ShapesInCalls& shapes) {
  std::vector<Value*> values = node.inputs();
  values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  for (const Graph* subgraph : node.Subgraphs()) {
    for (const Port& port : subgraph->outputs()) values.push_back(port.value);
  }
  for (const Value* value : values) {
    if (value == nullptr || facts.contains(value)) continue;
    Facts& known = facts[value];
    const std::vector<Shapes*>& views = shapes.ViewsOf(value->graph());
    known = {shapes.ElementTypeOf(*value), shapes.DimsOf(*value), views[0]->ContentsOf(*value)};
    for (Shapes* view : views) {
      known.types.push_back(SchemaNameOf(view->TypeOf(*value)));
      if (view != views[0] && view->ContentsOf(*value) != known.contents) known.contents.reset();
    }
  }
}

std::string Conversion::Origin() const {
  return is_added() ? entry_.origin : Text(Describe(node()), InScope(node().graph()));
}

void Conversion::Advance() {
  entry_.version += version() < target() ? 1 : -1;
  last_ = nullptr;
}

void Conversion::Fail(std::string_view reason) const {
  Refuse(Code::kUnsupported, "Cannot convert ", Origin(), " to opset ", target(), ": ",
         is_added() ? Text("it would need ", node().op_type(), ", but ") : "", reason, ".",
         job_->root->is_function() ? " Running inlineFunctions first may help." : "");
}

void Conversion::Require(bool condition, std::string_view reason) const {
  if (!condition) Fail(reason);
}

void Conversion::Warn(std::string_view remark) const { job_->warnings.push_back(Text("At ", Origin(), ", ", remark)); }

void Conversion::FailForVariable(size_t index) const {
  const Value* input = node().input(index);
  if (input == nullptr) Fail(Text("it lacks its input ", index));
  const Value* fed = FactsOf(input).contents || ConstantOf(input) ? FeedableSourceOf(input) : nullptr;
  Fail(Text("its input ", Quoted(input->name()), " must be constant there",
            fed != nullptr ? Text(", and ", Quoted(fed->name()), " is an input of the model until ",
                                  "removeInitializersFromInputs is run")
                           : ""));
}

bool Conversion::Has(size_t index) const {
  const Value* input = node().input(index);
  if (job_->omitted.contains(input)) Fail(Text("a call leaves out its input ", Quoted(input->name())));
  return input != nullptr;
}

const Attribute* Conversion::FindAttribute(std::string_view name) const {
  const Attribute* found = node().attribute(name);
  if (found != nullptr && found->is_reference()) Fail(Text("its attribute ", Quoted(name), " comes from the caller"));
  return found;
}

float Conversion::Float(std::string_view name, float fallback) const {
  return HasAttribute(name) ? node().Float(name, fallback) : fallback;
}

std::optional<Tensor> Conversion::ConstantAt(size_t index) const {
  const Value* input = node().input(index);
  if (input == nullptr || MayBeFed(*input)) return std::nullopt;
  std::optional<Tensor> constant = Operands::ConstantAt(index);
  return constant && constant->type() != kString ? constant : std::nullopt;
}

std::optional<Dims> Conversion::ListAt(size_t index) const {
  if (auto list = Operands::ListAt(index)) return list;
  if (InputSize(index, 0) == 0) return Dims();
  const std::optional<Dims>& contents = FactsOf(node().input(index)).contents;
  return contents && FeedableSourceOf(node().input(index)) == nullptr ? contents : std::nullopt;
}

std::optional<int64_t> Conversion::InputSize(size_t index, int64_t axis) const {
  const std::optional<Dim> size = DimAt(InputDims(index), axis);
  return size ? size->constant() : std::nullopt;
}

ElementType Conversion::KnownType(size_t index) const {
  if (InputType(index) == kUndefined) Fail(Text("its input ", index, " has no single known type"));
  return InputType(index);
}

int64_t Conversion::InputRank(size_t index) const {
  if (!InputDims(index)) Fail(Text("the rank of its input ", index, " is not known"));
  return std::ssize(*InputDims(index));
}

IntList Conversion::InputInts(size_t index) const {
  const std::optional<Dims> list = ListAt(index);
  const auto numbers = list ? ConstantsOf(*list) : std::nullopt;
  if (!numbers) FailForVariable(index);
  return *numbers;
}

std::vector<double> Conversion::InputNumbers(size_t index) const {
  const std::optional<Tensor> tensor = ConstantAt(index);
  if (!tensor) FailForVariable(index);
  return tensor->Doubles();
}

void Conversion::Drop(std::string_view attribute) const {
  if (HasAttribute(attribute)) subject().RemoveAttribute(attribute);
}

Value& Conversion::Constant(std::string_view role, Tensor tensor) const {
  Job::Facts facts{tensor.type(), Dims(tensor.shape().begin(), tensor.shape().end())};
  const std::string& stem = node().output() != nullptr ? node().output()->name() : node().op_type();
  Value& value = AddConstant(node().graph(), Text(stem, "_", role), std::move(tensor));
  Assume(value, std::move(facts));
  return value;
}

Value& Conversion::ListConstant(std::string_view role, const IntList& list) const {
  return Constant(role, Tensor::Int64List(list));
}

void Conversion::SetInput(size_t index, Value* value) const {
  std::vector<Value*> inputs = node().inputs();
  inputs.resize(std::max(inputs.size(), index + 1));
  Value* before = std::exchange(inputs[index], value);
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  if (inputs != node().inputs()) subject().SetInputs(inputs);
  if (before != nullptr && !MayBeFed(*before)) RemoveIfUnread({before});
}

void Conversion::SetConstant(size_t index, std::string_view role, Tensor tensor) const {
  SetInput(index, &Constant(role, std::move(tensor)));
}

void Conversion::ClearInput(size_t index) const { SetInput(index, nullptr); }

Node& Conversion::Add(NewNode description, Node* before, int64_t since) const {
  description.name = Text(StemOf(node()), '/', description.op_type);
  Node& added = node().graph().AddNode(std::move(description), before);
  job_->pending.push_back({&added, std::max(version(), since), Origin()});
  return added;
}

Value& Conversion::AddBefore(NewNode description, int64_t since) const {
  return *Add(std::move(description), &subject(), since).output();
}

void Conversion::AddAfter(NewNode description, int64_t since) const {
  Require(node().output() != nullptr, "it has no output");
  Node& last = last_ != nullptr ? *last_ : subject();
  Value* result = last.output();
  Value& inner = node().graph().NewValue(result->name());
  description.inputs.insert(description.inputs.begin(), &inner);
  description.output_count = 0;
  last_ = &Add(std::move(description), last.next(), since);
  last.SetOutput(0, &inner);
  last_->SetOutput(0, result);
}

const Step* FindStep(std::string_view op_type, int64_t version) {
  static const auto steps = [] {
    std::map<std::pair<std::string_view, int64_t>, Step> all;
    for (const auto family :
         {LegacySteps, OperandSteps, MeaningSteps, LayerSteps, PoolingSteps, ResizeSteps, TypeSteps}) {
      for (const Step& step : family()) {
        for (const std::string_view name : step.op_types) {
          if (!all.insert({{name, step.version}, step}).second)
            Refuse(Code::kInternal, name, " has two steps at opset ", step.version, ".");
        }
      }
    }
    return all;
  }();
  const auto found = steps.find({op_type, version});
  return found != steps.end() ? &found->second : nullptr;
}

}  // namespace onnxsmith::opset
