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
  Node& node = conversion.node();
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
  Node& node = conversion.node();
  if (std::ssize(node.inputs()) > target.max_input())
    node.SetInputs(WithoutTrailingGaps(node.inputs(), target.max_input()));
  if (std::ssize(node.outputs()) > target.max_output()) {
    node.SetOutputs(WithoutTrailingGaps(node.outputs(), target.max_output()));
  }
  const int64_t inputs = std::ssize(node.inputs());
  conversion.Require(inputs >= target.min_input() && inputs <= target.max_input(), "it takes other inputs there");
  conversion.Require(std::ssize(node.outputs()) <= target.max_output(), "it has fewer outputs there");
}

// Whether the type is known down to its elements, and they are of a kind that ONNX can name.
bool IsCompleteType(const onnx::TypeProto& type) {
  if (type.has_sequence_type()) return IsCompleteType(type.sequence_type().elem_type());
  if (type.has_optional_type()) return IsCompleteType(type.optional_type().elem_type());
  return type.has_tensor_type() && TraitsOf(ElementTypeOf(type)).kind != ElementClass::kUnknown;
}

void CheckTypes(const Conversion& conversion, const std::vector<Value*>& values,
                const std::vector<onnx::OpSchema::FormalParameter>& formals,
                std::map<std::string, onnx::DataType>& bound) {
  for (size_t index = 0; index < values.size() && !formals.empty(); ++index) {
    const auto& formal = formals[std::min(index, formals.size() - 1)];
    if (values[index] == nullptr && formal.GetOption() == onnx::OpSchema::Single) {
      conversion.Fail(Text("it needs ", Quoted(formal.GetName()), " there"));
    }
    const onnx::TypeProto& type = conversion.FactsOf(values[index]).type;
    if (!IsCompleteType(type)) continue;
    const onnx::DataType name = onnx::Utils::DataTypeUtils::ToType(type);
    const bool agrees =
        !formal.GetIsHomogeneous() || bound.try_emplace(formal.GetTypeStr(), name).first->second == name;
    if (!agrees || !formal.GetTypes().contains(name)) {
      conversion.Fail(Text("its ", Quoted(formal.GetName()), " cannot be of type ", TypeText(type), " there"));
    }
  }
}

}  // namespace

void FitToSchema(const Conversion& conversion, const onnx::OpSchema& source) {
  const Node& node = conversion.node();
  const onnx::OpSchema* target = FindSchema(node.op_type(), "", conversion.target());
  if (target == nullptr || target->Deprecated()) conversion.Fail("the operator does not exist there");
  FitAttributes(conversion, source, *target);
  FitSlotCounts(conversion, *target);
  std::map<std::string, onnx::DataType> bound;
  CheckTypes(conversion, node.inputs(), target->inputs(), bound);
  CheckTypes(conversion, node.outputs(), target->outputs(), bound);
}

}  // namespace onnxsmith::opset
