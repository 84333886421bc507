// Before: a value named `from`. After: it is named `to` wherever it is made, read or declared.
// If one of the two names is read and never defined, they become one value.
// Refused: any other name that its scope, an enclosing one or a nested one already has.
#include "edits/common/wiring.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

// What read `undefined`, nodes and outputs, reads `meant`.
void Resolve(Value& undefined, Value& meant) {
  undefined.RedirectUses(meant);
  for (Graph* graph : std::vector(undefined.output_of())) {
    RequireVisible(meant, *graph);
    for (size_t index = 0; index < graph->outputs().size(); ++index) {
      const Port port = graph->outputs()[index];
      if (port.value == &undefined) graph->SetOutput(index, Port(meant, *port.info));
    }
  }
}

void RunRenameValue(Call& call) {
  Value& value = call.GetValue("from");
  const std::string old_name = value.name();
  const std::string name = call.String("to");
  Value* other = value.graph().Resolve(name);
  if (other != nullptr && other->is_defined() && !value.is_defined()) {
    Resolve(value, *other);
    return call.Note("What read ", Quoted(old_name), ", which nothing defined, now reads ", Quoted(name), ".");
  }
  if (other != nullptr && !other->is_defined() && value.is_defined()) {
    other->Rename(call.model().FreshValueName(name));
    Resolve(*other, value);
  }
  value.Rename(name);
  if (value.name() != old_name) call.Note("Renamed ", Quoted(old_name), " to ", Quoted(value.name()), ".");
}

const Registration kRenameValue({
    .name = "renameValue",
    .group = "Inputs and outputs",
    .help = "Renames an input, an output, a constant or an inner value.",
    .parameters = {Required("from", Kind::kValue, "The value's name."), Required("to", Kind::kString, "Its new name."),
                   Optional("scope", Kind::kScope, "The subgraph or function to look in.")},
    .run = RunRenameValue,
    .details = "Readers follow, in subgraphs too. A name that is taken is refused, unless one of the two is read and "
               "never defined: then they become one value.",
});

}  // namespace
}  // namespace onnxsmith
