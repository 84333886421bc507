// The last step for every node: what the two schemas alone say about it.
#include <algorithm>
#include <map>

#include "edits/model/opset/conversion.h"
#include "graph/schemas.h"
#include "graph/types.h"

namespace onnxsmith::opset {
namespace {

bool HasDefaultValue(const Attribute& attribute, const onnx::OpSchema& schema) {
  const onnx::AttributeProto& given = attribute.proto;
  if (attribute.is_reference()) return false;
  if (attribute.name() == "dilations") {
    return std::all_of(given.ints().begin(), given.ints().end(), [](int64_t dilation) { return dilation == 1; });
  }
  const auto declared = schema.attributes().find(attribute.name());
  if (declared == schema.attributes().end() || !declared->second.default_value.has_type()) return false;
  const onnx::AttributeProto& fallback = declared->second.default_value;
  return given.i() == fallback.i() && given.f() == fallback.f() && given.s() == fallback.s() && given.ints().empty();
}

void FitAttributes(const Conversion& conversion, const onnx::OpSchema& source, const onnx::OpSchema& target) {
  Node& node = conversion.subject();
  for (const Attribute& attribute : std::vector(node.attributes())) {
    const auto declared = target.attributes().find(attribute.name());
    if (declared != target.attributes().end()) {
      if (attribute.proto.has_type() && declared->second.type != attribute.proto.type()) {
        conversion.Fail(Text("its attribute ", Quoted(attribute.name()), " has another type there"));
      }
    } else if (attribute.name() == "consumed_inputs" || HasDefaultValue(attribute, source)) {
      node.RemoveAttribute(attribute.name());
    } else {
      conversion.Fail(Text("its attribute ", Quoted(attribute.name()), " does not exist there"));
    }
  }
  for (const auto& [name, declared] : std::map(target.attributes().begin(), target.attributes().end())) {
    if (declared.required && node.attribute(name) == nullptr)
      conversion.Fail(Text("it needs ", Quoted(name), " there"));
  }
}

std::vector<Value*> WithoutTrailingGaps(std::vector<Value*> slots, int most) {
  while (std::ssize(slots) > most && slots.back() == nullptr) slots.pop_back();
  return slots;
}

void FitSlotCounts(const Conversion& conversion, const onnx::OpSchema& target) {
  Node& node = conversion.subject();
  if (std::ssize(node.inputs()) > target.max_input())
    node.SetInputs(WithoutTrailingGaps(node.inputs(), target.max_input()));
  if (std::ssize(node.outputs()) > target.max_output()) {
    node.SetOutputs(WithoutTrailingGaps(node.outputs(), target.max_output()));
  }
  const int64_t inputs = std::ssize(node.inputs());
  conversion.Require(inputs >= target.min_input() && inputs <= target.max_input(), "it takes other inputs there");
  conversion.Require(std::ssize(node.outputs()) <= target.max_output(), "it has fewer outputs there");
}

using Formals = std::vector<onnx::OpSchema::FormalParameter>;
// What each type variable stands for in each call of the function.
using BoundTypes = std::map<std::pair<std::string, size_t>, onnx::DataType>;

void CheckTypes(const Conversion& conversion, const std::vector<Value*>& values, const Formals& formals,
                BoundTypes& bound) {
  for (size_t index = 0; index < values.size() && !formals.empty(); ++index) {
    const auto& formal = formals[std::min(index, formals.size() - 1)];
    if (values[index] == nullptr && formal.GetOption() == onnx::OpSchema::Single) {
      conversion.Fail(Text("it needs ", Quoted(formal.GetName()), " there"));
    }
    const std::vector<onnx::DataType>& types = conversion.FactsOf(values[index]).types;
    for (size_t call = 0; call < types.size(); ++call) {
      const onnx::DataType type = types[call];
      if (type == nullptr) continue;
      const bool agrees =
          !formal.GetIsHomogeneous() || bound.try_emplace({formal.GetTypeStr(), call}, type).first->second == type;
      if (agrees && formal.GetTypes().contains(type)) continue;
      const onnx::TypeProto& named = onnx::Utils::DataTypeUtils::ToTypeProto(type);
      const std::string text = named.has_tensor_type() ? std::string(NameOf(ElementTypeOf(named))) : *type;
      conversion.Fail(Text("its ", Quoted(formal.GetName()), " cannot be of type ", text, " there"));
    }
  }
}

}  // namespace

bool OutgrowsSchema(const Conversion& conversion) {
  const Node& node = conversion.node();
  const onnx::OpSchema* source = SchemaOf(node);
  const onnx::OpSchema* older = FindSchema(node.op_type(), "", conversion.version());
  if (source == nullptr || older == nullptr) return false;
  return std::ssize(WithoutTrailingGaps(node.inputs(), 0)) > older->max_input() ||
         std::ssize(WithoutTrailingGaps(node.outputs(), 0)) > older->max_output() ||
         std::any_of(node.attributes().begin(), node.attributes().end(), [&](const Attribute& attribute) {
           return !older->attributes().contains(attribute.name()) && !HasDefaultValue(attribute, *source);
         });
}

void FitToSchema(const Conversion& conversion, const onnx::OpSchema& source) {
  const Node& node = conversion.node();
  const onnx::OpSchema* target = FindSchema(node.op_type(), "", conversion.target());
  if (target == nullptr || target->Deprecated()) conversion.Fail("the operator does not exist there");
  FitAttributes(conversion, source, *target);
  FitSlotCounts(conversion, *target);
  BoundTypes bound;
  CheckTypes(conversion, node.inputs(), target->inputs(), bound);
  CheckTypes(conversion, node.outputs(), target->outputs(), bound);
}

}  // namespace onnxsmith::opset
