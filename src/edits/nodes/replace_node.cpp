// Before: y = Old(x). After: y = Last(...First(x)), so the readers of y notice nothing.
// Refused: what addNode refuses, and a last node that lacks an output that is read.
#include <algorithm>

#include "edits/common/node_builder.h"
#include "edits/common/parameters.h"
#include "edits/common/staleness.h"
#include "edits/nodes/node_description.h"

namespace onnxsmith {
namespace {

std::vector<Json> ReplacementDescriptions(const Json& given) {
  std::vector<Json> descriptions;
  for (const Json& item : given.is_array() ? given : Json::array({given})) {
    const Json fields = item.is_string() ? Json::object({{"opType", item}}) : item;
    descriptions.push_back(NormalizeArguments("a node in 'with'", NodeDescriptionParameters(), fields));
  }
  if (descriptions.empty()) Refuse(Code::kBadArgument, "'with' is empty. To remove a node, use removeNodes.");
  return descriptions;
}

// As many of the old node's inputs as the operator takes.
std::vector<GivenInput> InheritedInputs(const Node& old, const onnx::OpSchema* schema) {
  std::vector<GivenInput> inputs;
  for (Value* input : old.inputs()) inputs.push_back({input});
  if (schema != nullptr) inputs.resize(std::min<size_t>(inputs.size(), schema->max_input()));
  return inputs;
}

// As many of the old node's outputs as the operator has; the rest must be unread.
std::vector<Value*> InheritedOutputs(const Node& old, const onnx::OpSchema* schema) {
  std::vector<Value*> outputs = old.outputs();
  while (schema != nullptr && outputs.size() > static_cast<size_t>(schema->max_output())) {
    if (outputs.back() != nullptr && outputs.back()->is_read()) {
      Refuse(Code::kValueInUse, Quoted(outputs.back()->name()), " is still read, and ", schema->Name(), " has only ",
             Counted(schema->max_output(), "output"), " to take over those of ", Describe(old), ".");
    }
    outputs.pop_back();
  }
  return outputs;
}

void Replace(Call& call, Node& old, ShapesInCalls& shapes, std::vector<Value*>& reads) {
  const bool left_shapes_alone = LeavesShapesAlone(old);
  Graph& graph = old.graph();
  std::vector<Json> descriptions = ReplacementDescriptions(call.Argument("with"));
  call.Note("Removed ", Describe(old), ".");

  Json& last = descriptions.back();
  const onnx::OpSchema* last_schema = PrepareOperator(call, last, graph);
  const std::vector<Value*> outputs = InheritedOutputs(old, last_schema);
  last.erase("outputs");
  last["outputCount"] =
      std::max<size_t>({outputs.size(), 1, last_schema != nullptr ? last_schema->min_output() + 0U : 0U});
  const bool name_is_own = !old.name().empty() && call.model().NodesNamed(old.name()).size() == 1;
  if (descriptions.size() == 1 && name_is_own && !last.contains("name")) last["name"] = old.name();
  old.SetName("");

  std::vector<Node*> added;
  for (const Json& description : descriptions) {
    const onnx::OpSchema* schema = PrepareOperator(call, description, graph);
    std::vector<GivenInput> inputs = DescribedInputs(call, description, graph);
    if (!description.contains("inputs") && (schema == nullptr || schema->max_input() > 0)) {
      inputs = added.empty() ? InheritedInputs(old, schema) : std::vector<GivenInput>{{&OutputAt(*added.back(), 0)}};
    }
    added.push_back(&AddDescribedNode(call, description, inputs, graph, &old, shapes));
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index] != nullptr) added.back()->SetOutput(index, outputs[index]);
  }
  for (Value* read : old.Reads()) reads.push_back(read);
  old.Remove();
  const bool alike = added.size() == 1 && added[0]->input(0) == old.input(0);
  if (!alike || !left_shapes_alone || !KeepsTypeAndShape(*added[0])) MarkResultsStale(*added.back());
  ReportNodes(call.result(), added);
}

void RunReplaceNode(Call& call) {
  ShapesInCalls shapes(call.model());
  std::vector<Value*> reads;
  for (Node* node : SelectedNodes(call, "node")) {
    if (call.model().NodeWithId(node->id()) != nullptr) Replace(call, *node, shapes, reads);
  }
  PruneOrReport(call, reads);
}

const Registration kReplaceNode({
    .name = "replaceNode",
    .group = "Nodes",
    .help = "Replaces a node by one or several; the last takes over its outputs.",
    .parameters =
        {
            Required("node", Kind::kNode, "The node to replace, or a selector of several."),
            WithType(Required("with", Kind::kJson, "The new nodes, each an operator's name or addNode's arguments."),
                     "NewNode | string | (NewNode | string)[]"),
            PruneParameter(),
            ScopeParameter(),
        },
    .run = RunReplaceNode,
    .result = "NewNodes",
    .details = "Without inputs of its own, the first new node reads those of the old one, and a later node reads the "
               "result of the one before it. A single new node inherits the name. Attributes are not inherited.",
});

}  // namespace
}  // namespace onnxsmith
