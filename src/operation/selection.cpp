#include "operation/selection.h"

#include <algorithm>

#include "operation/parameter.h"

namespace onnxsmith {
namespace {

std::vector<Graph*> ScopesToSearch(const Model& model, const Graph* scope) {
  return scope != nullptr ? GraphsWithin(*model.GraphWithId(scope->id())) : model.AllGraphs();
}

std::string Within(const Graph* scope) { return scope != nullptr ? " in " + Describe(*scope) : ""; }

Graph& FindSubgraph(const Model& model, const Json& scope) {
  const Json fields = NormalizeArguments(
      "a scope",
      {Required("node", Kind::kNode, "The node that holds the subgraph."), Optional("attribute", Kind::kString, ""),
       Optional("index", Kind::kInteger, ""), Optional("scope", Kind::kScope, "")},
      scope);
  const Node& node =
      FindNode(model, fields["node"], fields.contains("scope") ? &FindScope(model, fields["scope"]) : nullptr);
  const Attribute* attribute = node.attribute(fields.value("attribute", ""));
  const std::vector<Graph*> graphs = attribute != nullptr ? attribute->graphs : node.Subgraphs();
  const int64_t index = fields.value("index", int64_t{0});
  const bool is_clear = attribute != nullptr || (!fields.contains("attribute") && graphs.size() == 1);
  if (is_clear && index >= 0 && static_cast<uint64_t>(index) < graphs.size())
    return *graphs[static_cast<size_t>(index)];
  std::vector<std::string> names;
  for (const Attribute& item : node.attributes()) {
    if (!item.graphs.empty()) names.push_back(item.name());
  }
  Refuse(Code::kNotFound, "No such subgraph of ", Describe(node), ". ",
         names.empty() ? "It has none" : "Give 'attribute' as one of " + QuotedList(names), ".");
}

std::vector<Node*> NodesOfName(const Model& model, std::string_view name, const Graph* scope) {
  std::vector<Node*> nodes = model.NodesNamed(name);
  if (scope == nullptr) return nodes;
  std::erase_if(nodes, [&](const Node* node) { return !scope->Encloses(node->graph()); });
  const auto is_nested = [&](const Node* node) { return &node->graph() != scope; };
  if (!std::all_of(nodes.begin(), nodes.end(), is_nested)) std::erase_if(nodes, is_nested);
  return nodes;
}

Node& FindNamedNode(const Model& model, std::string_view name, const Graph* scope) {
  const std::vector<Node*> nodes = NodesOfName(model, name, scope);
  if (nodes.size() == 1) return *nodes[0];
  if (nodes.size() > 1) {
    Refuse(Code::kAmbiguous, nodes.size(), " nodes are named ", Quoted(name), ". Name one by its output, as in ",
           Printable(DumpJson(ReferenceTo(*nodes[0]))), ", or run nameNodes first.");
  }
  if (const std::vector<Value*> values = model.ValuesNamed(name); !values.empty() && values[0]->producer() != nullptr) {
    Refuse(Code::kNotFound, Quoted(name), " is a value, not a node. The node that makes it is ",
           Printable(DumpJson(Json::object({{"output", name}}))), ".");
  }
  std::vector<std::string> names;
  for (const Node* node : model.AllNodes()) names.push_back(node->name());
  Refuse(Code::kNotFound, "There is no node ", Quoted(name), Within(scope), ".", Suggestion(name, names));
}

std::vector<Node*> SelectNodes(const Model& model, const Json& selector, const Graph* scope) {
  const std::string op_type = selector.value("opType", "");
  const std::string pattern = selector.value("namePattern", "*");
  std::vector<Node*> nodes;
  for (const Graph* graph : ScopesToSearch(model, scope)) {
    for (Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      if ((op_type.empty() || node->op_type() == op_type) && MatchesPattern(node->name(), pattern))
        nodes.push_back(node);
    }
  }
  const auto found = static_cast<int64_t>(nodes.size());
  if (selector.contains("expect") ? selector["expect"].get<int64_t>() == found : found > 0) return nodes;
  std::vector<std::string> op_types;
  for (const Node* node : model.AllNodes()) op_types.push_back(node->op_type());
  const bool has_type = op_type.empty() || std::find(op_types.begin(), op_types.end(), op_type) != op_types.end();
  Refuse(found == 0 ? Code::kNotFound : Code::kAmbiguous, "The selector ", Printable(DumpJson(selector)), " matches ",
         Counted(nodes.size(), "node"), Within(scope), ".", has_type ? "" : Suggestion(op_type, op_types));
}

}  // namespace

bool MatchesPattern(std::string_view text, std::string_view pattern) {
  size_t star = std::string_view::npos;
  size_t resume = 0;
  size_t next = 0;
  for (size_t place = 0; place < text.size();) {
    if (next < pattern.size() && pattern[next] == '*') {
      star = next++;
      resume = place;
    } else if (next < pattern.size() && (pattern[next] == '?' || pattern[next] == text[place])) {
      ++place;
      // A ? takes a whole UTF-8 character.
      while (pattern[next] == '?' && place < text.size() && (static_cast<unsigned char>(text[place]) & 0xC0) == 0x80)
        ++place;
      ++next;
    } else if (star != std::string_view::npos) {
      next = star + 1;
      place = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', next) == std::string_view::npos;
}

Graph& FindScope(const Model& model, const Json& scope) {
  const Json reference = Normalize(Kind::kScope, scope);
  if (reference.is_object()) return FindSubgraph(model, reference);
  const auto& name = reference.get_ref<const std::string&>();
  if (name == "main") return model.graph();
  std::vector<Graph*> matches;
  for (Graph* function : model.functions()) {
    if (name == ReferenceTo(*function).get<std::string>()) return *function;
    if (name == function->name()) matches.push_back(function);
  }
  if (matches.size() == 1) return *matches[0];
  matches.clear();
  std::vector<std::string> names = {"main"};
  for (Graph* graph : model.AllGraphs()) {
    names.push_back(graph->name());
    if (graph->name() == name ||
        (graph->is_function() && name == Text(graph->function_header().domain(), ":", graph->name()))) {
      matches.push_back(graph);
    }
  }
  if (matches.empty())
    Refuse(Code::kNotFound, "There is no graph or function ", Quoted(name), ".", Suggestion(name, names));
  if (matches.size() == 1) return *matches[0];
  Refuse(Code::kAmbiguous, matches.size(), " graphs are named ", Quoted(name), ". Give one as in ",
         Printable(DumpJson(ReferenceTo(*matches[0]))), ".");
}

Value& FindValue(const Model& model, std::string_view name, const Graph* scope) {
  if (Value* value = (scope != nullptr ? *scope : model.graph()).Resolve(name)) return *value;
  std::vector<Value*> values = name.empty() ? std::vector<Value*>() : model.ValuesNamed(name);
  if (scope != nullptr) std::erase_if(values, [&](const Value* value) { return !scope->Encloses(value->graph()); });
  if (values.size() == 1) return *values[0];
  if (values.size() > 1) {
    Refuse(Code::kAmbiguous, values.size(), " scopes have a value ", Quoted(name), ". Give a scope, such as ",
           Printable(DumpJson(ReferenceTo(values[0]->graph()))), ".");
  }
  if (const std::vector<Node*> nodes = model.NodesNamed(name); !nodes.empty() && nodes[0]->output() != nullptr) {
    Refuse(Code::kNotFound, Quoted(name), " is a node, not a value. It makes ", Quoted(nodes[0]->output()->name()),
           ".");
  }
  std::vector<std::string> names;
  for (const Graph* graph : ScopesToSearch(model, scope)) {
    for (const Value* value : graph->Values()) names.push_back(value->name());
  }
  Refuse(Code::kNotFound, "There is no value ", Quoted(name), Within(scope), ".", Suggestion(name, names));
}

std::vector<Node*> FindNodes(const Model& model, const Json& reference, const Graph* scope) {
  const Json normal = Normalize(Kind::kNode, reference);
  if (normal.is_string()) return {&FindNamedNode(model, normal.get_ref<const std::string&>(), scope)};
  const Json fields =
      NormalizeArguments("a node reference",
                         {Optional("name", Kind::kString, ""), Optional("output", Kind::kValue, ""),
                          Optional("opType", Kind::kString, ""), Optional("namePattern", Kind::kString, ""),
                          Optional("expect", Kind::kInteger, ""), Optional("scope", Kind::kScope, "")},
                         normal);
  if (fields.contains("scope")) scope = &FindScope(model, fields["scope"]);
  const bool selects = fields.contains("opType") || fields.contains("namePattern");
  if (fields.count("name") + fields.count("output") + (selects ? 1 : 0) != 1) {
    Refuse(Code::kBadArgument, "A node reference has exactly one of 'name', 'output', or 'opType' and 'namePattern'.");
  }
  if (selects) return SelectNodes(model, fields, scope);
  if (fields.contains("name")) return {&FindNamedNode(model, fields["name"].get_ref<const std::string&>(), scope)};
  const Value& value = FindValue(model, fields["output"].get_ref<const std::string&>(), scope);
  if (value.producer() == nullptr) Refuse(Code::kNotFound, "No node makes the value ", Quoted(value.name()), ".");
  return {value.producer()};
}

Node& FindNode(const Model& model, const Json& reference, const Graph* scope) {
  const std::vector<Node*> nodes = FindNodes(model, reference, scope);
  if (nodes.size() != 1) {
    Refuse(nodes.empty() ? Code::kNotFound : Code::kAmbiguous, "One node is needed, but ",
           Printable(DumpJson(reference)), " matches ", nodes.size(), ".");
  }
  return *nodes[0];
}

Json ReferenceTo(const Node& node) {
  const Model& model = node.model();
  const bool is_plain =
      !node.name().empty() && !Trim(node.name()).starts_with('{') && !Trim(node.name()).starts_with('[');
  if (is_plain && model.NodesNamed(node.name(), 2).size() == 1) return node.name();
  const auto output =
      std::find_if(node.outputs().begin(), node.outputs().end(), [](const Value* value) { return value != nullptr; });
  Json reference = Json::object();
  if (output != node.outputs().end()) {
    reference["output"] = (*output)->name();
    if (node.graph().is_main() || model.ValuesNamed((*output)->name(), 2).size() == 1) return reference;
  } else {
    reference["name"] = node.name();
  }
  reference["scope"] = ReferenceTo(node.graph());
  return reference;
}

Json ReferenceTo(const Graph& scope) {
  if (scope.is_function()) {
    const onnx::FunctionProto& header = scope.function_header();
    return Text(header.domain(), ":", header.name(), header.overload().empty() ? "" : ":", header.overload());
  }
  if (scope.owner() == nullptr) return "main";
  Json reference = Json::object({{"node", ReferenceTo(*scope.owner())}});
  for (const Attribute& attribute : scope.owner()->attributes()) {
    const auto place = std::find(attribute.graphs.begin(), attribute.graphs.end(), &scope);
    if (place == attribute.graphs.end()) continue;
    reference["attribute"] = attribute.name();
    if (place != attribute.graphs.begin()) reference["index"] = place - attribute.graphs.begin();
  }
  return reference;
}

}  // namespace onnxsmith
