#include "edits/simplify/slicing.h"

#include <algorithm>

#include "edits/simplify/matching.h"
#include "operators/views.h"

namespace onnxsmith::simplify {
namespace {

// Sees bounds that are computed from sizes too.
class TracedOperands : public Operands {
 public:
  TracedOperands(const Node& node, Rewriter& rewriter) : Operands(node), rewriter_(&rewriter) {}

  std::optional<Dims> ListAt(size_t index) const override {
    const Value* list = node().input(index);
    return IsConstant(list) ? Operands::ListAt(index) : rewriter_->ContentsOf(list);
  }

 private:
  Rewriter* rewriter_;
};

}  // namespace

std::optional<std::vector<Cut>> CutsOf(const Node& slice, Rewriter& rewriter) {
  const auto dims = rewriter.DimsOf(slice.input(0));
  const auto ranges = SliceRangesOf(TracedOperands(slice, rewriter), dims ? dims->size() : kStandInRank);
  if (!ranges) return std::nullopt;
  std::vector<Cut> cuts;
  for (const auto& [axis, start, end, step] : *ranges) {
    if (axis >= limits::kRank || !start.constant() || !step.constant()) return std::nullopt;
    if (!end.constant() && (!dims || *step.constant() < 0 || end != (*dims)[axis])) return std::nullopt;
    Cut cut{axis, *start.constant(), end.constant().value_or(INT64_MAX), *step.constant()};
    if (const auto size = dims ? (*dims)[axis].constant() : std::nullopt; size >= 0 && cut.step == 1) {
      cut.start = std::clamp<int64_t>(cut.start < 0 ? cut.start + *size : cut.start, 0, *size);
      cut.end = std::clamp<int64_t>(cut.end < 0 ? cut.end + *size : cut.end, cut.start, *size);
    }
    cuts.push_back(cut);
  }
  return cuts;
}

bool IsWhole(const Cut& cut, const Value* data, Rewriter& rewriter) {
  return cut.step == 1 && cut.start == 0 && cut.end >= rewriter.SizeOf(data, cut.axis).value_or(INT32_MAX);
}

std::optional<Cut> SingleStretch(const Node& node, Rewriter& rewriter) {
  auto cuts = IsA(node, "Slice") && IsPlain(node) ? CutsOf(node, rewriter) : std::nullopt;
  if (!cuts) return std::nullopt;
  std::erase_if(*cuts, [&](const Cut& cut) { return IsWhole(cut, node.input(0), rewriter); });
  if (cuts->size() != 1 || cuts->front().step != 1 || !rewriter.SizeOf(node.input(0), cuts->front().axis)) {
    return std::nullopt;
  }
  return cuts->front();
}

void RewriteAsSlice(Node& node, Value& data, const std::vector<Cut>& cuts, Rewriter& rewriter) {
  Ints starts, ends, axes, steps;
  for (const Cut& cut : cuts) {
    starts.push_back(cut.start);
    ends.push_back(cut.end);
    axes.push_back(static_cast<int64_t>(cut.axis));
    steps.push_back(cut.step);
  }
  rewriter.Rewrite(node, "Slice", {&data});
  rewriter.SetList(node, "starts", starts);
  rewriter.SetList(node, "ends", ends);
  rewriter.SetList(node, "axes", axes);
  if (!AllEqual(steps, 1)) rewriter.SetList(node, "steps", steps);
}

}  // namespace onnxsmith::simplify
