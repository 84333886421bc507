// After: one input slot of a node, or one output of a graph, carries another value; or an optional slot is empty.
// Refused: a cycle, a value that cannot be seen from there, and a slot that the operator lacks or requires.
#include "edits/common/node_builder.h"
#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "edits/common/staleness.h"
#include "edits/common/wiring.h"

namespace onnxsmith {
namespace {

Value& SourceFor(const Call& call, const Graph& reader) {
  Value* source = nullptr;
  if (OneOf(call, {"from", "value"}) == "from") {
    source = &OutputAt(call.GetNode("from"), call.Integer("fromOutput"));
  } else {
    source = reader.Resolve(call.String("value"));
    if (source == nullptr) source = &call.GetValue("value");
  }
  RequireVisible(*source, reader);
  return *source;
}

void RunConnect(Call& call) {
  Node& reader = call.GetNode("to");
  Value& source = SourceFor(call, reader.graph());
  CheckInputSlot(reader, call.Integer("toInput"));
  const auto slot = static_cast<size_t>(call.Integer("toInput"));
  Value* old = reader.input(slot);
  if (old == &source) return;
  reader.SetInput(slot, &source);
  MarkResultsStale(reader);
  call.Note("Input ", slot, " of ", Describe(reader), " is now ", Quoted(source.name()), ".");
  WarnOfTypeConflict(call, reader);
  PruneOrReport(call, {old});
}

void RunDisconnect(Call& call) {
  Node& node = call.GetNode("node");
  Value& old = InputAt(node, call.Integer("input"));
  const auto slot = static_cast<size_t>(call.Integer("input"));
  std::vector<Value*> inputs = node.inputs();
  const onnx::OpSchema* schema = SchemaOf(node);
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
  MarkResultsStale(node);
  call.Note(Describe(node), " no longer reads ", Quoted(old.name()), " as its input ", slot, ".");
  PruneOrReport(call, {&old});
}

void RunConnectOutput(Call& call) {
  Value& output = call.GetValue("name");
  Node* producer = output.producer();
  if (!output.is_output() || producer == nullptr) {
    Refuse(Code::kBadArgument, Quoted(output.name()), " is not an output that a node makes.");
  }
  Graph& graph = output.graph();
  Value& source = SourceFor(call, graph);
  if (&source == &output) return;
  Value& former = graph.NewValue(output.name() + "_inner");
  producer->SetOutput(output.output_index(), &former);
  output.RedirectUses(former);
  HandOver(NodeBuilder(graph, nullptr, output.name()).Add("Identity", {&source}), output);
  output.MarkStale();
  call.Note("The output ", Quoted(output.name()), " now carries ", Quoted(source.name()),
            ", through an Identity node.");
  PruneOrReport(call, {&former});
}

std::vector<Parameter> SourceParameters() {
  return {
      Optional("from", Kind::kNode, "The node whose result is fed."),
      Optional("fromOutput", Kind::kInteger, "Which of its outputs.", "0"),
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
            Required("to", Kind::kNode, "The node that reads it."),
            Optional("toInput", Kind::kInteger, "Which of its inputs.", "0"),
            PruneParameter(),
            ScopeParameter(),
        },
    }),
    .run = RunConnect,
    .details = "Nodes are reordered if need be, and a cycle is refused. A node in a subgraph can read the values of "
               "the graphs around it.",
});

const Registration kDisconnect({
    .name = "disconnect",
    .group = "Nodes",
    .help = "Leaves out an optional input of a node, or one of a list of inputs.",
    .parameters =
        {
            Required("node", Kind::kNode, "The node."),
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
