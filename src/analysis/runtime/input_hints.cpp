#include "analysis/runtime/input_hints.h"

#include <algorithm>
#include <vector>

#include "graph/constants.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

// An index reaches its table within a few steps. The bound keeps a model with many inputs linear.
constexpr size_t kMostTracedValues = 256;

bool PassesElementsOn(const Use& use) {
  const Node& node = *use.node;
  if (node.Is("Concat") || (node.Is("Where") && use.index > 0)) return true;
  return use.index == 0 && (HasTrait(node, trait::kMoves | trait::kReshapes) || node.Is("Cast") || node.Is("CastLike"));
}

std::optional<int64_t> SizeOnAxis(const Value* table, int64_t axis, Shapes& shapes) {
  const std::optional<Dim> size = table != nullptr ? DimAt(shapes.DimsOf(*table), axis) : std::nullopt;
  return size ? size->constant() : std::nullopt;
}

std::optional<int64_t> SoleInteger(const Value* value) {
  const std::optional<Tensor> tensor = ConstantOf(value);
  if (!tensor || tensor->element_count() != 1) return std::nullopt;
  const std::optional<std::vector<int64_t>> numbers = ConstantInts(value);
  return numbers ? std::optional(numbers->front()) : std::nullopt;
}

std::optional<int64_t> RowsIndexedBy(const Use& use, Shapes& shapes) {
  const Node& node = *use.node;
  if ((node.Is("Gather") || node.Is("GatherElements")) && use.index == 1) {
    return SizeOnAxis(node.input(0), node.Int("axis", 0), shapes);
  }
  if (node.Is("OneHot") && use.index == 0) return SoleInteger(node.input(1));
  if (OperatorName(node) == "ms:GatherBlockQuantized" && use.index == 1) {
    return SizeOnAxis(node.input(0), node.Int("gather_axis", 0), shapes);
  }
  if (OperatorName(node) == "ms:EmbedLayerNormalization") {
    // Words, segments and positions each have a table of their own.
    if (use.index == 0) return SizeOnAxis(node.input(2), 0, shapes);
    if (use.index == 1) return SizeOnAxis(node.input(4), 0, shapes);
    if (use.index == 8) return SizeOnAxis(node.input(3), 0, shapes);
  }
  return std::nullopt;
}

void LearnFrom(const Use& use, Shapes& shapes, InputHints& hints) {
  if (const std::optional<int64_t> rows = RowsIndexedBy(use, shapes); rows && *rows > 0) {
    hints.index_limit = std::min(*rows, hints.index_limit.value_or(*rows));
  }
  if (use.node->Is("Equal") && use.index < 2) {
    if (const std::optional<int64_t> other = SoleInteger(use.node->input(1 - use.index))) {
      hints.compared_with.insert(*other);
    }
  }
}

}  // namespace

InputHints HintsFor(const Value& input, Shapes& shapes) {
  InputHints hints;
  std::vector<const Value*> traced = {&input};
  const auto trace = [&traced](const Value* value) {
    if (value == nullptr || traced.size() >= kMostTracedValues) return;
    if (std::find(traced.begin(), traced.end(), value) == traced.end()) traced.push_back(value);
  };
  for (size_t next = 0; next < traced.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows.
    for (const Use& use : traced[next]->uses()) {
      LearnFrom(use, shapes, hints);
      if (const Graph* function = use.node->model().FunctionCalledBy(*use.node)) {
        if (use.index < function->inputs().size()) trace(function->inputs()[use.index].value);
      } else if (PassesElementsOn(use)) {
        // The other outputs of TopK and Unique are positions.
        trace(use.node->output());
        if (use.node->Is("Split")) std::ranges::for_each(use.node->outputs(), trace);
      }
    }
  }
  return hints;
}

}  // namespace onnxsmith
