#include "rules/screening.h"

#include <algorithm>

namespace onnxsmith::rules {
namespace {

bool IsOfKind(const Node* node, const Group& group) {
  const auto arithmetic = node != nullptr ? ArithmeticOf(node->op_type()) : std::nullopt;
  return arithmetic && arithmetic->is_sum == group.is_sum;
}

// Gives up, with a yes, when `budget` is spent.
bool MayHaveOperand(const Sides& sides, size_t term, const Node& node, const Group& group, size_t& budget) {
  if (budget == 0) return true;
  --budget;
  return std::ranges::any_of(node.inputs(), [&](const Value* input) {
    return MayStandFor(sides, term, input) || (input != nullptr && IsOfKind(input->producer(), group) &&
                                               MayHaveOperand(sides, term, *input->producer(), group, budget));
  });
}

}  // namespace

bool MayStandFor(const Sides& sides, size_t term, const Value* value) {
  const Node* producer = value != nullptr ? value->producer() : nullptr;
  if (const PatternNode* pattern = sides.find.ProducerOf(term))
    return pattern->group ? IsOfKind(producer, *pattern->group)
                          : producer != nullptr && producer->op_type() == pattern->op_type;
  const bool must_be_constant = sides.terms[term].variable || !sides.terms[term].literal.absent();
  return !must_be_constant || value == nullptr || value->is_initializer() ||
         (producer != nullptr && producer->op_type() == "Constant");
}

bool MayEndIn(const Sides& sides, const Node& root) {
  const PatternNode& last = *sides.find.ProducerOf(sides.find.outputs[0]);
  if (last.group) {
    return std::ranges::all_of(last.group->parts, [&](const Group::Part& part) {
      size_t budget = 32;
      return MayHaveOperand(sides, part.term, root, *last.group, budget);
    });
  }
  const bool commutes = last.row != nullptr && (last.row->traits & trait::kCommutative) != 0;
  return std::ranges::all_of(last.slots, [&](const Slot& slot) {
    return !slot.name.empty() || MayStandFor(sides, slot.term, root.input(slot.index)) ||
           (commutes && slot.index < 2 && MayStandFor(sides, slot.term, root.input(1 - slot.index)));
  });
}

}  // namespace onnxsmith::rules
