#include "edits/simplify/rewriter.h"

#include <algorithm>

#include "edits/simplify/matching.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "operators/operands.h"
#include "rules/constants.h"
#include "rules/rule.h"
#include "support/text.h"

namespace onnxsmith::simplify {
namespace {

// About what a node and its names take in the file.
constexpr int64_t kFreeGrowthBytes = 256;
constexpr size_t kMostDerivationSteps = 12;
constexpr uint64_t kMostComputedBytes = uint64_t{32} << 20;

}  // namespace

Rewriter::Rewriter(Model& model, SimplifyOptions options, int64_t growth_budget)
    : model_(&model), options_(std::move(options)), growth_budget_(growth_budget) {}

void Rewriter::BeginSweep() {
  shapes_ = std::make_unique<Shapes>(*model_, Shapes::Trust::kElementTypes);
  memory_ = {};
}

ElementType Rewriter::TypeOf(const Value* value) {
  return value != nullptr ? shapes_->ElementTypeOf(*value) : kUndefined;
}

std::optional<Dims> Rewriter::DimsOf(const Value* value) {
  return value != nullptr ? shapes_->DimsOf(*value) : std::nullopt;
}

std::optional<size_t> Rewriter::RankOf(const Value* value) {
  const auto dims = DimsOf(value);
  return dims ? std::optional(dims->size()) : std::nullopt;
}

std::optional<int64_t> Rewriter::SizeOf(const Value* value, size_t axis) {
  const auto dims = DimsOf(value);
  return dims && axis < dims->size() ? (*dims)[axis].constant() : std::nullopt;
}

std::optional<Dims> Rewriter::ContentsOf(const Value* value) {
  return value != nullptr ? shapes_->ContentsOf(*value) : std::nullopt;
}

std::optional<size_t> Rewriter::AxisOf(const Node& node, const Value* data) {
  const auto axis = Operands(node).Axis(RankOf(data).value_or(kStandInRank));
  return axis < size_t{limits::kRank} ? axis : std::nullopt;
}

std::optional<std::vector<size_t>> Rewriter::AxesOf(const Node& node, const Value* data) {
  const auto axes = Operands(node).Axes(RankOf(data).value_or(kStandInRank));
  return axes && !axes->empty() && std::ranges::max(*axes) < limits::kRank ? axes : std::nullopt;
}

bool Rewriter::BroadcastsInto(const Shape& shape, const Value* data) {
  return data != nullptr && rules::BroadcastsInto(shape, *data, *shapes_);
}

bool Rewriter::Forward(Node& node, Value& source) {
  if (BypassNeedsIdentity(*node.output(), source)) {
    if (IsA(node, "Identity")) return false;
    Rewrite(node, "Identity", {&source});
    return true;
  }
  Bypass(*node.output(), source);
  RemoveWithUnreadInputs(node);
  return true;
}

void Rewriter::Rewrite(Node& node, std::string_view op_type, const std::vector<Value*>& inputs,
                       std::vector<Attribute> attributes) {
  std::vector<Value*> before = node.inputs();
  if (node.op_type() != op_type) node.SetOpType(op_type);
  node.SetInputs(inputs);
  if (node.outputs().size() > 1) node.SetOutputs({node.output()});
  while (!node.attributes().empty()) node.RemoveAttribute(std::string(node.attributes().back().name()));
  for (Attribute& attribute : attributes) node.SetAttribute(std::move(attribute));
  RemoveIfUnread(std::move(before));
}

void Rewriter::SetInput(Node& node, size_t index, Value& value) {
  Value* before = node.input(index);
  node.SetInput(index, &value);
  if (before != nullptr) RemoveIfUnread({before});
}

Value& Rewriter::NewConstant(Node& reader, std::string_view role, const Tensor& tensor) {
  return AddConstant(reader.graph(), Text(reader.output()->name(), "_", role), tensor);
}

void Rewriter::SetConstant(Node& node, size_t index, const Tensor& tensor, std::string_view role) {
  Value* before = node.input(index);
  const auto old = DenseConstant(before);
  Value& constant = NewConstant(node, role, old ? tensor.Replacing(*old) : tensor);
  RecordDerivation(constant, tensor, StepsBehind(node));
  SetInput(node, index, constant);
  if (old && !before->is_defined() && model_->ValuesNamed(before->name()).empty()) constant.Rename(before->name());
}

void Rewriter::SetList(Node& node, std::string_view operand, const Ints& list) {
  if (node.graph().Opset() >= OperatorOf(node)->operands_since) {
    SetInput(node, *OperandIndex(node, operand), NewConstant(node, operand, Tensor::Int64List(list)));
  } else {
    node.SetAttribute(IntsAttribute(operand, list));
  }
}

void Rewriter::Absorb(Node& producer, Node& reader) {
  Value* result = reader.output();
  std::vector<Value*> operands = reader.inputs();
  std::erase(operands, producer.output());
  reader.Remove();
  producer.SetOutput(0, result);
  RemoveIfUnread(std::move(operands));
}

void Rewriter::ReplaceByConstants(Node& node, std::span<const Tensor> results) {
  const std::vector<Value*> outputs = node.outputs();
  const size_t steps = StepsBehind(node);
  for (size_t index = 0; index < outputs.size(); ++index) {
    Value* output = outputs[index];
    if (output == nullptr || !output->is_read()) continue;
    RecordDerivation(*output, results[index], steps);
    if (output->is_output()) {
      // Some runtimes cannot return an initializer.
      node.graph().AddNode({"Constant", {}, {TensorAttribute("value", results[index])}}, &node).SetOutput(0, output);
    } else {
      DefineAsConstant(*output, results[index]);
    }
  }
  RemoveWithUnreadInputs(node);
}

int64_t Rewriter::affordable_bytes() const { return std::max(kFreeGrowthBytes, growth_budget_); }

bool Rewriter::PayForCopy(const Node& node, size_t index) {
  const auto tensor = DenseConstant(node.input(index));
  if (!tensor || node.input(index)->SoleConsumer() != nullptr) return true;
  const auto bytes = static_cast<int64_t>(tensor->byte_size());
  const auto looks_up = [](const Use& use) { return use.index == 0 && use.node->Is("Gather"); };
  const bool is_tied_table =
      tensor->byte_size() > kSmallTensorBytes && std::ranges::any_of(node.input(index)->uses(), looks_up);
  if (bytes > affordable_bytes() || (is_tied_table && !options_.max_growth)) return false;
  Spend(bytes);
  return true;
}

size_t Rewriter::StepsBehind(const Node& node) const {
  size_t steps = 1;
  for (const Value* input : node.inputs()) {
    const auto found = input != nullptr ? derivation_steps_.find(input->id()) : derivation_steps_.end();
    if (found != derivation_steps_.end()) steps += found->second;
  }
  return steps;
}

std::optional<Tensor> Rewriter::Derived(const Tensor& tensor, const Node& node) {
  if (tensor.type() == kString || StepsBehind(node) <= kMostDerivationSteps) return tensor;
  if (tensor.byte_size() > kMostComputedBytes) return std::nullopt;
  return Tensor::FromBytes(tensor.type(), tensor.shape(), tensor.Bytes());
}

void Rewriter::RecordDerivation(const Value& constant, const Tensor& tensor, size_t steps) {
  if (tensor.byte_size() > kSmallTensorBytes && steps <= kMostDerivationSteps) derivation_steps_[constant.id()] = steps;
}

bool EndsGelu(Node& node, Rewriter& rewriter) {
  static const rules::Rule erf = {.find = rules::Definition("gelu").put, .put = "y = Identity(x)"};
  static const rules::Rule tanh = {.find = rules::Definition("geluTanh").put, .put = "y = Identity(x)"};
  return rules::Find(erf, node, rewriter.shapes()) || rules::Find(tanh, node, rewriter.shapes());
}

std::optional<Ints> PermutationOf(const Node& transpose, Rewriter& rewriter) {
  const auto perm = transpose.Ints("perm");
  const auto rank = perm ? perm->size() : rewriter.RankOf(transpose.input(0));
  if (!rank || rank == 0U || rank > size_t{limits::kRank}) return std::nullopt;
  const std::vector<size_t> axes = AllAxes(*rank);
  Ints reversed(axes.rbegin(), axes.rend());
  if (!perm) return reversed;
  return std::ranges::is_permutation(*perm, reversed) ? perm : std::nullopt;
}

bool IsAvailableAt(const Value& value, Node& reader) {
  const Node* producer = value.producer();
  if (producer == nullptr) return value.is_defined() && value.graph().Encloses(reader.graph());
  const Node* holder = producer->graph().AncestorOf(reader);
  return holder != nullptr && producer->IsBefore(*holder);
}

}  // namespace onnxsmith::simplify
