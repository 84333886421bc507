#include "tensorflow/inline_calls.h"

#include <map>
#include <string>
#include <vector>

#include "support/error.h"
#include "support/limits.h"
#include "tensorflow/frozen_graph.h"

namespace onnxsmith::tensorflow {
namespace {

using NameMap = std::map<std::string_view, std::string>;

// In a body an input is an argument's name or "node:output:index", where the operator names its outputs.
std::string CallerName(std::string_view input, const std::string& prefix, const NameMap& arguments) {
  if (const auto argument = arguments.find(input); argument != arguments.end()) return argument->second;
  const TensorName name(input);
  if (name.control) return Text("^", prefix, name.node);
  const size_t colon = name.node.find(':');
  const std::string_view output = name.node.substr(colon + 1);
  // These are all the later outputs of the operators that convert.
  int first = 0;
  if (IsAmong(output, "indices batch_mean")) first = 1;
  if (output == "batch_variance") first = 2;
  if (output.starts_with("reserve_space")) first = 3;
  return WithPort(Text(prefix, name.node.substr(0, colon)), first + name.port);
}

// Returns the bytes that it added.
uint64_t InlineOneCall(GraphDef& graph, NodeDef& call, const FunctionDef& function) {
  const std::vector<std::string> given = DataInputs(call);
  if (std::ssize(given) != function.signature().input_arg_size()) {
    Refuse(Code::kBadModel, Describe(call), " gives its function the wrong number of inputs.");
  }
  NameMap arguments;
  auto next = given.begin();
  for (const Named& argument : function.signature().input_arg()) arguments[argument.name()] = *next++;
  const std::string prefix = call.name() + "/body/";
  uint64_t bytes = 0;
  const auto count = [&](size_t more) {
    bytes += more;
    if (bytes > limits::kGraphBytes) Refuse(Code::kLimit, "The function of ", Describe(call), " is too large.");
  };
  for (const NodeDef& original : function.node_def()) {
    NodeDef& node = *graph.add_node() = original;
    node.set_name(prefix + node.name());
    for (std::string& input : *node.mutable_input()) count((input = CallerName(input, prefix, arguments)).size());
    for (NodeDef::Attr& attr : *node.mutable_attr()) {
      if (attr.value().has_placeholder()) *attr.mutable_value() = Attr(call, attr.value().placeholder());
    }
    count(node.ByteSizeLong());
  }
  NameMap results;
  for (const FunctionDef::Result& result : function.ret()) results[result.key()] = result.value();
  call.set_op("IdentityN");
  call.clear_input();
  for (const Named& output : function.signature().output_arg()) {
    count((*call.add_input() = CallerName(results[output.name()], prefix, arguments)).size());
  }
  return bytes;
}

}  // namespace

void InlineCalls(GraphDef& graph) {
  std::map<std::string_view, const FunctionDef*> functions;
  for (const FunctionDef& function : graph.library().function()) functions[function.signature().name()] = &function;
  uint64_t bytes = 0;
  int depth = 0;
  // Bodies are appended, so the calls within them are reached one level after another.
  for (int i = 0, level_end = graph.node_size(); i < graph.node_size(); ++i) {
    if (i == level_end) {
      ++depth;
      level_end = graph.node_size();
    }
    NodeDef& node = *graph.mutable_node(i);
    const bool indirect = IsAmong(node.op(), "PartitionedCall StatefulPartitionedCall");
    const auto function = functions.find(indirect ? Attr(node, "f").func().name() : node.op());
    if (function == functions.end()) continue;
    bytes += InlineOneCall(graph, node, *function->second);
    if (depth >= limits::kSubgraphDepth || bytes > limits::kGraphBytes ||
        static_cast<uint64_t>(graph.node_size()) > limits::kNodes) {
      Refuse(Code::kLimit, "The function ", Quoted(function->first),
             " calls itself, or the graph's calls nest more than ", limits::kSubgraphDepth,
             " deep or add up to too large a graph.");
    }
  }
}

}  // namespace onnxsmith::tensorflow
