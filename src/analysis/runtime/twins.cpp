#include "analysis/runtime/twins.h"

#include <string_view>
#include <vector>

#include "operators/traits.h"

namespace onnxsmith {
namespace {

// What ONNX Runtime's quantizer and Neural Compressor append.
constexpr std::string_view kQuantizedSuffix = "_quantized";

bool ReadsWithScale(const Use& use) {
  const Node& node = *use.node;
  const bool quantized = HasTrait(node, trait::kQLinear) || node.op_type() == "DequantizeLinear" ||
                         OperatorName(node) == "ms:QLinearConcat";
  return quantized && node.input(use.index + 1) != nullptr;
}

// Operators that read quantized data take its scale and zero point as their next two inputs. Those that only move or
// pick elements, such as MaxPool, take neither and leave both as they were.
std::optional<Use> ReadThatGivesScale(const Value& quantized) {
  const Value* value = &quantized;
  for (int step = 0; step < 8 && value != nullptr; ++step) {
    const Value* moved = nullptr;
    for (const Use& use : value->uses()) {
      if (&use.node->graph() != &quantized.graph()) continue;
      if (ReadsWithScale(use)) return use;
      const Value* output = use.node->output();
      if (use.index == 0 && output != nullptr && output->name().ends_with(kQuantizedSuffix)) moved = output;
    }
    value = moved;
  }
  return std::nullopt;
}

const Value* FirstInputOfMaker(const Value* value, std::string_view op_type) {
  const Node* maker = value != nullptr ? value->producer() : nullptr;
  return maker != nullptr && maker->op_type() == op_type ? maker->input(0) : nullptr;
}

std::optional<Use> OperatorFormScale(const Value& value) {
  return value.name().ends_with(kQuantizedSuffix) ? ReadThatGivesScale(value) : std::nullopt;
}

}  // namespace

std::optional<std::string> FloatNameOf(const Value& value) {
  if (const Value* source = FirstInputOfMaker(FirstInputOfMaker(&value, "DequantizeLinear"), "QuantizeLinear")) {
    return source->name();
  }
  if (OperatorFormScale(value)) return value.name().substr(0, value.name().size() - kQuantizedSuffix.size());
  return std::nullopt;
}

Value& Dequantized(Value& value) {
  const std::optional<Use> read = OperatorFormScale(value);
  if (!read) return value;
  const Node& reader = *read->node;
  NewNode dequantize{.op_type = "DequantizeLinear",
                     .inputs = {&value, reader.input(read->index + 1), reader.input(read->index + 2)}};
  if (reader.op_type() == "DequantizeLinear") {
    dequantize.attributes = reader.attributes();
    dequantize.domain = reader.domain();
  }
  return *value.graph().AddNode(std::move(dequantize), nullptr).output();
}

}  // namespace onnxsmith
