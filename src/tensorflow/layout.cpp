#include "tensorflow/layout.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "support/limits.h"

namespace onnxsmith::tensorflow {
namespace {

int64_t PositionIn(const Ints& list, int64_t item) { return std::find(list.begin(), list.end(), item) - list.begin(); }

bool IsListed(const Ints& list, int64_t item) { return PositionIn(list, item) < std::ssize(list); }

int64_t CountLongAxes(const Dims& dims) {
  return std::count_if(dims.begin(), dims.end(), [](const Dim& dim) { return dim.constant() != 1; });
}

// TensorFlow's own order wherever a rank is unknown, since broadcasting then counts from the last axis.
Order LeadingOrder(Builder& b, const std::vector<Operand>& operands) {
  const auto is_plain = [](const Operand& x) { return x.order.empty(); };
  if (std::all_of(operands.begin(), operands.end(), is_plain)) return {};
  Order order;
  Ints best;
  for (const Operand& x : operands) {
    const std::optional<Dims> dims = KnownDims(b, x);
    if (!dims) return {};
    const Ints claim = {std::ssize(*dims), x.value->is_initializer() ? -1 : CountLongAxes(*dims), std::ssize(x.order)};
    if (claim <= best) continue;
    best = claim;
    order = x.order;
  }
  return order;
}

}  // namespace

Operand::Operand(Value* stored, Order stored_order) : value(stored), order(std::move(stored_order)) {
  if (std::is_sorted(order.begin(), order.end())) order.clear();
}

Ints Sequence(int64_t first, int64_t end) {
  Ints numbers;
  for (int64_t number = first; number < end; ++number) numbers.push_back(number);
  return numbers;
}

Order ChannelsFirst(int64_t rank) {
  Order order = Sequence(0, rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

std::optional<Dims> KnownDims(Builder& b, const Operand& x) {
  std::optional<Dims> stored = b.shapes().DimsOf(*x.value);
  if (x.order.empty()) return stored;
  if (stored && stored->size() != x.order.size()) Refuse(Code::kShapeMismatch, "The ranks of its inputs do not agree.");
  Dims dims(x.order.size());
  for (size_t i = 0; i < dims.size(); ++i)
    dims[static_cast<size_t>(x.order[i])] = stored ? (*stored)[i] : Dim::Unknown();
  return dims;
}

Dims DimsOf(Builder& b, const Operand& x) {
  std::optional<Dims> dims = KnownDims(b, x);
  if (!dims) Refuse(Code::kUnsupported, "The rank of its input is unknown. Give the inputs' shapes, or check them.");
  if (dims->size() > limits::kRank) Refuse(Code::kLimit, "Its input has more than ", limits::kRank, " axes.");
  return *std::move(dims);
}

int64_t RankOf(Builder& b, const Operand& x) { return std::ssize(DimsOf(b, x)); }

Value* SizeOf(Builder& b, const Operand& x, int64_t axis) {
  axis = CheckedAxis(axis, RankOf(b, x));
  return b.Pick(b.Op("Shape", {x.value}), {StoredAxis(x, axis)});
}

int64_t CheckedAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    Refuse(Code::kShapeMismatch, "Axis ", axis, " is out of range for rank ", rank, ".");
  return axis < 0 ? axis + rank : axis;
}

Ints CheckedAxes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = CheckedAxis(axis, rank);
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

int64_t StoredAxis(const Operand& x, int64_t axis) {
  return x.order.empty() ? axis : PositionIn(x.order, CheckedAxis(axis, std::ssize(x.order)));
}

Ints StoredAxes(const Operand& x, Ints axes) {
  for (int64_t& axis : axes) axis = StoredAxis(x, axis);
  return axes;
}

Order OrderWithout(const Operand& x, const Ints& axes) {
  if (x.order.empty()) return {};
  const Ints gone = CheckedAxes(axes, std::ssize(x.order));
  Order order;
  for (const int64_t axis : x.order) {
    if (!IsListed(gone, axis))
      order.push_back(axis - (std::lower_bound(gone.begin(), gone.end(), axis) - gone.begin()));
  }
  return order;
}

Operand Permute(const Operand& x, const Ints& perm) {
  Order order = x.order.empty() ? Sequence(0, std::ssize(perm)) : x.order;
  if (order.size() != perm.size()) {
    Refuse(Code::kShapeMismatch, "It needs an input of rank ", perm.size(), ", not ", order.size(), ".");
  }
  for (int64_t& axis : order) {
    axis = PositionIn(perm, axis);
    if (axis == std::ssize(perm)) Refuse(Code::kBadModel, ListText(perm), " is not a permutation.");
  }
  return {x.value, order};
}

Value* Arrange(Builder& b, const Operand& x, const Order& order) {
  if (order == x.order) return x.value;
  const Order wanted = order.empty() ? Sequence(0, std::ssize(x.order)) : order;
  return b.Transpose(x.value, StoredAxes(x, wanted));
}

Order Align(Builder& b, const std::vector<Operand>& operands, Values& stored) {
  const Order order = LeadingOrder(b, operands);
  for (Operand x : operands) {
    const int64_t missing = order.empty() ? 0 : std::ssize(order) - RankOf(b, x);
    if (missing > 0 && CountLongAxes(DimsOf(b, x)) == 0) {
      stored.push_back(x.value);
      continue;
    }
    if (missing > 0) x = b.Op("Unsqueeze", {Arrange(b, x), b.List(Sequence(0, missing))});
    stored.push_back(Arrange(b, x, order));
  }
  return order;
}

Operand Squeeze(Builder& b, const Operand& x, const Ints& axes) {
  if (axes.empty()) return x;
  Ints stored = StoredAxes(x, axes);
  std::sort(stored.begin(), stored.end());
  return {b.Op("Squeeze", {x.value, b.List(stored)}), OrderWithout(x, axes)};
}

Operand Unsqueeze(Builder& b, const Operand& x, int64_t axis) {
  if (x.order.empty()) return b.Op("Unsqueeze", {x.value, b.Single(axis)});
  axis = CheckedAxis(axis, std::ssize(x.order) + 1);
  // Stored just before the axis that follows it, so a 1-D convolution's NCW becomes NCHW.
  const int64_t position = PositionIn(x.order, axis);
  Order order = x.order;
  for (int64_t& other : order) other += other >= axis ? 1 : 0;
  order.insert(order.begin() + static_cast<ptrdiff_t>(position), axis);
  return {b.Op("Unsqueeze", {x.value, b.Single(position)}), order};
}

Operand Pad(Builder& b, const Operand& x, Value* pads, int64_t first_axis, int64_t axis_count, const char* mode,
            Value* fill) {
  Value* amounts = b.Concat({b.Pick(pads, Sequence(0, 2 * axis_count)), b.Single(0)});
  const Order stored = x.order.empty() ? Sequence(0, RankOf(b, x)) : x.order;
  Ints picks;
  for (const int64_t side : {0, 1}) {
    for (const int64_t axis : stored) {
      const int64_t row = axis - first_axis;
      picks.push_back(row >= 0 && row < axis_count ? 2 * row + side : 2 * axis_count);
    }
  }
  Values inputs = {x.value, b.Pick(amounts, picks)};
  if (fill != nullptr) inputs.push_back(fill);
  return {b.Op("Pad", inputs, {{"mode", mode}}, 1)[0], x.order};
}

}  // namespace onnxsmith::tensorflow
