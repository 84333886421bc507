// How each kind of operator runs on folded values: which axes it must tell apart, and what its operands become.
#include <algorithm>
#include <numeric>

#include "edits/common/listed_initializers.h"
#include "edits/lower/folded_values.h"
#include "graph/schemas.h"
#include "operators/views.h"
#include "support/limits.h"

namespace onnxsmith::lower {
namespace {

using Kinds = std::vector<int64_t>;

template <typename Known>
Known Need(std::optional<Known> known) {
  if (!known) Refuse(Code::kUnsupported, "An operand is unknown.");
  return std::move(*known);
}

void Need(bool condition) {
  if (!condition) Refuse(Code::kUnsupported, "This form of the operator cannot be folded.");
}

Kinds PlainKinds(const Dims& dims) {
  Kinds kinds;
  for (const Dim& dim : dims) kinds.push_back(dim == 1 ? AxisGroups::kIdle : 0);
  return kinds;
}

// Axes are alike if the same inputs are stretched along them.
Kinds BroadcastKinds(const std::vector<Dims>& inputs, const Dims& result) {
  constexpr size_t kMostInputs = 62;
  Need(inputs.size() <= kMostInputs);
  Kinds kinds = PlainKinds(result);
  for (size_t axis = 0; axis < result.size(); ++axis) {
    for (size_t index = 0; index < inputs.size() && kinds[axis] >= 0; ++index) {
      const Dim size = DimAt(inputs[index], static_cast<int64_t>(axis) - std::ssize(result)).value_or(1);
      if (size == 1) {
        kinds[axis] |= int64_t{1} << index;
      } else if (size != result[axis]) {
        kinds[axis] = AxisGroups::Alone(axis);
      }
    }
  }
  return kinds;
}

// A transposition without its axes of size 1, and with axes that stay neighbours merged.
struct Shuffle {
  Dims dims;
  std::vector<int64_t> perm;

  Shuffle(const Dims& all, const std::vector<int64_t>& order) {
    std::vector<int64_t> moved;
    std::copy_if(order.begin(), order.end(), std::back_inserter(moved),
                 [&all](int64_t axis) { return all[axis] != 1; });
    std::vector<int64_t> sorted = moved;
    std::sort(sorted.begin(), sorted.end());
    Kinds kinds(all.size(), AxisGroups::kIdle);
    for (size_t place = 0; place < moved.size(); ++place) {
      const auto own = std::find(sorted.begin(), sorted.end(), moved[place]);
      const bool follows = place > 0 && own != sorted.begin() && *(own - 1) == moved[place - 1];
      kinds[moved[place]] = follows ? kinds[moved[place - 1]] : static_cast<int64_t>(place);
    }
    const AxisGroups groups(kinds);
    dims = groups.SizesOf(all);
    for (const int64_t axis : moved) {
      if (perm.empty() || perm.back() != groups.GroupOf(axis)) perm.push_back(groups.GroupOf(axis));
    }
  }
};

class NodeFolder {
 public:
  NodeFolder(Node& node, FoldedValues& values) : node_(node), values_(values), operands_(node), builder_(node) {}

  void Run() {
    const Operator* row = OperatorOf(node_);
    Need(row != nullptr && row->reviewed > 0 && node_.input(0) != nullptr && node_.output() != nullptr);
    const std::string_view name = row->name;
    if (HasTrait(node_, trait::kReshapes)) return Replace(*node_.input(0));
    if (name == "Transpose") return Replace(Transposed());
    if (HasTrait(node_, trait::kReadsShape)) return Replace(Sizes());
    if (HasTrait(node_, trait::kUnary) || HasOneScale()) {
      for (size_t index = 0; index < node_.inputs().size(); ++index) {
        if (node_.input(index) != nullptr) node_.SetInput(index, &values_.AnyView(builder_, *node_.input(index)));
      }
    } else if (HasTrait(node_, trait::kBroadcasts) || name == "MatMul") {
      FoldBroadcast(name == "MatMul" ? 2 : 0);
    } else if (HasTrait(node_, trait::kAlongAxis | trait::kFromAxis | trait::kReduces) && name != "LRN") {
      FoldMixedAxes();
    } else if (name == "ConstantOfShape") {
      node_.SetInput(0, &values_.List({Product(values_.DimsOf(node_.output()))}));
    } else if (name == "Expand") {
      FoldExpand();
    } else if (name == "Slice") {
      FoldSlice();
    } else if (name == "Pad") {
      FoldPad();
    } else if (name == "Tile") {
      FoldTile();
    } else if (name == "Gather") {
      FoldGather();
    } else {
      Need(name == "ScatterND");
      FoldScatter();
    }
    values_.DefineResults(node_);
  }

 private:
  Dims DimsIn(size_t index) const { return values_.DimsOf(node_.input(index)); }

  void ReadAs(size_t index, const Dims& dims) {
    node_.SetInput(index, &values_.View(builder_, *node_.input(index), dims));
  }

  // Input 0 is read with only these axes told apart.
  AxisGroups ReadKeeping(const std::vector<size_t>& axes) {
    Kinds kinds = PlainKinds(DimsIn(0));
    for (const size_t axis : axes) kinds[axis] = AxisGroups::Alone(axis);
    AxisGroups groups(kinds);
    ReadAs(0, groups.SizesOf(DimsIn(0)));
    return groups;
  }

  void SetOperand(const std::string& name, const Shape& numbers) {
    if (SchemaOf(node_)->attributes().contains(name))
      return node_.SetAttribute(name == "axis" ? IntAttribute(name, numbers[0]) : IntsAttribute(name, numbers));
    const size_t index = Need(OperandIndex(node_, name));
    // The operands of a Slice share one type.
    const ElementType type = node_.Is("Slice") ? values_.shapes().ElementTypeOf(*node_.input(1)) : kInt64;
    Need(IsInteger(type));
    const Shape shape = name == "axis" ? Shape() : Shape{std::ssize(numbers)};
    node_.SetInput(index, &builder_.Constant(name, Tensor::FromInts(type, shape, numbers)));
  }

  void Replace(Value& holder) {
    values_.Define(builder_, *node_.output(), holder);
    node_.Remove();
  }

  bool HasOneScale() const {
    if (!node_.Is("QuantizeLinear") && !node_.Is("DequantizeLinear")) return false;
    return DimsIn(1).size() <= 1 && Product(DimsIn(1)) == 1;
  }

  Value& Sizes() {
    const Dims dims = DimsIn(0);
    if (node_.Is("Size")) return values_.List({Product(dims)});
    const auto place = [&](std::string_view name, int64_t fallback) {
      const int64_t given = node_.Int(name, fallback);
      return std::clamp<int64_t>(given < 0 ? given + std::ssize(dims) : given, 0, std::ssize(dims));
    };
    const int64_t start = place("start", 0);
    return values_.List(Dims(dims.begin() + start, dims.begin() + std::max(start, place("end", std::ssize(dims)))));
  }

  // While too many axes are left, each step brings the first misplaced one home, past all that lie before it.
  Value& Transposed() {
    const Dims dims = DimsIn(0);
    std::vector<int64_t> reversed(dims.size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const std::vector<int64_t> perm = operands_.Ints("perm", reversed);
    Need(std::is_permutation(perm.begin(), perm.end(), reversed.begin(), reversed.end()));
    Value* data = node_.input(0);
    const auto apply = [&](const Shuffle& step) {
      if (step.perm.size() > 1) data = &builder_.Transpose(values_.View(builder_, *data, step.dims), step.perm);
    };
    Shuffle left(dims, perm);
    while (left.perm.size() > values_.max_rank()) {
      std::vector<int64_t> step(left.perm.size());
      std::iota(step.begin(), step.end(), 0);
      const auto home = std::mismatch(step.begin(), step.end(), left.perm.begin()).first;
      const auto from = step.begin() + left.perm[*home];
      // With only three axes, those behind it come along.
      std::rotate(home, from, values_.max_rank() > 3 ? from + 1 : step.end());
      apply(Shuffle(left.dims, step));
      Dims moved;
      for (const int64_t axis : step) moved.push_back(left.dims[axis]);
      for (int64_t& axis : left.perm) axis = std::find(step.begin(), step.end(), axis) - step.begin();
      left = Shuffle(moved, left.perm);
    }
    apply(left);
    return *data;
  }

  // The last `own` axes are each input's own, and do not broadcast.
  void FoldBroadcast(size_t own) {
    Dims result = values_.DimsOf(node_.output());
    std::vector<Dims> inputs;
    for (size_t index = 0; index < node_.inputs().size(); ++index) {
      Dims& dims = inputs.emplace_back(DimsIn(index));
      Need(dims.size() >= own && dims.size() <= result.size());
      dims.resize(dims.size() - own);
    }
    result.resize(result.size() - own);
    const AxisGroups groups(BroadcastKinds(inputs, result));
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index].empty()) continue;
      const Dims all = DimsIn(index);
      Dims view = groups.SizesOf(inputs[index]);
      view.insert(view.end(), all.end() - static_cast<ptrdiff_t>(own), all.end());
      ReadAs(index, view);
    }
  }

  void FoldMixedAxes() {
    const Dims dims = DimsIn(0);
    const std::vector<size_t> mixed = Need(MixedAxesOf(operands_, dims.size()));
    // A normalization's weights have the shape of the axes that it spans.
    const bool spans_last = HasTrait(node_, trait::kFromAxis);
    Need(!mixed.empty() && (!spans_last || mixed.size() == 1));
    for (size_t index = 1; spans_last && index < node_.inputs().size(); ++index)
      Need(node_.input(index) == nullptr || DimsIn(index).size() <= 1);
    Kinds kinds = PlainKinds(dims);
    for (const size_t axis : mixed) kinds[axis] = 1;
    const AxisGroups groups(kinds);
    const size_t data_inputs = node_.Is("Concat") ? node_.inputs().size() : 1;
    for (size_t index = 0; index < data_inputs; ++index) ReadAs(index, groups.SizesOf(DimsIn(index)));
    Shape axes;
    for (size_t group = 0; group < groups.size(); ++group) {
      if (groups.KindOf(group) == 1) axes.push_back(static_cast<int64_t>(group));
    }
    SetOperand(HasTrait(node_, trait::kAlongAxis | trait::kFromAxis) ? "axis" : "axes", axes);
  }

  void FoldExpand() {
    const Dims result = values_.DimsOf(node_.output());
    const AxisGroups groups(BroadcastKinds({DimsIn(0)}, result));
    Dims target = groups.SizesOf(result);
    for (size_t group = 0; group < groups.size(); ++group) {
      if (groups.KindOf(group) == 0) target[group] = 1;
    }
    ReadAs(0, groups.SizesOf(DimsIn(0)));
    node_.SetInput(1, &values_.List(target));
  }

  void FoldSlice() {
    std::vector<size_t> axes;
    for (const SliceRange& range : Need(SliceRangesOf(operands_, DimsIn(0).size()))) axes.push_back(range.axis);
    const AxisGroups groups = ReadKeeping(axes);
    Shape folded;
    for (const size_t axis : axes) folded.push_back(groups.GroupOf(axis));
    SetOperand("axes", folded);
  }

  void FoldPad() {
    const Padding padding = Need(PaddingOf(operands_, DimsIn(0).size()));
    const Shape before = Need(ConstantsOf(padding.before));
    const Shape after = Need(ConstantsOf(padding.after));
    std::vector<size_t> axes = AllAxes(before.size());
    std::erase_if(axes, [&](size_t axis) { return before[axis] == 0 && after[axis] == 0; });
    const AxisGroups groups = ReadKeeping(axes);
    Shape pads(2 * groups.size(), 0);
    for (const size_t axis : axes) {
      pads[groups.GroupOf(axis)] = before[axis];
      pads[groups.GroupOf(axis) + groups.size()] = after[axis];
    }
    SetOperand("pads", pads);
    if (node_.inputs().size() > 3) node_.SetInputs({node_.input(0), node_.input(1), node_.input(2)});
  }

  void FoldTile() {
    const Dims repeats = Need(node_.input(1) != nullptr ? values_.shapes().ContentsOf(*node_.input(1)) : std::nullopt);
    Need(repeats.size() == DimsIn(0).size());
    std::vector<size_t> axes = AllAxes(repeats.size());
    std::erase_if(axes, [&repeats](size_t axis) { return repeats[axis] == 1; });
    node_.SetInput(1, &values_.List(ReadKeeping(axes).SizesOf(repeats)));
  }

  void FoldGather() {
    const size_t axis = Need(operands_.Axis(DimsIn(0).size()));
    const AxisGroups groups = ReadKeeping({axis});
    SetOperand("axis", {groups.GroupOf(axis)});
    if (groups.size() - 1 + DimsIn(1).size() > values_.max_rank() || DimsIn(1).size() > values_.max_rank())
      ReadAs(1, {Product(DimsIn(1))});
  }

  // The indices become a list of rows, and what each row points at one vector.
  void FoldScatter() {
    const Dims data = DimsIn(0);
    const Dims indices = DimsIn(1);
    Need(!indices.empty() && node_.input(2) != nullptr);
    const int64_t depth = Need(indices.back().constant());
    Need(depth > 0 && depth <= std::ssize(data));
    const Dim rows = Product(std::span(indices).first(indices.size() - 1));
    Dims target(data.begin(), data.begin() + depth);
    Dims updates = {rows};
    if (depth < std::ssize(data)) {
      target.push_back(Product(std::span(data).subspan(static_cast<size_t>(depth))));
      updates.push_back(target.back());
    }
    if (target.size() > values_.max_rank()) {
      const Shape extents = Need(ConstantsOf(std::span(target).first(static_cast<size_t>(depth))));
      node_.SetInput(1, &builder_.Constant("rows", FlatIndices(extents)));
      target.erase(target.begin() + 1, target.begin() + depth);
      target[0] = static_cast<int64_t>(ElementCount(extents));
    } else {
      ReadAs(1, {rows, depth});
    }
    ReadAs(0, target);
    ReadAs(2, updates);
  }

  // A ScatterND's constant coordinates, as places in the one axis that these become.
  Tensor FlatIndices(const Shape& extents) const {
    const Tensor indices = Need(operands_.ConstantAt(1));
    Need(!MayBeFed(*node_.input(1)) && indices.byte_size() <= limits::kHeldBytes / 4);
    const std::vector<int64_t> coordinates = indices.Ints();
    std::vector<int64_t> places(coordinates.size() / extents.size());
    for (size_t index = 0; index < coordinates.size(); ++index) {
      const int64_t extent = extents[index % extents.size()];
      const int64_t coordinate = coordinates[index] + (coordinates[index] < 0 ? extent : 0);
      Need(coordinate >= 0 && coordinate < extent);
      int64_t& place = places[index / extents.size()];
      place = place * extent + coordinate;
    }
    return Tensor::FromInts(kInt64, {std::ssize(places), 1}, places);
  }

  Node& node_;
  FoldedValues& values_;
  Operands operands_;
  NodeBuilder builder_;
};

}  // namespace

void FoldNode(Node& node, FoldedValues& values) { NodeFolder(node, values).Run(); }

}  // namespace onnxsmith::lower
