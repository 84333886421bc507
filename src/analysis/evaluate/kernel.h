// What the evaluator's kernels are written with.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "operators/views.h"
#include "tensor/tensor.h"

namespace onnxsmith::evaluation {

// Ends an evaluation without a result; the node then stays in the model.
struct Declined : std::exception {};

void Require(bool condition);

// For what the operands' reader and the views give: declines if it is nothing.
template <typename T>
T Known(std::optional<T> maybe) {
  if (!maybe) throw Declined();
  return std::move(*maybe);
}

// Counts from the end if negative. Declines what is out of range.
size_t Position(int64_t index, int64_t size);

// Kernels that must see a whole tensor at once take no more elements than this.
inline constexpr uint64_t kHeldElements = uint64_t{1} << 22;

class Operands final : public onnxsmith::Operands {
 public:
  Operands(const Node& node, std::span<const std::optional<Tensor>> inputs, uint64_t max_bytes)
      : onnxsmith::Operands(node), inputs_(inputs), max_bytes_(max_bytes) {}

  size_t size() const { return inputs_.size(); }
  bool Has(size_t index) const override { return index < inputs_.size() && inputs_[index].has_value(); }
  std::optional<Tensor> ConstantAt(size_t index) const override { return Has(index) ? inputs_[index] : std::nullopt; }
  // These decline when the input is absent or of the wrong kind.
  const Tensor& operator[](size_t index) const;
  std::vector<int64_t> IntsAt(size_t index) const;
  size_t AxisOf(const Tensor& tensor) const { return Known(Axis(tensor.rank())); }
  // Declines a result that is malformed or too large, before any work is done for it.
  void Admit(ElementType type, const Shape& shape) const;

 private:
  std::span<const std::optional<Tensor>> inputs_;
  uint64_t max_bytes_;
};

using Results = std::vector<Tensor>;
using Kernel = Results (*)(const Operands& in);
using KernelList = std::vector<std::pair<std::string_view, Kernel>>;

KernelList LayoutKernels();
KernelList MovementKernels();
KernelList IndexingKernels();
KernelList GeneratorKernels();
KernelList ElementwiseKernels();
KernelList ReductionKernels();
KernelList ResizingKernels();

// The types that kernels compute with: bool, and integers and floats of standard widths.
bool IsComputable(ElementType type);

// The product of the sizes from `first` up to `last`.
int64_t SizeOfAxes(const Shape& shape, size_t first, size_t last);
std::vector<int64_t> StridesOf(const Shape& shape);
Shape BroadcastShape(const Shape& left, const Shape& right);
// One flag for each axis. Declines a repeated axis.
std::vector<bool> AxisFlags(std::span<const int64_t> axes, size_t rank);

// From a result's flat index to a source's: `start`, plus each coordinate times its stride.
struct StridedView {
  Shape shape;
  std::vector<int64_t> strides;
  int64_t start = 0;

  int64_t operator()(int64_t index) const;
};

StridedView BroadcastView(const Shape& source, const Shape& result);

// Held if it is small, else derived. See DeriveTensor for `produce`.
Tensor Produce(ElementType type, const Shape& shape, std::function<std::string(uint64_t first, size_t count)> produce);

// The tensor whose element i is element `locate(i)` of the sources laid end to end. `locate` must own all it uses.
Tensor Pick(const Operands& in, std::vector<Tensor> sources, const Shape& shape,
            std::function<int64_t(int64_t)> locate);

Tensor Broadcast(const Operands& in, const Tensor& source, const Shape& shape);

}  // namespace onnxsmith::evaluation
