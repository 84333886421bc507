// The layers of neural networks: products, convolutions, pools, normalisations and recurrences.
#include <algorithm>

#include "analysis/basics.h"
#include "analysis/shapes/rules.h"

namespace onnxsmith {
namespace {

Dims SlideOver(Inference& node, const Dims& input, const Dims* weights) {
  const Window window = WindowOf(node, input.size(), weights).value();
  Dims dims = input;
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    Dim& size = dims[axis + 2];
    const Dim stride = window.strides[axis];
    if (window.same) {
      size = CeilDivide(size, stride);
      continue;
    }
    Dim slack = Dim(window.before[axis]) + window.after[axis] - window.Extent(axis);
    // Rounding up adds a window, unless that one would start in the padding.
    if (window.rounds_up) slack = Min(slack + stride - 1, Dim(window.before[axis]) - 1);
    if ((size + slack).constant().value_or(0) < 0) {
      node.conflict = "its window is larger than its input";
      size = Dim::Unknown();
    } else {
      size = FloorDivide(size + slack, stride) + 1;
    }
  }
  return dims;
}

void InferConvTranspose(Inference& node) {
  const Dims* input = node.DimsIn(0, 3);
  const Dims* weights = node.DimsIn(1, 3);
  if (input == nullptr) return;
  const size_t count = input->size() - 2;
  const Window window = WindowOf(node, input->size(), weights).value();
  const std::vector<int64_t> fixed = node.Ints("output_shape");
  const std::vector<int64_t> extra = node.Ints("output_padding", std::vector<int64_t>(count, 0));
  ExpectThat(extra.size() == count && (fixed.empty() || fixed.size() >= count),
             "its attributes do not match the input's rank");
  Dims& dims = node.Out().dims.emplace(*input);
  dims[1] = weights != nullptr ? (*weights)[1] * node.Int("group", 1) : Dim::Unknown();
  if (weights != nullptr) node.Unify((*input)[1], weights->front());
  for (size_t axis = 0; axis < count; ++axis) {
    Dim& size = dims[axis + 2];
    const Dim full = (size - 1) * window.strides[axis] + extra[axis] + window.Extent(axis);
    if (!fixed.empty()) {
      size = fixed[fixed.size() - count + axis];
    } else {
      size = window.same ? Min(size * window.strides[axis], full) : full - window.before[axis] - window.after[axis];
    }
  }
}

// Of a convolution or a product.
ElementType LayerResultType(const Inference& node) {
  const std::string_view name = OperatorName(node.node());
  if (name == "ms:QGemm") return node.Has(8) ? node.In(8).type : kFloat32;
  if (name == "ms:MatMulIntegerToFloat") return node.In(2).type;
  if (HasTrait(node.node(), trait::kQLinear)) return node.In(7).type;
  return HasTrait(node.node(), trait::kRetypes) ? kInt32 : node.In(0).type;
}

Dims Arranged(const Dims& dims, const std::vector<size_t>& axes) {
  Dims arranged;
  for (const size_t axis : axes) arranged.push_back(dims[axis]);
  return arranged;
}

void InferEinsum(Inference& node) {
  const auto ranks = node.Ranks();
  const auto labels = ranks ? EinsumLabelsOf(node, *ranks) : std::nullopt;
  if (!labels) return;
  std::map<int, Dim> sizes;
  for (size_t i = 0; i + 1 < labels->size(); ++i) {
    for (size_t axis = 0; axis < (*labels)[i].size(); ++axis) {
      Dim& size = sizes.try_emplace((*labels)[i][axis], 1).first->second;
      size = node.BroadcastDims({size}, {(*node.DimsIn(i))[axis]}).front();
    }
  }
  Dims& dims = node.Out().dims.emplace();
  for (const int label : labels->back()) {
    ExpectThat(sizes.contains(label), "its result has a label that no input has");
    dims.push_back(sizes[label]);
  }
}

void InferChannelNormalization(Inference& node) {
  InferSameShape(node);
  const Dims* input = node.DimsIn(0);
  const Dims* scale = node.DimsIn(1, 1);
  if (input != nullptr && input->size() > 1 && scale != nullptr && !node.node().Is("GroupNormalization")) {
    node.Unify((*input)[1], scale->front());
  }
  for (size_t i = 1; i < node.outputs.size(); ++i) node.Out(i) = {.type = node.In(3).type, .dims = node.In(3).dims};
}

void InferLayerNormalization(Inference& node) {
  InferSameShape(node);
  if (node.node().Is("RMSNormalization")) node.Out().type = node.In(1).type;
  node.Out(1).type = node.Out(2).type = KnownElementType(node.Int("stash_type", kFloat32));
  const Dims* input = node.DimsIn(0);
  if (input == nullptr) return;
  if (const Dims* scale = node.DimsIn(1); scale != nullptr && Product(*scale) != 1) {
    const Dim covered = Product(std::span(*input).subspan(NormalAxis(node.Int("axis", -1), input->size())));
    if (covered != Product(*scale)) node.BroadcastDims(*input, *scale);
  }
  Dims statistics = *input;
  std::fill(statistics.begin() + static_cast<int>(NormalAxis(node.Int("axis", -1), input->size())), statistics.end(),
            1);
  node.Out(1).dims = node.Out(2).dims = statistics;
}

void InferGridSample(Inference& node) {
  const Dims* input = node.DimsIn(0, 3);
  const Dims* grid = node.DimsIn(1, 3);
  if (input == nullptr || grid == nullptr) return;
  Dims& dims = node.Out().dims.emplace(Dims{node.Unify(input->front(), grid->front()), (*input)[1]});
  dims.insert(dims.end(), grid->begin() + 1, grid->end() - 1);
}

void InferAttention(Inference& node) {
  node.Out(2).type = node.In(2).type;
  // As [batch, heads, length, head size], however the node is given them.
  const auto by_head = [&node](size_t index, std::string_view heads) {
    const Dims& dims = *node.DimsIn(index);
    return dims.size() > 3 ? dims
                           : Dims{dims[0], node.Int(heads, 0), dims[1], FloorDivide(dims[2], node.Int(heads, 0))};
  };
  if (node.DimsIn(0, 3) == nullptr || node.DimsIn(1, 3) == nullptr || node.DimsIn(2, 3) == nullptr) return;
  const Dims query = by_head(0, "q_num_heads");
  Dims key = by_head(1, "kv_num_heads");
  Dims value = by_head(2, "kv_num_heads");
  key[2] = node.Unify(key[2], value[2]);
  if (node.Has(4)) key[2] = key[2] + (node.DimsIn(4, 4) != nullptr ? (*node.DimsIn(4))[2] : Dim::Unknown());
  value[2] = key[2];
  node.Out(0).dims = node.DimsIn(0)->size() > 3 ? Dims{query[0], query[1], query[2], value[3]}
                                                : Dims{query[0], query[2], query[1] * value[3]};
  node.Out(1).dims = key;
  node.Out(2).dims = value;
  const Dims scores = {query[0], query[1], query[2], key[2]};
  node.Out(3).dims = scores;
  // From opset 24 on, a mask may be shorter than the keys.
  if (const Dims* mask = node.DimsIn(3, 1)) {
    Dims compared = *mask;
    if (node.opset() >= 24 && compared.back().constant() && key[2].constant()) compared.back() = 1;
    node.BroadcastDims(scores, compared);
  }
}

void InferStft(Inference& node) {
  const Dims* signal = node.DimsIn(0, 2);
  const auto step = node.ListAt(1);
  auto length = node.ListAt(3);
  if (!length) length = node.In(2).dims;
  Dims& dims = node.Out().dims.emplace(UnknownDims(4));
  dims[3] = 2;
  if (signal != nullptr) dims[0] = signal->front();
  if (signal == nullptr || !step || !length || step->size() != 1 || length->size() != 1) return;
  dims[1] = FloorDivide((*signal)[1] - length->front(), step->front()) + 1;
  dims[2] = node.Int("onesided", 1) != 0 ? FloorDivide(length->front(), 2) + 1 : length->front();
}

void InferDft(Inference& node) {
  const Dims* signal = node.DimsIn(0, 2);
  if (signal == nullptr) return;
  Dims& dims = node.Out().dims.emplace(UnknownDims(signal->size()));
  const bool onesided = node.Int("onesided", 0) != 0;
  const bool inverse = node.Int("inverse", 0) != 0;
  dims.back() = onesided && inverse ? 1 : 2;
  const auto axis = node.opset() < 20 && !node.IsGiven("axis") ? 1 : node.Axis(signal->size());
  if (!axis || *axis + 1 == dims.size()) return;
  std::copy(signal->begin(), signal->end() - 1, dims.begin());
  Dim length = onesided && inverse ? (dims[*axis] - 1) * 2 : dims[*axis];
  if (node.Has(1)) {
    const auto given = node.ListAt(1);
    length = given && given->size() == 1 ? AsSize(given->front()) : Dim::Unknown();
  }
  dims[*axis] = onesided && !inverse ? FloorDivide(length, 2) + 1 : length;
}

void InferMaxUnpool(Inference& node) {
  const Dims* input = node.DimsIn(0, 3);
  if (input == nullptr) return;
  const Window window = WindowOf(node, input->size()).value();
  const auto given = node.List("output_shape");
  Dims& dims = node.Out().dims.emplace(*input);
  for (size_t i = 0; i + 2 < dims.size(); ++i) {
    dims[i + 2] = (dims[i + 2] - 1) * window.strides[i] + window.kernel[i] - window.before[i] - window.after[i];
    if (node.Has(2)) dims[i + 2] = given && given->size() == dims.size() ? AsSize((*given)[i + 2]) : Dim::Unknown();
  }
}

void InferCol2Im(Inference& node) {
  const Dims* columns = node.DimsIn(0, 3);
  const auto image = node.List("image_shape");
  const auto block = node.ConstantList("block_shape");
  if (columns == nullptr || !image || !block || block->size() != image->size()) return InferWithOnnx(node);
  const size_t count = image->size();
  const std::vector<int64_t> strides = node.Ints("strides", std::vector<int64_t>(count, 1));
  const std::vector<int64_t> dilations = node.Ints("dilations", std::vector<int64_t>(count, 1));
  const std::vector<int64_t> pads = node.Ints("pads", std::vector<int64_t>(2 * count, 0));
  ExpectThat(strides.size() == count && dilations.size() == count && pads.size() == 2 * count,
             "its attributes do not match the image's rank");
  Dims dims = {columns->front(), FloorDivide((*columns)[1], Product(Dims(block->begin(), block->end())))};
  Dim windows = 1;
  for (size_t i = 0; i < count; ++i) {
    dims.push_back(AsSize((*image)[i]));
    const Dim slack = dims.back() + pads[i] + pads[i + count] - (Dim((*block)[i]) - 1) * dilations[i] - 1;
    windows = windows * (FloorDivide(slack, strides[i]) + 1);
  }
  node.Unify((*columns)[2], windows);
  node.Out().dims = std::move(dims);
}

constexpr ShapeRule kLayerRules[] = {
    {"DFT", InferDft},
    {"MaxUnpool", InferMaxUnpool},
    {"Col2Im", InferCol2Im},
    {"Einsum", InferEinsum},
    {"ConvTranspose", InferConvTranspose},
    {"MaxPool AveragePool LpPool", InferPool},
    {"GlobalAveragePool GlobalMaxPool GlobalLpPool", InferGlobalPool},
    {"BatchNormalization InstanceNormalization GroupNormalization", InferChannelNormalization},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization", InferLayerNormalization},
    {"QuantizeLinear", InferQuantize},
    {"DequantizeLinear", InferDequantize},
    {"GridSample ms:GridSample", InferGridSample},
    {"Attention", InferAttention},
    {"STFT", InferStft},
};

}  // namespace

void InferConv(Inference& node) {
  node.Out().type = LayerResultType(node);
  const Dims* weights = node.DimsIn(WeightsIndex(node.node()), 3);
  const Dims* known = node.DimsIn(0, 3);
  if (known == nullptr && weights == nullptr) return;
  const Dims input = known != nullptr ? *known : UnknownDims(weights->size());
  Dims& dims = node.Out().dims.emplace(SlideOver(node, input, weights));
  dims[1] = weights != nullptr ? weights->front() : Dim::Unknown();
  if (weights != nullptr) node.Unify(input[1], (*weights)[1] * node.Int("group", 1));
}

void InferPool(Inference& node) {
  node.Out(1).type = kInt64;
  if (const Dims* input = node.DimsIn(0, 3)) node.Out(0).dims = node.Out(1).dims = SlideOver(node, *input, nullptr);
}

void InferGlobalPool(Inference& node) {
  const Dims* input = node.DimsIn(0, 2);
  if (input == nullptr) return;
  Dims& dims = node.Out().dims.emplace(input->size(), 1);
  const size_t channels = node.Int("channels_last", 0) != 0 ? dims.size() - 1 : 1;
  dims[0] = input->front();
  dims[channels] = (*input)[channels];
}

void InferProduct(Inference& node) {
  node.Out().type = LayerResultType(node);
  const bool gemm = HasTrait(node.node(), trait::kGemm);
  // Until opset 29, Gemm took only matrices.
  const bool matrices = gemm && (node.opset() < 29 || !IsDefaultDomain(node.node().domain()));
  const Dims* first = node.DimsIn(0, matrices ? 2 : 1);
  const Dims* second = node.DimsIn(WeightsIndex(node.node()), gemm ? 2 : 1);
  if ((first == nullptr && !matrices) || (second == nullptr && !gemm)) return;
  Dims left = first != nullptr ? *first : UnknownDims(2);
  Dims right = second != nullptr ? *second : UnknownDims(2);
  // Before opset 7, runtimes flattened the first operand.
  if (matrices) left = {left[0], Product(std::span(left).subspan(1))};
  const Factors factors = ProductOf(node, left.size(), right.size());
  left = Arranged(left, factors.left);
  right = Arranged(right, factors.right);
  const auto stack = [](const Dims& dims) { return Dims(dims.begin(), dims.end() - (dims.size() > 1 ? 2 : 1)); };
  node.Unify(left.back(), right[right.size() > 1 ? right.size() - 2 : 0]);
  Dims dims = node.BroadcastDims(stack(left), stack(right));
  if (left.size() > 1) dims.push_back(left[left.size() - 2]);
  if (right.size() > 1) dims.push_back(right.back());
  if (const Dims* bias = factors.bias_input ? node.DimsIn(*factors.bias_input) : nullptr)
    node.BroadcastDims(dims, *bias);
  node.Out().dims = std::move(dims);
}

void InferRecurrent(Inference& node) {
  const Dims input = node.DimsIn(0, 3) != nullptr ? *node.DimsIn(0) : UnknownDims(3);
  const bool batch_first = node.Int("layout", 0) != 0;
  const bool standard = IsDefaultDomain(node.node().domain());
  const Dim& steps = input[batch_first ? 1 : 0];
  Dim batch = input[batch_first ? 0 : 1];
  const Dim directions = node.String("direction") == "bidirectional" ? 2 : 1;
  Dim hidden = standard && node.DimsIn(2, 3) != nullptr ? node.DimsIn(2)->back() : Dim::Unknown();
  if (node.FindAttribute("hidden_size") != nullptr) hidden = node.Int("hidden_size", 0);
  if (standard && node.DimsIn(1, 3) != nullptr) node.Unify(input[2], node.DimsIn(1)->back());
  if (const Dims* lengths = node.DimsIn(4, 1)) batch = node.Unify(batch, lengths->front());
  const Dims state = batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
  for (const size_t index : {5U, 6U}) {
    for (size_t axis = 0; node.DimsIn(index, 3) != nullptr && axis < 3; ++axis)
      node.Unify(state[axis], (*node.DimsIn(index))[axis]);
  }
  node.Out(0).dims = batch_first ? Dims{batch, steps, directions, hidden} : Dims{steps, directions, batch, hidden};
  node.Out(1).dims = node.Out(2).dims = state;
}

std::span<const ShapeRule> LayerRules() { return kLayerRules; }

}  // namespace onnxsmith
