// Operators that make tensors from shapes, shapes from tensors, or one shape from another.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/shapes/rules.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

void InferConstant(Inference& node) {
  for (const Attribute& written : node.node().attributes()) {
    const Attribute* value = node.FindAttribute(written.name());
    if (value == nullptr) continue;
    const onnx::AttributeProto& proto = value->proto;
    const std::string& name = written.name();
    if (!value->tensors.empty()) {
      node.Out() = FactOfTensor(value->tensors.front());
    } else if (!value->sparse_tensors.empty()) {
      const Shape shape = value->sparse_tensors.front().shape();
      node.Out() = {.type = value->sparse_tensors.front().values.type(), .dims = Dims(shape.begin(), shape.end())};
    } else if (name == "value_int") {
      node.Out() = {.type = kInt64, .dims = Dims(), .contents = Dims{proto.i()}};
    } else if (name == "value_ints") {
      node.Out() = FactOfTensor(Tensor::Int64List(node.Ints(name)));
    } else if (name == "value_float") {
      node.Out() = FactOfTensor(Tensor::Scalar(kFloat32, proto.f()));
    } else if (name == "value_floats") {
      const std::vector<double> numbers(proto.floats().begin(), proto.floats().end());
      node.Out() = FactOfTensor(Tensor::FromDoubles(kFloat32, {proto.floats_size()}, numbers));
    } else if (name == "value_string" || name == "value_strings") {
      node.Out() = {.type = kString, .dims = name == "value_string" ? Dims() : Dims{proto.strings_size()}};
    }
  }
}

void InferShape(Inference& node) {
  node.Out() = {.type = kInt64, .dims = UnknownDims(1)};
  const Dims* dims = node.DimsIn(0);
  if (dims == nullptr) return;
  const auto rank = static_cast<int64_t>(dims->size());
  const auto clamp = [rank](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = clamp(node.Int("start", 0));
  const int64_t end = std::max(start, clamp(node.Int("end", rank)));
  node.Out().dims = Dims{end - start};
  Dims& sizes =
      node.Out().contents.emplace(dims->begin() + static_cast<int>(start), dims->begin() + static_cast<int>(end));
  // Exporters compute S-1 and 2*S-1 all the time, for axes that are never empty.
  for (Dim& size : sizes) size = size.AtLeast(1);
}

void InferSize(Inference& node) {
  node.Out() = {.type = kInt64, .dims = Dims()};
  if (const Dims* dims = node.DimsIn(0)) node.Out().contents = Dims{Product(*dims)};
}

std::optional<Dims> SizesFromInput(const Inference& node, size_t index) {
  auto sizes = node.ListAt(index);
  if (sizes) std::transform(sizes->begin(), sizes->end(), sizes->begin(), AsSize);
  return sizes;
}

void InferConstantOfShape(Inference& node) {
  const Attribute* value = node.FindAttribute("value");
  const Fact fill =
      FactOfTensor(value != nullptr && !value->tensors.empty() ? value->tensors.front() : Tensor::Scalar(kFloat32, 0));
  node.Out() = {.type = fill.type, .dims = SizesFromInput(node, 0)};
  if (!fill.contents || fill.contents->size() != 1) return;
  const Dim element = fill.contents->front();
  FillContents(node.Out(), [&element](const Shape&) { return Dim(element); });
}

void InferRange(Inference& node) {
  node.Out().dims = UnknownDims(1);
  Dims bounds;
  for (size_t i = 0; i < 3; ++i) {
    const auto& contents = node.In(i).contents;
    if (!contents || contents->size() != 1) break;
    bounds.push_back(contents->front());
  }
  if (bounds.size() < 3) return InferWithOnnx(node);
  const int64_t step = bounds[2].constant().value_or(0);
  if (step == 0) return;
  const int64_t sign = step > 0 ? 1 : -1;
  const Dim count = CeilDivide((bounds[1] - bounds[0]) * sign, bounds[2] * sign);
  node.Out().dims = Dims{bounds[0] == 0 && (bounds[1] * sign).LooksLikeSize() ? count : Max(count, 0)};
  FillContents(node.Out(), [&bounds](const Shape& position) { return bounds[0] + bounds[2] * position[0]; });
}

// Equal sizes cancel first, which keeps sums such as past+seq from being multiplied out.
std::pair<Dim, Dim> UncancelledProducts(Dims left, const Dims& right) {
  Dim right_product = 1;
  for (const Dim& dim : right) {
    const auto twin = dim == 0 ? left.end() : std::find(left.begin(), left.end(), dim);
    if (twin != left.end()) {
      left.erase(twin);
    } else {
      right_product = right_product * dim;
    }
  }
  return {Product(left), right_product};
}

void InferReshape(Inference& node) {
  auto target = node.List("shape");
  if (!target) return;
  const Dims* input = node.DimsIn(0);
  std::vector<size_t> open;  // Axes whose size follows from the others.
  Dims given;
  ExpectThat(std::count(target->begin(), target->end(), Dim(-1)) <= 1, "its target has more than one -1");
  for (size_t axis = 0; axis < target->size(); ++axis) {
    Dim& dim = (*target)[axis];
    if (dim == 0 && node.Int("allowzero", 0) == 0) {
      ExpectThat(input == nullptr || axis < input->size(), "its target copies an axis that the input lacks");
      dim = input != nullptr ? (*input)[axis] : Dim::Unknown();
    } else if (dim == -1 || (!dim.constant() && !dim.LooksLikeSize())) {
      open.push_back(axis);
      dim = Dim::Unknown();
      continue;
    }
    given.push_back(dim);
  }
  if (input != nullptr && open.size() <= 1) {
    auto [have, used] = UncancelledProducts(*input, given);
    if (!open.empty() && used != 0) {
      (*target)[open[0]] = FloorDivide(have, used);
      used = used * (*target)[open[0]];
    }
    node.Unify(have, used);
    if (!node.conflict.empty())
      node.conflict = Text(DimsText(*input), " does not have the elements of ", DimsText(*target));
  }
  node.Out().dims = std::move(target);
  node.Out().contents = node.In(0).contents;
}

void InferFlatten(Inference& node) {
  const Dims* dims = node.DimsIn(0);
  node.Out().dims = UnknownDims(2);
  if (dims == nullptr) return;
  const int64_t axis = node.Int("axis", 1);
  const size_t split = axis == static_cast<int64_t>(dims->size()) ? dims->size() : NormalAxis(axis, dims->size());
  node.Out().dims = Dims{Product(std::span(*dims).first(split)), Product(std::span(*dims).subspan(split))};
  node.Out().contents = node.In(0).contents;
}

void InferSqueeze(Inference& node) {
  const Dims* input = node.DimsIn(0);
  if (input == nullptr) return;
  const auto axes = node.Axes(input->size());
  if (node.IsGiven("axes") && !axes) {
    const auto list = node.List("axes");
    if (list && !list->empty() && list->size() <= input->size())
      node.Out().dims = UnknownDims(input->size() - list->size());
    return;
  }
  const bool listed = axes && !axes->empty();
  Dims dims;
  for (size_t axis = 0; axis < input->size(); ++axis) {
    const Dim& dim = (*input)[axis];
    if (!listed && !dim.constant() && !(dim - 2).IsNonNegative()) return;
    if (listed ? std::find(axes->begin(), axes->end(), axis) == axes->end() : dim != 1) {
      dims.push_back(dim);
    } else {
      node.Unify(dim, 1);
    }
  }
  node.Out().dims = std::move(dims);
  node.Out().contents = node.In(0).contents;
}

void InferUnsqueeze(Inference& node) {
  const Dims* input = node.DimsIn(0);
  const auto list = node.List("axes");
  if (input == nullptr || !list) return;
  const size_t rank = input->size() + list->size();
  auto axes = node.Axes(rank);
  if (!axes) {
    ExpectThat(!ConstantsOf(*list), "it lists an axis twice");
    node.Out().dims = UnknownDims(rank);
    return;
  }
  std::sort(axes->begin(), axes->end());
  Dims dims = *input;
  for (const size_t axis : *axes) dims.insert(dims.begin() + static_cast<int>(axis), 1);
  node.Out().dims = std::move(dims);
  node.Out().contents = node.In(0).contents;
}

void InferTranspose(Inference& node) {
  const Dims* input = node.DimsIn(0);
  std::vector<int64_t> perm = node.Ints("perm");
  if (input == nullptr) {
    if (!perm.empty()) node.Out().dims = UnknownDims(perm.size());
    return;
  }
  if (perm.empty()) {
    perm.resize(input->size());
    std::iota(perm.rbegin(), perm.rend(), 0);
  }
  ExpectThat(perm.size() == input->size(), "its perm does not match the input's rank");
  Dims& dims = node.Out().dims.emplace();
  for (const int64_t axis : perm) dims.push_back((*input)[NormalAxis(axis, perm.size())]);
  if (!node.In(0).contents) return;
  FillContents(node.Out(), [&](const Shape& position) {
    Shape source(position.size());
    for (size_t axis = 0; axis < perm.size(); ++axis) source[NormalAxis(perm[axis], perm.size())] = position[axis];
    return ElementAt(node.In(0), source);
  });
}

void InferExpand(Inference& node) {
  const auto target = SizesFromInput(node, 1);
  if (!target || node.DimsIn(0) == nullptr) return;
  node.Out().dims = node.BroadcastDims(*node.DimsIn(0), *target);
  if (node.In(0).contents)
    FillContents(node.Out(), [&node](const Shape& position) { return ElementAt(node.In(0), position); });
}

void InferTile(Inference& node) {
  const Dims* input = node.DimsIn(0);
  if (input == nullptr) return;
  const auto repeats = node.opset() >= 6 ? SizesFromInput(node, 1) : std::nullopt;
  Dims& dims = node.Out().dims.emplace(UnknownDims(input->size()));
  if (!repeats) return;
  ExpectThat(repeats->size() == input->size(), "it needs one repeat count for each axis");
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = (*input)[axis] * (*repeats)[axis];
}

Dim ScaledSize(const Dim& size, double scale) {
  if (!(scale > 0 && scale < 1e6)) return Dim::Unknown();
  if (const auto number = size.constant()) {
    // In single precision, as runtimes do it.
    const float scaled = static_cast<float>(*number) * static_cast<float>(scale);
    return scaled < 1e15F ? Dim(static_cast<int64_t>(scaled)) : Dim::Unknown();
  }
  constexpr int64_t kDenominator = 1024;
  const double numerator = scale * kDenominator;
  return numerator == std::floor(numerator) ? FloorDivide(size * static_cast<int64_t>(numerator), kDenominator)
                                            : Dim::Unknown();
}

void InferResize(Inference& node) {
  const Dims* input = node.DimsIn(0);
  const auto resizing = input != nullptr ? ResizingOf(node, input->size()) : std::nullopt;
  if (!resizing) return;
  if (resizing->sizes && !resizing->plain) return InferWithOnnx(node);
  Dims& dims = node.Out().dims.emplace(*input);
  for (size_t i = 0; i < resizing->axes.size(); ++i) {
    Dim& size = dims[resizing->axes[i]];
    if (resizing->sizes) {
      size = AsSize((*resizing->sizes)[i]);
    } else {
      size = resizing->scales ? ScaledSize(size, (*resizing->scales)[i]) : Dim::Unknown();
    }
  }
}

void InferBlockMove(Inference& node) {
  const Dims* input = node.DimsIn(0, 4);
  const Dim block = node.Int("blocksize", 0);
  ExpectThat((block - 1).IsNonNegative(), "its blocksize is not positive");
  if (input == nullptr) return;
  const auto divide = [&node](const Dim& size, const Dim& divisor) {
    Dim quotient = FloorDivide(size, divisor);
    node.Unify(quotient * divisor, size);
    return quotient;
  };
  const Dims& in = *input;
  node.Out().dims = node.node().Is("DepthToSpace")
                        ? Dims{in[0], divide(in[1], block * block), in[2] * block, in[3] * block}
                        : Dims{in[0], in[1] * block * block, divide(in[2], block), divide(in[3], block)};
}

void InferAffineGrid(Inference& node) {
  auto dims = SizesFromInput(node, 1);
  const Dims* theta = node.DimsIn(0, 3);
  if (!dims || dims->size() < 4) return;
  if (theta != nullptr) dims->front() = node.Unify(theta->front(), dims->front());
  dims->erase(dims->begin() + 1);
  dims->emplace_back(static_cast<int64_t>(dims->size()) - 1);
  node.Out().dims = std::move(dims);
}

constexpr ShapeRule kReshapingRules[] = {
    {"Constant", InferConstant},
    {"Shape", InferShape},
    {"Size", InferSize},
    {"ConstantOfShape", InferConstantOfShape},
    {"Range", InferRange},
    {"Reshape", InferReshape},
    {"Flatten", InferFlatten},
    {"Squeeze", InferSqueeze},
    {"Unsqueeze", InferUnsqueeze},
    {"Transpose", InferTranspose},
    {"Expand", InferExpand},
    {"Tile", InferTile},
    {"Resize Upsample", InferResize},
    {"DepthToSpace SpaceToDepth", InferBlockMove},
    {"AffineGrid", InferAffineGrid},
};

}  // namespace

std::span<const ShapeRule> ReshapingRules() { return kReshapingRules; }

}  // namespace onnxsmith
