// Before: y = Node(x). After: the readers of y read x, and the graph's outputs keep their names.
// Without reconnecting, y must be unread, or with `cut` the open edges become inputs and outputs of the model.
// Refused: a node whose data input is unclear, or whose further outputs are read.
#include <algorithm>

#include "analysis/shapes.h"
#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "edits/common/ports.h"
#include "edits/common/staleness.h"
#include "graph/constants.h"
#include "graph/rewiring.h"

namespace onnxsmith {
namespace {

// Later nodes come first, so that one which only feeds others of the list is unread when its turn comes.
std::vector<Node*> ReadersFirst(std::vector<Node*> nodes) {
  std::sort(nodes.begin(), nodes.end(), [](const Node* left, const Node* right) {
    return &left->graph() == &right->graph() ? right->IsBefore(*left) : right->graph().id() < left->graph().id();
  });
  return nodes;
}

void Reconnect(Call& call, Node& node) {
  for (size_t index = 1; index < node.outputs().size(); ++index) {
    if (node.output(index) == nullptr || !node.output(index)->is_read()) continue;
    Refuse(Code::kAmbiguous, "It is ambiguous what should stand in for ", Quoted(node.output(index)->name()),
           ", a further output of ", Describe(node), " that is still read. Connect its readers elsewhere first.");
  }
  if (node.output() == nullptr || !node.output()->is_read()) return call.Note("Removed ", Describe(node), ".");
  Value& result = *node.output();
  Value& data = *node.input(ChosenInput(call, "input", node));
  if (&data == &result) Refuse(Code::kCycle, Describe(node), " reads its own result.");
  call.Note("Removed ", Describe(node), "; its readers now get the data of ", Quoted(data.name()), ".");
  if (BypassNeedsIdentity(result, data)) {
    call.Note("An Identity node makes the output ", Quoted(result.name()), ", so that it keeps its name.");
  }
  const std::vector<Node*> readers = result.Consumers();
  const bool was_output = result.is_output();
  const ElementType result_type = NearbyElementType(result);
  const ElementType data_type = NearbyElementType(data);
  if (result_type != kUndefined && data_type != kUndefined && result_type != data_type) {
    call.Warn(Quoted(result.name()), " was ", NameOf(result_type), ", but ", Quoted(data.name()), " is ",
              NameOf(data_type), ".",
              data.is_input() && data.graph().is_main()
                  ? " To feed that type, use addInput on the result in place of removing the node."
                  : "");
  }
  const bool keeps_shape = LeavesShapesAlone(node) && &data == node.input(0);
  Bypass(result, data);
  if (keeps_shape) return;
  if (was_output) result.MarkStale();
  for (const Node* reader : readers) MarkResultsStale(*reader);
}

// Types are taken while the nodes are still there to infer them from.
std::vector<Port> PortsOf(const std::vector<Value*>& values, Shapes& shapes) {
  std::vector<Port> ports;
  for (Value* value : values) {
    if (value != nullptr) ports.emplace_back(*value, shapes.TypeOf(*value));
  }
  return ports;
}

void CutOut(Call& call, const std::vector<Node*>& nodes) {
  Graph& main = call.model().graph();
  Shapes shapes(call.model());
  std::vector<Port> results;
  std::vector<Port> reads;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!(*node)->graph().is_main()) {
      Refuse(Code::kUnsupported, "'cut' opens the model's own interface, and ", Describe(**node), " lies in ",
             Describe((*node)->graph()), ".");
    }
    for (Port& port : PortsOf((*node)->outputs(), shapes)) results.push_back(std::move(port));
    for (Port& port : PortsOf((*node)->Reads(), shapes)) reads.push_back(std::move(port));
  }
  for (Node* node : nodes) {
    call.Note("Removed ", Describe(*node), ".");
    node->Remove();
  }
  for (const Port& port : results) {
    Value& value = *port.value;
    if (value.is_output()) call.Note("Removed the output ", Quoted(value.name()), ".");
    RemoveFromOutputs(main, value);
    if (value.is_read()) AddModelInput(call, value, RequirePortType(value, port.info->type()));
  }
  for (const Port& port : reads) {
    Value& value = *port.value;
    if (value.is_read() || value.producer() == nullptr || ConstantOf(&value)) continue;
    AddModelOutput(call, value, RequirePortType(value, port.info->type()));
  }
}

void RunRemoveNodes(Call& call) {
  const std::vector<Node*> nodes = ReadersFirst(call.GetNodes("nodes"));
  std::vector<Value*> reads;
  std::vector<Value*> results;
  for (const Node* node : nodes) {
    for (Value* value : node->Reads()) reads.push_back(value);
    results.insert(results.end(), node->outputs().begin(), node->outputs().end());
  }
  const bool reconnect = call.Boolean("reconnect") && !call.Boolean("cut");
  if (call.Boolean("cut")) CutOut(call, nodes);
  for (Node* node : nodes) {
    if (call.model().NodeWithId(node->id()) == nullptr) continue;
    reconnect ? Reconnect(call, *node) : call.Note("Removed ", Describe(*node), ".");
    node->Remove();
  }
  for (const Value* value : results) {
    if (value == nullptr || value->is_defined() || !value->is_read()) continue;
    Refuse(Code::kValueInUse, Quoted(value->name()), " would be left undefined, and is still ",
           value->uses().empty() ? "an output" : Text("read by ", Describe(*value->uses().begin()->node)),
           ". Reconnect it, or give 'cut' to end the model there.");
  }
  PruneOrReport(call, reads);
}

const Registration kRemoveNodes({
    .name = "removeNodes",
    .group = "Nodes",
    .help = "Removes nodes, feeding each one's data input to its readers.",
    .parameters =
        {
            Required("nodes", Kind::kNodes, "The nodes to remove."),
            Optional("reconnect", Kind::kBoolean, "Feed each node's data input to what read its result.", "true"),
            Optional("input", Kind::kInteger, "Which input is the data, where that is ambiguous."),
            Optional("cut", Kind::kBoolean, "Do not reconnect: open edges become inputs and outputs of the model.",
                     "false"),
            PruneParameter(),
            ScopeParameter(),
        },
    .run = RunRemoveNodes,
    .details =
        "The data input is the only one that is not a constant, or the first where the operator's other inputs "
        "are its weights and settings. The outputs of a graph keep their names. Without reconnecting or cutting, "
        "a node whose result is still read is refused.",
});

}  // namespace
}  // namespace onnxsmith
