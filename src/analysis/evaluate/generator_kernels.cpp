// Operators that make a tensor from a description.
#include <cmath>

#include "analysis/basics.h"
#include "analysis/evaluate/kernel.h"
#include "tensor/element_codec.h"

namespace onnxsmith::evaluation {
namespace {

Results ConstantOfShape(const Operands& in) {
  const Attribute* value = in.node().attribute("value");
  Require(value == nullptr || value->tensors.size() == 1);
  const Tensor fill = value != nullptr ? value->tensors[0] : ZeroTensor(kFloat32);
  Require(fill.readable() && fill.element_count() == 1 && TraitsOf(fill.type()).bits >= 8);
  const Shape shape = in.IntsAt(0);
  in.Admit(fill.type(), shape);
  return {Produce(fill.type(), shape, [element = fill.Bytes()](uint64_t /*first*/, size_t count) {
    std::string piece;
    piece.reserve(count * element.size());
    for (size_t i = 0; i < count; ++i) piece += element;
    return piece;
  })};
}

Results Range(const Operands& in) {
  const ElementType type = in[0].type();
  Require(type == kFloat32 || type == kFloat64 || TraitsOf(type).kind == ElementClass::kSigned);
  std::vector<double> bounds;  // Start, limit and step.
  for (size_t index = 0; index < 3; ++index) {
    Require(in[index].type() == type && in[index].element_count() == 1);
    bounds.push_back(in[index].Doubles()[0]);
    Require(std::abs(bounds.back()) < 0x1p52);
  }
  Require(bounds[2] != 0);
  const double count = std::max(0.0, std::ceil((bounds[1] - bounds[0]) / bounds[2]));
  Require(count <= static_cast<double>(kHeldElements));
  const Shape shape = {static_cast<int64_t>(count)};
  in.Admit(type, shape);
  // Summed step by step, as the operator's function body and ONNX Runtime do.
  std::vector<double> numbers(static_cast<size_t>(count), bounds[0]);
  for (size_t i = 1; i < numbers.size(); ++i) {
    numbers[i] = type == kFloat32 ? RoundTo(type, numbers[i - 1] + bounds[2]) : numbers[i - 1] + bounds[2];
  }
  return {Tensor::FromDoubles(type, shape, numbers)};
}

Results EyeLike(const Operands& in) {
  const ElementType type = KnownElementType(in.node().Int("dtype", in[0].type()));
  Require(IsComputable(type) && in[0].rank() == 2);
  return {Pick(in, {ZeroTensor(type), Tensor::Scalar(type, 1)}, in[0].shape(),
               [columns = in[0].shape()[1], diagonal = in.node().Int("k", 0)](int64_t index) -> int64_t {
                 return index % columns - index / columns == diagonal ? 1 : 0;
               })};
}

}  // namespace

KernelList GeneratorKernels() { return {{"ConstantOfShape", ConstantOfShape}, {"EyeLike", EyeLike}, {"Range", Range}}; }

}  // namespace onnxsmith::evaluation
