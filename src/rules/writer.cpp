#include "rules/writer.h"

#include <algorithm>
#include <map>

#include "graph/constants.h"
#include "graph/rewiring.h"
#include "graph/schemas.h"
#include "rules/constants.h"
#include "support/error.h"
#include "tensor/element_codec.h"

namespace onnxsmith::rules {
namespace {

using onnx::AttributeProto;

constexpr int64_t kCastLikeOpset = 15;
constexpr uint64_t kLongestAttribute = 65536;

// The kind of attribute that the slot is written as; nothing if it is an input, or has no place.
std::optional<AttributeProto::AttributeType> AttributeFormOf(const Slot& slot, const onnx::OpSchema* schema,
                                                             const Binding& binding) {
  if (schema == nullptr) return slot.index == kNone ? std::optional(binding.form) : std::nullopt;
  const auto declared = schema->attributes().find(slot.name);
  return declared != schema->attributes().end() ? std::optional(declared->second.type) : std::nullopt;
}

std::optional<Attribute> AsAttribute(std::string_view name, AttributeProto::AttributeType form,
                                     const Binding& binding) {
  const std::optional<Tensor> tensor = binding.Constant();
  if (!tensor) return std::nullopt;
  if (form == AttributeProto::TENSOR) return TensorAttribute(name, *tensor);
  const bool is_list =
      form == AttributeProto::INTS || form == AttributeProto::FLOATS || form == AttributeProto::STRINGS;
  if (is_list ? tensor->element_count() > kLongestAttribute : tensor->element_count() != 1) return std::nullopt;
  if (form == AttributeProto::INT || form == AttributeProto::INTS) {
    if (!IsInteger(tensor->type())) return std::nullopt;
    return is_list ? IntsAttribute(name, tensor->Ints()) : IntAttribute(name, tensor->Ints()[0]);
  }
  if (form == AttributeProto::FLOAT || form == AttributeProto::FLOATS) {
    if (tensor->type() == kString) return std::nullopt;
    const std::vector<double> numbers = tensor->Doubles();
    const std::vector<float> floats(numbers.begin(), numbers.end());
    return is_list ? FloatsAttribute(name, floats) : FloatAttribute(name, floats[0]);
  }
  if (tensor->type() != kString || (form != AttributeProto::STRING && !is_list)) return std::nullopt;
  if (!is_list) return StringAttribute(name, tensor->Strings()[0]);
  Attribute attribute;
  attribute.proto.set_name(std::string(name));
  attribute.proto.set_type(form);
  for (const std::string& text : tensor->Strings()) attribute.proto.add_strings(text);
  return attribute;
}

const onnx::OpSchema::FormalParameter* FormalInput(const onnx::OpSchema* schema, size_t index) {
  if (schema == nullptr || schema->inputs().empty()) return nullptr;
  return &schema->inputs()[std::min(index, schema->inputs().size() - 1)];
}

}  // namespace

class Writer {
 public:
  Writer(const Match& match, const Pattern& pattern)
      : match_(&match),
        sides_(&SidesOf(match.rule())),
        pattern_(&pattern),
        graph_(&match.root().graph()),
        bindings_(match.bindings_) {
    for (size_t term = 0; term < bindings_.size(); ++term) {
      if (!sides_->terms[term].literal.absent()) bindings_[term] = sides_->terms[term].literal;
      if (pattern.ProducerOf(term) != nullptr) bindings_[term] = {};
    }
  }

  std::string Obstacle() const {
    for (const PatternNode& node : pattern_->nodes) {
      if (std::string lack = LackFor(node); !lack.empty()) return Text("cannot be replaced, as ", lack);
    }
    return {};
  }

  std::vector<Node*> Write() {
    const Node& root = match_->root();
    const Value* result = match_->bindings_[sides_->find.outputs[0]].value;
    stem_ = root.name().empty() ? result->name() : root.name();
    const onnx::NodeProto header = root.header();
    for (const PatternNode& node : pattern_->nodes) WriteNode(node);
    std::vector<Value*> leftovers = made_;
    for (size_t index = 0; index < pattern_->outputs.size(); ++index) {
      Value* output = match_->bindings_[sides_->find.outputs[index]].value;
      if (output != nullptr && (index == 0 || output->is_read())) HandOver(pattern_->outputs[index], *output);
    }
    Node* heir = result->producer();
    for (Node* matched : match_->nodes()) {
      const auto is_read = [](const Value* value) { return value != nullptr && value->is_read(); };
      if (!matched->removed() && std::ranges::none_of(matched->outputs(), is_read)) RemoveWithUnreadInputs(*matched);
    }
    if (root.removed() && std::ranges::find(added_, heir) != added_.end()) Inherit(*heir, header);
    RemoveIfUnread(std::move(leftovers));
    std::erase_if(added_, [](const Node* node) { return node->removed(); });
    return added_;
  }

 private:
  const onnx::OpSchema* SchemaFor(const PatternNode& node) const {
    return FindSchema(node.op_type, node.domain, graph_->Opset(node.domain));
  }

  ElementType TypeOf(const Value* value) const {
    return value != nullptr ? match_->shapes().ElementTypeOf(*value) : kUndefined;
  }

  bool CanFollowTypes() const {
    const auto is_known = [&](const Binding& input) {
      return input.value == nullptr || TypeOf(input.value) != kUndefined;
    };
    return graph_->Opset() >= kCastLikeOpset ||
           std::ranges::all_of(std::span(bindings_).first(sides_->input_count), is_known);
  }

  std::string LackFor(const PatternNode& node) const {
    constexpr const char* kUnknownType = "the type of an input is unknown";
    if (node.domain.empty() && node.op_type == "CastLike") return CanFollowTypes() ? "" : kUnknownType;
    const int64_t opset = graph_->Opset(node.domain);
    const onnx::OpSchema* schema = SchemaFor(node);
    const bool exists = schema != nullptr ? !schema->Deprecated() : node.row == nullptr || node.row->reviewed == 0;
    if ((opset == 0 && node.domain.empty()) || !exists)
      return Text("opset ", opset, " has no ", Printable(node.op_type));
    for (const Slot& slot : node.slots) {
      const Binding& binding = bindings_[slot.term];
      if (binding.absent() && pattern_->ProducerOf(slot.term) == nullptr) continue;
      if (const auto form = AttributeFormOf(slot, schema, binding)) {
        if (AsAttribute(slot.name, *form, binding)) continue;
        return Text(Printable(node.op_type), " needs a fitting constant for ", Quoted(slot.name), " in opset ", opset);
      }
      if (schema != nullptr && std::cmp_greater_equal(slot.index, schema->max_input())) {
        return Text(Printable(node.op_type), " has no ",
                    slot.name.empty() ? Text("input ", slot.index) : Quoted(slot.name), " in opset ", opset);
      }
      if (binding.adapts() && !CanFollowTypes()) return kUnknownType;
    }
    return {};
  }

  Node& Add(NewNode description) {
    description.name = Text(stem_, '/', description.op_type);
    added_.push_back(&graph_->AddNode(std::move(description), match_->position_));
    made_.insert(made_.end(), added_.back()->outputs().begin(), added_.back()->outputs().end());
    return *added_.back();
  }

  Value& Constant(size_t term, const Tensor& tensor) {
    Value*& constant = constants_[{term, tensor.type()}];
    const std::string& role = sides_->terms[term].name;
    if (constant == nullptr) {
      constant = &AddConstant(*graph_, Text(stem_, '/', role.empty() ? "constant" : role), tensor);
      made_.push_back(constant);
    }
    return *constant;
  }

  // The operand whose type a number takes.
  Value* Beside(const PatternNode& node, const Slot& number, const std::vector<Value*>& inputs) const {
    const auto* own = FormalInput(SchemaFor(node), number.index);
    for (size_t index = 0; own != nullptr && index < inputs.size(); ++index) {
      if (inputs[index] != nullptr && FormalInput(SchemaFor(node), index)->GetTypeStr() == own->GetTypeStr())
        return inputs[index];
    }
    return inputs[0] != nullptr && TypeOf(inputs[0]) != kBool ? inputs[0] : bindings_[0].value;
  }

  Value& NumberLike(size_t term, Value* model) {
    const double number = bindings_[term].tensor->Doubles()[0];
    if (TypeOf(model) != kUndefined) return Constant(term, Tensor::Scalar(TypeOf(model), number));
    if (model == nullptr || graph_->Opset() < kCastLikeOpset)
      Refuse(Code::kUnsupported, "The type of the number ", number, " is unknown at ", Describe(match_->root()), ".");
    Value& exact = Constant(term, Tensor::Scalar(RoundTo(kFloat32, number) == number ? kFloat32 : kFloat64, number));
    return *Add({"CastLike", {&exact, model}}).output();
  }

  // False if the node is left out, since it needs an input that is absent.
  bool FillSlots(const PatternNode& node, NewNode& description) {
    const onnx::OpSchema* schema = SchemaFor(node);
    std::vector<const Slot*> numbers;
    for (const Slot& slot : node.slots) {
      const Binding& binding = bindings_[slot.term];
      const auto form = AttributeFormOf(slot, schema, binding);
      if (binding.absent()) {
        const auto* formal = form || slot.index == kNone ? nullptr : FormalInput(schema, slot.index);
        if (formal != nullptr && formal->GetOption() == onnx::OpSchema::Single &&
            std::cmp_less(slot.index, schema->max_input()))
          return false;
      } else if (form) {
        Attribute attribute = *AsAttribute(slot.name, *form, binding);
        if (!sides_->terms[slot.term].variable || !IsDefault(schema, attribute))
          description.attributes.push_back(std::move(attribute));
      } else {
        description.inputs.resize(std::max(description.inputs.size(), slot.index + 1));
        if (binding.adapts()) {
          numbers.push_back(&slot);
        } else if (binding.value != nullptr) {
          description.inputs[slot.index] = binding.value;
        } else {
          // TopK alone takes its one number as a list.
          const bool is_list = node.op_type == "TopK" && binding.form == AttributeProto::INT;
          description.inputs[slot.index] =
              &Constant(slot.term, is_list ? binding.tensor->WithShape({1}) : *binding.tensor);
        }
      }
    }
    const std::vector<Value*> typed = description.inputs;
    for (const Slot* slot : numbers)
      description.inputs[slot->index] = &NumberLike(slot->term, Beside(node, *slot, typed));
    return true;
  }

  // What an Add or the like gives where one of its two operands is absent.
  std::optional<Binding> RemainingOperand(const PatternNode& node) const {
    if (node.row == nullptr || node.slots.size() != 2) return std::nullopt;
    const bool commutes = (node.row->traits & trait::kCommutative) != 0 && (node.row->traits & trait::kGivesBool) == 0;
    const Binding& left = bindings_[node.slots[0].term];
    const Binding& right = bindings_[node.slots[1].term];
    if (right.absent() && (commutes || node.row->name == "Sub")) return left;
    return left.absent() && commutes ? std::optional(right) : std::nullopt;
  }

  // Whether the node would give its input back. A CastLike becomes a Cast first, if it can.
  bool ChangesNothing(NewNode& node) const {
    if (pattern_ != &sides_->put || !node.domain.empty() || node.inputs.empty()) return false;
    if (node.op_type == "CastLike" && node.inputs.size() == 2 && TypeOf(node.inputs[1]) != kUndefined) {
      node.op_type = "Cast";
      node.attributes.push_back(IntAttribute("to", TypeOf(node.inputs[1])));
      node.inputs.pop_back();
    }
    const auto keeps_type = [&](const Attribute& to) {
      return to.name() == "to" && to.proto.i() == TypeOf(node.inputs[0]);
    };
    return node.op_type == "Identity" || (node.op_type == "Cast" && std::ranges::any_of(node.attributes, keeps_type));
  }

  void WriteNode(const PatternNode& node) {
    NewNode description{.op_type = node.op_type, .output_count = node.outputs.size(), .domain = node.domain};
    if (auto remaining = RemainingOperand(node)) {
      bindings_[node.outputs[0]] = std::move(*remaining);
    } else if (!FillSlots(node, description)) {
      return;
    } else if (ChangesNothing(description)) {
      bindings_[node.outputs[0]] = {description.inputs[0]};
    } else {
      Node& added = Add(std::move(description));
      for (size_t index = 0; index < node.outputs.size(); ++index) {
        if (node.outputs[index] != kNone) {
          bindings_[node.outputs[index]] = {added.output(index)};
        } else {
          added.SetOutput(index, nullptr);
        }
      }
    }
  }

  void HandOver(size_t term, Value& output) {
    const Binding& binding = bindings_[term];
    if (binding.absent())
      Refuse(Code::kInternal, "The rule ", Quoted(match_->rule().name), " does not compute ", Quoted(output.name()),
             ".");
    Value* result = binding.value != nullptr ? binding.value
                    : binding.adapts()       ? &NumberLike(term, bindings_[0].value)
                                             : &Constant(term, *binding.tensor);
    Value* now = &output;
    if (std::ranges::find(made_, result) != made_.end() &&
        std::ranges::find(added_, result->producer()) != added_.end()) {
      result->producer()->SetOutput(result->output_index(), &output);
      result->RedirectUses(output);
    } else {
      now = &Bypass(output, *result);
    }
    for (Binding& other : bindings_) {
      if (other.value == result) other.value = now;
    }
  }

  static void Inherit(Node& heir, onnx::NodeProto header) {
    header.set_op_type(heir.op_type());
    heir.domain().empty() ? header.clear_domain() : header.set_domain(heir.domain());
    header.clear_overload();
    heir.SetHeader(std::move(header));
  }

  const Match* match_;
  const Sides* sides_;
  const Pattern* pattern_;
  Graph* graph_;
  std::vector<Binding> bindings_;
  std::string stem_;
  std::vector<Node*> added_;
  std::vector<Value*> made_;
  std::map<std::pair<size_t, ElementType>, Value*> constants_;
};

std::string ObstacleTo(const Match& match, const Pattern& pattern) { return Writer(match, pattern).Obstacle(); }

std::vector<Node*> Put(const Match& match, const Pattern& pattern) { return Writer(match, pattern).Write(); }

std::vector<Node*> Replace(const Match& match) { return Put(match, SidesOf(match.rule()).put); }

}  // namespace onnxsmith::rules
