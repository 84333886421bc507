#include "analysis/signature.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "analysis/basics.h"
#include "graph/types.h"
#include "operators/traits.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

// The first input, but for the one at `skipped`, that must have the type of `formal` and whose type is known.
const Value* TypedPeer(const Node& node, const onnx::OpSchema& schema, const FormalParameter& formal, size_t skipped,
                       const TypeSource& type_of) {
  for (size_t index = 0; formal.GetIsHomogeneous() && index < node.inputs().size(); ++index) {
    const FormalParameter* other = FormalAt(schema.inputs(), index);
    if (index == skipped || node.input(index) == nullptr || other == nullptr || !other->GetIsHomogeneous()) continue;
    if (other->GetTypeStr() == formal.GetTypeStr() && type_of(*node.input(index)) != kUndefined)
      return node.input(index);
  }
  return nullptr;
}

// A node that cannot do without this input of a function, there or in a function that it is passed on to.
const Node* ReaderThatNeeds(const Value& formal) {
  std::vector<const Value*> pending = {&formal};
  std::set<Id> seen = {formal.id()};
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const Use& use : value->uses()) {
      if (const Graph* callee = use.node->model().FunctionCalledBy(*use.node)) {
        const Value* inner = use.index < callee->inputs().size() ? callee->inputs()[use.index].value : nullptr;
        if (inner != nullptr && seen.insert(inner->id()).second) pending.push_back(inner);
      } else if (const onnx::OpSchema* schema = KnownSchemaOf(*use.node)) {
        const FormalParameter* slot = FormalAt(schema->inputs(), use.index);
        if (slot != nullptr && slot->GetOption() != onnx::OpSchema::Optional) return use.node;
      }
    }
  }
  return nullptr;
}

}  // namespace

const onnx::OpSchema* KnownSchemaOf(const Node& node) {
  const onnx::OpSchema* schema = SchemaOf(node);
  if (schema == nullptr || schema->Deprecated() || node.model().FunctionCalledBy(node) != nullptr) return nullptr;
  static const int64_t kLatest = LatestOpset();
  const int64_t latest = node.domain().empty() ? kLatest : LatestOpset(node.domain());
  return node.graph().Opset(node.domain()) <= latest ? schema : nullptr;
}

const FormalParameter* FormalAt(const std::vector<FormalParameter>& formals, size_t index) {
  if (index < formals.size()) return &formals[index];
  return !formals.empty() && formals.back().GetOption() == onnx::OpSchema::Variadic ? &formals.back() : nullptr;
}

ElementType ElementTypeNamed(onnx::DataType type) {
  return ElementTypeOf(onnx::Utils::DataTypeUtils::ToTypeProto(type));
}

bool AllowsType(const FormalParameter& parameter, ElementType type) {
  // A bit for each element type. Schemas live as long as their thread.
  thread_local std::unordered_map<const FormalParameter*, uint64_t> allowed;
  const auto [entry, is_new] = allowed.try_emplace(&parameter, 0);
  if (is_new) {
    for (const onnx::DataType one : parameter.GetTypes()) entry->second |= uint64_t{1} << ElementTypeNamed(one);
  }
  return (entry->second >> TraitsOf(type).type & 1) != 0;
}

ElementType TypeNeededAt(const Node& node, size_t index, const TypeSource& type_of) {
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  const FormalParameter* formal = schema != nullptr ? FormalAt(schema->inputs(), index) : nullptr;
  if (formal == nullptr) return kUndefined;
  if (formal->GetTypes().size() == 1) return ElementTypeNamed(*formal->GetTypes().begin());
  const Value* peer = TypedPeer(node, *schema, *formal, index, type_of);
  return peer != nullptr ? type_of(*peer) : kUndefined;
}

std::string TypeConflict(const Node& node, const TypeSource& type_of) {
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  std::vector<std::pair<const FormalParameter*, const Value*>> bound;
  for (size_t index = 0; schema != nullptr && index < node.inputs().size(); ++index) {
    const Value* value = node.input(index);
    const FormalParameter* formal = FormalAt(schema->inputs(), index);
    const ElementType type = value != nullptr && formal != nullptr ? type_of(*value) : kUndefined;
    if (TraitsOf(type).kind == ElementClass::kUnknown) continue;
    if (!AllowsType(*formal, type)) {
      return Text(Locate(node), " cannot take the ", NameOf(type), " value ", Quoted(value->name()), " as its input ",
                  Quoted(formal->GetName()), " at opset ", node.graph().Opset(node.domain()), ".");
    }
    if (!formal->GetIsHomogeneous()) continue;
    const auto first = std::find_if(bound.begin(), bound.end(), [formal](const auto& entry) {
      return entry.first->GetTypeStr() == formal->GetTypeStr();
    });
    if (first == bound.end()) {
      bound.emplace_back(formal, value);
    } else if (const ElementType wanted = type_of(*first->second); wanted != type) {
      return Text(Locate(node), " needs inputs of one type, but ", Quoted(first->second->name()), " is ",
                  NameOf(wanted), " and ", Quoted(value->name()), " is ", NameOf(type), ".");
    }
  }
  return {};
}

std::string ChoiceConflict(const Node& node, std::string_view name, const Attribute& value) {
  const bool is_text = value.proto.type() == onnx::AttributeProto::STRING;
  if ((!is_text && value.proto.type() != onnx::AttributeProto::INT) || value.is_reference()) return {};
  const std::string given = is_text ? value.proto.s() : Text(value.proto.i());
  // Old exporters write an empty padding mode, which runtimes read as the default.
  if (given.empty() && name == "auto_pad") return {};
  const std::vector<std::string_view> choices = ChoicesOf(node, name);
  if (choices.empty() || std::find(choices.begin(), choices.end(), given) != choices.end()) return {};
  const std::vector<std::string> legal(choices.begin(), choices.end());
  return Text("The attribute ", Quoted(name), " of ", Locate(node), " cannot be ", Quoted(given), ". At opset ",
              node.graph().Opset(node.domain()), " it is one of ", QuotedList(legal, legal.size()), ".");
}

std::string MissingArgument(const Node& call, const Graph& function) {
  for (size_t index = 0; index < function.inputs().size(); ++index) {
    const Value& formal = *function.inputs()[index].value;
    const Node* reader = call.input(index) == nullptr ? ReaderThatNeeds(formal) : nullptr;
    if (reader == nullptr) continue;
    return Text(Locate(call), " lacks its input ", index, " (", Quoted(formal.name()), "), which ", Locate(*reader),
                " needs.");
  }
  return {};
}

bool RedefinesOuterValue(const Value& value) {
  const Graph* parent = value.graph().parent();
  const Value* outer = parent != nullptr && value.producer() != nullptr ? parent->Resolve(value.name()) : nullptr;
  if (outer == nullptr || !outer->is_defined()) return false;
  return outer->producer() == nullptr || outer->producer()->IsBefore(*outer->graph().AncestorOf(*value.producer()));
}

bool IsSupersededConstant(const Value& value) {
  const auto is_constant = [](const Value* one) {
    return one != nullptr && one->producer() != nullptr && one->producer()->Is("Constant");
  };
  if (value.is_read() || !is_constant(&value)) return false;
  const Value* last = value.graph().Resolve(value.name());
  return last != &value && is_constant(last);
}

std::string Locate(const Node& node) { return Describe(node) + InScope(node.graph()); }

}  // namespace onnxsmith
