// The query `drawDot`: one scope in Graphviz's language, drawn as onnx.tools.net_drawer draws it.
#include <map>

#include "io/text/onnx_syntax.h"
#include "io/text/text_sink.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

using DotStyle = std::map<std::string, std::string>;

// Graphviz gives a meaning to backslashes and to HTML entities, even in quotes.
std::string DotString(std::string_view text) {
  std::string quoted = "\"";
  for (size_t start = 0; start <= text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    if (start > 0) quoted += "\\n";
    for (const char character : Printable(line)) {
      if (character == '"' || character == '\\') quoted += '\\';
      quoted += character;
      if (character == '&') quoted += "amp;";
    }
    start += line.size() + 1;
  }
  return quoted + '"';
}

void Restyle(DotStyle& style, const Json& changes) {
  if (changes.is_null()) return;
  if (!changes.is_object()) Refuse(Code::kBadArgument, "A node's style must be an object of Graphviz attributes.");
  for (const auto& [key, value] : changes.items()) {
    if (!IsIdentifier(key)) Refuse(Code::kBadArgument, Quoted(key), " is not the name of a Graphviz attribute.");
    style[key] = value.is_string() ? value.get<std::string>() : DumpJson(value);
  }
}

std::string OperatorLabel(const Node& node, size_t index) {
  std::string label =
      Text(Printable(node.name()), node.name().empty() ? "" : "/", Printable(node.op_type()), " (op#", index, ")");
  const auto list = [&](std::string_view role, const std::vector<Value*>& values) {
    for (size_t slot = 0; slot < values.size(); ++slot) {
      label += Text("\n ", role, slot, " ", values[slot] != nullptr ? Printable(values[slot]->name()) : "");
    }
  };
  list("input", node.inputs());
  list("output", node.outputs());
  return label;
}

class DotWriter {
 public:
  DotWriter(const Model& model, TextSink& sink) : numbers_(model.value_id_limit()), out_(sink) {}

  void WriteNode(const Node& node, size_t index, const DotStyle& style) {
    const std::string id = Text("op", index);
    std::vector<std::string> attributes;
    for (const auto& [key, value] : style) attributes.push_back(Text(key, '=', DotString(value)));
    out_ << "  " << id << " [" << Join(attributes) << "];\n";
    for (const Value* input : node.inputs()) {
      if (input != nullptr) WriteEdge(Declare(*input), id);
    }
    for (const Value* output : node.outputs()) {
      if (output != nullptr) WriteEdge(id, Declare(*output));
    }
  }

 private:
  void WriteEdge(const std::string& from, const std::string& to) { out_ << "  " << from << " -> " << to << ";\n"; }

  // Gives the value's id, and writes its octagon the first time.
  std::string Declare(const Value& value) {
    size_t& number = numbers_[value.id()];
    if (number == 0) {
      number = ++count_;
      out_ << "  v" << Text(number) << " [label=" << DotString(Printable(value.name())) << ", shape=\"octagon\"];\n";
    }
    return Text("v", number);
  }

  std::vector<size_t> numbers_;
  size_t count_ = 0;
  TextSink& out_;
};

void RunDrawDot(Call& call) {
  const Graph& graph = call.ScopeOrMain();
  DotStyle common = {{"shape", "box"}, {"style", "filled"}, {"color", "#0F9D58"}, {"fontcolor", "#FFFFFF"}};
  if (call.Has("style")) Restyle(common, call.Argument("style"));
  const Json own_styles = call.Has("nodeStyles") ? call.Argument("nodeStyles") : Json::array();
  if (!own_styles.is_array()) Refuse(Code::kBadArgument, "nodeStyles must be a list.");

  TextSink sink([&](std::string_view bytes) { call.Write(bytes); });
  sink << "digraph " << DotString(Printable(call.Has("name") ? call.String("name") : graph.name())) << " {\n";
  sink << "  rankdir=" << call.String("rankdir") << ";\n";
  DotWriter writer(call.model(), sink);
  size_t index = 0;
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next(), ++index) {
    DotStyle style = common;
    style.emplace("label", OperatorLabel(*node, index));
    if (call.Boolean("embedDocstring") && !node->header().doc_string().empty())
      style["tooltip"] = node->header().doc_string();
    if (index < own_styles.size()) Restyle(style, own_styles[index]);
    writer.WriteNode(*node, index, style);
  }
  sink << "}\n";
  sink.Flush();
}

const Registration kDrawDot({
    .name = "drawDot",
    .kind = OperationKind::kQuery,
    .group = "Formats",
    .help = "Writes the graph in Graphviz's DOT language.",
    .parameters = {{.name = "rankdir",
                    .kind = Kind::kChoice,
                    .help = "The direction of the flow.",
                    .fallback = "\"LR\"",
                    .choices = {"TB", "BT", "LR", "RL"}},
                   Optional("embedDocstring", Kind::kBoolean, "Give each node its doc string as a tooltip.", "false"),
                   Optional("name", Kind::kString, "The name of the drawing; by default the graph's."),
                   Optional("style", Kind::kStringMap, "Graphviz attributes for every operator."),
                   Optional("nodeStyles", Kind::kJson, "Graphviz attributes for each node, in file order."),
                   Optional("scope", Kind::kScope, "The subgraph or function to draw.")},
    .run = RunDrawDot,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
