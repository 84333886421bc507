// Before: a constant. After: the same name holds new values, of the same type and shape unless others are given.
// Refused: a value that does not fit the type, and data of another shape when no shape is given.
#include "edits/common/given_tensor.h"
#include "edits/common/parameters.h"
#include "edits/constants/named_constant.h"
#include "edits/constants/patch_cells.h"
#include "tensor/compare.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

// Nothing if it holds that data already.
std::optional<Tensor> NewDataFor(const Call& call, const Value& value) {
  const Tensor old = call.Has("at") ? RequireReadableConstant(value) : RequireConstant(value);
  try {
    if (call.Has("at")) {
      if (call.Has("dtype") || call.Has("shape")) Refuse(Code::kBadArgument, "With 'at' the type and shape stay.");
      const Json& at = call.Argument("at");
      return WithCells(old, at.is_string() ? ParseValueText(at.get<std::string>()) : at,
                       GivenTensor(call, old.type(), std::nullopt));
    }
    const ElementType type = call.Has("dtype") ? call.Type("dtype") : old.type();
    const Tensor given = GivenTensor(call, type, GivenShape(call).value_or(old.shape()));
    return HaveSameContent(old, given) ? std::nullopt : std::optional(given);
  } catch (const Error& error) {
    Refuse(error.code(), "Cannot set ", Quoted(value.name()), ". ", error.what());
  }
}

void RunSetConstant(Call& call) {
  Value& value = call.GetValue("name");
  call.result()["name"] = value.name();
  if (const std::optional<Tensor> tensor = NewDataFor(call, value)) StoreConstant(call, value, *tensor);
}

const Registration kSetConstant({
    .name = "setConstant",
    .group = "Constants",
    .help = "Replaces the values of an initializer or a Constant node.",
    .parameters = Concatenated({
        {Required("name", Kind::kValue, "The constant.")},
        TensorDataParameters(),
        {
            WithType(Optional("at", Kind::kJson,
                              "Set only these cells: flat indices, or a list of coordinates for each."),
                     "number | readonly (number | readonly number[])[]"),
            Optional("dtype", Kind::kElementType, "A new element type."),
            Optional("shape", Kind::kDims, "A new shape."),
            OnlyReaderParameter(),
            ScopeParameter(),
        },
    }),
    .run = RunSetConstant,
    .result = "ConstantName",
    .details = "The type and shape stay unless new ones are given. A value that does not fit the type is refused. "
               "A constant whose data file is missing can be set too. With at, there is a value for each cell or one "
               "for all, and the rest of the constant is not read.",
});

}  // namespace
}  // namespace onnxsmith
