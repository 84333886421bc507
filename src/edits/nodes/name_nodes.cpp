// Giving names: to one node, to one of its outputs, or to every node that lacks one of its own.
// Refused: a name that is taken.
#include <map>
#include <set>

#include "edits/common/parameters.h"
#include "edits/nodes/node_description.h"

namespace onnxsmith {
namespace {

void RunRenameNode(Call& call) {
  Node& node = call.GetNode("node");
  if (node.name() == call.String("to")) return;
  const std::string before = Describe(node);
  GiveNodeName(node, call.String("to"));
  call.Note("Renamed ", before, " to ", Quoted(node.name()), ".");
}

void RunRenameNodeOutput(Call& call) {
  Value& value = OutputAt(call.GetNode("node"), call.Integer("output"));
  const std::string before = value.name();
  value.Rename(call.String("to"));
  if (value.name() != before) call.Note("Renamed ", Quoted(before), " to ", Quoted(value.name()), ".");
}

void RunNameNodes(Call& call) {
  std::set<std::string> taken;
  std::vector<Node*> nameless;
  for (Node* node : call.model().AllNodes()) {
    if (call.Boolean("all") || node->name().empty() || !taken.insert(node->name()).second) nameless.push_back(node);
  }
  std::map<std::string, uint64_t> next_number;
  for (Node* node : nameless) {
    std::string name;
    do {
      name = Text(node->op_type(), '_', next_number[node->op_type()]++);
    } while (!taken.insert(name).second);
    node->SetName(name);
  }
  if (!nameless.empty()) call.Note("Named ", Counted(nameless.size(), "node"), ".");
}

const Registration kRenameNode({
    .name = "renameNode",
    .group = "Nodes",
    .help = "Renames a node.",
    .parameters = {Required("node", Kind::kNode, "The node."), Required("to", Kind::kString, "Its new name."),
                   ScopeParameter()},
    .run = RunRenameNode,
    .details = "Refused if another node of the same graph has that name.",
});

const Registration kRenameNodeOutput({
    .name = "renameNodeOutput",
    .group = "Nodes",
    .help = "Renames one output of a node; its readers follow.",
    .parameters =
        {
            Required("node", Kind::kNode, "The node."),
            Optional("output", Kind::kInteger, "Which of its outputs.", "0"),
            Required("to", Kind::kString, "The new name."),
            ScopeParameter(),
        },
    .run = RunRenameNodeOutput,
});

const Registration kNameNodes({
    .name = "nameNodes",
    .group = "Nodes",
    .help = "Names the unnamed nodes and renames duplicates, by operator type and number.",
    .parameters = {Optional("all", Kind::kBoolean, "Rename every node.", "false")},
    .run = RunNameNodes,
    .details = "Afterwards each name points at one node of the whole model, subgraphs and functions included. Of nodes "
               "that share a name, the first keeps it.",
});

}  // namespace
}  // namespace onnxsmith
