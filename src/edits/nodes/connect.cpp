// After: one input slot of a node, or one output of a graph, carries another value; or an optional slot is empty.
// Refused: a cycle, a value that cannot be seen from there, and a slot that the operator lacks or requires.
#include "edits/common/node_builder.h"
#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "edits/common/staleness.h"
#include "edits/common/wiring.h"
#include "edits/nodes/number_operand.h"
#include "graph/constants.h"
#include "operation/alias.h"

namespace onnxsmith {
namespace {

Value& SourceFor(const Call& call, const Graph& reader) {
  Value* source = nullptr;
  if (OneOf(call, {"from", "value"}) == "from") {
    source = &OutputAt(call.GetNode("from"), call.Integer("output"));
  } else {
    source = reader.Resolve(call.String("value"));
    if (source == nullptr) source = &call.GetValue("value");
  }
  RequireVisible(*source, reader);
  return *source;
}

// Gives what the slot held before.
Value* Connect(Call& call, Node& reader, ShapesInCalls& shapes) {
  CheckInputSlot(reader, call.Integer("input"));
  const auto slot = static_cast<size_t>(call.Integer("input"));
  Value* old = reader.input(slot);
  if (OneOf(call, {"from", "value"}) == "value" && MeansNumbers(call, call.String("value"))) {
    FeedNumbers(call, reader, slot, call.String("value"), shapes);
  } else if (Value& source = SourceFor(call, reader.graph()); &source != old) {
    reader.SetInput(slot, &source);
  } else {
    return nullptr;
  }
  MarkResultsStale(reader);
  call.Note("Input ", slot, " of ", Describe(reader), " is now ", Quoted(reader.input(slot)->name()), ".");
  WarnOfTypeConflict(call, reader);
  return old;
}

Value* Disconnect(Call& call, Node& node) {
  Value& old = InputAt(node, call.Integer("input"));
  const auto slot = static_cast<size_t>(call.Integer("input"));
  std::vector<Value*> inputs = node.inputs();
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  if (IsOptionalInput(node, slot)) {
    inputs[slot] = nullptr;
  } else if (slot + 1 >= schema->inputs().size() && inputs.size() > static_cast<size_t>(schema->min_input()) &&
             schema->inputs().back().GetOption() == onnx::OpSchema::Variadic && node.Subgraphs().empty()) {
    inputs.erase(inputs.begin() + static_cast<ptrdiff_t>(slot));
  } else {
    Refuse(Code::kValueInUse, Describe(node), " needs its input ", slot, ". Connect another value to it instead.");
  }
  const size_t least = schema != nullptr ? schema->min_input() : 0;
  while (inputs.size() > least && inputs.back() == nullptr) inputs.pop_back();
  node.SetInputs(inputs);
  if (const Graph* function = call.model().FunctionCalledBy(node)) {
    const std::string missing = MissingArgument(node, *function);
    if (!missing.empty()) Refuse(Code::kValueInUse, "Then ", missing, " Connect another value to it instead.");
  } else if (schema == nullptr) {
    call.Warn("ONNX has no schema for ", Describe(node), ", so it may need that input.");
  }
  MarkResultsStale(node);
  call.Note(Describe(node), " no longer reads ", Quoted(old.name()), " as its input ", slot, ".");
  return &old;
}

void RunConnect(Call& call) {
  ShapesInCalls shapes(call.model());
  std::vector<Value*> replaced;
  for (Node* reader : SelectedNodes(call, "to")) replaced.push_back(Connect(call, *reader, shapes));
  PruneOrReport(call, replaced);
}

void RunDisconnect(Call& call) {
  std::vector<Value*> dropped;
  for (Node* node : SelectedNodes(call, "node")) dropped.push_back(Disconnect(call, *node));
  PruneOrReport(call, dropped);
}

// What the output carried, and the nodes that read it, move to a new name. Null if nothing defined it.
Value* Vacate(Value& output) {
  if (!output.is_defined()) return nullptr;
  Value& former = output.graph().NewValue(output.name() + "_inner");
  if (Node* producer = output.producer()) {
    producer->SetOutput(output.output_index(), &former);
  } else if (const std::optional<Tensor> constant = ConstantOf(&output)) {
    DefineAsConstant(former, *constant);
    RemoveConstant(output);
  } else {
    Refuse(Code::kBadArgument, Quoted(output.name()),
           " is an input too, so under that name it can carry nothing else.");
  }
  output.RedirectUses(former);
  return &former;
}

void RunConnectOutput(Call& call) {
  Value& output = call.GetValue("name");
  if (!output.is_output()) Refuse(Code::kBadArgument, Quoted(output.name()), " is not an output.");
  Graph& graph = output.graph();
  Value& source = SourceFor(call, graph);
  if (&source == &output) return;
  Value* former = Vacate(output);
  HandOver(NodeBuilder(graph, nullptr, output.name()).Add("Identity", {&source}), output);
  output.MarkStale();
  call.Note("The output ", Quoted(output.name()), " now carries ", Quoted(source.name()),
            ", through an Identity node.");
  PruneOrReport(call, {former});
}

std::vector<Parameter> SourceParameters() {
  return {
      Optional("from", Kind::kNode, "The node whose result is fed."),
      AlsoNamed("fromOutput", Optional("output", Kind::kInteger, "Which of its outputs.", "0")),
      Optional("value", Kind::kValue, "The value to feed, in place of from."),
  };
}

const Registration kConnect({
    .name = "connect",
    .group = "Nodes",
    .help = "Feeds a value, or one node's output, to an input of another node.",
    .parameters = Concatenated({
        SourceParameters(),
        {
            Required("to", Kind::kNode, "The node that reads it, or a selector of several."),
            AlsoNamed("toInput", Optional("input", Kind::kInteger, "Which of its inputs.", "0")),
            PruneParameter(),
            ScopeParameter(),
        },
    }),
    .run = RunConnect,
    .details = "Nodes are reordered if need be, and a cycle is refused. A node in a subgraph can read the values of "
               "the graphs around it. A value such as 0.5 or [1, -1] that is no name becomes a constant.",
});

const Registration kDisconnect({
    .name = "disconnect",
    .group = "Nodes",
    .help = "Leaves out an optional input of a node, or one of a list of inputs.",
    .parameters =
        {
            Required("node", Kind::kNode, "The node, or a selector of several."),
            Required("input", Kind::kInteger, "Which of its inputs, counted from 0."),
            PruneParameter(),
            ScopeParameter(),
        },
    .run = RunDisconnect,
});

const Registration kConnectOutput({
    .name = "connectOutput",
    .group = "Inputs and outputs",
    .help = "Makes an output carry another value, and keeps its name.",
    .parameters = Concatenated({
        {Required("name", Kind::kValue, "The output of the model, a subgraph or a function.")},
        SourceParameters(),
        {PruneParameter(), ScopeParameter()},
    }),
    .run = RunConnectOutput,
    .details = "Nodes that read the output go on reading its former data, under a new name.",
});

}  // namespace
}  // namespace onnxsmith
