#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tensor/tensor.h"
#include "tensorflow/frozen_graph.h"

namespace onnxsmith::tensorflow {

// The axis that a StridedSlice picks if it is `shape[axis]`. `known` gives a tensor's value, or nothing.
std::optional<int64_t> IndexOfShapeSlice(const NodeDef& node,
                                         const std::function<std::optional<Tensor>(const std::string&)>& known);

// The tensors that follow from constants alone and that other nodes still read, by name. Leaves out the graph's own
// constants, the tensors in `outputs`, and whatever is random, has state or cannot be evaluated.
std::vector<std::pair<std::string, Tensor>> FoldConstants(const FrozenGraph& graph, const TensorSet& outputs);

}  // namespace onnxsmith::tensorflow
