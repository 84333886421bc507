// Before: y = A(x), z = B(y). After: z = B(New(y)), for every reader of y or for B alone. Outputs keep their names.
// Refused: what addNode refuses, and a node whose data input is unclear.
#include "edits/common/node_builder.h"
#include "edits/common/parameters.h"
#include "edits/common/staleness.h"
#include "edits/common/wiring.h"
#include "edits/nodes/node_description.h"
#include "operation/alias.h"

namespace onnxsmith {
namespace {

class Inserter {
 public:
  explicit Inserter(Call& call) : call_(call), description_(GivenNodeDescription(call)), shapes_(call.model()) {}

  void Run() {
    if (!call_.Boolean("wire")) return PlaceUnwired();
    if (call_.Has("before") && (call_.Has("after") || call_.Has("on"))) return OnOneBranch();
    const std::string_view place = OneOf(call_, {"after", "before", "on"});
    if (place == "on") return OnValue(call_.GetValue("on"));
    for (Node* node : SelectedNodes(call_, place)) {
      if (place == "after") {
        OnValue(OutputAt(*node, call_.Has("index") ? call_.Integer("index") : 0));
      } else {
        const size_t slot = ChosenInput(call_, "index", *node);
        ForOneReader(*node, call_.Has("index") ? std::vector{slot} : SlotsOf(*node->input(slot), *node));
      }
    }
  }

 private:
  // A node such as Mul(x, x) reads a value twice.
  static std::vector<size_t> SlotsOf(const Value& value, const Node& reader) {
    std::vector<size_t> slots;
    for (size_t slot = 0; slot < reader.inputs().size(); ++slot) {
      if (reader.input(slot) == &value) slots.push_back(slot);
    }
    if (slots.empty()) Refuse(Code::kNotFound, Describe(reader), " does not read ", Quoted(value.name()), ".");
    return slots;
  }

  // The new node reads `source` wherever its inputs name `edge`, and otherwise first.
  Value& AddOnEdge(const Value& edge, Value& source, Graph& graph, Node* position) {
    std::vector<GivenInput> inputs = DescribedInputs(call_, description_, graph);
    bool is_read = false;
    for (GivenInput& input : inputs) {
      if (input.value == &edge) input.value = &source;
      is_read = is_read || input.value == &source;
    }
    if (!is_read) inputs.insert(inputs.begin(), {&source});
    Node& node = AddDescribedNode(call_, description_, inputs, graph, position, shapes_);
    ReportNodes(call_.result(), {&node});
    return OutputAt(node, 0);
  }

  void OnValue(Value& value) {
    const bool only_output = call_.Boolean("onlyOutput");
    if (only_output && !value.is_output()) Refuse(Code::kBadArgument, Quoted(value.name()), " is no output.");
    const size_t reported = call_.result().contains("outputs") ? call_.result()["outputs"].size() : 0;
    Value* old = nullptr;
    Value& result = Interpose(value, [&](Value& source, Node* position) -> Value& {
      old = &source;
      if (only_output) value.RedirectUses(source);
      return AddOnEdge(value, source, value.graph(), position);
    });
    if (!LeavesShapesAlone(*result.producer()) || result.producer()->input(0) != old) result.MarkStale();
    if (&result != &value)
      return call_.Note("What read ", Quoted(value.name()), " now reads ", Quoted(result.name()), ".");
    call_.result()["outputs"][reported] = value.name();
    call_.Note("It now makes the output ", Quoted(value.name()), ", which keeps its name.");
  }

  void ForOneReader(Node& reader, const std::vector<size_t>& slots) {
    if (call_.Boolean("onlyOutput")) Refuse(Code::kBadArgument, "Give only one of 'before' and 'onlyOutput'.");
    Value& edge = *reader.input(slots[0]);
    Value& result = AddOnEdge(edge, edge, reader.graph(), &reader);
    for (const size_t slot : slots) reader.SetInput(slot, &result);
    if (!LeavesShapesAlone(*result.producer()) || result.producer()->input(0) != &edge) MarkResultsStale(reader);
    call_.Note(Describe(reader), " now reads ", Quoted(result.name()), " in place of ", Quoted(edge.name()), ".");
  }

  void OnOneBranch() {
    Node& reader = call_.GetNode("before");
    if (OneOf(call_, {"after", "on"}) == "on") return ForOneReader(reader, SlotsOf(call_.GetValue("on"), reader));
    const Node& producer = call_.GetNode("after");
    ForOneReader(reader, SlotsBetween(producer, reader));
  }

  void PlaceUnwired() {
    const bool after = OneOf(call_, {"after", "before"}) == "after";
    Node& reference = call_.GetNode(after ? "after" : "before");
    Graph& graph = reference.graph();
    const std::vector<GivenInput> inputs = DescribedInputs(call_, description_, graph);
    Node* position = after ? reference.next() : &reference;
    ReportNodes(call_.result(), {&AddDescribedNode(call_, description_, inputs, graph, position, shapes_)});
  }

  Call& call_;
  Json description_;
  ShapesInCalls shapes_;
};

const Registration kInsertNode({
    .name = "insertNode",
    .group = "Nodes",
    .help = "Inserts a node before or after another, or on a value, and wires it in.",
    .parameters = Concatenated({
        {
            Optional("after", Kind::kNode, "Insert after this node, for everything that reads its result."),
            Optional("before", Kind::kNode, "Insert before this node; with after or on, on that one branch."),
            AlsoNamed("value", Optional("on", Kind::kValue,
                                        "Insert on this value, such as an input, for everything that reads it.")),
            Optional("index", Kind::kInteger, "Which output of after (the first) or input of before (its data)."),
        },
        NodeDescriptionParameters(),
        {
            Optional("onlyOutput", Kind::kBoolean, "With after or on: only the output gets the result, and no node.",
                     "false"),
            Optional("wire", Kind::kBoolean, "Wire it in; otherwise it is only placed there.", "true"),
            ScopeParameter(),
        },
    }),
    .run = [](Call& call) { Inserter(call).Run(); },
    .result = "NewNodes",
    .details = "The value on that edge becomes the new node's first input, unless inputs lists it in another place. "
               "The outputs of a graph keep their names. Given alone, after or before may select several nodes.",
});

}  // namespace
}  // namespace onnxsmith
