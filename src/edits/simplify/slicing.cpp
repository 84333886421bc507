#include "edits/simplify/slicing.h"

#include <algorithm>
#include <numeric>

#include "edits/simplify/matching.h"
#include "graph/constants.h"
#include "operators/operands.h"

namespace onnxsmith::simplify {
namespace {

std::optional<Ints> SliceEnds(const Node& slice, const Ints& axes, const Ints& steps, Rewriter& rewriter) {
  if (auto ends = Operands(slice).ConstantList("ends")) return ends;
  const auto contents = rewriter.ContentsOf(slice.input(2));
  const auto dims = rewriter.DimsOf(slice.input(0));
  if (!contents || !dims || contents->size() != axes.size()) return std::nullopt;
  Ints ends;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim& end = (*contents)[i];
    if (!end.constant() && (steps[i] < 0 || end != (*dims)[static_cast<size_t>(axes[i])])) return std::nullopt;
    ends.push_back(end.constant().value_or(INT64_MAX));
  }
  return ends;
}

}  // namespace

std::optional<std::vector<Cut>> CutsOf(const Node& slice, Rewriter& rewriter) {
  const auto starts = Operands(slice).ConstantList("starts");
  if (!starts) return std::nullopt;
  Ints leading(starts->size());
  std::iota(leading.begin(), leading.end(), 0);
  const bool has_axes = slice.input(3) != nullptr || slice.attribute("axes") != nullptr;
  const auto axes =
      NormalizedAxes(has_axes ? Operands(slice).ConstantList("axes") : leading, rewriter.RankOf(slice.input(0)));
  const auto steps = slice.input(4) != nullptr ? ConstantInts(slice.input(4)) : Ints(starts->size(), 1);
  if (!axes || !steps || axes->size() != starts->size() || steps->size() != starts->size()) return std::nullopt;
  const auto ends = SliceEnds(slice, *axes, *steps, rewriter);
  if (!ends || ends->size() != starts->size()) return std::nullopt;
  std::vector<Cut> cuts;
  for (size_t i = 0; i < starts->size(); ++i) {
    Cut cut{static_cast<size_t>((*axes)[i]), (*starts)[i], (*ends)[i], (*steps)[i]};
    if (const auto size = rewriter.SizeOf(slice.input(0), cut.axis); size && *size >= 0 && cut.step == 1) {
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

void RewriteAsSlice(Node& node, Value& data, const std::vector<Cut>& cuts, Rewriter& rewriter) {
  Ints starts, ends, axes, steps;
  for (const Cut& cut : cuts) {
    starts.push_back(cut.start);
    ends.push_back(cut.end);
    axes.push_back(static_cast<int64_t>(cut.axis));
    steps.push_back(cut.step);
  }
  rewriter.Rewrite(node, "Slice", {&data});
  rewriter.SetList(node, "starts", 1, 10, starts);
  rewriter.SetList(node, "ends", 2, 10, ends);
  rewriter.SetList(node, "axes", 3, 10, axes);
  if (!AllEqual(steps, 1)) rewriter.SetList(node, "steps", 4, 10, steps);
}

}  // namespace onnxsmith::simplify
