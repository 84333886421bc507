// Windows and padding that the exporter worked out from the old size.
#include <algorithm>
#include <numeric>

#include "edits/shapes/extent/extent.h"

namespace onnxsmith::tracing::extent {
namespace {

// Averages `axis` down to `cells` as PyTorch's adaptive pool does: cell i covers the entries j with
// floor(i*size/cells) <= j < ceil((i+1)*size/cells).
Value& AveragedToCells(Builder& builder, Value& data, const Dims& dims, size_t axis, int64_t cells, ElementType type) {
  const Dim& size = dims[axis];
  const auto scaled = [&builder](const Dim& count, const Dim& step) -> Value& {
    Value& ramp = builder.Typed(builder.Count(count), kInt64, kFloat32);
    return builder.Add("Mul", {&ramp, &builder.Number({1, step}, kFloat32)});
  };
  Value& entries = builder.Reshaped(scaled(size, cells), {size}, {size, 1});
  Value& gap = builder.Add("Sub", {&entries, &scaled(cells, size)});
  Value& inside = builder.Add("And", {&builder.Add("Greater", {&gap, &builder.Number({-1, cells}, kFloat32)}),
                                      &builder.Add("Less", {&gap, &builder.Number({1, size}, kFloat32)})});
  Value& ones = builder.Typed(inside, kBool, kFloat32);
  Value& row = builder.Spread(builder.Constant(Tensor::Scalar(kFloat32, 1).WithShape({1, 1})), {1, 1}, {1, size});
  Value& weights = builder.Add("Div", {&ones, &builder.Add("MatMul", {&row, &ones})});
  std::vector<int64_t> perm(dims.size());
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm[axis], perm.back());
  Value& matrix = builder.Folded(builder.Typed(weights, kFloat32, type));
  return builder.Transposed(builder.Add("MatMul", {&builder.Transposed(data, perm), &matrix}), perm);
}

Value& ReducedAlong(Builder& builder, Value& data, const std::string& op_type, size_t axis) {
  const std::vector<int64_t> axes = {static_cast<int64_t>(axis)};
  if (builder.opset() < 18) return builder.Add(op_type, {&data}, {IntsAttribute("axes", axes)});
  return builder.Add(op_type, {&data, &builder.Constant(Tensor::Int64List(axes), "axes")});
}

// Makes the pool give `cells` entries along each axis that has any.
void PoolToCells(Visit& visit, const Window& window, const std::vector<int64_t>& cells) {
  const Dims input = visit.DimsIn(0);
  const std::string op_type = visit.node.op_type();
  Dims result = visit.inference.outputs[0].dims.value_or(input);
  std::vector<int64_t> kernel = ConstantsOf(window.kernel).value();
  std::vector<int64_t> strides = window.strides;
  std::vector<size_t> before;  // The axes that other nodes must pool first.
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] == 0) continue;
    result[i + 2] = cells[i];
    const int64_t size = visit.sizes.New(input[i + 2]).constant().value_or(-1);
    const bool tiles = size > 0 && size % cells[i] == 0;
    kernel[i] = strides[i] = tiles ? size / cells[i] : 1;
    if (!tiles) before.push_back(i + 2);
    const bool can_precede =
        visit.node.outputs().size() == 1 && (op_type == "AveragePool" || (op_type == "MaxPool" && cells[i] == 1));
    if (!tiles && !can_precede) visit.Stop("has windows that do not tile the new size");
  }
  visit.result_dims = result;
  const bool global = std::all_of(result.begin() + 2, result.end(), [](const Dim& size) { return size == 1; }) &&
                      std::count(cells.begin(), cells.end(), 0) == 0;
  if (global && visit.node.outputs().size() == 1 && (op_type == "AveragePool" || op_type == "MaxPool")) {
    visit.patch.op_type = "Global" + op_type;
    return;
  }
  const auto apply = [=, type = visit.inputs[0].fact.type](Builder& builder) {
    Value* data = builder.node().input(0);
    for (const size_t axis : before) {
      data = cells[axis - 2] > 1
                 ? &AveragedToCells(builder, *data, input, axis, cells[axis - 2], type)
                 : &ReducedAlong(builder, *data, op_type == "MaxPool" ? "ReduceMax" : "ReduceMean", axis);
    }
    if (!before.empty()) builder.Replace(0, *data);
    builder.node().SetAttribute(IntsAttribute("kernel_shape", kernel));
    builder.node().SetAttribute(IntsAttribute("strides", strides));
  };
  const Dims sizes(result.begin() + 2, result.end());
  visit.patch.edits.push_back(
      {Text("Made ", Describe(visit.node), " pool to ", DimsText(visit.sizes.New(sizes)), "."), apply});
}

// The output_shape of a ConvTranspose stands for the padding that gave it.
void FollowOutputShape(Visit& visit) {
  const std::vector<int64_t> shape = visit.inference.Ints("output_shape");
  if (shape.empty()) return;
  Dims result = visit.DimsIn(0);
  const std::optional<Window> window = WindowOf(visit.inference, result.size(), visit.inference.DimsIn(1));
  const size_t count = result.size() - 2;
  const std::vector<int64_t> extra = visit.inference.Ints("output_padding", std::vector<int64_t>(count, 0));
  const std::optional<Dim> channels = DimAt(visit.inference.outputs[0].dims, 1);
  if (!window || !channels || shape.size() < count || extra.size() != count) visit.StopUntraceable();
  result[1] = *channels;
  std::vector<int64_t> pads(2 * count);
  for (size_t i = 0; i < count; ++i) {
    const Dim full = (result[i + 2] - 1) * window->strides[i] + extra[i] + window->Extent(i);
    const int64_t total = (visit.sizes.Old(full) - shape[shape.size() - count + i]).constant().value_or(-1);
    if (total < 0) visit.Stop("has a fixed output_shape");
    pads[i] = visit.inference.String("auto_pad") == "SAME_UPPER" ? total / 2 : total - total / 2;
    pads[i + count] = total - pads[i];
    result[i + 2] = full - total;
  }
  visit.result_dims = result;
  visit.patch.edits.push_back(
      {Text("Gave ", Describe(visit.node), " the pads ", ListText(pads), " for its output_shape."),
       [pads](Builder& builder) {
         builder.node().RemoveAttribute("output_shape");
         builder.node().RemoveAttribute("auto_pad");
         builder.node().SetAttribute(IntsAttribute("pads", pads));
       }});
}

// The padding with which a window gives ceil(size / stride) entries.
Dim SamePadding(const Dim& size, const Dim& extent, int64_t stride) {
  return Max((CeilDivide(size, stride) - 1) * stride + extent - size, 0);
}

// The window of whatever reads a padded axis, if that cuts it into whole windows.
std::optional<int64_t> TileOfReader(Visit& visit, size_t axis, int64_t padded) {
  const Node* reader = visit.node.output() != nullptr ? visit.node.output()->SoleConsumer() : nullptr;
  if (reader != nullptr && HasTrait(*reader, trait::kSlides) && axis >= 2 && !reader->Is("ConvTranspose")) {
    const std::vector<int64_t> strides = Operands(*reader).Ints("strides");
    return axis - 2 < strides.size() && strides[axis - 2] > 1 ? std::optional(strides[axis - 2]) : std::nullopt;
  }
  // Swin's windows are rolled first, and others transposed.
  for (int hops = 0; hops < 8 && visit.node.output() != nullptr && !visit.node.output()->uses().empty(); ++hops) {
    if (hops == 0) reader = visit.node.output()->uses().rbegin()->node;
    if (!IsOneOf(*reader, "Transpose Slice Concat") || reader->output() == nullptr || reader->output()->uses().empty())
      break;
    reader = reader->output()->uses().rbegin()->node;
  }
  if (reader == nullptr || !IsOneOf(*reader, "Reshape") || reader->output() == nullptr) return std::nullopt;
  const Dims target = visit.trace.Original(*reader->output()).dims.value_or(Dims());
  for (size_t i = target.size(); i-- > 2;) {
    if (target[i - 1] * target[i] == padded && target[i] != 1) return target[i].constant();
  }
  return std::nullopt;
}

// What a strided window that reads the Pad would need for "same" padding.
std::optional<Dim> SamePaddingOfReader(Visit& visit, size_t axis) {
  const Node* reader = visit.node.output() != nullptr ? visit.node.output()->SoleConsumer() : nullptr;
  if (reader == nullptr || !HasTrait(*reader, trait::kSlides) || axis < 2) return std::nullopt;
  const std::optional<Dims> weights = visit.trace.Of(reader->input(WeightsIndex(*reader))).fact.dims;
  const auto window = WindowOf(Operands(*reader), visit.DimsIn(0).size(), weights ? &*weights : nullptr);
  if (!window || window->strides[axis - 2] == 1) return std::nullopt;
  return SamePadding(visit.DimsIn(0)[axis], window->Extent(axis - 2), window->strides[axis - 2]);
}

void FollowPadsOfAxis(Visit& visit, size_t axis, Dim& before, Dim& after) {
  const Dim size = visit.DimsIn(0)[axis];
  const int64_t old_size = visit.sizes.OldNumber(size);
  if (!visit.sizes.Varies(size) || old_size < 0 || !before.constant() || !after.constant()) return;
  const int64_t amount = *before.constant() + *after.constant();
  const bool centred = before == amount / 2;
  if (amount == 0 || (before != 0 && after != 0 && !centred)) return;
  Readings readings(visit, Text("axis-", axis), {before, after},
                    Text("pads an axis of size ", old_size, " by ", DimsText(Dims{before, after})));
  const auto follow = [&](const Dim& total, std::string meaning, bool daring = false) {
    const Dim first = before == 0 && amount != 1 ? Dim(0) : after == 0 ? total : FloorDivide(total, 2);
    readings.Follow({first, total - first}, std::move(meaning), daring);
  };
  const auto tile = before == 0 && amount > 0 ? TileOfReader(visit, axis, old_size + amount) : std::nullopt;
  const bool to_multiple = tile && amount < *tile && (old_size + amount) % *tile == 0;
  if (to_multiple)
    readings.Follow({0, CeilDivide(size, *tile) * *tile - size}, Text("it pads to a multiple of ", *tile));
  // Padding by the size itself, as before a transform or for relative positions.
  const bool doubles = amount > 2 && (amount == old_size || amount == old_size - 1 || amount == 2 * (old_size / 2));
  if (doubles) follow(amount == old_size - 1 ? size - 1 : size, "it pads by the size");
  readings.Keep();
  const auto same = centred ? SamePaddingOfReader(visit, axis) : std::nullopt;
  const bool uneven = before != after && (after != 0 || amount < 0);
  if (same && visit.sizes.Old(*same) == amount && uneven) {
    follow(*same, "it is \"same\" padding");
  } else {
    for (const Dim& earlier : EarlierSizes(visit, old_size + amount, size))
      follow(earlier - size, Text("it pads to ", visit.sizes.Words(earlier)));
    for (int64_t multiple = 64; multiple > amount && amount > 1; multiple /= 2) {
      if ((old_size + amount) % multiple != 0) continue;
      follow(CeilDivide(size, multiple) * multiple - size, Text("it pads to a multiple of ", multiple), true);
      break;
    }
    // This one fits any graph, so it is kept to the padding that looks like it: zeros, at the end or many.
    const bool fills =
        visit.inference.String("mode", "constant") == "constant" && (before == 0 || amount * 4 >= old_size);
    if (fills && std::abs(amount) > 1)
      follow(Dim(old_size + amount) - size, Text("it pads to ", old_size + amount), true);
  }
  // Padding before a window is there for the window, unless it is very wide.
  const Node* reader = visit.node.output() != nullptr ? visit.node.output()->SoleConsumer() : nullptr;
  const bool for_window = reader != nullptr && HasTrait(*reader, trait::kSlides) && amount * 2 < old_size;
  const bool doubtful = to_multiple || uneven || (!for_window && amount >= 4);
  const Dims amounts = readings.Pick(doubles ? Doubt::kAsk : doubtful ? Doubt::kWarn : Doubt::kNone);
  before = amounts[0];
  after = amounts[1];
}

}  // namespace

// Exporters write an adaptive pool as windows that happen to tile the input.
void FollowPool(Visit& visit) {
  constexpr int64_t kMostAdaptiveCells = 8;
  const Dims& input = visit.DimsIn(0);
  const std::optional<Window> window = WindowOf(visit.inference, input.size());
  if (!window || window->same || !ConstantsOf(window->kernel) || visit.inference.Int("channels_last", 0) != 0) return;
  std::vector<int64_t> cells(window->kernel.size(), 0);
  std::vector<int64_t> whole = cells;
  bool all_ones = true;
  bool only_tiles = true;
  for (size_t i = 0; i < cells.size(); ++i) {
    const int64_t old_size = visit.sizes.OldNumber(input[i + 2]);
    const int64_t kernel = *window->kernel[i].constant();
    const bool plain = window->before[i] == 0 && window->after[i] == 0 && window->dilations[i] == 1 && kernel > 0;
    const bool tiles =
        plain && old_size > 0 && old_size % kernel == 0 && (window->strides[i] == kernel || kernel == old_size);
    all_ones = all_ones && kernel == 1 && tiles;
    if (tiles && (visit.sizes.Varies(input[i + 2]) || kernel == old_size)) cells[i] = old_size / kernel;
    if (cells[i] == 1) whole[i] = 1;
    only_tiles = only_tiles && (tiles || !visit.sizes.Varies(input[i + 2]));
  }
  const auto follows = [&](const std::vector<int64_t>& counts) {
    for (size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] != 0 && visit.sizes.New(input[i + 2]) != visit.sizes.Old(input[i + 2])) return true;
    }
    return false;
  };
  const std::string kernel = DimsText(window->kernel);
  const Reading keep = {kernel, "the window has nothing to do with the size", true};
  Choice choice{"window", kernel};
  if (follows(whole)) {
    choice.subject = Text("has a window of ", kernel, ", which spanned a whole axis");
    choice.readings = {{"the whole axis", "it pools over all of it"}, keep};
    if (visit.trace.Choose(visit.node, choice) == 0) PoolToCells(visit, *window, whole);
    return;
  }
  const int64_t most = *std::max_element(cells.begin(), cells.end());
  const bool halves =
      std::all_of(window->kernel.begin(), window->kernel.end(), [](const Dim& size) { return size.constant() <= 2; });
  if (!only_tiles || !follows(cells) || (visit.node.outputs().size() > 1 && all_ones)) return;
  if (most > kMostAdaptiveCells && halves && !all_ones) return;
  choice.subject = Text("has windows of ", kernel, ", which cut the old size into ", ListText(cells), " cells");
  // Windows of one entry would do nothing unless the pool is adaptive, and a pyramid pools one map to several grids.
  const std::vector<Node*> readers = visit.node.input(0)->Consumers();
  const bool pyramid = std::any_of(readers.begin(), readers.end(), [&visit](const Node* other) {
    return other->op_type() == visit.node.op_type() && other->Ints("kernel_shape") != visit.node.Ints("kernel_shape") &&
           other->Ints("kernel_shape") == other->Ints("strides");
  });
  choice.doubt = pyramid && !all_ones ? Doubt::kAsk : Doubt::kWarn;
  const Reading adaptive = {Text(ListText(cells), " cells"), "it is an adaptive pool", false, !all_ones && !pyramid};
  choice.readings = all_ones || pyramid ? std::vector{adaptive, keep} : std::vector{keep, adaptive};
  if (!choice.readings[visit.trace.Choose(visit.node, choice)].keeps) PoolToCells(visit, *window, cells);
}

// Padding that is larger at the end than at the start was fitted to the old size.
void FollowWindowPads(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  if (input.size() < 3 || !visit.sizes.AnyVaries(Dims(input.begin() + 2, input.end())) || visit.result_dims) return;
  if (visit.node.Is("ConvTranspose")) return FollowOutputShape(visit);
  const bool convolves = HasTrait(visit.node, trait::kConvolves);
  const auto window =
      WindowOf(visit.inference, input.size(), convolves ? visit.inference.DimsIn(WeightsIndex(visit.node)) : nullptr);
  if (!window || window->same) return;
  std::vector<int64_t> pads = window->before;
  pads.insert(pads.end(), window->after.begin(), window->after.end());
  bool was_same = !window->rounds_up && !visit.node.Is("MaxUnpool");
  bool uneven = false;
  bool differs = false;
  Dims result = visit.inference.outputs[0].dims.value_or(input);
  for (size_t i = 0; i < window->kernel.size(); ++i) {
    const Dim same = SamePadding(input[i + 2], window->Extent(i), window->strides[i]);
    const int64_t amount = window->before[i] + window->after[i];
    was_same =
        was_same && visit.sizes.Old(same) == amount && window->before[i] == amount / 2 && window->dilations[i] == 1;
    uneven = uneven || (visit.sizes.Varies(input[i + 2]) && window->after[i] > window->before[i]);
    differs = differs || visit.sizes.New(same) != amount;
    result[i + 2] = CeilDivide(input[i + 2], window->strides[i]);
    if (visit.sizes.Varies(input[i + 2]) && (window->Extent(i) - window->after[i]).constant() <= 0) {
      return visit.trace.Warn(
          Text(Describe(visit.node), " still pads by ", ListText(pads),
               ", which is more than its window needs, and may have filled the old size up to a fixed one."));
    }
  }
  if (!was_same || !uneven || !differs) return;
  const Choice choice{
      "pads",
      ListText(pads),
      Text("pads by ", ListText(pads), ", which was \"same\" padding at the old size"),
      Doubt::kWarn,
      true,
      {{ListText(pads), "it has nothing to do with the size", true}, {"SAME_UPPER", "it follows the size"}}};
  if (visit.trace.Choose(visit.node, choice) == 0) return;
  visit.result_dims = result;
  visit.patch.edits.push_back(
      {Text("Set the auto_pad of ", Describe(visit.node), " to SAME_UPPER."), [](Builder& builder) {
         builder.node().RemoveAttribute("pads");
         builder.node().SetAttribute(StringAttribute("auto_pad", "SAME_UPPER"));
       }});
}

void FollowPad(Visit& visit) {
  const size_t rank = visit.DimsIn(0).size();
  std::optional<Padding> padding = PaddingOf(visit.inference, rank);
  if (!padding || visit.inference.opset() < 2) return;
  const std::vector<size_t> axes = visit.inference.Axes(rank).value_or(AllAxes(rank));
  Dims pads(2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    FollowPadsOfAxis(visit, axes[i], padding->before[axes[i]], padding->after[axes[i]]);
    pads[i] = padding->before[axes[i]];
    pads[i + axes.size()] = padding->after[axes[i]];
  }
  visit.SetList("pads", pads);
}

}  // namespace onnxsmith::tracing::extent
