// Heights, widths and lengths.
#include <algorithm>

#include "edits/shapes/extent/extent.h"

namespace onnxsmith::tracing {
namespace extent {
namespace {

// The weights of these lie in attributes, where inference does not look.
void RequireSameFeatures(Visit& visit) {
  const std::optional<Dim> features = DimAt(visit.DimsIn(0), -1);
  if (features && visit.sizes.New(*features) != visit.sizes.Old(*features))
    visit.Stop("has weights for ", visit.sizes.Old(*features).ToString(), " features");
}

// Every step that serves a node runs, in this order.
constexpr Step kSteps[] = {
    {"Expand Tile", FollowRepeats},
    {"ConstantOfShape", FollowConstantOfShape},
    {"Range", FollowRange},
    {"Resize Upsample", FollowResize},
    {"AffineGrid MaxUnpool Col2Im CenterCropPad", FollowImageShape},
    {"TopK", FollowTopK},
    {"DFT", FollowDft},
    {"OneHot", FollowOneHot},
    {"Slice", FollowSlice},
    {"Split", FollowSplit},
    {"Concat", FollowConcat},
    {"Pad", FollowPad},
    {"AveragePool MaxPool LpPool ms:QLinearAveragePool", FollowPool},
    {"", FollowWindowPads, trait::kSlides},
    {"Gather GatherElements GatherND Scatter ScatterElements ScatterND", FollowIndices},
    {"ReverseSequence", FollowLengths, trait::kRecurrent},
    {"", FollowProduct, trait::kProduct},
    {"ml:LinearClassifier ml:LinearRegressor ml:SVMClassifier ml:SVMRegressor", RequireSameFeatures},
    {"LayerNormalization RMSNormalization", FollowNormalization},
    {"GridSample ms:GridSample", FollowSamplingGrid},
    {"", FollowBroadcastGrid, trait::kBroadcasts},
    {"Add Sub Sum Mul Div Mod Min Max Clip Where Equal Less LessOrEqual Greater GreaterOrEqual Concat Trilu",
     FollowNumbers},
};

class Extents final : public Role {
 public:
  bool entries_may_mix() const override { return true; }
  std::span<const Step> steps() const override { return kSteps; }
  void Inspect(Visit& visit) const override { PassTies(visit); }

  void Pair(Visit& visit, AxisFlow& flow, FactorsByLabel& passing) const override {
    for (size_t i = 0; i < visit.inputs.size(); ++i) {
      FactorsByAxis growing;
      for (size_t axis = 0; axis < visit.inputs[i].factors.size(); ++axis) {
        const auto wanted = passing.find(flow.inputs[i][axis]);
        if (wanted == passing.end()) continue;
        const Dims& have = visit.inputs[i].factors[axis];
        const Dim& size = visit.DimsIn(i)[axis];
        const Dim whole = Product(wanted->second);
        if (have.empty() && size == visit.sizes.Old(whole) && (size != 1 || !flow.broadcasts))
          growing[axis] = wanted->second;
        // Rows beside columns: from here on nothing tells the order of the factors.
        if (have.size() > 1 && have != wanted->second && size == whole && IsReordering(have, wanted->second))
          wanted->second = {whole};
      }
      if (!growing.empty()) visit.Grow(i, growing);
    }
    CheckRequirements(visit);
  }

  Dims FactorsOfNewAxis(Visit& visit, size_t axis, const Dim& size) const override {
    const std::vector<Dims>& given = visit.inputs[0].factors;
    if (axis < given.size() && !given[axis].empty() && visit.DimsIn(0)[axis] == size) return given[axis];
    // H*W and W*H are not alike.
    const std::vector<Dims> seen = visit.trace.SeenFactorsOf(size);
    return seen.size() == 1 ? seen.front() : Dims{size};
  }

  std::vector<Demand> PlanGrowth(Visit& visit, size_t index, const FactorsByAxis& axes) const override {
    return extent::PlanGrowth(visit, index, axes);
  }
  void Widen(Visit& visit, size_t index, const FactorsByAxis& axes) const override { RebuildInput(visit, index, axes); }

 private:
  static bool IsReordering(const Dims& left, const Dims& right) {
    return std::is_permutation(left.begin(), left.end(), right.begin(), right.end());
  }
};

}  // namespace

Dims EarlierSizes(const Visit& visit, const Dim& old_size, const std::optional<Dim>& like) {
  const std::vector<std::string> allowed = like ? like->Symbols() : std::vector<std::string>();
  const auto foreign = [&](const std::string& name) {
    return like && std::find(allowed.begin(), allowed.end(), name) == allowed.end();
  };
  Dims found = visit.trace.SeenSizes();
  std::erase_if(found, [&](const Dim& size) {
    if (visit.sizes.Old(size) != old_size) return true;
    const std::vector<std::string> names = size.Symbols();
    return std::any_of(names.begin(), names.end(), foreign);
  });
  return found;
}

Dims FactorsOfAxis(const Visit& visit, size_t index, size_t axis) {
  const Dims& factors = visit.inputs[index].factors[axis];
  return factors.empty() ? Dims{visit.DimsIn(index)[axis]} : factors;
}

}  // namespace extent

const Role& ExtentRole() {
  static const extent::Extents kExtents;
  return kExtents;
}

}  // namespace onnxsmith::tracing
