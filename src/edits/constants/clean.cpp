// OnnxSharp's clean, and its two steps.
// Before: initializers are listed among the inputs, and y = Reshape(constant, constant).
// After: only what the user feeds is an input, and the readers of y read a constant of that shape.
// Left alone: a Reshape that makes an output, or whose data is sparse or does not fit its target.
#include <unordered_map>
#include "analysis/basics.h"
#include "edits/common/listed_initializers.h"
#include "edits/common/ports.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "operation/operation.h"
#include "operators/operands.h"

namespace onnxsmith {
namespace {

constexpr int64_t kIrWithUnlistedInitializers = 4;

void RunRemoveInitializersFromInputs(Call& call) {
  Model& model = call.model();
  const bool must_be_listed = model.ir_version() < kIrWithUnlistedInitializers;
  size_t removed = 0;
  bool has_initializers = false;
  // A subgraph's inputs go by position, and only the old rule put initializers after them.
  for (Graph* graph : must_be_listed ? GraphsWithin(model.graph()) : std::vector<Graph*>{&model.graph()}) {
    has_initializers = has_initializers || !graph->Initializers().empty();
    removed += UnlistInitializers(*graph);
  }
  if (removed > 0) call.Note("Removed ", Counted(removed, "initializer"), " from the inputs.");
  if (!must_be_listed || !has_initializers) return;
  call.Note("Raised the IR version from ", model.ir_version(), " to 4, from which on initializers need not be inputs.");
  model.SetIrVersion(kIrWithUnlistedInitializers);
}

std::optional<Tensor> DenseConstant(const Value* value) {
  return value != nullptr && !IsSparseConstant(*value) ? ConstantOf(value) : std::nullopt;
}

std::optional<Tensor> Reshaped(const Node& node, const std::optional<Tensor>& data) {
  if (OperatorName(node) != "Reshape" || node.HasAttributeReference()) return std::nullopt;
  if (node.output() == nullptr || node.output()->is_output() || node.outputs().size() != 1) return std::nullopt;
  if (!data) return std::nullopt;
  const std::optional<Shape> target = Operands(node).ConstantList("shape");
  if (!target) return std::nullopt;
  const std::optional<Shape> shape = ResolveReshape(data->shape(), *target, node.Int("allowzero", 0) != 0);
  return shape ? std::optional(data->WithShape(*shape)) : std::nullopt;
}

// The constants that folding builds into the model: the inputs of each Reshape that goes, in chains too.
std::vector<Value*> FoldedConstants(const Model& model) {
  std::vector<Value*> constants;
  std::unordered_map<const Value*, Tensor> folded;
  for (const Node* node : model.AllNodes()) {
    const auto earlier = folded.find(node->input(0));
    const std::optional<Tensor> reshaped =
        Reshaped(*node, earlier != folded.end() ? earlier->second : DenseConstant(node->input(0)));
    if (!reshaped) continue;
    folded.emplace(node->output(), *reshaped);
    constants.insert(constants.end(), node->inputs().begin(), node->inputs().end());
  }
  return constants;
}

void RunRemoveInitializerReshapes(Call& call) {
  MakeFinal(call, FoldedConstants(call.model()));
  std::vector<Value*> spent;
  for (Node* node : call.model().AllNodes()) {
    const std::optional<Tensor> reshaped =
        node->removed() ? std::nullopt : Reshaped(*node, DenseConstant(node->input(0)));
    if (!reshaped) continue;
    Value& data = *node->input(0);
    Value& result = *node->output();
    const bool shared = data.SoleConsumer() != node;
    call.Note("Removed ", Describe(*node), ": ", shared ? "a copy of " : "", Quoted(data.name()), " now has the shape ",
              ListText(reshaped->shape()), ".");
    if (shared) {
      DefineAsConstant(result, *reshaped);
    } else {
      ReplaceConstant(data, *reshaped);
      result.RedirectUses(data);
    }
    const std::vector<Value*> inputs = node->inputs();
    node->Remove();
    // The data stays even if the result was never read: removing what is unused is another edit.
    if (shared) spent.push_back(&data);
    if (inputs.size() > 1 && inputs[1] != &data) spent.push_back(inputs[1]);
  }
  RemoveIfUnread(std::move(spent));
}

void RunClean(Call& call) {
  RunRemoveInitializersFromInputs(call);
  RunRemoveInitializerReshapes(call);
}

const Registration kClean({
    .name = "clean",
    .group = "Constants",
    .help = "Removes initializers from the inputs, and folds the Reshapes of initializers.",
    .run = RunClean,
    .details = "Runs removeInitializersFromInputs, then removeInitializerReshapes. Results stay the same, and no "
               "weight is read.",
});

const Registration kRemoveInitializersFromInputs({
    .name = "removeInitializersFromInputs",
    .group = "Constants",
    .help = "Removes the inputs that have an initializer, so that runtimes treat them as constants.",
    .run = RunRemoveInitializersFromInputs,
    .details = "IR version 3 requires those inputs, so it is raised to 4.",
});

const Registration kRemoveInitializerReshapes({
    .name = "removeInitializerReshapes",
    .group = "Constants",
    .help = "Gives constants the shape that a Reshape would give them, and removes the Reshape.",
    .run = RunRemoveInitializerReshapes,
    .details = "A constant that other nodes read too is copied. A Reshape stays if it makes an output or its data is "
               "sparse.",
});

}  // namespace
}  // namespace onnxsmith
