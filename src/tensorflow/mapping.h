// How one TensorFlow operator becomes ONNX. To add one, write a function in its family's file under mappings/ and a
// row in that file's table.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "support/error.h"
#include "tensorflow/formula.h"
#include "tensorflow/layout.h"

namespace onnxsmith::tensorflow {

class Translation;

// A node that is being converted.
struct Site {
  // Refuses an input that is missing.
  const Operand& input(size_t index) const;
  // That input in TensorFlow's own order.
  Value* Plain(size_t index) const;
  // Returns the first and keeps the others.
  Operand Outputs(const std::vector<Operand>& all);

  Translation& translation;
  const NodeDef& def;
  std::string_view detail;  // From the mapping's row.
  std::vector<Operand> inputs;
  std::vector<Operand> later_outputs;
};

struct Mapping {
  std::string_view operators;  // Separated by spaces.
  // Returns the first output. A refusal speaks of the node as "it".
  Operand (*convert)(Builder& b, Site& node);
  // What tells apart operators that share a function: an ONNX operator or a formula.
  std::string_view detail = {};
};

std::span<const Mapping> ConvolutionMappings();
std::span<const Mapping> ElementwiseMappings();
std::span<const Mapping> GatheringMappings();
std::span<const Mapping> ImageMappings();
std::span<const Mapping> NormalizationMappings();
std::span<const Mapping> PackingMappings();
std::span<const Mapping> ProductMappings();
std::span<const Mapping> QuantizationMappings();
std::span<const Mapping> ReductionMappings();
std::span<const Mapping> ShapeMappings();
std::span<const Mapping> SlicingMappings();
std::span<const Mapping> SpaceToBatchMappings();

// Null if the operator is not supported.
const Mapping* FindMapping(std::string_view op);
// Sorted.
std::vector<std::string> SupportedOperators();

// The order that stores this node's data with channels first, going by its data_format.
Order ChannelsFirstFor(const NodeDef& node, int64_t rank);

}  // namespace onnxsmith::tensorflow
