#include "rules/pattern.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include "analysis/basics.h"
#include "edits/common/listed_initializers.h"
#include "graph/constants.h"
#include "support/error.h"

namespace onnxsmith::rules {
namespace {

using onnx::AttributeProto;

// The matcher recurses once for each operand.
constexpr int kMostPatternNodes = 500;
constexpr size_t kMostGroupParts = 8;

Binding BindingOfProto(const AttributeProto& proto) {
  Attribute attribute{proto};
  if (proto.has_t()) attribute.tensors.emplace_back(proto.t());
  return BindingOf(attribute);
}

class PatternReader {
 public:
  PatternReader(Sides& sides, Pattern& pattern)
      : sides_(&sides), pattern_(&pattern), in_find_(&pattern == &sides.find) {}

  void Read(const onnx::GraphProto& graph) {
    if (graph.node_size() > kMostPatternNodes)
      throw PatternError({in_find_}, "", Text("has over ", kMostPatternNodes, " nodes, which is the limit"),
                         Code::kLimit);
    for (const onnx::TensorProto& tensor : graph.initializer())
      Define(tensor.name(), AddLiteral({.tensor = Tensor(tensor)}));
    size_t inputs = 0;
    for (const onnx::ValueInfoProto& input : graph.input()) {
      if (!names_.contains(input.name())) Define(input.name(), inputs++);
    }
    if (inputs != sides_->input_count)
      Fail("=>", Text("has ", Counted(inputs, "input"), ", and the other ", sides_->input_count));
    for (const onnx::NodeProto& node : graph.node()) ReadNode(node);
    for (const onnx::ValueInfoProto& output : graph.output()) pattern_->outputs.push_back(TermFor(output.name()));
    pattern_->producers.assign(sides_->terms.size(), kNone);
    for (size_t node = 0; node < pattern_->nodes.size(); ++node) {
      for (const size_t term : pattern_->nodes[node].outputs) {
        if (term != kNone) pattern_->producers[term] = node;
      }
    }
  }

 private:
  [[noreturn]] void Fail(const std::string& word, std::string_view complaint) const {
    throw PatternError({in_find_}, word, complaint);
  }

  size_t Add(Term term) {
    sides_->terms.push_back(std::move(term));
    return sides_->terms.size() - 1;
  }

  size_t AddLiteral(Binding literal) {
    if (literal.absent()) Fail(op_type_, "has a subgraph, a type or a sparse tensor, which a rule cannot hold");
    if (!literal.tensor->readable())
      Fail(op_type_, Text("has a constant that cannot be read: ", literal.tensor->Defect()));
    return Add({.literal = std::move(literal)});
  }

  size_t Define(const std::string& name, size_t term) {
    if (!names_.emplace(name, term).second)
      throw PatternError({in_find_, true}, name, Text("defines ", Quoted(name), " twice"));
    return term;
  }

  size_t Variable(const std::string& name) {
    const size_t known = sides_->TermNamed(name);
    if (known != kNone && sides_->terms[known].variable) return known;
    return Add({.name = name, .variable = true});
  }

  size_t TermFor(const std::string& name) {
    if (const auto known = names_.find(name); known != names_.end()) return known->second;
    if (name.starts_with('@')) return Variable(name.substr(1));
    char* end = nullptr;
    const double number = std::strtod(name.c_str(), &end);
    if (name.empty() || *end != '\0') Fail(name, Text("reads ", Quoted(name), " before anything defines it"));
    return Define(name, AddLiteral({.tensor = Tensor::Scalar(kFloat64, number), .form = AttributeProto::FLOAT}));
  }

  size_t TermFor(const AttributeProto& attribute) {
    return attribute.ref_attr_name().empty() ? AddLiteral(BindingOfProto(attribute))
                                             : Variable(attribute.ref_attr_name());
  }

  void ReadNode(const onnx::NodeProto& proto) {
    op_type_ = proto.op_type();
    PatternNode node{proto.op_type(), UsualDomain(proto.domain()), FindOperator(proto.op_type(), proto.domain())};
    if (node.domain.empty() && node.op_type == "Constant" && proto.attribute_size() == 1 && proto.output_size() == 1) {
      const size_t term = Define(proto.output(0), TermFor(proto.attribute(0)));
      sides_->terms[term].literal.form = AttributeProto::TENSOR;
      return;
    }
    const std::vector<std::string_view> operands = Words(node.row != nullptr ? node.row->operands : "");
    for (size_t index = 0; std::cmp_less(index, proto.input_size()); ++index) {
      const std::string& name = proto.input(static_cast<int>(index));
      const bool is_operand = index > 0 && index <= operands.size();
      if (!name.empty())
        node.slots.push_back({index, std::string(is_operand ? operands[index - 1] : ""), TermFor(name)});
    }
    for (const AttributeProto& attribute : proto.attribute()) {
      const auto operand = std::ranges::find(operands, attribute.name());
      const size_t index = operand == operands.end() ? kNone : static_cast<size_t>(operand - operands.begin()) + 1;
      node.slots.push_back({index, attribute.name(), TermFor(attribute)});
    }
    for (const std::string& name : proto.output())
      node.outputs.push_back(name.empty() ? kNone : Define(name, Add({.name = name})));
    if (node.outputs.empty() || node.outputs[0] == kNone)
      Fail(op_type_, Text("has a ", Printable(node.op_type), " with no result"));
    pattern_->nodes.push_back(std::move(node));
  }

  Sides* sides_;
  Pattern* pattern_;
  bool in_find_;
  std::string op_type_;  // Of the node being read.
  std::map<std::string, size_t> names_;
};

// Finds the products and sums of the graph to find.
class Grouper {
 public:
  explicit Grouper(Sides& sides) : sides_(&sides), reads_(sides.terms.size()) {
    for (const size_t output : sides.find.outputs) ++reads_[output];
    for (const PatternNode& node : sides.find.nodes) {
      for (const Slot& slot : node.slots) ++reads_[slot.term];
    }
  }

  std::optional<Group> GroupAt(const PatternNode& node) const {
    const auto arithmetic = ArithmeticOf(node.domain.empty() ? node.op_type : "");
    if (!arithmetic) return std::nullopt;
    Group group{.is_sum = arithmetic->is_sum, .number = arithmetic->is_sum ? 0.0 : 1.0};
    return Open(node, false, group) && group.parts.size() <= kMostGroupParts ? std::optional(group) : std::nullopt;
  }

 private:
  std::optional<double> NumberOf(size_t term) const {
    const std::optional<Tensor>& tensor = sides_->terms[term].literal.tensor;
    if (!tensor || tensor->rank() != 0 || !(IsFloat(tensor->type()) || IsInteger(tensor->type()))) return std::nullopt;
    return tensor->Doubles()[0];
  }

  bool Open(const PatternNode& node, bool inverse, Group& group) const {
    const auto arithmetic = ArithmeticOf(node.domain.empty() ? node.op_type : "");
    if (!arithmetic || arithmetic->is_sum != group.is_sum) return false;
    if (std::ranges::any_of(node.slots, [](const Slot& slot) { return slot.index == kNone; })) return false;
    if (node.op_type == "Pow") {
      const size_t count = node.slots.size() == 2 ? FactorsOfPower(NumberOf(node.slots[1].term)) : 0;
      if (count == 0) return false;
      group.parts.insert(group.parts.end(), count, {node.slots[0].term, inverse});
    } else {
      for (const Slot& slot : node.slots) Take(slot.term, inverse != (slot.index >= arithmetic->first_inverse), group);
    }
    ++group.node_count;
    return true;
  }

  void Take(size_t term, bool inverse, Group& group) const {
    const PatternNode* producer = sides_->find.ProducerOf(term);
    if (const auto number = NumberOf(term)) {
      group.number = Combined(group.is_sum, group.number, *number, inverse);
      ++group.number_count;
    } else if (producer == nullptr || reads_[term] > 1 || !Open(*producer, inverse, group)) {
      group.parts.push_back({term, inverse});
    }
  }

  Sides* sides_;
  std::vector<size_t> reads_;
};

// For each term, whether one of `outputs` depends on it.
std::vector<bool> TermsBehind(const Sides& sides, const Pattern& pattern, std::span<const size_t> outputs) {
  std::vector<bool> needed(sides.terms.size());
  for (const size_t output : outputs) needed[output] = true;
  for (auto node = pattern.nodes.rbegin(); node != pattern.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](size_t term) { return term != kNone && needed[term]; })) continue;
    needed[node->outputs[0]] = true;
    for (const Slot& slot : node->slots) needed[slot.term] = true;
  }
  return needed;
}

void RequireSound(const Sides& sides) {
  const Pattern& find = sides.find;
  if (find.outputs.size() != sides.put.outputs.size())
    throw PatternError(
        {false}, "=>",
        Text("has ", Counted(sides.put.outputs.size(), "output"), ", and the other ", find.outputs.size()));
  if (find.outputs.empty() || std::ranges::any_of(find.outputs, [&](size_t term) { return !find.ProducerOf(term); }))
    throw PatternError({true}, "=>", "needs outputs, each made by a node other than Constant");
  const std::vector<bool> found = TermsBehind(sides, find, find.outputs);
  for (const PatternNode& node : find.nodes) {
    const std::string& name = sides.terms[node.outputs[0]].name;
    if (!found[node.outputs[0]])
      throw PatternError({true}, name, Text("makes ", Quoted(name), ", on which no output depends"));
  }
  const std::vector<bool> put = TermsBehind(sides, sides.put, sides.put.outputs);
  for (size_t input = 0; input < sides.input_count; ++input) {
    const std::string& name = sides.terms[input].name;
    if (!found[input] && put[input])
      throw PatternError({true}, name, Text("does not read its input ", Quoted(name), ", which the other needs"));
  }
}

}  // namespace

std::optional<Tensor> Binding::Constant() const {
  if (value != nullptr && MayBeFed(*value)) return std::nullopt;
  std::optional<Tensor> constant = tensor ? tensor : ConstantOf(value);
  if (constant && !constant->readable()) constant.reset();
  return constant;
}

Binding BindingOf(const Attribute& attribute) {
  const AttributeProto& proto = attribute.proto;
  const auto of = [&](Tensor tensor) { return Binding{.tensor = std::move(tensor), .form = proto.type()}; };
  switch (proto.type()) {
    case AttributeProto::INT:
      return of(Tensor::FromInts(kInt64, {}, Shape{proto.i()}));
    case AttributeProto::INTS:
      return of(Tensor::Int64List(Shape(proto.ints().begin(), proto.ints().end())));
    case AttributeProto::FLOAT:
      return of(Tensor::Scalar(kFloat32, proto.f()));
    case AttributeProto::FLOATS:
      return of(Tensor::FromDoubles(kFloat32, {proto.floats_size()},
                                    std::vector<double>(proto.floats().begin(), proto.floats().end())));
    case AttributeProto::STRING:
      return of(Tensor::FromStrings({}, std::span(&proto.s(), 1)));
    case AttributeProto::STRINGS:
      return of(
          Tensor::FromStrings({proto.strings_size()}, std::vector(proto.strings().begin(), proto.strings().end())));
    default:
      return attribute.tensors.size() == 1 && proto.has_t() ? of(attribute.tensors[0]) : Binding();
  }
}

std::optional<Arithmetic> ArithmeticOf(std::string_view op_type) {
  if (op_type == "Mul" || op_type == "Pow") return Arithmetic{false, kNone};
  if (op_type == "Div") return Arithmetic{false, 1};
  if (op_type == "Reciprocal") return Arithmetic{false, 0};
  if (op_type == "Add" || op_type == "Sum") return Arithmetic{true, kNone};
  if (op_type == "Sub") return Arithmetic{true, 1};
  if (op_type == "Neg") return Arithmetic{true, 0};
  return std::nullopt;
}

size_t FactorsOfPower(std::optional<double> exponent) {
  return exponent == 2 || exponent == 3 || exponent == 4 ? static_cast<size_t>(*exponent) : 0;
}

double Combined(bool is_sum, double total, double number, bool inverse) {
  if (is_sum) return inverse ? total - number : total + number;
  return inverse ? total / number : total * number;
}

size_t Sides::TermNamed(std::string_view name) const {
  size_t first = kNone;
  for (size_t term = 0; term < terms.size(); ++term) {
    if (terms[term].name == name && (first == kNone || terms[term].variable)) first = term;
  }
  return first;
}

Sides ReadSides(const onnx::GraphProto& find, const onnx::GraphProto& put) {
  Sides sides;
  for (const onnx::ValueInfoProto& input : find.input()) {
    const auto is_input = [&](const onnx::TensorProto& tensor) { return tensor.name() == input.name(); };
    if (std::ranges::none_of(find.initializer(), is_input))
      sides.terms.push_back({.name = input.name(), .declared = input.type()});
  }
  sides.input_count = sides.terms.size();
  PatternReader(sides, sides.find).Read(find);
  PatternReader(sides, sides.put).Read(put);
  RequireSound(sides);
  const std::vector<bool> behind_root = TermsBehind(sides, sides.find, std::span(sides.find.outputs).first(1));
  const Grouper grouper(sides);
  for (PatternNode& node : sides.find.nodes) {
    node.leads_to_root = behind_root[node.outputs[0]];
    if (node.leads_to_root && sides.find.nodes.size() > 1) node.group = grouper.GroupAt(node);
  }
  return sides;
}

}  // namespace onnxsmith::rules
