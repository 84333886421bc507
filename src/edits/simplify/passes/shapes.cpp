// Shape arithmetic, also where it is known only in part. Before, and after:
//   sizes that are all known, such as Gather(Shape(x), 1)    a constant
//   sizes that an earlier value holds                        that value
//   sizes that an earlier Shape holds among others           one Gather
//   a computed Reshape or Expand target                      a constant with 0, -1 or 1 for the dynamic sizes
#include <algorithm>

#include "edits/simplify/pass.h"
#include "edits/simplify/reshape_target.h"

namespace onnxsmith::simplify {
namespace {

// The first few Shape nodes of a graph hold nearly all its symbols.
constexpr size_t kMostShapeResults = 16;

struct TracedSizes {
  ElementType type;
  Shape shape;
  Dims contents;

  bool operator==(const TracedSizes& other) const = default;
};

std::optional<TracedSizes> TraceSizes(const Value* value, Rewriter& rewriter) {
  auto contents = rewriter.ContentsOf(value);
  const auto dims = contents ? rewriter.DimsOf(value) : std::nullopt;
  auto shape = dims ? ConstantsOf(*dims) : std::nullopt;
  if (!contents || !shape || ElementCount(*shape) != contents->size()) return std::nullopt;
  const ElementType type = rewriter.TypeOf(value);
  if (type != kInt64 && type != kInt32 && type != kBool) return std::nullopt;
  return TracedSizes{type, std::move(*shape), std::move(*contents)};
}

bool ReuseEqualSizes(Node& node, const TracedSizes& sizes, Rewriter& rewriter) {
  size_t hash = sizes.shape.size() * 32 + static_cast<size_t>(sizes.type);
  for (const Dim& size : sizes.contents) hash = hash * 1000003 + size.Hash();
  auto& seen = rewriter.memory().sizes;
  for (const Graph* graph = &node.graph(); graph != nullptr; graph = SharingParent(*graph)) {
    const auto earlier = seen.find({graph->id(), hash});
    if (earlier != seen.end() && IsAvailableAt(*earlier->second, node) &&
        TraceSizes(earlier->second, rewriter) == sizes) {
      return rewriter.Forward(node, *earlier->second);
    }
  }
  seen[{node.graph().id(), hash}] = node.output();
  return false;
}

std::optional<Ints> PositionsIn(const Dims& all, const Dims& wanted) {
  Ints positions;
  for (const Dim& size : wanted) {
    const auto found = std::find(all.begin(), all.end(), size);
    if (found == all.end()) return std::nullopt;
    positions.push_back(found - all.begin());
  }
  return positions;
}

bool GatherFromEarlierShape(Node& node, const TracedSizes& sizes, Rewriter& rewriter) {
  std::vector<Value*>& results = rewriter.memory().shape_results[node.graph().id()];
  std::erase_if(results, [](const Value* value) { return !value->is_defined(); });
  if (IsA(node, "Shape")) {
    if (results.size() < kMostShapeResults) results.push_back(node.output());
    return false;
  }
  if (sizes.type != kInt64 || IsA(node, "Identity")) return false;
  for (Value* result : results) {
    const auto positions = PositionsIn(rewriter.ContentsOf(result).value_or(Dims()), sizes.contents);
    if (!positions || !IsAvailableAt(*result, node)) continue;
    if (node.input(0) == result && IsOneOf(node, "Gather Slice")) return false;
    Value& indices = rewriter.NewConstant(node, "indices", Tensor::FromInts(kInt64, sizes.shape, *positions));
    rewriter.Rewrite(node, "Gather", {result, &indices});
    return true;
  }
  return false;
}

bool SimplifySizes(Node& node, Rewriter& rewriter) {
  if (!IsPlain(node) || node.outputs().size() != 1 || !node.Subgraphs().empty()) return false;
  // That is for the fold pass.
  if (std::all_of(node.inputs().begin(), node.inputs().end(), IsConstant)) return false;
  const auto sizes = TraceSizes(node.output(), rewriter);
  if (!sizes) return false;
  if (const auto known = ConstantsOf(sizes->contents)) {
    if (node.output()->is_output() && node.graph().Opset() < 9) return false;
    const Tensor result = Tensor::FromInts(sizes->type, sizes->shape, *known);
    rewriter.ReplaceByConstants(node, {&result, 1});
    return true;
  }
  return ReuseEqualSizes(node, *sizes, rewriter) || GatherFromEarlierShape(node, *sizes, rewriter);
}

bool FixReshapeTarget(Node& node, Rewriter& rewriter) {
  if (node.input(1) == nullptr || IsConstant(node.input(1))) return false;
  const auto to = rewriter.DimsOf(node.output());
  if (!to) return false;
  const Dims given = rewriter.ContentsOf(node.input(1)).value_or(Dims());
  const bool had_open_size = std::find(given.begin(), given.end(), Dim(-1)) != given.end();
  const auto target = ConstantReshapeTarget(rewriter.DimsOf(node.input(0)).value_or(Dims()), *to, had_open_size);
  if (!target) return false;
  rewriter.Rewrite(node, "Reshape", {node.input(0), &rewriter.NewConstant(node, "shape", Tensor::Int64List(*target))});
  return true;
}

bool FixExpandTarget(Node& node, Rewriter& rewriter) {
  auto target = IsConstant(node.input(1)) ? std::nullopt : rewriter.ContentsOf(node.input(1));
  const auto from = rewriter.DimsOf(node.input(0));
  if (!target || !from) return false;
  for (size_t back = 1; back <= std::min(target->size(), from->size()); ++back) {
    Dim& size = (*target)[target->size() - back];
    if (size == (*from)[from->size() - back]) size = 1;
  }
  const auto known = ConstantsOf(*target);
  if (known) rewriter.SetConstant(node, 1, Tensor::Int64List(*known), "shape");
  return known.has_value();
}

}  // namespace

Pass ShapesPass() {
  return {"shapes", {{{}, SimplifySizes}, {{"Reshape"}, FixReshapeTarget}, {{"Expand"}, FixExpandTarget}}};
}

}  // namespace onnxsmith::simplify
