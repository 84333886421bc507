#include "analysis/evaluate/evaluate.h"

#include <algorithm>
#include <map>

#include "analysis/evaluate/kernel.h"

namespace onnxsmith {
namespace {

using evaluation::Kernel;

const std::map<std::string_view, Kernel>& KernelsByOperator() {
  static const auto kernels = [] {
    std::map<std::string_view, Kernel> all;
    for (const auto& family :
         {evaluation::LayoutKernels(), evaluation::MovementKernels(), evaluation::IndexingKernels(),
          evaluation::GeneratorKernels(), evaluation::ElementwiseKernels(), evaluation::ReductionKernels(),
          evaluation::ResizingKernels()}) {
      all.insert(family.begin(), family.end());
    }
    return all;
  }();
  return kernels;
}

}  // namespace

bool CanEvaluate(const Node& node) { return KernelsByOperator().contains(OperatorName(node)); }

std::optional<std::vector<Tensor>> Evaluate(const Node& node, std::span<const std::optional<Tensor>> inputs,
                                            uint64_t max_bytes) {
  if (!CanEvaluate(node) || node.HasAttributeReference()) return std::nullopt;
  if (std::any_of(inputs.begin(), inputs.end(), [](const auto& input) { return input && !input->readable(); })) {
    return std::nullopt;
  }
  try {
    const evaluation::Operands operands(node, inputs, max_bytes);
    std::vector<Tensor> results = KernelsByOperator().at(node.op_type())(operands);
    const auto too_large = [&](const Tensor& result) { return result.byte_size() > max_bytes; };
    if (results.size() != node.outputs().size() || std::any_of(results.begin(), results.end(), too_large)) {
      return std::nullopt;
    }
    return results;
  } catch (const evaluation::Declined&) {
    return std::nullopt;
  }
}

}  // namespace onnxsmith
