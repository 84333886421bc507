#include "rules/rule.h"

#include <algorithm>

#include "io/text/onnx_reader.h"
#include "support/error.h"

namespace onnxsmith::rules {
namespace {

size_t RequiredTerm(const Sides& sides, std::string_view name) {
  const size_t term = sides.TermNamed(name);
  if (term == kNone) Refuse(Code::kInternal, "A rule has no name ", Quoted(name), ".");
  return term;
}

}  // namespace

const Sides& SidesOf(const Rule& rule) {
  if (rule.sides) return *rule.sides;
  const auto read = [&](std::string_view nodes) { return ReadOnnxText(Text("rule ", rule.ports, " {", nodes, "}")); };
  Sides sides = ReadSides(read(rule.find).graph(), read(rule.put).graph());
  for (const std::string_view name : Words(rule.optional)) sides.terms[RequiredTerm(sides, name)].optional = true;
  for (const std::string_view name : Words(rule.shared)) sides.terms[RequiredTerm(sides, name)].shared = true;
  rule.sides = std::make_shared<Sides>(std::move(sides));
  return *rule.sides;
}

bool CanEndIn(const Rule& rule, std::string_view op_type) {
  const Pattern& find = SidesOf(rule).find;
  const PatternNode& root = *find.ProducerOf(find.outputs[0]);
  const auto arithmetic = root.group ? ArithmeticOf(op_type) : std::nullopt;
  return root.op_type == op_type || (arithmetic && arithmetic->is_sum == root.group->is_sum);
}

Match::Match(const Rule& rule, Node& root, Shapes& shapes)
    : rule_(&rule),
      root_(&root),
      shapes_(&shapes),
      nodes_{&root},
      bindings_(SidesOf(rule).terms.size()),
      position_(&root) {}

std::vector<Value*> Match::Results() const {
  std::vector<Value*> results;
  for (const size_t term : rule_->sides->find.outputs) {
    if (bindings_[term].value != nullptr) results.push_back(bindings_[term].value);
  }
  return results;
}

Value* Match::ValueOf(std::string_view name) const { return bindings_[RequiredTerm(*rule_->sides, name)].value; }

ElementType Match::TypeOf(std::string_view name) const {
  const Value* value = ValueOf(name);
  return value != nullptr ? shapes_->ElementTypeOf(*value) : kUndefined;
}

std::optional<Dims> Match::DimsOf(std::string_view name) const {
  const Value* value = ValueOf(name);
  return value != nullptr ? shapes_->DimsOf(*value) : std::nullopt;
}

std::optional<Tensor> Match::ConstantOf(std::string_view name) const {
  return bindings_[RequiredTerm(*rule_->sides, name)].Constant();
}

std::optional<std::vector<int64_t>> Match::Ints(std::string_view name) const {
  const std::optional<Tensor> tensor = ConstantOf(name);
  return tensor && IsInteger(tensor->type()) ? std::optional(tensor->Ints()) : std::nullopt;
}

std::optional<int64_t> Match::Int(std::string_view name) const {
  const std::optional<Tensor> tensor = ConstantOf(name);
  if (!tensor || !IsInteger(tensor->type()) || tensor->element_count() != 1) return std::nullopt;
  return tensor->Ints()[0];
}

std::optional<double> Match::Number(std::string_view name) const {
  const std::optional<Tensor> tensor = ConstantOf(name);
  if (!tensor || tensor->type() == kString || tensor->element_count() != 1) return std::nullopt;
  return tensor->Doubles()[0];
}

void Match::Set(const Attribute& attribute) {
  bindings_[RequiredTerm(*rule_->sides, attribute.name())] = BindingOf(attribute);
}

void Match::Set(std::string_view name, Value& value) { bindings_[RequiredTerm(*rule_->sides, name)] = {&value}; }

bool Match::Require(bool condition, std::string_view otherwise) {
  if (!condition && objection_.empty()) objection_ = otherwise;
  return condition;
}

}  // namespace onnxsmith::rules
