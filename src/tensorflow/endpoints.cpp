#include "tensorflow/endpoints.h"

#include <map>

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

constexpr std::string_view kVariableOps =
    "ReadVariableOp ResourceGather ResourceGatherNd VarHandleOp Variable VariableV2";
constexpr std::string_view kControlFlowOps =
    "Case Enter Exit For If LoopCond Merge NextIteration RefEnter RefExit RefMerge RefNextIteration RefSwitch "
    "StatelessCase StatelessIf StatelessWhile Switch While";

// Leaves out what freezing left over: unread constants, savers, and both sides of a settled condition.
TensorSet NodesThatDependOnInputs(const FrozenGraph& graph, const TensorSet& fed) {
  TensorSet dependent;
  for (const NodeDef* node : graph.Ancestry(graph.AllNodes(), fed)) {
    const std::vector<std::string> inputs = DataInputs(*node);
    bool depends = inputs.empty() && !IsConst(*node);
    for (const std::string& input : inputs) {
      depends = depends || fed.contains(input) || dependent.contains(std::string(TensorName(input).node));
    }
    if (depends) dependent.insert(node->name());
  }
  return dependent;
}

}  // namespace

std::vector<std::string> ResolveTensors(const FrozenGraph& graph, const std::vector<std::string>& names) {
  std::vector<std::string> tensors;
  TensorSet seen;
  for (const std::string& name : names) {
    const NodeDef& node = graph.Producer(Trim(name));
    const TensorName tensor(Trim(name));
    if (node.op() == "NoOp") Refuse(Code::kBadArgument, Quoted(name), " has no value: it is a NoOp, or never runs.");
    const bool counted = IsPlaceholder(node) || (FindMapping(node.op()) != nullptr && !node.op().starts_with("Fused"));
    if (counted && tensor.port >= OutputCount(node)) {
      Refuse(Code::kNotFound, Describe(node), " has no output ", tensor.port, ".");
    }
    if (seen.insert(tensor.ToString()).second) tensors.push_back(tensor.ToString());
  }
  return tensors;
}

std::vector<std::string> FindOutputs(const FrozenGraph& graph, const TensorSet& fed) {
  TensorSet read;
  for (const NodeDef& node : graph.def().node()) {
    for (const std::string& input : node.input()) read.emplace(TensorName(input).node);
  }
  const TensorSet dependent = NodesThatDependOnInputs(graph, fed);
  std::vector<std::string> outputs;
  std::vector<std::string> constant_outputs;
  for (const NodeDef& node : graph.def().node()) {
    if (read.contains(node.name()) || IsPlaceholder(node) || IsAmong(node.op(), "Assert NoOp")) continue;
    for (int64_t port = 0; port < OutputCount(node); ++port) {
      const std::string tensor = WithPort(node.name(), port);
      if (!fed.contains(tensor)) (dependent.contains(node.name()) ? outputs : constant_outputs).push_back(tensor);
    }
  }
  if (outputs.empty()) outputs = constant_outputs;
  if (outputs.empty()) Refuse(Code::kBadArgument, "The graph has no evident output. Name the outputs.");
  return outputs;
}

void RequireConvertible(const NodeDefs& nodes) {
  const NodeDef* variable = nullptr;
  const NodeDef* control = nullptr;
  std::map<std::string_view, NodeDefs> unsupported;
  for (const NodeDef* node : nodes) {
    const std::string& op = node->op();
    if (IsAmong(op, kVariableOps)) {
      if (variable == nullptr) variable = node;
    } else if (IsAmong(op, kControlFlowOps)) {
      if (control == nullptr) control = node;
    } else if (!IsPlaceholder(*node) && FindMapping(op) == nullptr) {
      unsupported[op].push_back(node);
    }
  }
  // What else such a graph holds is mostly for training and saving, and goes when it is frozen.
  if (variable != nullptr) {
    Refuse(Code::kUnsupported, "The graph has variables, such as ", Describe(*variable),
           ", so it is not frozen and their values are not in this file. Freeze it in TensorFlow with "
           "convert_variables_to_constants_v2 (in TensorFlow 1, freeze_graph), and convert the result.");
  }
  std::vector<std::string> lines;
  if (control != nullptr) {
    lines.push_back(
        Text("The graph has control flow, such as ", Describe(*control),
             ", which is not converted. Freeze it again with recurrent layers unrolled (unroll=True in Keras) "
             "and training off, or name inputs and outputs that leave the loop or condition out."));
    std::erase_if(unsupported, [](const auto& entry) {
      return entry.first.starts_with("TensorArray") || entry.first.starts_with("TensorList");
    });
  }
  if (!unsupported.empty()) {
    lines.push_back(Text("The graph has ", Counted(unsupported.size(), "unsupported operator"), ":"));
    for (const auto& [op, users] : unsupported) {
      lines.push_back(Text("  ", Printable(op), ": ", Quoted(users[0]->name()),
                           users.size() > 1 ? Text(" and ", users.size() - 1, " more") : ""));
    }
    lines.emplace_back("To convert the rest, name a tensor after them as an input, or one before them as an output.");
  }
  if (!lines.empty()) Refuse(Code::kUnsupported, Join(lines, "\n"));
}

}  // namespace onnxsmith::tensorflow
