// Some nodes as the text of a graph for replacePattern to find. Weights become inputs, so that it finds other layers
// too.
#include <algorithm>
#include <map>
#include <set>

#include "graph/constants.h"
#include "graph/sorting.h"
#include "operation/selection.h"
#include "report/view/view_support.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kMostSpelledElements = 8;

// The parser tells a float from an integer by its point.
std::string PointedText(float number) {
  const std::string text = Text(ShortestDecimal(kFloat32, number));
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string AttributeText(const Node& node, const Attribute& attribute) {
  const onnx::AttributeProto& proto = attribute.proto;
  std::vector<std::string> items;
  for (const int64_t number : proto.ints()) items.push_back(Text(number));
  for (const float number : proto.floats()) items.push_back(PointedText(number));
  for (const std::string& text : proto.strings()) items.push_back(DumpJson(Json(text)));
  if (!attribute.graphs.empty() || attribute.is_reference()) {
    Refuse(Code::kUnsupported, "A pattern cannot hold the attribute ", Quoted(attribute.name()), " of ", Describe(node),
           ".");
  }
  if (!items.empty()) return Text("[", Join(items), "]");
  if (proto.type() == onnx::AttributeProto::INT) return Text(proto.i());
  if (proto.type() == onnx::AttributeProto::FLOAT) return PointedText(proto.f());
  if (proto.type() == onnx::AttributeProto::STRING) return DumpJson(Json(proto.s()));
  return Text("@", attribute.name(), node.id());
}

class PatternWriter {
 public:
  explicit PatternWriter(const std::vector<Node*>& nodes) : inside_(nodes.begin(), nodes.end()) {}

  void Add(const Node& node) {
    std::vector<std::string> operands;
    std::vector<std::string> results;
    std::vector<std::string> attributes;
    for (const Value* input : node.inputs()) operands.push_back(input != nullptr ? Operand(*input) : "");
    for (const Value* output : node.outputs()) results.push_back(output != nullptr ? Result(*output) : "");
    for (const Attribute& attribute : node.attributes())
      attributes.push_back(Text(attribute.name(), " = ", AttributeText(node, attribute)));
    body_ += Text("  ", Join(results), " = ", IsDefaultDomain(node.domain()) ? "" : node.domain() + ".", node.op_type(),
                  Bracketed(attributes), "(", Join(operands), ")\n");
  }

  std::string ToText() const {
    return Text("pattern (", Join(inputs_), ") => (", Join(outputs_), ")", constants_.empty() ? "" : " ",
                Bracketed(constants_), " {\n", body_, "}\n");
  }

 private:
  static std::string Bracketed(const std::vector<std::string>& items) {
    return items.empty() ? "" : Text("<", Join(items), ">");
  }

  std::string Operand(const Value& value) {
    const auto [entry, is_new] = names_.try_emplace(&value);
    if (is_new) entry->second = Spelled(value).value_or("");
    if (entry->second.empty()) entry->second = inputs_.emplace_back(Text("x", inputs_.size() + 1));
    return entry->second;
  }

  // A single float, or a short list of integers such as axes, is part of what the nodes mean.
  std::optional<std::string> Spelled(const Value& value) {
    const std::optional<Tensor> tensor = ConstantOf(&value);
    if (!tensor || !tensor->readable() || tensor->element_count() > kMostSpelledElements) return std::nullopt;
    const auto count = static_cast<size_t>(tensor->element_count());
    const bool is_list = tensor->type() == kInt64 && tensor->rank() <= 1 && count > 0;
    if (!is_list && !(IsFloat(tensor->type()) && count == 1)) return std::nullopt;
    std::vector<std::string> elements;
    for (const Json& element : ElementsToJson(*tensor, 0, count))
      elements.push_back(element.is_string() ? element.get<std::string>() : DumpJson(element));
    if (!is_list) return Text('"', elements[0], '"');
    std::string name = Text("c", constants_.size() + 1);
    constants_.push_back(
        Text("int64", tensor->rank() == 0 ? "" : Text("[", count, "]"), " ", name, " = {", Join(elements), "}"));
    return name;
  }

  std::string Result(const Value& value) {
    const auto is_outside = [&](const Use& use) { return !inside_.contains(use.node); };
    const bool leaves = value.is_output() || std::any_of(value.uses().begin(), value.uses().end(), is_outside);
    return names_[&value] = leaves ? outputs_.emplace_back(Text("y", outputs_.size() + 1)) : Text("t", ++inner_count_);
  }

  std::set<const Node*> inside_;
  std::map<const Value*, std::string> names_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::vector<std::string> constants_;
  size_t inner_count_ = 0;
  std::string body_;
};

void PatternText(Call& call) {
  const std::vector<Node*> nodes = ViewedNodes(call, "ids");
  if (nodes.empty()) Refuse(Code::kNotFound, "Those nodes are no longer in the model.");
  const std::set<const Node*> selected(nodes.begin(), nodes.end());
  PatternWriter writer(nodes);
  for (const Node* node : TopologicalOrder(nodes[0]->graph())) {
    if (selected.contains(node)) writer.Add(*node);
  }
  call.result()["text"] = writer.ToText();
}

const Registration kPatternText(ViewQuery("patternText", "Some nodes as a graph for replacePattern to find.",
                                          {Required("ids", Kind::kIntegers, "The nodes' ids.")}, PatternText));

}  // namespace
}  // namespace onnxsmith
