// addConstant makes an initializer (in a function, a Constant node); removeConstants takes unread ones away.
// Refused: a name that is taken, and removing a constant that is still read.
#include <unordered_set>
#include "edits/common/given_tensor.h"
#include "edits/common/parameters.h"
#include "edits/common/wiring.h"
#include "edits/constants/named_constant.h"
#include "graph/constants.h"
#include "graph/port_lists.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

void RunAddConstant(Call& call) {
  const Tensor tensor = GivenTensor(call, call.Has("dtype") ? call.Type("dtype") : kUndefined, GivenShape(call));
  Value& value = ClaimName(call.ScopeOrMain(), call.String("name"));
  if (Graph& graph = value.graph(); graph.Root().is_function() && graph.Opset() > 0)
    ImportDomain(graph, "", graph.Opset());
  DefineAsConstant(value, tensor);
  if (value.is_read()) value.MarkStale();
  call.Note("Added the constant ", Quoted(value.name()), " (", TypeText(TypeOfTensor(tensor)), ").");
  call.result()["name"] = value.name();
}

void RunRemoveConstants(Call& call) {
  std::vector<Value*> values = call.GetValues("names");
  std::unordered_set<const Value*> named;
  std::erase_if(values, [&named](const Value* value) { return !named.insert(value).second; });
  for (const Value* value : values) {
    RequireConstant(*value);
    RequireUnread(*value);
  }
  RemoveInputsIf(call.model().graph(), [&named](const Value& input) { return named.contains(&input); });
  for (Value* value : values) {
    call.Note("Removed the constant ", Quoted(value->name()), ".");
    RemoveConstant(*value);
  }
}

const Registration kAddConstant({
    .name = "addConstant",
    .group = "Constants",
    .help = "Adds an initializer from values, Base64, a typed array or a .npy file.",
    .parameters = Concatenated({
        {Required("name", Kind::kString, "Its name.")},
        TensorDataParameters(),
        {
            Optional("dtype", Kind::kElementType, "Its element type; by default that of the data."),
            Optional("shape", Kind::kDims, "Its shape; by default that of the data."),
            Optional("scope", Kind::kScope, "The subgraph or function to add it to."),
        },
    }),
    .run = RunAddConstant,
    .result = "ConstantName",
    .details = "Plain whole numbers give int64 and other numbers float32. A function cannot have initializers, so it "
               "gets a Constant node.",
});

const Registration kRemoveConstants({
    .name = "removeConstants",
    .group = "Constants",
    .help = "Removes initializers or Constant nodes by name.",
    .parameters = {Required("names", Kind::kValues, "The constants."), ScopeParameter()},
    .run = RunRemoveConstants,
    .details = "Refused while a node reads one of them, or one is an output.",
});

}  // namespace
}  // namespace onnxsmith
