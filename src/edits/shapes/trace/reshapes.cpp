// Reshaping keeps the order of the elements, so a factor keeps the number of elements that stand before it. That tells
// which axis of the old target it went to. Only a factor that was 1, or one that is cut in two, leaves a choice.
#include <algorithm>

#include "edits/shapes/trace/visit.h"

namespace onnxsmith::tracing {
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
      for (const Dim& factor : known.empty() ? Dims{input[axis]} : Resolved(known, before, axis)) {
        if (sizes_.Varies(factor)) Place(factor, before, axis);
        before = before * sizes_.Old(factor);
      }
    }
    for (size_t axis = 0; axis < target_.size(); ++axis) {
      if (factors_[axis].empty()) continue;
      factors_[axis].push_back(Divide(target_[axis], filled_[axis]));
      factors_[axis] = sizes_.TidyFactors(factors_[axis]);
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

  // Each choice of the node needs a topic of its own.
  std::string NextTopic(std::string_view stem) {
    return ++choices_ == 1 ? std::string(stem) : Text(stem, '-', choices_);
  }

  std::string Subject(std::string_view verb, const Dim& factor) const {
    return Text(verb, " a size of ", sizes_.Old(factor).ToString(), " (", sizes_.Words(factor), ") in its target ",
                DimsText(target_));
  }

  // The target with `size` in the place of `old_size` on one axis.
  Reading ReadingOf(size_t axis, const Dim& old_size, const Dim& size) const {
    Dims shape = target_;
    shape[axis] = Divide(shape[axis], old_size) * sizes_.New(size);
    return {DimsText(shape), Text("axis ", axis, " follows the size")};
  }

  // Whether an axis of the target ends within the elements from `before` to `end`.
  bool IsCut(const Dim& before, const Dim& end) const {
    return std::any_of(starts_.begin(), starts_.end(), [&](const Dim& start) {
      return start != before && start != end && DivideExactly(start, before) && DivideExactly(end, start);
    });
  }

  // An axis such as H*W may have lost the order of its factors, by a Slice or where it met one that was W*H. It gets
  // them back from the axes of that size that came before.
  Dims Resolved(const Dims& factors, const Dim& before, size_t axis) {
    if (factors.size() != 1 || !IsCut(before, before * sizes_.Old(factors[0]))) return factors;
    std::vector<Dims> orders = visit_.trace.SeenFactorsOf(factors[0]);
    std::erase(orders, factors);
    if (orders.empty()) return factors;
    if (orders.size() == 2 && IsTransposedNext()) std::swap(orders[0], orders[1]);
    Choice choice{Text("order-", axis), DimsText(target_), Subject("unfolds", factors[0])};
    for (const Dims& order : orders) {
      std::vector<std::string> words;
      for (const Dim& factor : order) words.push_back(sizes_.Words(factor));
      const std::string becomes = DimsText(sizes_.New(order));
      // Orders that come to the same sizes are one reading.
      if (!choice.readings.empty() && choice.readings.front().becomes == becomes) break;
      choice.readings.push_back({becomes, Join(words, " by ")});
    }
    return orders[visit_.trace.Choose(visit_.node, choice)];
  }

  // Columns that were flattened first are turned back into rows by exchanging the last two axes.
  bool IsTransposedNext() const {
    const Node* next = visit_.node.output()->SoleConsumer();
    const auto perm = next != nullptr && next->Is("Transpose") ? next->Ints("perm") : std::nullopt;
    return perm && perm->size() > 1 && perm->back() + 1 == (*perm)[perm->size() - 2];
  }

  // [..., 1, 7, 1, 7, ...] is an image that was cut into windows while it was only one window large.
  bool IsOneWindow(size_t axis, const Dim& old_size) const {
    const auto after_one = [&](size_t at) { return at > 0 && at < target_.size() && target_[at - 1] == 1; };
    return visit_.node.Is("Reshape") && target_.size() >= 6 && axis > 1 && target_[axis] == old_size && old_size != 1 &&
           !IsComputed(axis) && after_one(axis) && (after_one(axis + 2) || (axis > 3 && after_one(axis - 2)));
  }

  // Lower is likelier.
  int RankOfPlace(size_t axis, const Dim& before, size_t from_axis) const {
    if (IsComputed(axis)) return 0;
    if (target_[axis] == 1) return IsOpen(axis) ? 1 : axis == from_axis ? 2 : 3;
    if (IsOpen(axis)) return 4;
    return starts_[axis] == before ? 5 : 6;
  }

  // Optimizers write a Transpose that moves only axes of size 1 as a Reshape.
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
    const bool movable = !may_mix_ && old_size == 1;
    for (size_t axis = 0; movable && axis < target_.size(); ++axis) {
      if (target_[axis] == 1 && starts_[axis] != before && ViewForMove(factor, before, starts_[axis]))
        places.emplace_back(kByTranspose, axis);
    }
    if (places.empty()) return Cut(factor, before);
    std::sort(places.begin(), places.end());
    if (may_mix_ && places.size() == 1 && IsOneWindow(places[0].second, old_size)) {
      const size_t axis = places[0].second;
      return CutInto({{axis - 1, before, 1}, {axis, before, old_size}}, factor);
    }
    Choice choice{.doubt = may_mix_ && places.front().first > 0 ? Doubt::kAsk : Doubt::kNone,
                  .readings = std::vector<Reading>(places.size())};
    if (places.size() > 1) choice.topic = NextTopic("place");
    if (places.size() > 1 && choice.doubt == Doubt::kAsk) {
      choice.number = DimsText(target_);
      choice.subject = Subject("has several places for", factor);
      for (size_t i = 0; i < places.size(); ++i) choice.readings[i] = ReadingOf(places[i].second, old_size, factor);
    }
    const auto [rank, axis] = places[visit_.trace.Choose(visit_.node, std::move(choice))];
    if (rank == kByTranspose) Exchange(ViewForMove(factor, before, starts_[axis]).value());
    Append(axis, rank == kByTranspose ? starts_[axis] : before, factor, old_size);
  }

  // `view` is the data as four axes, whose middle two change places.
  void Exchange(const Dims& view) {
    visit_.patch.moves_data = true;
    visit_.ReplaceInput(
        0, Text("Put a Transpose before ", Describe(visit_.node), ", which moved the batch axis while its size was 1."),
        [view, dims = visit_.DimsIn(0)](Builder& builder, Value& data) -> Value& {
          return builder.Transposed(builder.Reshaped(data, dims, view), {0, 2, 1, 3});
        });
  }

  struct Piece {
    size_t axis;
    Dim before;
    Dim size;
  };

  // The factor spans several axes, as when a height is cut into windows. One of the pieces follows the change.
  void Cut(const Dim& factor, const Dim& before) {
    visit_.Mix();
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
    CutInto(pieces, factor);
  }

  void CutInto(std::vector<Piece> pieces, const Dim& factor) {
    const Dim old_size = sizes_.Old(factor);
    const auto computed =
        std::find_if(pieces.begin(), pieces.end(), [this](const Piece& one) { return IsComputed(one.axis); });
    // An axis that is traced only to keep it apart from the other side gives no choice.
    const bool settled = computed != pieces.end() || sizes_.New(factor) == old_size;
    if (computed != pieces.end()) std::iter_swap(pieces.begin(), computed);
    // The author's -1 most likely takes what is left.
    if (computed == pieces.end())
      std::stable_partition(pieces.begin(), pieces.end(), [this](const Piece& one) { return IsOpen(one.axis); });
    Choice choice{NextTopic("cut"), DimsText(target_), Subject("cuts up", factor),
                  IsOpen(pieces[0].axis) ? Doubt::kWarn : Doubt::kAsk};
    for (const Piece& one : pieces)
      choice.readings.push_back(ReadingOf(one.axis, one.size, FloorDivide(factor, Divide(old_size, one.size))));
    const Piece& piece = pieces[settled ? 0 : visit_.trace.Choose(visit_.node, std::move(choice))];
    const Dim rest = Divide(old_size, piece.size);
    const Dim part = FloorDivide(factor, rest);
    if (!sizes_.Agree(part * rest, factor))
      visit_.Stop("needs a multiple of ", rest.ToString(), ", and would get ",
                  Printable(sizes_.New(factor).ToString()));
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
  int choices_ = 0;
  bool may_mix_ = visit_.trace.role().entries_may_mix();
};

bool PicksTheOnlyItem(const Visit& visit) {
  const bool single_item = !visit.trace.role().entries_may_mix() && visit.sizes.changes()[0].from == 1;
  if (!visit.node.Is("Gather") || !single_item || visit.inputs.size() != 2 || visit.node.output() == nullptr)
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
  if (keeps_more && visit.trace.role().entries_may_mix())
    visit.Stop("removes an axis that would no longer have size 1");
  // The batch either stays in front of the original's axes, or is merged into one of them.
  if (keeps_more && (result.FirstVaryingAxis() != 0U || visit.trace.ChooseAny(visit.node, "merge", 2) == 1))
    return std::nullopt;
  if (dropped.empty()) {
    visit.patch.op_type = "Identity";
  } else if (keeps_more || visit.inference.List("axes").value_or(Dims()).empty()) {
    visit.SetList("axes", Dims(dropped.begin(), dropped.end()));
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
  if (visit.patch.moves_data) target = wanted;
  if (fits && !visit.patch.moves_data) return;
  if (visit.node.Is("Reshape")) return visit.SetList("shape", target);
  visit.patch.op_type = "Reshape";
  visit.patch.lists[1] = {.name = "shape", .after = wanted};
}

// A target that cuts across the factors may still be made of them, as when [L, L+1] becomes [L+1, L] to shift each row.
std::optional<std::vector<Dims>> Rearranged(Visit& visit, const Dims& target) {
  const Variables& sizes = visit.sizes;
  Dims pool;
  for (const Dims& factors : visit.inputs[0].factors) pool.insert(pool.end(), factors.begin(), factors.end());
  std::erase_if(pool, [&sizes](const Dim& factor) { return !sizes.Varies(factor); });
  Dims dims = target;
  for (const Dim& factor : pool) {
    const auto place = std::find(dims.begin(), dims.end(), sizes.Old(factor));
    if (place == dims.end() || std::count(target.begin(), target.end(), *place) > 1) return std::nullopt;
    *place = factor;
  }
  if (pool.size() != 2 || pool[0].Symbols() != pool[1].Symbols() || Product(dims) != Product(visit.DimsIn(0)))
    return std::nullopt;
  std::vector<Dims> factors;
  for (const Dim& size : dims) factors.push_back(sizes.TidyFactors({size}));
  return factors;
}

Traced TraceByFactors(Visit& visit) {
  const std::optional<Dims>& original = visit.trace.Original(*visit.node.output()).dims;
  if (!original) visit.StopUntraceable();
  const size_t rank = original->size();
  const Dims written = visit.node.Is("Reshape") ? visit.List("shape") : UnknownDims(rank);
  if (written.size() != rank) visit.StopUntraceable();
  const Dims unchanged = UnchangedResult(visit, rank);
  Traced result{.fact = {.type = visit.inputs[0].fact.type, .dims = original}, .step = visit.inputs[0].step};
  // A target that the model computes in full is the author's own word on where the sizes go.
  const auto is_open = [](const Dim& entry) { return entry == -1; };
  const bool computed = visit.trace.role().entries_may_mix() && visit.node.Is("Reshape") && MeetsRequirements(visit) &&
                        std::none_of(written.begin(), written.end(), is_open);
  try {
    result.factors = FactorPlacer(visit, *original, written, unchanged).PlaceAll();
  } catch (const Obstacle&) {
    const std::optional<std::vector<Dims>> rearranged =
        computed ? std::vector<Dims>(rank) : Rearranged(visit, *original);
    if (!rearranged) throw;
    result.factors = *rearranged;
  }
  for (size_t axis = 0; axis < rank; ++axis) {
    Dims& factors = result.factors[axis];
    if (computed && (factors.empty() || !visit.sizes.Agree(Product(factors), unchanged[axis])))
      factors = visit.sizes.TidyFactors({unchanged[axis]});
    if (!factors.empty()) result.fact.dims.value()[axis] = Product(factors);
  }
  if (!computed) RewriteTarget(visit, written, unchanged, result);
  return result;
}

}  // namespace

bool OnlyReshapes(const Visit& visit) {
  const Node& node = visit.node;
  const bool reshapes = HasTrait(node, trait::kReshapes) && !HasTrait(node, trait::kUnary);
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
    FactorsByAxis axes;
    auto match = dims.begin();
    for (const Dim& size : visit.inference.outputs[0].dims.value_or(Dims())) {
      if (!visit.sizes.Varies(size)) continue;
      if (size != visit.sizes.Variable(0) && !visit.trace.role().entries_may_mix()) continue;
      match = std::find(match, dims.end(), visit.sizes.Old(size));
      if (match != dims.end()) axes[static_cast<size_t>(match++ - dims.begin())] = {size};
    }
    if (!axes.empty()) visit.Grow(0, axes);
    CheckRequirements(visit);
    visit.StopUntraceable();
  }
  const bool squeezes = (visit.node.Is("Squeeze") || visit.node.Is("Gather")) && !input.lifted;
  std::optional<Traced> result = squeezes ? TraceSqueeze(visit) : std::nullopt;
  StoreResult(visit, 0, result ? std::move(*result) : TraceByFactors(visit));
}

}  // namespace onnxsmith::tracing
