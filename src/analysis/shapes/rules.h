// Our own inference rules. ONNX's functions cannot compute with symbols, and know no operator of ONNX Runtime's.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "analysis/shapes/inference.h"
#include "operators/views.h"

namespace onnxsmith {

// Before a rule runs, every output has the element type of the first input, or bool for trait::kGivesBool.
struct ShapeRule {
  std::string_view operators;  // Separated by spaces. Spelled as in their rows.
  void (*infer)(Inference& node);
};

std::span<const ShapeRule> ElementwiseRules();
std::span<const ShapeRule> ReshapingRules();
std::span<const ShapeRule> IndexingRules();
std::span<const ShapeRule> LayerRules();
std::span<const ShapeRule> RuntimeRules();

void InferWithOnnx(Inference& node);

// Rules that traits call for, or that several tables use.
void InferArithmetic(Inference& node);
void InferReduce(Inference& node);
void InferProduct(Inference& node);
void InferSameShape(Inference& node);
void InferQuantize(Inference& node);
void InferDequantize(Inference& node);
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

}  // namespace onnxsmith
