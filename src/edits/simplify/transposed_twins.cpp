#include "edits/simplify/transposed_twins.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <tuple>

#include "analysis/signature.h"
#include "edits/simplify/constant_pool.h"
#include "graph/schemas.h"
#include "tensor/compare.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// So that matrices which look alike, such as masks, do not make the search quadratic.
constexpr size_t kMostCompared = 8;

bool IsTransposableMatrix(const Value& value, const Tensor& tensor) {
  if (tensor.rank() != 2 || tensor.byte_size() <= kSmallTensorBytes || !tensor.readable()) return false;
  const onnx::OpSchema* transpose = FindSchema("Transpose", "", value.graph().Opset());
  return tensor.type() != kString && TraitsOf(tensor.type()).bits >= 8 && transpose != nullptr &&
         AllowsType(transpose->inputs()[0], tensor.type());
}

// The same for a matrix and its transpose: it reads small squares on the diagonal, and pairs their mirrored elements.
uint64_t SymmetricFingerprint(const Tensor& matrix) {
  const auto columns = static_cast<uint64_t>(matrix.shape()[1]);
  const uint64_t diagonal = std::min(static_cast<uint64_t>(matrix.shape()[0]), columns);
  const uint64_t side = std::min<uint64_t>(diagonal, 4);
  uint64_t sum = 0;
  for (const uint64_t corner : {uint64_t{0}, (diagonal - side) / 2, diagonal - side}) {
    for (uint64_t row = 0; row < side; ++row) {
      for (const double number : matrix.Doubles((corner + row) * columns + corner, static_cast<size_t>(side))) {
        const auto bits = std::bit_cast<uint64_t>(number);
        sum += (bits ^ (bits >> 32)) * (bits | 1);
      }
    }
  }
  return sum;
}

bool IsGatheredFrom(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const Use& use) { return use.index == 0 && use.node->Is("Gather"); });
}

bool CanSee(const Value& reader, const Value& kept) {
  const Graph* graph = &reader.graph();
  while (graph != nullptr && graph != &kept.graph()) graph = SharingParent(*graph);
  return graph != nullptr;
}

bool AreTransposes(const Value& left, const Value& right) {
  constexpr std::array<int64_t, 2> kSwapped = {1, 0};
  const std::optional<Tensor>& first = left.initializer();
  const std::optional<Tensor>& second = right.initializer();
  if (!first || !second) return false;
  // The one with the longer rows is read in long runs, and so only once.
  return first->shape()[1] >= second->shape()[1] ? HaveSameContent(TransposeTensor(*first, kSwapped), *second)
                                                 : HaveSameContent(TransposeTensor(*second, kSwapped), *first);
}

}  // namespace

std::vector<TransposedTwin> FindTransposedTwins(std::span<Value* const> constants) {
  std::vector<TransposedTwin> twins;
  std::map<std::tuple<ElementType, uint64_t, uint64_t>, std::vector<Value*>> unpaired;
  for (Value* value : constants) {
    const std::optional<Tensor>& tensor = value->initializer();
    if (!tensor || !IsTransposableMatrix(*value, *tensor)) continue;
    std::vector<Value*>& alike = unpaired[{tensor->type(), tensor->element_count(), SymmetricFingerprint(*tensor)}];
    const auto twin = std::ranges::find_if(
        alike, [&](const Value* earlier) { return CanSee(*value, *earlier) && AreTransposes(*earlier, *value); });
    if (twin == alike.end()) {
      if (alike.size() < kMostCompared) alike.push_back(value);
      continue;
    }
    const bool keeps_later = IsGatheredFrom(*value) && !IsGatheredFrom(**twin) && CanSee(**twin, *value);
    twins.push_back(keeps_later ? TransposedTwin{value, *twin} : TransposedTwin{*twin, value});
    alike.erase(twin);
  }
  return twins;
}

}  // namespace onnxsmith
