#include "edits/model/opset/conversion.h"

#include "analysis/basics.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "graph/types.h"
#include "support/error.h"

namespace onnxsmith::opset {

void Job::Learn(const Node& node, Shapes& shapes) {
  for (const auto* values : {&node.inputs(), &node.outputs()}) {
    for (const Value* value : *values) {
      if (value == nullptr || facts.contains(value)) continue;
      facts[value] = {shapes.TypeOf(*value), shapes.DimsOf(*value), shapes.ContentsOf(*value)};
    }
  }
}

void Conversion::Fail(std::string_view reason) const {
  const Graph& graph = node_->graph();
  Refuse(Code::kUnsupported, "Cannot convert ", Describe(*node_), InScope(graph), " to opset ", target(), ": ", reason,
         ".", graph.Root().is_function() ? " Running inlineFunctions first may help." : "");
}

void Conversion::Require(bool condition, std::string_view reason) const {
  if (!condition) Fail(reason);
}

bool Conversion::Has(std::string_view attribute) const {
  const Attribute* found = node_->attribute(attribute);
  if (found != nullptr && found->is_reference())
    Fail(Text("its attribute ", Quoted(attribute), " comes from the caller"));
  return found != nullptr;
}

int64_t Conversion::Int(std::string_view attribute, int64_t fallback) const {
  return Has(attribute) ? node_->Int(attribute, fallback) : fallback;
}

std::string Conversion::String(std::string_view attribute, std::string_view fallback) const {
  return Has(attribute) ? node_->String(attribute, fallback) : std::string(fallback);
}

void Conversion::Drop(std::string_view attribute) const {
  if (Has(attribute)) node_->RemoveAttribute(attribute);
}

const Job::Facts& Conversion::FactsOf(const Value* value) const { return job_->facts[value]; }

ElementType Conversion::InputType(size_t index) const { return ElementTypeOf(FactsOf(node_->input(index)).type); }

std::optional<int64_t> Conversion::InputSize(size_t index, int64_t axis) const {
  const std::optional<Dim> size = DimAt(FactsOf(node_->input(index)).dims, axis);
  return size ? size->constant() : std::nullopt;
}

int64_t Conversion::InputRank(size_t index) const {
  const auto& dims = FactsOf(node_->input(index)).dims;
  if (!dims) Fail(Text("the rank of its input ", index, " is not known"));
  return std::ssize(*dims);
}

Ints Conversion::InputInts(size_t index) const {
  auto list = ConstantInts(node_->input(index));
  if (const auto& contents = FactsOf(node_->input(index)).contents; !list && contents) list = ConstantsOf(*contents);
  if (!list) Fail(Text("its input ", index, " must be constant there"));
  return *list;
}

std::vector<double> Conversion::InputNumbers(size_t index) const {
  const auto tensor = ConstantOf(node_->input(index));
  if (!tensor || tensor->type() == kString) Fail(Text("its input ", index, " must be constant there"));
  return tensor->Doubles();
}

Value& Conversion::Constant(std::string_view role, Tensor tensor) const {
  Job::Facts facts{TypeOfTensor(tensor), Dims(tensor.shape().begin(), tensor.shape().end())};
  const std::string& stem = node_->output() != nullptr ? node_->output()->name() : node_->op_type();
  Value& value = AddConstant(node_->graph(), Text(stem, "_", role), std::move(tensor));
  job_->facts[&value] = std::move(facts);
  return value;
}

void Conversion::SetConstant(size_t index, std::string_view role, Tensor tensor) const {
  Value* before = node_->input(index);
  node_->SetInput(index, &Constant(role, std::move(tensor)));
  RemoveIfUnread({before});
}

void Conversion::ClearInput(size_t index) const {
  std::vector<Value*> inputs = node_->inputs();
  if (index >= inputs.size()) return;
  Value* before = std::exchange(inputs[index], nullptr);
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  node_->SetInputs(inputs);
  RemoveIfUnread({before});
}

Value& Conversion::AddBefore(NewNode description) const {
  Node& added = node_->graph().AddNode(std::move(description), node_);
  job_->pending.emplace_back(&added, version_);
  return *added.output();
}

void Conversion::AddAfter(NewNode description) const {
  Value* result = node_->output();
  if (result == nullptr) Fail("it has no output");
  Value& inner = node_->graph().NewValue(result->name());
  node_->SetOutput(0, &inner);
  description.inputs.insert(description.inputs.begin(), &inner);
  description.output_count = 0;
  Node& added = node_->graph().AddNode(std::move(description), node_->next());
  added.SetOutput(0, result);
  job_->pending.emplace_back(&added, version_);
}

}  // namespace onnxsmith::opset
