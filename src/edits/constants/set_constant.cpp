// Before: a constant. After: the same name holds new values, of the same type and shape unless others are given.
// Refused: a value that does not fit the type, and data of another shape when no shape is given.
#include "edits/common/given_tensor.h"
#include "edits/common/parameters.h"
#include "edits/constants/named_constant.h"

namespace onnxsmith {
namespace {

Tensor NewDataFor(const Call& call, const Value& value) {
  const Tensor old = RequireConstant(value);
  try {
    const ElementType type = call.Has("dtype") ? call.Type("dtype") : old.type();
    return GivenTensor(call, type, GivenShape(call).value_or(old.shape()));
  } catch (const Error& error) {
    Refuse(error.code(), "Cannot set ", Quoted(value.name()), ". ", error.what());
  }
}

void RunSetConstant(Call& call) {
  Value& value = call.GetValue("name");
  StoreConstant(call, value, NewDataFor(call, value));
}

const Registration kSetConstant({
    .name = "setConstant",
    .group = "Constants",
    .help = "Replaces the values of an initializer or a Constant node.",
    .parameters = Concatenated({
        {Required("name", Kind::kValue, "The constant.")},
        TensorDataParameters(),
        {
            Optional("dtype", Kind::kElementType, "A new element type."),
            Optional("shape", Kind::kDims, "A new shape."),
            OnlyReaderParameter(),
            ScopeParameter(),
        },
    }),
    .run = RunSetConstant,
    .result = "ConstantName",
    .details = "The type and shape stay unless new ones are given. A value that does not fit the type is refused. "
               "The old data is not read, so a constant whose data file is missing can be set too.",
});

}  // namespace
}  // namespace onnxsmith
