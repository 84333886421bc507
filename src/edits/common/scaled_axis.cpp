#include "edits/common/scaled_axis.h"

#include "edits/common/layouts.h"
#include "edits/common/listed_initializers.h"
#include "graph/constants.h"
#include "operators/operands.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// The axis of `to` that holds just the entries of that axis of `from`.
std::optional<size_t> AxisAfterReshape(size_t axis, const Shape& from, const Shape& to) {
  const uint64_t before = ElementCount(std::span(from).first(axis));
  for (size_t place = 0; place < to.size(); ++place) {
    if (to[place] == from[axis] && ElementCount(std::span(to).first(place)) == before) return place;
  }
  return std::nullopt;
}

}  // namespace

bool AppliesScales(const Node& node) {
  return OperatorOf(node) != nullptr && (node.op_type() == "QuantizeLinear" || node.op_type() == "DequantizeLinear");
}

void FollowScaledAxis(Call& call, Node& node, const std::vector<int64_t>& perm, const Shape& from, const Shape& to) {
  const std::optional<Tensor> scale = ConstantOf(node.input(1));
  const bool has_axis = !IsDefaultDomain(node.domain()) || node.graph().Opset() >= 13;
  const bool is_blocked = node.Int("block_size", 0) > 0;
  if (!has_axis || (scale && scale->element_count() == 1 && !is_blocked)) return;
  const std::optional<size_t> old = Operands(node).Axis(perm.size());
  std::optional<size_t> axis = old ? std::optional(static_cast<size_t>(InversePermutation(perm)[*old])) : std::nullopt;
  if (axis && from != to) axis = is_blocked ? std::nullopt : AxisAfterReshape(*axis, from, to);
  if (!axis) Refuse(Code::kChangesResult, "The scales of ", Describe(node), " lie along an axis that would be lost.");
  for (size_t index = 1; is_blocked && index < node.inputs().size(); ++index) {
    if (node.input(index) == nullptr) continue;
    const std::optional<Tensor> blocks = ConstantOf(node.input(index));
    if (!blocks || blocks->rank() != perm.size())
      Refuse(Code::kChangesResult, "The scales of ", Describe(node), " are in blocks, and cannot be transposed too.");
    MakeFinal(call, {node.input(index)});
    SetConstantInput(node, index, TransposeTensor(*blocks, perm));
  }
  if (axis == old) return;
  node.SetAttribute(IntAttribute("axis", static_cast<int64_t>(*axis)));
  call.Note("The scales of ", Describe(node), " follow their axis, which is now ", *axis, ".");
}

}  // namespace onnxsmith
