#include "report/layout/families.h"

#include "graph/model.h"

namespace onnxsmith {
namespace {

constexpr FamilyTraits kFamilies[] = {
    {"Layer", "#3563d4", 8},       {"Activation", "#c9472f", 3},   {"Normalization", "#13836f", 3},
    {"Pooling", "#3f8632", 3},     {"Arithmetic", "#7552c4", 2},   {"Layout", "#96662a", 1},
    {"Indexing", "#66738a", 0.1F}, {"Quantization", "#1a7c9f", 1}, {"Control flow", "#bb3a7c", 8},
    {"Other", "#4a5160", 2},
};

}  // namespace

std::span<const FamilyTraits> AllFamilies() { return kFamilies; }

Family FamilyOf(const Node& node) {
  if (node.model().FunctionCalledBy(node) != nullptr) return Family::kControl;
  // A colour claims little, so an opaque node takes that of a namesake.
  const Operator* row = FindOperator(node.op_type(), node.domain());
  if (row == nullptr) row = FindOperator(node.op_type());
  return row != nullptr ? row->family : Family::kOther;
}

}  // namespace onnxsmith
