#include "edits/simplify/matching.h"

#include <algorithm>

#include "analysis/basics.h"
#include "graph/constants.h"
#include "rules/constants.h"

namespace onnxsmith::simplify {

bool IsPlain(const Node& node) {
  return IsDefaultDomain(node.domain()) && node.input(0) != nullptr && node.output() != nullptr &&
         !node.HasAttributeReference() && OperatorOf(node) != nullptr;
}

bool IsA(const Node& node, std::string_view name) { return node.op_type() == name && OperatorName(node) == name; }

bool BroadcastsFreely(const Node& node) {
  // Those of many operands learned to broadcast in opset 8.
  if (node.graph().Opset() < 8 && IsOneOf(node, "Min Max Sum Mean")) return false;
  return HasTrait(node, trait::kBroadcasts) && !HasTrait(node, trait::kKeepsShape);
}

Node* ProducerOf(const Value* value, std::string_view op_type) {
  Node* producer = value != nullptr && value->output_index() == 0 ? value->producer() : nullptr;
  return producer != nullptr && (op_type.empty() || producer->op_type() == op_type) && IsPlain(*producer) ? producer
                                                                                                          : nullptr;
}

Node* PrivateProducerOf(const Value* value, std::string_view op_type) {
  Node* producer = ProducerOf(value, op_type);
  if (producer == nullptr || HasFurtherResults(*producer)) return nullptr;
  const Node* reader = value->SoleConsumer();
  return reader != nullptr && &reader->graph() == &producer->graph() ? producer : nullptr;
}

bool HasFurtherResults(const Node& node) {
  for (size_t index = 1; index < node.outputs().size(); ++index) {
    if (node.output(index) != nullptr && node.output(index)->is_read()) return true;
  }
  return false;
}

bool IsConstant(const Value* value) {
  if (value == nullptr) return false;
  if (const Node* producer = value->producer()) return IsA(*producer, "Constant") && !producer->HasAttributeReference();
  return value->is_initializer() && (!value->is_input() || value->graph().is_main());
}

std::optional<Tensor> DenseConstant(const Value* value) {
  if (!IsConstant(value) || IsSparseConstant(*value)) return std::nullopt;
  auto tensor = ConstantOf(value);
  if (tensor && !tensor->readable()) tensor.reset();
  return tensor;
}

std::optional<double> UniformNumber(const Value* value) {
  const auto tensor = DenseConstant(value);
  return tensor ? rules::UniformNumberOf(*tensor) : std::nullopt;
}

std::optional<ConstantOperand> SplitOffConstant(const Node& node) {
  if (node.inputs().size() != 2) return std::nullopt;
  for (const size_t index : {size_t{1}, size_t{0}}) {
    Value* data = node.input(1 - index);
    if (data == nullptr || IsConstant(data)) continue;
    if (auto constant = DenseConstant(node.input(index))) return ConstantOperand{data, index, std::move(*constant)};
  }
  return std::nullopt;
}

bool IsRoundedLater(const Value& value) {
  constexpr size_t kMostValuesFollowed = 32;
  std::vector<const Value*> reached = {&value};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Use& use : reached[next]->uses()) {
      const Node& reader = *use.node;
      const bool truncates = IsA(reader, "Cast") && !IsFloat(KnownElementType(reader.Int("to", 0)));
      if (truncates || HasTrait(reader, trait::kGivesBool) ||
          IsOneOf(reader, "Floor Ceil Round Sign Mod Range CastLike"))
        return true;
      const bool passes_on = HasTrait(reader, trait::kPointwise | trait::kMoves) && reader.output() != nullptr;
      if (passes_on && reached.size() < kMostValuesFollowed) reached.push_back(reader.output());
    }
  }
  return false;
}

bool AllEqual(const Ints& numbers, int64_t expected) {
  return std::all_of(numbers.begin(), numbers.end(), [&](int64_t number) { return number == expected; });
}

}  // namespace onnxsmith::simplify
