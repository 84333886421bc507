// Our own inference rules. ONNX's functions cannot compute with symbols, and know no operator of ONNX Runtime's.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "analysis/shapes/inference.h"

namespace onnxsmith {

// Before a rule runs, every output has the element type of the first input.
struct ShapeRule {
  std::string_view operators;  // Separated by spaces. Spelled as by QualifiedOperator.
  void (*infer)(Inference& node);
};

std::span<const ShapeRule> ElementwiseRules();
std::span<const ShapeRule> ReshapingRules();
std::span<const ShapeRule> IndexingRules();
std::span<const ShapeRule> LayerRules();
std::span<const ShapeRule> RuntimeRules();

void InferWithOnnx(Inference& node);

// Rules that several tables use.
void InferSameShape(Inference& node);
void InferQuantize(Inference& node);
void InferDequantize(Inference& node);
void InferMatMulOf(Inference& node, const Dims* left, const Dims* right);
void InferPool(Inference& node);
void InferGlobalPool(Inference& node);
void InferConv(Inference& node);
void InferRecurrent(Inference& node);

// Sets the contents of a small result, asking `element` for each position.
void FillContents(Fact& result, const std::function<Dim(const Shape& position)>& element);
// `position` may have more axes than the fact, and is broadcast. An unknown number if the contents are not traced.
Dim ElementAt(const Fact& fact, const Shape& position);

// An element for a node that cannot run on a negative one: itself, or an unknown size if it lacks the form of one.
Dim AsSize(const Dim& element);

// Calls `visit` with each word of a list separated by spaces.
void ForEachWord(std::string_view words, const std::function<void(std::string_view)>& visit);

// "Relu", "ai.onnx.ml:Scaler", or "ms:Gelu" for com.microsoft.
std::string QualifiedOperator(const Node& node);

}  // namespace onnxsmith
