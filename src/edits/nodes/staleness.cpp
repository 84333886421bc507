#include "edits/nodes/staleness.h"

#include <algorithm>
#include <span>
#include <string_view>

namespace onnxsmith {
namespace {

constexpr size_t kFollowedReads = 128;

constexpr std::string_view kActivations[] = {
    "BatchNormalization",
    "Celu",
    "Dropout",
    "Elu",
    "Erf",
    "Gelu",
    "HardSigmoid",
    "HardSwish",
    "Identity",
    "InstanceNormalization",
    "LRN",
    "LayerNormalization",
    "LeakyRelu",
    "LogSoftmax",
    "Mish",
    "PRelu",
    "Relu",
    "Selu",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Softsign",
    "Tanh",
};

// Sizes are never computed with these.
constexpr std::string_view kLayers[] = {
    "AveragePool",       "Conv", "ConvTranspose", "DequantizeLinear", "GRU",         "Gemm",
    "GlobalAveragePool", "LSTM", "MatMul",        "MaxPool",          "QLinearConv", "QLinearMatMul",
    "QuantizeLinear",    "RNN",
};

// These pass sizes on, but take none.
constexpr std::string_view kArithmetic[] = {
    "Add", "Clip", "Concat", "Div", "Flatten", "Identity", "Mul", "Pow", "Relu", "Sqrt", "Sub", "Transpose", "Where",
};

bool IsAnyOf(const Node& node, std::span<const std::string_view> op_types) {
  return IsDefaultDomain(node.domain()) &&
         std::find(op_types.begin(), op_types.end(), node.op_type()) != op_types.end();
}

}  // namespace

void MarkResultsStale(const Node& node) {
  for (Value* output : node.outputs()) {
    if (output != nullptr) output->MarkStale();
  }
  for (const Graph* body : node.Subgraphs()) {
    for (const Port& input : body->inputs()) input.value->MarkStale();
  }
}

bool KeepsTypeAndShape(const Node& node) { return node.outputs().size() == 1 && IsAnyOf(node, kActivations); }

bool MayDecideShapes(const Value& value) {
  std::vector<const Value*> reached = {&value};
  size_t reads = 0;
  while (!reached.empty()) {
    const Value* current = reached.back();
    reached.pop_back();
    if (current == nullptr) continue;
    if (current->is_output() && !current->graph().is_main()) return true;
    for (const Use& use : current->uses()) {
      const Node& node = *use.node;
      if (++reads > kFollowedReads) return true;
      if (IsAnyOf(node, kArithmetic) || (node.Is("Reshape") && use.index == 0)) {
        reached.push_back(node.output());
      } else if (!IsAnyOf(node, kLayers) && !IsAnyOf(node, kActivations)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace onnxsmith
