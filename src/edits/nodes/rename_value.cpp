// Before: a value named `from`. After: it is named `to` wherever it is made, read or declared.
// Refused: a name that its scope, an enclosing one or a nested one already has.
#include "operation/operation.h"

namespace onnxsmith {
namespace {

void RunRenameValue(Call& call) {
  Value& value = call.GetValue("from");
  const std::string old_name = value.name();
  value.Rename(call.String("to"));
  if (value.name() != old_name) call.Note("Renamed ", Quoted(old_name), " to ", Quoted(value.name()), ".");
}

const Registration kRenameValue({
    .name = "renameValue",
    .group = "Inputs and outputs",
    .help = "Renames an input, an output, a constant or an inner value.",
    .parameters = {Required("from", Kind::kValue, "The value's name."), Required("to", Kind::kString, "Its new name."),
                   Optional("scope", Kind::kScope, "The subgraph or function to look in.")},
    .run = RunRenameValue,
    .details = "Readers follow, in subgraphs too. A name that is taken is refused.",
});

}  // namespace
}  // namespace onnxsmith
