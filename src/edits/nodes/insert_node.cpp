// Before: y = A(x), z = B(y). After: z = B(New(y)), for every reader of y or for B alone. Outputs keep their names.
// Refused: what addNode refuses, and a node whose data input is unclear.
#include <algorithm>

#include "edits/common/node_builder.h"
#include "edits/common/parameters.h"
#include "edits/common/staleness.h"
#include "edits/common/wiring.h"
#include "edits/nodes/node_description.h"

namespace onnxsmith {
namespace {

// The new node reads `source` wherever its inputs name `edge`, and otherwise first.
Value& AddOnEdge(Call& call, const Value& edge, Value& source, Graph& graph, Node* position) {
  const Json description = GivenNodeDescription(call);
  std::vector<Value*> inputs = DescribedInputs(description, graph);
  std::replace_if(inputs.begin(), inputs.end(), [&edge](const Value* input) { return input == &edge; }, &source);
  if (std::find(inputs.begin(), inputs.end(), &source) == inputs.end()) inputs.insert(inputs.begin(), &source);
  Node& node = AddDescribedNode(call, description, inputs, graph, position);
  ReportNodes(call.result(), {&node});
  return OutputAt(node, 0);
}

void InsertForAllReaders(Call& call, Value& value) {
  Value& result = Interpose(value, [&](Value& source, Node* position) -> Value& {
    return AddOnEdge(call, value, source, value.graph(), position);
  });
  if (!KeepsTypeAndShape(*result.producer())) result.MarkStale();
  if (&result != &value)
    return call.Note("What read ", Quoted(value.name()), " now reads ", Quoted(result.name()), ".");
  call.result()["outputs"][0] = value.name();
  call.Note("It now makes the output ", Quoted(value.name()), ", which keeps its name.");
}

void InsertForOneReader(Call& call, Node& reader, const std::vector<size_t>& slots) {
  Value& edge = *reader.input(slots[0]);
  Value& result = AddOnEdge(call, edge, edge, reader.graph(), &reader);
  for (const size_t slot : slots) reader.SetInput(slot, &result);
  if (!KeepsTypeAndShape(*result.producer())) MarkResultsStale(reader);
  call.Note(Describe(reader), " now reads ", Quoted(result.name()), " in place of ", Quoted(edge.name()), ".");
}

void InsertUnwired(Call& call) {
  const bool after = OneOf(call, {"after", "before"}) == "after";
  Node& reference = call.GetNode(after ? "after" : "before");
  const Json description = GivenNodeDescription(call);
  Graph& graph = reference.graph();
  Node* position = after ? reference.next() : &reference;
  ReportNodes(call.result(),
              {&AddDescribedNode(call, description, DescribedInputs(description, graph), graph, position)});
}

void RunInsertNode(Call& call) {
  if (!call.Boolean("wire")) return InsertUnwired(call);
  if (call.Has("after") && call.Has("before") && !call.Has("on")) {
    Node& reader = call.GetNode("before");
    return InsertForOneReader(call, reader, SlotsBetween(call.GetNode("after"), reader));
  }
  const std::string_view place = OneOf(call, {"after", "before", "on"});
  if (place == "on") return InsertForAllReaders(call, call.GetValue("on"));
  Node& reference = call.GetNode(place);
  if (place == "before") return InsertForOneReader(call, reference, {ChosenInput(call, "index", reference)});
  InsertForAllReaders(call, OutputAt(reference, call.Has("index") ? call.Integer("index") : 0));
}

const Registration kInsertNode({
    .name = "insertNode",
    .group = "Nodes",
    .help = "Inserts a node before or after another, or on a value, and wires it in.",
    .parameters = Concatenated({
        {
            Optional("after", Kind::kNode, "Insert after this node, for everything that reads its result."),
            Optional("before", Kind::kNode, "Insert before this node; with after, on the edge between the two."),
            Optional("on", Kind::kValue, "Insert on this value, such as an input, for everything that reads it."),
            Optional("index", Kind::kInteger, "Which output of after (the first) or input of before (its data)."),
        },
        NodeDescriptionParameters(),
        {
            Optional("wire", Kind::kBoolean, "Wire it in; otherwise it is only placed there.", "true"),
            ScopeParameter(),
        },
    }),
    .run = RunInsertNode,
    .result = "NewNodes",
    .details = "The value on that edge becomes the new node's first input, unless inputs lists it in another place. "
               "The outputs of a graph keep their names.",
});

}  // namespace
}  // namespace onnxsmith
