// Before: a constant. After: the same values in another order of axes, shape or type. Its readers are not adapted,
// but for scales along an axis, which follow it.
// Refused: a permutation, layout or shape that does not fit it, and a value outside the new type's range.
#include <numeric>
#include "analysis/basics.h"
#include "edits/common/given_tensor.h"
#include "edits/common/layouts.h"
#include "edits/common/parameters.h"
#include "edits/common/scaled_axis.h"
#include "edits/constants/named_constant.h"
#include "graph/constants.h"
#include "operators/views.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// A transposition and then a change of shape; either may be left out.
struct Rearrangement {
  std::optional<std::vector<int64_t>> perm;
  std::optional<Shape> target;  // As Reshape's.
};

// A weight that is quantized in the graph passes through both operators.
void FollowScales(Call& call, const Value& value, const std::vector<int64_t>& perm, const Shape& from,
                  const Shape& to) {
  for (const Use& use : std::set(value.uses())) {
    if (use.index != 0 || !AppliesScales(*use.node)) continue;
    FollowScaledAxis(call, *use.node, perm, from, to);
    if (use.node->op_type() == "QuantizeLinear" && use.node->output() != nullptr && ConstantOf(&value))
      FollowScales(call, *use.node->output(), perm, from, to);
  }
}

void Rearrange(Call& call, Value& value, const Rearrangement& change, ElementType type) {
  const bool reads_data = change.perm || type != kUndefined;
  Tensor tensor = reads_data ? RequireReadableConstant(value) : RequireConstant(value);
  std::vector<int64_t> perm(tensor.rank());
  std::iota(perm.begin(), perm.end(), 0);
  if (change.perm && change.perm->size() != tensor.rank()) {
    Refuse(Code::kShapeMismatch, Quoted(value.name()), " has the shape ", ListText(tensor.shape()), ", so it needs ",
           tensor.rank(), " axes, not ", change.perm->size(), ".");
  }
  const bool moves_axes = change.perm && *change.perm != perm;
  if (moves_axes) tensor = TransposeTensor(tensor, perm = *change.perm);
  const Shape from = tensor.shape();
  const std::optional<Shape> to =
      change.target ? ResolveReshape(from, *change.target, tensor.element_count() == 0) : from;
  if (!to) {
    Refuse(Code::kShapeMismatch, Quoted(value.name()), " has ", Counted(tensor.element_count(), "element"),
           ", which do not fill the shape ", ListText(*change.target), ".");
  }
  call.result()["name"] = value.name();
  if (!moves_axes && from == *to && (type == kUndefined || type == tensor.type())) return;
  if (from != *to) tensor = tensor.WithShape(*to);
  try {
    if (type != kUndefined) tensor = CheckedCast(tensor, type, Fractions::kCut);
  } catch (const Error& error) {
    Refuse(error.code(), "Cannot convert ", Quoted(value.name()), ". ", error.what());
  }
  const Value& changed = StoreConstant(call, value, tensor);
  if (moves_axes || from != *to) FollowScales(call, changed, perm, from, *to);
}

void RunTransposeConstant(Call& call) {
  if (!call.Has("perm") && !call.Has("shape")) Refuse(Code::kBadArgument, "Give 'perm', 'shape' or both.");
  Value& value = call.GetValue("name");
  Rearrangement change;
  if (call.Has("perm")) RequirePermutation(change.perm.emplace(call.Integers("perm")), "perm");
  if (call.Has("shape")) change.target = Normalize(Kind::kIntegers, call.Argument("shape")).get<Shape>();
  Rearrange(call, value, change, kUndefined);
}

// As the Gemm that reads it says; with none, as exporters write a Linear layer.
bool GemmWeightHasOutputsFirst(const Value& value) {
  std::optional<bool> transposed;
  for (const Use& use : value.uses()) {
    if (!HasTrait(*use.node, trait::kGemm) || use.index != WeightsIndex(*use.node)) continue;
    const bool here = ProductOf(Operands(*use.node), 2, 2).right[0] == 1;
    if (transposed.value_or(here) != here) {
      Refuse(Code::kAmbiguous, "Gemm nodes read ", Quoted(value.name()), " both transposed and not. Use ",
             "transposeConstant instead.");
    }
    transposed = here;
  }
  return transposed.value_or(true);
}

Rearrangement NewLayout(const Call& call, const Value& value) {
  if (call.Has("from") != call.Has("to")) Refuse(Code::kBadArgument, "Give both 'from' and 'to'.");
  if (!call.Has("layout") && !call.Has("from")) {
    if (!call.Has("dtype")) Refuse(Code::kBadArgument, "Give 'layout', 'from' and 'to', or 'dtype'.");
    return {};
  }
  if (OneOf(call, {"layout", "from"}) == "from") return {LayoutPermutation(call.String("from"), call.String("to"))};
  // A Conv's weight is [outputs, inputs, 1, 1].
  const bool outputs_first = call.String("layout") == "gemmToConv" && GemmWeightHasOutputsFirst(value);
  return {outputs_first ? Shape{0, 1} : Shape{1, 0}, Shape{0, 0, 1, 1}};
}

void RunConvertConstant(Call& call) {
  Value& value = call.GetValue("name");
  Rearrange(call, value, NewLayout(call, value), call.Has("dtype") ? call.Type("dtype") : kUndefined);
}

const Registration kTransposeConstant({
    .name = "transposeConstant",
    .group = "Constants",
    .help = "Transposes a constant, reshapes it, or both in that order.",
    .parameters =
        {
            Required("name", Kind::kValue, "The constant."),
            Optional("perm", Kind::kIntegers, "The new order of its axes, as for Transpose."),
            Optional("shape", Kind::kDims, "The shape afterwards, as for Reshape: -1 takes what is left."),
            OnlyReaderParameter(),
            ScopeParameter(),
        },
    .run = RunTransposeConstant,
    .result = "ConstantName",
    .details = "The nodes that read it are not adapted, but scales along an axis follow it. The data is rearranged in "
               "pieces when the model is saved.",
});

const Registration kConvertConstant({
    .name = "convertConstant",
    .group = "Constants",
    .help = "Changes a constant's layout or element type.",
    .parameters =
        {
            Required("name", Kind::kValue, "The constant."),
            WithChoices(Optional("layout", Kind::kChoice, "Make a MatMul's or a Gemm's weight that of a 1x1 Conv."),
                        {"matmulToConv", "gemmToConv"}),
            Optional("from", Kind::kString, "Its layout now, a letter for each axis, such as HWIO."),
            Optional("to", Kind::kString, "The layout it should have, such as OIHW."),
            Optional("dtype", Kind::kElementType, "The type to cast it to."),
            OnlyReaderParameter(),
            ScopeParameter(),
        },
    .run = RunConvertConstant,
    .result = "ConstantName",
    .details = "The nodes that read it are not adapted, but scales along an axis follow it. A cast to an integer type "
               "cuts fractions toward zero; a value "
               "outside the new type's range is refused. gemmToConv follows the transB of the Gemm that reads the "
               "weight, and with no such Gemm takes it as [outputs, inputs].",
});

}  // namespace
}  // namespace onnxsmith
