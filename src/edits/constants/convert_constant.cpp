// Before: a constant. After: the same values in another order of axes, shape or type. Its readers are not adapted.
// Refused: a permutation, layout or shape that does not fit it, and a value outside the new type's range.
#include "analysis/basics.h"
#include "edits/common/given_tensor.h"
#include "edits/common/layouts.h"
#include "edits/common/parameters.h"
#include "edits/constants/named_constant.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

Tensor TransposedConstant(const Value& value, const std::vector<int64_t>& perm) {
  const Tensor tensor = RequireReadableConstant(value);
  if (perm.size() != tensor.rank()) {
    Refuse(Code::kShapeMismatch, Quoted(value.name()), " has the shape ", ListText(tensor.shape()), ", so it needs ",
           tensor.rank(), " axes, not ", perm.size(), ".");
  }
  return TransposeTensor(tensor, perm);
}

void RunTransposeConstant(Call& call) {
  if (!call.Has("perm") && !call.Has("shape")) Refuse(Code::kBadArgument, "Give 'perm', 'shape' or both.");
  Value& value = call.GetValue("name");
  if (call.Has("perm")) RequirePermutation(call.Integers("perm"), "perm");
  Tensor tensor = call.Has("perm") ? TransposedConstant(value, call.Integers("perm")) : RequireConstant(value);
  if (call.Has("shape")) {
    const Shape target = Normalize(Kind::kIntegers, call.Argument("shape")).get<Shape>();
    const std::optional<Shape> shape = ResolveReshape(tensor.shape(), target, tensor.element_count() == 0);
    if (!shape) {
      Refuse(Code::kShapeMismatch, Quoted(value.name()), " has ", Counted(tensor.element_count(), "element"),
             ", which do not fill the shape ", ListText(target), ".");
    }
    tensor = tensor.WithShape(*shape);
  }
  StoreConstant(call, value, tensor);
}

// A Conv's weight is [outputs, inputs, 1, 1].
Tensor AsConvWeight(const Value& value, bool outputs_first) {
  const Tensor matrix = TransposedConstant(value, outputs_first ? Shape{0, 1} : Shape{1, 0});
  return matrix.WithShape({matrix.shape()[0], matrix.shape()[1], 1, 1});
}

// As the Gemm that reads it says; with none, as exporters write a Linear layer.
bool GemmWeightHasOutputsFirst(const Value& value) {
  std::optional<bool> transposed;
  for (const Use& use : value.uses()) {
    if (!use.node->Is("Gemm") || use.index != 1) continue;
    const bool here = use.node->Int("transB", 0) != 0;
    if (transposed.value_or(here) != here) {
      Refuse(Code::kAmbiguous, "Gemm nodes read ", Quoted(value.name()), " both transposed and not. Use ",
             "transposeConstant instead.");
    }
    transposed = here;
  }
  return transposed.value_or(true);
}

Tensor InNewLayout(const Call& call, const Value& value) {
  if (call.Has("from") != call.Has("to")) Refuse(Code::kBadArgument, "Give both 'from' and 'to'.");
  if (!call.Has("layout") && !call.Has("from")) {
    if (!call.Has("dtype")) Refuse(Code::kBadArgument, "Give 'layout', 'from' and 'to', or 'dtype'.");
    return RequireReadableConstant(value);
  }
  if (OneOf(call, {"layout", "from"}) == "from") {
    return TransposedConstant(value, LayoutPermutation(call.String("from"), call.String("to")));
  }
  return AsConvWeight(value, call.String("layout") == "gemmToConv" && GemmWeightHasOutputsFirst(value));
}

void RunConvertConstant(Call& call) {
  Value& value = call.GetValue("name");
  Tensor tensor = InNewLayout(call, value);
  try {
    if (call.Has("dtype")) tensor = CheckedCast(tensor, call.Type("dtype"), Fractions::kCut);
  } catch (const Error& error) {
    Refuse(error.code(), "Cannot convert ", Quoted(value.name()), ". ", error.what());
  }
  StoreConstant(call, value, tensor);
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
    .details = "The nodes that read it are not adapted. The data is rearranged in pieces when the model is saved.",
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
    .details = "The nodes that read it are not adapted. A cast to an integer type cuts fractions toward zero; a value "
               "outside the new type's range is refused. gemmToConv follows the transB of the Gemm that reads the "
               "weight, and with no such Gemm takes it as [outputs, inputs].",
});

}  // namespace
}  // namespace onnxsmith
