// Fixed indices into an axis that changes. They are trusted only near the edge that they count from.
#include <algorithm>
#include <numeric>

#include "edits/shapes/extent/extent.h"
#include "edits/shapes/trace/growth.h"

namespace onnxsmith::tracing::extent {
namespace {

constexpr uint64_t kMostIndices = 1U << 22;

// Adds `amount` to the elements of an input where `mask` has a 1.
void Shift(Visit& visit, size_t index, const Tensor& mask, const Dim& amount) {
  if (visit.sizes.New(amount) == 0) return;
  const std::string note = Text("Moved ", Quoted(visit.node.input(index)->name()), " by ",
                                SizesText({visit.sizes.New(amount)}), " for ", Describe(visit.node), ".");
  visit.ReplaceInput(index, note, [=, type = visit.inputs[index].fact.type](Builder& builder, Value& old) -> Value& {
    Value& offsets = builder.Add("Mul", {&builder.Constant(mask, "moved"), &builder.Size(amount)});
    return builder.Folded(builder.Add("Add", {&old, &builder.Typed(offsets, kInt64, type)}));
  });
}

// The indices that address one axis of the data.
class Column {
 public:
  Column(Visit& visit, const Tensor& table, size_t column, size_t depth, size_t data_axis)
      : visit_(visit),
        shape_(table.shape()),
        column_(column),
        depth_(depth),
        data_axis_(data_axis),
        size_(visit.DimsIn(0)[data_axis]),
        old_size_(visit.sizes.OldNumber(size_)) {
    const std::vector<int64_t> all = table.Ints();
    for (size_t i = column; i < all.size(); i += depth) numbers_.push_back(all[i]);
    if (IsIndexTable(visit.node)) shape_.pop_back();
  }

  void Follow() {
    const auto near = [this](int64_t index) {
      return index == 0 || index == -1 || (old_size_ > 0 && index <= old_size_ / 4 && index >= -old_size_ / 4);
    };
    const std::vector<Ramp> ramps = Ramps();
    // A later node, or the updates of a scatter, may have made a ramp follow already.
    const auto follows = [this](const Ramp& ramp) { return Varies(ramp.axis) || UpdatesVary(ramp.axis); };
    if (visit_.inputs.size() > 2 && std::any_of(ramps.begin(), ramps.end(), follows) && !HasOwnDemand(ramps)) return;
    if (numbers_.empty()) return;
    const auto [low, high] = std::minmax_element(numbers_.begin(), numbers_.end());
    const bool all_near = std::all_of(numbers_.begin(), numbers_.end(), near);
    const int64_t reach = *low == *high ? *high : *low == 0 && !ramps.empty() ? *high + 1 : 0;
    if (all_near && (reach < 2 || old_size_ % reach != 0 || old_size_ / reach > 10)) return;
    if (old_size_ < 0 || IsUnrolled()) StopFixed();
    Choice choice{Text("axis-", data_axis_), Listed()};
    choice.subject =
        Text("has the ", numbers_.size() == 1 ? "index " : "indices ", Listed(), " into an axis of size ", old_size_);
    if (all_near) {
      choice.doubt = Doubt::kWarn;
      OfferShift(choice, 0, "they have nothing to do with the size");
    }
    const bool spans = (*high - *low + 1) * 2 > old_size_ && *low >= 0;
    for (const Ramp& ramp : ramps) {
      const int64_t count = shape_[ramp.axis];
      if (spans)
        Offer(choice, ramp.axis, FloorDivide(size_ - 1 - *high, std::abs(ramp.step)) + count, "they span the axis");
      if (spans && count == old_size_) return Apply(0);
      if (!spans && *low == 0)
        Offer(choice, ramp.axis, FloorDivide(size_ * count, old_size_), "they cover a share of the axis");
    }
    const bool single = *low == *high;
    const auto at_edge = [&](int64_t index) { return near(index) || near(index - old_size_); };
    const bool at_edges = std::all_of(numbers_.begin(), numbers_.end(), at_edge);
    if (at_edges && !(spans && !ramps.empty())) OfferShift(choice, size_ - old_size_, "they count from the end");
    if (single && *low > 0)
      OfferShift(choice, FloorDivide(size_ * *low, old_size_) - *low, "it is a share of the size");
    if (*low * 2 >= old_size_) OfferShift(choice, size_ - old_size_, "they count from the end");
    if (choice.readings.empty()) StopFixed();
    if (std::none_of(choice.readings.begin(), choice.readings.end(),
                     [](const Reading& reading) { return reading.keeps; }))
      choice.readings.push_back({choice.number, "they have nothing to do with the size", true});
    const size_t option = visit_.trace.Choose(visit_.node, choice);
    if (option < actions_.size()) return Apply(option);
    if (std::any_of(ramps.begin(), ramps.end(), follows)) StopFixed();
  }

  // The axis of the data does not vary, but the indices have come to count further.
  void CheckReach() const {
    if (numbers_.empty() || old_size_ < 0) return;
    const int64_t high = *std::max_element(numbers_.begin(), numbers_.end());
    Dim last = high;
    for (const Ramp& ramp : Ramps()) {
      if (Varies(ramp.axis)) last = last + (visit_.DimsIn(1)[ramp.axis] - shape_[ramp.axis]) * std::abs(ramp.step);
    }
    if (!visit_.sizes.Varies(last)) return;
    // What a scatter fills up to its edge is as large as what it is filled with.
    if (visit_.inputs.size() > 2 && (old_size_ - 1 - high) * 4 <= old_size_)
      visit_.Grow(0, {{data_axis_, {last + (old_size_ - high)}}});
    if (visit_.sizes.New(last).constant() >= old_size_)
      visit_.Stop("would reach index ", visit_.sizes.New(last).ToString(), " of an axis of size ", old_size_);
  }

 private:
  // An axis of the indices along which they rise or fall evenly.
  struct Ramp {
    size_t axis;
    int64_t step;
  };
  // An axis of the indices grows to `amount`, or else the far indices move by it.
  struct Action {
    std::optional<size_t> axis;
    Dim amount;
  };

  [[noreturn]] void StopFixed() const { visit_.Stop("has fixed indices into an axis of the old size"); }
  bool Varies(size_t axis) const { return !visit_.inputs[1].factors[axis].empty(); }
  bool UpdatesVary(size_t axis) const {
    return visit_.inputs.size() > 2 && axis < visit_.inputs[2].factors.size() &&
           !visit_.inputs[2].factors[axis].empty();
  }
  // Updates that are constants grow only because the indices did.
  bool HasOwnDemand(const std::vector<Ramp>& ramps) const {
    return !ramps.empty() && !visit_.trace.IsDownstream(visit_.node.input(2)) &&
           FedSourceOf(*visit_.node.input(2), true) == nullptr;
  }

  std::string Listed() const {
    if (numbers_.size() == 1) return Text(numbers_[0]);
    return numbers_.size() <= 4 ? ListText(numbers_)
                                : Text('[', numbers_[0], ',', numbers_[1], ",...,", numbers_.back(), ']');
  }

  // The widest comes first.
  std::vector<Ramp> Ramps() const {
    std::vector<Ramp> ramps;
    size_t stride = numbers_.size();
    for (size_t axis = 0; axis < shape_.size() && stride > 0; ++axis) {
      const auto count = static_cast<size_t>(shape_[axis]);
      stride /= count;
      if (count < 3) continue;
      const int64_t step = numbers_[stride] - numbers_[0];
      bool even = step != 0;
      for (size_t i = 0; even && i < numbers_.size(); ++i)
        even = i / stride % count == 0 || numbers_[i] - numbers_[i - stride] == step;
      if (even) ramps.push_back({axis, step});
    }
    const auto span = [this](const Ramp& ramp) { return std::abs(ramp.step) * (shape_[ramp.axis] - 1); };
    std::stable_sort(ramps.begin(), ramps.end(), [&](const Ramp& a, const Ramp& b) { return span(a) > span(b); });
    return ramps;
  }

  // One Gather for each entry.
  bool IsUnrolled() const {
    const std::vector<Node*> readers = visit_.node.input(0)->Consumers();
    const auto picks = [this](const Node* node) { return node->op_type() == visit_.node.op_type(); };
    return numbers_.size() == 1 && std::count_if(readers.begin(), readers.end(), picks) >= old_size_;
  }

  void Add(Choice& choice, Action action, Reading reading) {
    const auto same = [&](const Reading& other) { return other.becomes == reading.becomes; };
    if (std::any_of(choice.readings.begin(), choice.readings.end(), same)) return;
    choice.readings.push_back(std::move(reading));
    actions_.push_back(std::move(action));
  }

  void Offer(Choice& choice, size_t axis, const Dim& count, std::string meaning) {
    Dims shape(shape_.begin(), shape_.end());
    shape[axis] = visit_.sizes.New(count);
    Add(choice, {axis, count},
        {Text("indices of shape ", DimsText(shape)), std::move(meaning), shape[axis] == shape_[axis]});
  }

  void OfferShift(Choice& choice, const Dim& amount, std::string meaning) {
    const Dim last = visit_.sizes.New(amount + *std::max_element(numbers_.begin(), numbers_.end()));
    const std::string becomes = Text(numbers_.size() == 1 ? "" : "indices up to ", SizesText({last}));
    Add(choice, {std::nullopt, amount}, {becomes, std::move(meaning), visit_.sizes.New(amount) == 0});
  }

  void Apply(size_t option) {
    const auto& [axis, amount] = actions_[option];
    if (axis) {
      if (!Varies(*axis)) visit_.Grow(1, {{*axis, {amount}}});
      return;
    }
    std::vector<int64_t> mask(numbers_.size() * depth_, 0);
    for (size_t i = 0; i < numbers_.size(); ++i) mask[i * depth_ + column_] = numbers_[i] > old_size_ / 4 ? 1 : 0;
    Shape shape = shape_;
    if (std::count(mask.begin(), mask.end(), 1) == static_cast<int64_t>(numbers_.size())) {
      mask.resize(depth_);
      shape.clear();
    } else if (visit_.inputs[1].FirstVaryingAxis()) {
      StopFixed();
    }
    if (IsIndexTable(visit_.node)) shape.push_back(static_cast<int64_t>(depth_));
    Shift(visit_, 1, Tensor::FromInts(kInt64, shape, mask), amount);
  }

  Visit& visit_;
  Shape shape_;
  size_t column_;
  size_t depth_;
  size_t data_axis_;
  Dim size_;
  int64_t old_size_;
  std::vector<int64_t> numbers_;
  std::vector<Action> actions_;  // For each reading but the last.
};

// Indices that were found along an axis that changes need data that is as long.
void GrowDataToIndices(Visit& visit, size_t axis) {
  const Ties& ties = visit.ties[1];
  if (ties.kind != Ties::Kind::kIndex || visit.sizes.Varies(visit.DimsIn(0)[axis])) return;
  if (visit.DimsIn(0)[axis] == visit.sizes.Old(Product(ties.factors)))
    visit.Grow(0, {{axis, visit.sizes.TidyFactors(ties.factors)}});
}

}  // namespace

void FollowIndices(Visit& visit) {
  const Value* indices = visit.node.input(1);
  const bool indices_follow = visit.trace.IsAffected(indices) || (visit.ties.size() > 1 && visit.ties[1].positional());
  if (visit.inference.DimsIn(1) == nullptr && !visit.trace.IsAffected(visit.node.input(0))) return;
  if (!indices_follow && !visit.inputs[0].FirstVaryingAxis()) return;
  const auto [first, depth] = IndexedAxes(visit);
  if (depth == 1) GrowDataToIndices(visit, first);
  const Dims& data = visit.DimsIn(0);
  for (size_t column = 0; column < depth; ++column) {
    const bool varies = visit.sizes.Varies(data[first + column]);
    if (!varies && !visit.inputs[1].FirstVaryingAxis()) continue;
    const std::optional<Tensor> table = visit.trace.OriginalConstant(indices);
    if (!varies) {
      if (table && table->element_count() <= kMostIndices && IsInteger(table->type()))
        Column(visit, *table, column, depth, first + column).CheckReach();
      continue;
    }
    // Indices that the model computes from its inputs, or from their sizes, are its own affair.
    if (!table && FedSourceOf(*indices, true) != nullptr) return;
    if (!table || table->element_count() > kMostIndices || !IsInteger(table->type()))
      visit.Stop("has fixed indices into an axis of the old size");
    Column(visit, *table, column, depth, first + column).Follow();
  }
}

// Each sequence was as long as its axis.
void FollowLengths(Visit& visit) {
  const bool reverses = visit.node.Is("ReverseSequence");
  const size_t index = reverses ? 1 : 4;
  const auto size =
      DimAt(visit.DimsIn(0), reverses ? visit.inference.Int("time_axis", 0) : visit.inference.Int("layout", 0));
  const std::optional<Tensor> lengths = visit.trace.OriginalConstant(visit.node.input(index));
  if (!size || !visit.sizes.Varies(*size) || !lengths || !IsInteger(lengths->type())) return;
  const std::vector<int64_t> numbers = lengths->Ints();
  if (std::count(numbers.begin(), numbers.end(), visit.sizes.OldNumber(*size)) != static_cast<int64_t>(numbers.size()))
    visit.Stop("has fixed lengths for its sequences");
  Shift(visit, index, Tensor::Scalar(kInt64, 1), *size - visit.sizes.Old(*size));
}

}  // namespace onnxsmith::tracing::extent
