#include "edits/fuse/head_layout.h"

#include <algorithm>
#include <numeric>

#include "graph/constants.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

using Parts = std::vector<HeadLayout::Part>;

Parts Flattened(const std::vector<Parts>& axes) {
  Parts flat;
  for (const Parts& axis : axes) flat.insert(flat.end(), axis.begin(), axis.end());
  return flat;
}

Dim SizeOfParts(const Parts& parts) {
  Dim size = 1;
  for (const HeadLayout::Part& part : parts) size = size * part.size;
  return size;
}

// The same parts in the same order, on axes of these sizes. The heads may be cut in two on the way.
std::optional<std::vector<Parts>> Regrouped(const HeadLayout& layout, const Dims& dims) {
  Parts flat = Flattened(layout.axes);
  bool may_cut = layout.SizeOf(Role::kGroup) == 1;
  std::vector<Parts> axes(dims.size());
  size_t next = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    for (Dim size = 1; size != dims[axis]; size = SizeOfParts(axes[axis])) {
      if (next == flat.size()) return std::nullopt;
      const int64_t whole = flat[next].size.constant().value_or(0);
      const int64_t wanted = DivideExactly(dims[axis], size).value_or(0).constant().value_or(0);
      if (may_cut && flat[next].role == Role::kHead && wanted > 1 && wanted < whole && whole % wanted == 0) {
        axes[axis].push_back({Role::kHead, wanted});
        flat[next] = {Role::kGroup, whole / wanted};
        may_cut = false;
      } else {
        axes[axis].push_back(flat[next++]);
      }
    }
  }
  return next == flat.size() ? std::optional(std::move(axes)) : std::nullopt;
}

// Before an Expand that only repeats whole heads.
std::optional<std::vector<Parts>> Unrepeated(const HeadLayout& layout, const Dims& dims, bool may_repeat) {
  if (dims.size() != layout.axes.size()) return std::nullopt;
  std::vector<Parts> axes = layout.axes;
  const Role repeated = layout.SizeOf(Role::kGroup) == 1 ? Role::kHead : Role::kGroup;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == SizeOfParts(axes[axis])) continue;
    if (!may_repeat || dims[axis] != 1 || axes[axis].size() != 1 || axes[axis].front().role != repeated)
      return std::nullopt;
    axes[axis].clear();
  }
  return axes;
}

std::optional<HeadLayout> StepBack(const HeadLayout& layout, Shapes& shapes, TraceLimits limits) {
  const Node* maker = layout.value->producer();
  if (maker == nullptr || maker->input(0) == nullptr || maker->HasAttributeReference()) return std::nullopt;
  if (const auto scaling = limits.through_scales ? ScalingOf(*maker, shapes) : std::nullopt)
    return HeadLayout{scaling->second, layout.axes, layout.scale * scaling->first};
  const std::optional<Dims> dims = shapes.DimsOf(*maker->input(0));
  if (!dims) return std::nullopt;
  std::optional<std::vector<Parts>> axes;
  if (HasTrait(*maker, trait::kReshapes)) axes = Regrouped(layout, *dims);
  if (OperatorName(*maker) == "Expand") axes = Unrepeated(layout, *dims, limits.through_repeats);
  if (const Shape perm = maker->Ints("perm").value_or(Shape());
      OperatorName(*maker) == "Transpose" && perm.size() == layout.axes.size() && shapes.ConflictOf(*maker).empty()) {
    axes.emplace(perm.size());
    for (size_t axis = 0; axis < perm.size(); ++axis) axes->at(static_cast<size_t>(perm[axis])) = layout.axes[axis];
  }
  return axes ? std::optional(HeadLayout{maker->input(0), std::move(*axes), layout.scale}) : std::nullopt;
}

bool IsInPackedOrder(const std::vector<Parts>& axes) {
  return std::ranges::is_sorted(Flattened(axes), {}, &HeadLayout::Part::role);
}

// Each is empty where it is not needed.
struct Packing {
  Shape perm;
  Shape target;
};

std::optional<Packing> PackingOf(const HeadLayout& layout) {
  Packing packing;
  std::vector<Parts> axes = layout.axes;
  if (!IsInPackedOrder(axes)) {
    packing.perm.resize(axes.size());
    std::iota(packing.perm.begin(), packing.perm.end(), 0);
    const auto parts_of = [&layout](int64_t axis) -> const Parts& { return layout.axes[static_cast<size_t>(axis)]; };
    std::ranges::stable_sort(packing.perm, {}, [&](int64_t axis) {
      return parts_of(axis).empty() ? Role::kFeature : parts_of(axis).front().role;
    });
    std::ranges::transform(packing.perm, axes.begin(), parts_of);
    if (!IsInPackedOrder(axes)) return std::nullopt;
  }
  const Dims wanted = {layout.SizeOf(Role::kBatch), layout.SizeOf(Role::kPosition), layout.heads() * layout.features()};
  Dims present;
  for (const Parts& axis : axes) present.push_back(SizeOfParts(axis));
  if (present == wanted) return packing;
  for (size_t axis = 0; axis < wanted.size(); ++axis)
    packing.target.push_back(
        wanted[axis].constant().value_or(axis < present.size() && present[axis] == wanted[axis] ? 0 : -1));
  return std::ranges::count(packing.target, -1) <= 1 ? std::optional(packing) : std::nullopt;
}

}  // namespace

Dim HeadLayout::SizeOf(Role role) const {
  Parts parts = Flattened(axes);
  std::erase_if(parts, [role](const Part& part) { return part.role != role; });
  return SizeOfParts(parts);
}

bool HeadLayout::IsByHead() const {
  const Role roles[] = {Role::kBatch, Role::kHead, Role::kPosition, Role::kFeature};
  if (axes.size() != std::size(roles) || !std::ranges::is_sorted(axes[1], {}, &Part::role)) return false;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    for (const Part& part : axes[axis]) {
      if ((part.role == Role::kGroup ? Role::kHead : part.role) != roles[axis]) return false;
    }
  }
  return true;
}

std::vector<HeadLayout> TraceLayouts(Value& value, const std::vector<Role>& roles, Shapes& shapes, TraceLimits limits) {
  constexpr size_t kMostSteps = 32;
  const Dims dims = shapes.DimsOf(value).value();
  std::vector<HeadLayout> layouts = {{&value, std::vector<Parts>(dims.size())}};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != 1) layouts.front().axes[axis] = {{roles[axis], dims[axis]}};
  }
  while (layouts.size() < kMostSteps) {
    std::optional<HeadLayout> earlier = StepBack(layouts.back(), shapes, limits);
    if (!earlier) break;
    layouts.push_back(std::move(*earlier));
  }
  return layouts;
}

const HeadLayout& BestToPack(const std::vector<HeadLayout>& layouts) {
  size_t best = 0;
  int most_saved = INT32_MIN;
  for (size_t step = 0; step < layouts.size(); ++step) {
    const std::optional<Packing> packing = PackingOf(layouts[step]);
    if (!packing) continue;
    const int saved = static_cast<int>(step) - (packing->perm.empty() ? 0 : 1) - (packing->target.empty() ? 0 : 1);
    if (saved >= most_saved) std::tie(most_saved, best) = std::pair(saved, step);
  }
  return layouts[best];
}

bool PackingTransposes(const HeadLayout& layout) { return !IsInPackedOrder(layout.axes); }

Value& Pack(NodeBuilder& add, const HeadLayout& layout) {
  const Packing packing = PackingOf(layout).value();
  Value& ordered = packing.perm.empty() ? *layout.value : add.Transpose(*layout.value, packing.perm);
  return packing.target.empty() ? ordered : add.Reshape(ordered, packing.target);
}

Value& Unpack(NodeBuilder& add, Value& packed, int64_t heads, int64_t features, bool by_head) {
  Value& split = add.Reshape(packed, {0, 0, heads, features});
  return by_head ? add.Transpose(split, {0, 2, 1, 3}) : split;
}

std::optional<double> ScalarOf(const Value* value) {
  const std::optional<Tensor> tensor = value != nullptr && !value->is_input() ? ConstantOf(value) : std::nullopt;
  if (!tensor || tensor->element_count() != 1 || !IsFloat(tensor->type()) || !tensor->readable()) return std::nullopt;
  return tensor->Doubles().front();
}

std::optional<std::pair<double, Value*>> ScalingOf(const Node& node, Shapes& shapes) {
  const std::string_view name = OperatorName(node);
  if (name != "Mul" && name != "Div") return std::nullopt;
  const size_t operand = name == "Mul" && ScalarOf(node.input(0)) ? 1 : 0;
  const std::optional<double> number = ScalarOf(node.input(1 - operand));
  if (!number || !(*number > 0) || node.input(operand) == nullptr ||
      shapes.DimsOf(*node.input(operand)) != shapes.DimsOf(*node.output())) {
    return std::nullopt;
  }
  return std::pair(name == "Mul" ? *number : 1 / *number, node.input(operand));
}

}  // namespace onnxsmith
