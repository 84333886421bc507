#include "edits/nodes/number_operand.h"

#include <algorithm>

#include "edits/common/node_builder.h"
#include "edits/common/node_rules.h"
#include "graph/types.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

// Where the schema leaves a choice: the data's type for a fraction or a float, as in Pow; else the number's own.
ElementType OpenChoice(const Node& node, size_t index, ElementType natural, ElementType data) {
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  const FormalParameter* formal = schema != nullptr ? FormalAt(schema->inputs(), index) : nullptr;
  for (const ElementType type : {IsFloat(data) ? data : natural, natural, kFloat32}) {
    if (formal == nullptr || AllowsType(*formal, type)) return type;
  }
  return natural;
}

// A computed input that must have the type of this one.
Value* PeerOf(const Node& node, size_t index) {
  for (Value* input : node.inputs()) {
    const auto only_this = [input](const Value& value) { return &value == input ? kFloat32 : kUndefined; };
    if (input != nullptr && TypeNeededAt(node, index, only_this) != kUndefined) return input;
  }
  return nullptr;
}

}  // namespace

bool MeansNumbers(Call& call, const std::string& text) {
  const std::string word = Lowercase(Trim(text));
  const bool is_number = word.starts_with('[') || word == "true" || word == "false" || AsNumber(word).has_value();
  if (!is_number || call.model().ValuesNamed(text, 1).empty()) return is_number;
  if (AsInteger(word))
    call.Warn(Quoted(text), " is taken as the value of that name. For the number, write ", word, ".0.");
  return false;
}

void FeedNumbers(Call& call, Node& node, size_t index, const std::string& text, ShapesInCalls& shapes) {
  const auto type_of = [&shapes](const Value& value) { return shapes.ElementTypeOf(value); };
  ElementType type = TypeNeededAt(node, index, type_of);
  Value* untyped_peer = type == kUndefined ? PeerOf(node, index) : nullptr;
  NodeBuilder builder(node);
  try {
    if (untyped_peer != nullptr && node.graph().Opset() < 15) {
      Refuse(Code::kTypeMismatch, "The type of ", Quoted(untyped_peer->name()),
             " is not known. Make the constant with addConstant.");
    }
    const ElementType natural = NaturalElementType(text);
    if (natural == kString) Refuse(Code::kBadValue, "It is no list of numbers.");
    if (untyped_peer != nullptr) type = natural == kFloat32 ? kFloat64 : natural;
    if (type == kUndefined)
      type = OpenChoice(node, index, natural, node.input(0) != nullptr ? type_of(*node.input(0)) : kUndefined);
    Tensor tensor = TensorFromValues(text, type);
    if (tensor.rank() == 0 && IsListOperand(node, index)) tensor = tensor.WithShape({1});
    Value* value = &builder.Constant(Text("input_", index), tensor);
    call.Note("Added the constant ", Quoted(value->name()), " (", TypeText(TypeOfTensor(tensor)), ") for ",
              Quoted(text), ".");
    // A function may be called with several types.
    node.SetInput(index, untyped_peer != nullptr ? &builder.Add("CastLike", {value, untyped_peer}) : value);
  } catch (const Error& error) {
    Refuse(error.code(), Quoted(text), " cannot be input ", index, " of ", Describe(node), ". ", error.what());
  }
}

}  // namespace onnxsmith
