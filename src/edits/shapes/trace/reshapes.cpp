// Reshaping keeps the order of the elements, so a factor keeps the number of elements that stand before it. That tells
// which axis of the old target it went to. Only a factor that was 1, or one that is cut in two, leaves a choice.
#include <algorithm>

#include "edits/shapes/trace/visit.h"

namespace onnxsmith {
namespace {

class FactorPlacer {
 public:
  // `target` is the result's old shape; `written` its target as the node has it, and `unchanged` what that gives now.
  FactorPlacer(Visit& visit, const Dims& target, Dims written, Dims unchanged)
      : visit_(visit),
        sizes_(visit.sizes),
        target_(target),
        written_(std::move(written)),
        unchanged_(std::move(unchanged)),
        factors_(target.size()),
        filled_(target.size(), 1) {
    starts_.emplace_back(1);
    for (const Dim& size : target) starts_.push_back(starts_.back() * size);
  }

  std::vector<Dims> PlaceAll() {
    Dim before = 1;
    const Dims& input = visit_.DimsIn(0);
    for (size_t axis = 0; axis < input.size(); ++axis) {
      const Dims& known = visit_.inputs[0].factors[axis];
      for (const Dim& factor : known.empty() ? Dims{input[axis]} : known) {
        if (sizes_.Varies(factor)) Place(factor, before, axis);
        before = before * sizes_.Old(factor);
      }
    }
    for (size_t axis = 0; axis < target_.size(); ++axis) {
      if (factors_[axis].empty()) continue;
      factors_[axis].push_back(Divide(target_[axis], filled_[axis]));
      factors_[axis] = TidyFactors(sizes_, factors_[axis]);
    }
    return factors_;
  }

 private:
  Dim Divide(const Dim& whole, const Dim& part) const {
    const auto quotient = DivideExactly(whole, part);
    if (!quotient) visit_.Stop("cuts across the axis that changes");
    return *quotient;
  }

  bool IsOpen(size_t axis) const { return written_[axis] == -1; }
  // Whether the model itself computes this entry from the size.
  bool IsComputed(size_t axis) const { return !IsOpen(axis) && sizes_.Varies(unchanged_[axis]); }

  static constexpr int kByTranspose = 7;

  // Lower is likelier.
  int RankOfPlace(size_t axis, const Dim& before, size_t from_axis) const {
    if (IsComputed(axis)) return 0;
    if (target_[axis] == 1) return IsOpen(axis) ? 1 : axis == from_axis ? 2 : 3;
    if (IsOpen(axis)) return 4;
    return starts_[axis] == before ? 5 : 6;
  }

  // Optimizers write a Transpose that moves only axes of size 1 as a Reshape. See Patch::exchange.
  std::optional<Dims> ViewForMove(const Dim& batch, const Dim& from, const Dim& to) const {
    const auto forward = DivideExactly(to, from);
    const auto back = DivideExactly(from, to);
    const auto rest = DivideExactly(starts_.back(), forward ? to : from);
    if (!rest || (!forward && !back)) return std::nullopt;
    return forward ? Dims{from, batch, *forward, *rest} : Dims{to, *back, batch, *rest};
  }

  void Append(size_t axis, const Dim& before, const Dim& factor, const Dim& old_size) {
    const Dim offset = Divide(before, starts_[axis]);
    factors_[axis].push_back(Divide(offset, filled_[axis]));
    factors_[axis].push_back(factor);
    filled_[axis] = offset * old_size;
    lowest_axis_ = axis;
  }

  void Place(const Dim& factor, const Dim& before, size_t from_axis) {
    const Dim old_size = sizes_.Old(factor);
    std::vector<std::pair<int, size_t>> places;
    for (size_t axis = lowest_axis_; axis < target_.size(); ++axis) {
      if (!DivideExactly(before, starts_[axis]) || !DivideExactly(starts_[axis + 1], before * old_size)) continue;
      places.emplace_back(RankOfPlace(axis, before, from_axis), axis);
    }
    const bool movable = visit_.trace.is_batch() && old_size == 1;
    for (size_t axis = 0; movable && axis < target_.size(); ++axis) {
      if (target_[axis] == 1 && starts_[axis] != before && ViewForMove(factor, before, starts_[axis]))
        places.emplace_back(kByTranspose, axis);
    }
    if (places.empty()) return Cut(factor, before);
    std::sort(places.begin(), places.end());
    const bool guess = !visit_.trace.is_batch() && places.front().first > 0;
    const auto [rank, axis] = places[visit_.trace.Choose(places.size(), guess)];
    if (rank == kByTranspose) visit_.patch.exchange = ViewForMove(factor, before, starts_[axis]);
    Append(axis, rank == kByTranspose ? starts_[axis] : before, factor, old_size);
  }

  // The factor spans several axes, as when a height is cut into windows. One of the pieces follows the change.
  void Cut(const Dim& factor, const Dim& before) {
    if (visit_.trace.is_batch()) visit_.StopMixing();
    struct Piece {
      size_t axis;
      Dim before;
      Dim size;
    };
    std::vector<Piece> pieces;
    const Dim old_size = sizes_.Old(factor);
    const Dim end = before * old_size;
    Dim reached = before;
    for (size_t axis = lowest_axis_; axis < target_.size() && reached != end; ++axis) {
      if (DivideExactly(reached, starts_[axis + 1])) continue;
      const Dim next = DivideExactly(starts_[axis + 1], end) ? end : starts_[axis + 1];
      pieces.push_back({axis, reached, Divide(next, reached)});
      reached = next;
    }
    if (reached != end || pieces.empty()) visit_.Stop("cuts across the axis that changes");
    auto chosen =
        std::find_if(pieces.begin(), pieces.end(), [this](const Piece& piece) { return IsComputed(piece.axis); });
    if (chosen == pieces.end())
      chosen = std::find_if(pieces.begin(), pieces.end(), [this](const Piece& piece) { return IsOpen(piece.axis); });
    const Piece& piece = chosen != pieces.end() ? *chosen : pieces[visit_.trace.Choose(pieces.size(), true)];
    const Dim rest = Divide(old_size, piece.size);
    const Dim part = FloorDivide(factor, rest);
    if (!sizes_.Agree(part * rest, factor))
      visit_.Stop("needs a multiple of ", rest.ToString(), ", and would get ",
                  Printable(sizes_.New(factor).ToString()));
    if (!sizes_.New(part).constant() && !DivideExactly(factor, rest)) {
      visit_.trace.Warn(Text(Describe(visit_.node), " runs only where ", Printable(sizes_.New(factor).ToString()),
                             " is a multiple of ", rest.ToString(), "."));
    }
    Append(piece.axis, piece.before, part, piece.size);
  }

  Visit& visit_;
  const Variables& sizes_;
  Dims target_;
  Dims written_;
  Dims unchanged_;
  Dims starts_;  // The number of elements before each axis.
  std::vector<Dims> factors_;
  Dims filled_;  // How much of each axis's old size its factors account for.
  size_t lowest_axis_ = 0;
};

bool PicksTheOnlyItem(const Visit& visit) {
  if (!visit.node.Is("Gather") || !visit.trace.is_batch() || visit.trace.old_batch() != 1 || visit.inputs.size() != 2)
    return false;
  const Fact& index = visit.inputs[1].fact;
  const auto axis = visit.inputs[0].FirstVaryingAxis();
  if (!axis || index.dims != Dims() || (index.contents != Dims{0} && index.contents != Dims{-1}) ||
      visit.inputs[0].lifted)
    return false;
  return visit.inputs[0].factors[*axis].size() == 1 &&
         NormalAxis(visit.inference.Int("axis", 0), visit.DimsIn(0).size()) == *axis;
}

// The axes that a Squeeze, or a Gather of the only item, took from the original.
std::vector<size_t> DroppedAxes(const Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  if (visit.node.Is("Gather")) return {NormalAxis(visit.inference.Int("axis", 0), input.size())};
  auto axes = visit.inference.Axes(input.size());
  if (axes && !axes->empty()) return *axes;
  if (!axes && visit.inference.IsGiven("axes")) visit.StopUntraceable();
  std::vector<size_t> ones;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const auto size = visit.sizes.Old(input[axis]).constant();
    if (!size) visit.StopUntraceable();
    if (*size == 1) ones.push_back(axis);
  }
  return ones;
}

// Gives the result if every varying axis can stay as it is.
std::optional<Traced> TraceSqueeze(Visit& visit) {
  const Traced& input = visit.inputs[0];
  std::vector<size_t> dropped = DroppedAxes(visit);
  const size_t count = dropped.size();
  std::erase_if(dropped, [&input](size_t axis) { return !input.factors[axis].empty(); });
  Traced result{.fact = {.type = input.fact.type, .dims = Dims()}, .step = input.step};
  for (size_t axis = 0; axis < input.factors.size(); ++axis) {
    if (std::find(dropped.begin(), dropped.end(), axis) != dropped.end()) continue;
    result.fact.dims.value().push_back(visit.DimsIn(0)[axis]);
    result.factors.push_back(input.factors[axis]);
  }
  const bool keeps_more = dropped.size() != count;
  if (keeps_more && !visit.trace.is_batch()) visit.Stop("removes an axis that would no longer have size 1");
  // The batch either stays in front of the original's axes, or is merged into one of them.
  if (keeps_more && (result.FirstVaryingAxis() != 0U || visit.trace.Choose(2, false) == 1)) return std::nullopt;
  if (dropped.empty()) {
    visit.patch.op_type = "Identity";
  } else if (keeps_more || visit.inference.List("axes").value_or(Dims()).empty()) {
    visit.SetList("axes", 1, Dims(dropped.begin(), dropped.end()));
  }
  return result;
}

bool MeetsRequirements(const Visit& visit) {
  const auto met = [&visit](const Requirement& pair) {
    return (!visit.sizes.Varies(pair.left) && !visit.sizes.Varies(pair.right)) ||
           visit.sizes.Agree(pair.left, pair.right);
  };
  return visit.inference.conflict.empty() &&
         std::all_of(visit.inference.requirements.begin(), visit.inference.requirements.end(), met);
}

// What the node gives as it stands; unknown sizes where that says nothing of where the factors belong.
Dims UnchangedResult(const Visit& visit, size_t rank) {
  const auto& dims = visit.inference.outputs[0].dims;
  const bool flattens_all = visit.node.Is("Flatten") && visit.inference.Int("axis", 1) == 0;
  return dims && dims->size() == rank && !visit.inputs[0].lifted && !flattens_all ? *dims : UnknownDims(rank);
}

void RewriteTarget(Visit& visit, const Dims& written, const Dims& unchanged, const Traced& result) {
  const Dims& wanted = result.fact.dims.value();
  Dims target = written;
  bool fits = true;
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    const bool varies = !result.factors[axis].empty();
    // An open entry is right once all the others are.
    if (written[axis] == -1 && visit.node.Is("Reshape")) continue;
    const bool constant_entry = written[axis].constant().value_or(0) > 0;
    const bool follows = visit.sizes.Varies(unchanged[axis]) || (visit.inputs[0].lifted && !constant_entry);
    if (varies ? visit.sizes.Varies(unchanged[axis]) && visit.sizes.Agree(unchanged[axis], wanted[axis]) : !follows)
      continue;
    target[axis] = wanted[axis];
    fits = false;
  }
  if (visit.patch.exchange) target = wanted;
  if (fits && !visit.patch.exchange) return;
  if (visit.node.Is("Reshape")) return visit.SetList("shape", 1, target);
  visit.patch.op_type = "Reshape";
  visit.patch.lists[1] = {.attribute = "shape", .after = wanted};
}

Traced TraceByFactors(Visit& visit) {
  const std::optional<Dims>& original = visit.trace.Original(*visit.node.output()).dims;
  if (!original) visit.StopUntraceable();
  const size_t rank = original->size();
  const Dims written = visit.node.Is("Reshape") ? visit.ListIn("shape", 1) : UnknownDims(rank);
  if (written.size() != rank) visit.StopUntraceable();
  const Dims unchanged = UnchangedResult(visit, rank);
  Traced result{.fact = {.type = visit.inputs[0].fact.type, .dims = original}, .step = visit.inputs[0].step};
  // A target that the model computes in full is the author's own word on where the sizes go.
  const auto is_open = [](const Dim& entry) { return entry == -1; };
  const bool computed =
      !visit.trace.is_batch() && MeetsRequirements(visit) && std::none_of(written.begin(), written.end(), is_open);
  try {
    result.factors = FactorPlacer(visit, *original, written, unchanged).PlaceAll();
  } catch (const Obstacle&) {
    if (!computed) throw;
    result.factors.assign(rank, {});
  }
  for (size_t axis = 0; axis < rank; ++axis) {
    Dims& factors = result.factors[axis];
    if (computed && (factors.empty() || !visit.sizes.Agree(Product(factors), unchanged[axis])))
      factors = TidyFactors(visit.sizes, {unchanged[axis]});
    if (!factors.empty()) result.fact.dims.value()[axis] = Product(factors);
  }
  if (!computed) RewriteTarget(visit, written, unchanged, result);
  return result;
}

}  // namespace

bool OnlyReshapes(const Visit& visit) {
  const Node& node = visit.node;
  const bool reshapes = node.Is("Reshape") || node.Is("Flatten") || node.Is("Squeeze") || node.Is("Unsqueeze");
  if (!reshapes || node.input(0) == nullptr || node.output() == nullptr) return PicksTheOnlyItem(visit);
  // Reshaping a list of sizes is arithmetic.
  return visit.inputs[0].FirstVaryingAxis() || !visit.inference.outputs[0].contents;
}

void TraceReshaping(Visit& visit) {
  const Traced& input = visit.inputs[0];
  if (input.step.size() > 1) visit.StopUntraceable();
  if (!input.FirstVaryingAxis() && !MeetsRequirements(visit)) {
    // The target follows the size and the data does not.
    const Dims& dims = visit.DimsIn(0);
    for (const Dim& size : visit.inference.outputs[0].dims.value()) {
      const auto match = std::find(dims.begin(), dims.end(), visit.sizes.Old(size));
      if (!visit.sizes.Varies(size) || match == dims.end() || (visit.trace.is_batch() && size != visit.trace.batch()))
        continue;
      Grow(visit, 0, static_cast<size_t>(match - dims.begin()), {size});
    }
    visit.StopUntraceable();
  }
  const bool squeezes = (visit.node.Is("Squeeze") || visit.node.Is("Gather")) && !input.lifted;
  std::optional<Traced> result = squeezes ? TraceSqueeze(visit) : std::nullopt;
  StoreResult(visit, 0, result ? std::move(*result) : TraceByFactors(visit));
}

}  // namespace onnxsmith
