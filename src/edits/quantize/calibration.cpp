#include "edits/quantize/calibration.h"

#include <algorithm>
#include <cmath>

#include "edits/common/node_builder.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

// How many of a value's largest and smallest elements are kept.
constexpr size_t kTailLength = 1024;
// Wider inputs get no Gram matrix, which would take over 128 MiB.
constexpr size_t kDeepestGram = 8192;

Value& Largest(NodeBuilder& add, Value& flat) {
  const Shape length = {kTailLength};
  Value& zeros = add.Constant("zeros", TensorOfFloats(kFloat32, length, std::vector<float>(kTailLength)));
  Value& top = add.Add("TopK", {&add.Concat({&flat, &zeros}, 0), &add.Constant("k", Tensor::Int64List(length))});
  add.nodes().back()->SetOutput(1, &add.graph().NewValue("places"));
  return top;
}

// `rows` is [rows, channels].
Value& ReduceChannels(NodeBuilder& add, Measure measure, Value& rows) {
  switch (measure) {
    case Measure::kGram:
      return add.Add("MatMul", {&add.Transpose(rows, {1, 0}), &rows});
    case Measure::kSums:
      return add.Reduce("ReduceSum", rows, 0, false);
    case Measure::kSquares:
      return add.Reduce("ReduceSumSquare", rows, 0, false);
    case Measure::kHighs:
      return add.Reduce("ReduceMax", rows, 0, false);
    case Measure::kLows:
      return add.Add("Neg", {&add.Reduce("ReduceMin", rows, 0, false)});
    default:
      return add.Cast(add.Slice(add.Add("Shape", {&rows}), 0, 0, 1), kFloat32);
  }
}

std::string_view CombinationOf(Measure measure) {
  if (measure == Measure::kGram) return "triangle";
  if (measure == Measure::kHighs || measure == Measure::kLows) return "max";
  return measure == Measure::kUpperTail || measure == Measure::kLowerTail ? "largest" : "sum";
}

std::vector<Measure> MeasuresOfGroup(QuantizeMode mode, size_t depth) {
  using enum Measure;
  if (mode == QuantizeMode::kDynamic) return {kRows, kSquares, kHighs, kLows};
  if (mode == QuantizeMode::kStatic) return {kRows, kSquares, kSums};
  return {kRows, depth <= kDeepestGram ? kGram : kSquares};
}

}  // namespace

uint64_t Calibration::Slot::length() const {
  if (measure == Measure::kGram) return uint64_t{channels} * (channels + 1) / 2;
  if (measure == Measure::kRows || measure == Measure::kNonZeros) return 1;
  return measure == Measure::kUpperTail || measure == Measure::kLowerTail ? kTailLength : channels;
}

Calibration::Calibration(const FoundLayers& found, QuantizeMode mode, const std::vector<Value*>& activations,
                         Shapes& shapes) {
  for (const Layer& layer : found.layers) {
    if (layer.kind == Layer::Kind::kEmbedding) continue;
    const bool convolves = layer.kind == Layer::Kind::kConvolution;
    const size_t channels = convolves
                                ? static_cast<size_t>(layer.matrix.tensor.shape()[1] * layer.node->Int("group", 1))
                                : layer.matrix.depth;
    for (const Measure measure : MeasuresOfGroup(mode, channels)) {
      const auto [entry, is_new] = group_slots_.try_emplace({layer.group, measure});
      if (is_new) entry->second = AddSlot({measure, {}, layer.type(), channels, convolves});
      std::vector<Value*>& values = slots_[entry->second].values;
      if (std::find(values.begin(), values.end(), &layer.input()) == values.end()) values.push_back(&layer.input());
    }
  }
  for (Value* value : activations) {
    for (const Measure measure : {Measure::kNonZeros, Measure::kUpperTail, Measure::kLowerTail})
      value_slots_[{value, measure}] = AddSlot({measure, {value}, shapes.ElementTypeOf(*value), 0, false});
  }
}

size_t Calibration::AddSlot(Slot slot) {
  slot.offset = length_;
  length_ += slot.length();
  slots_.push_back(std::move(slot));
  return slots_.size() - 1;
}

Json Calibration::AddProbes() const {
  Json statistics = Json::array();
  std::map<std::pair<const Value*, size_t>, Value*> arranged;
  for (const Slot& slot : slots_) {
    Json names = Json::array();
    for (Value* value : slot.values) {
      NodeBuilder add(value->graph(), nullptr, "probe");
      const auto channels = static_cast<int64_t>(slot.channels);
      Value*& data = arranged[{value, slot.channels}];
      if (data == nullptr) {
        data = slot.type == kFloat32 ? value : &add.Cast(*value, kFloat32);
        if (slot.channels_first) data = &add.Transpose(add.Reshape(*data, {0, channels, -1}), {0, 2, 1});
        data = &add.Reshape(*data, channels > 0 ? Shape{-1, channels} : Shape{-1});
      }
      Value& result = channels > 0                          ? ReduceChannels(add, slot.measure, *data)
                      : slot.measure == Measure::kUpperTail ? Largest(add, *data)
                      : slot.measure == Measure::kLowerTail ? Largest(add, add.Add("Neg", {data}))
                                                            : add.Reduce("ReduceL1", add.Add("Sign", {data}), 0, false);
      names.push_back(result.name());
    }
    Json& row = statistics.emplace_back();
    row["probes"] = std::move(names);
    row["combine"] = CombinationOf(slot.measure);
    row["offset"] = slot.offset;
    row["length"] = slot.length();
  }
  return statistics;
}

void Calibration::Adopt(const Tensor& numbers) {
  if (numbers.type() != kFloat32 || numbers.element_count() != length_) {
    Refuse(Code::kBadArgument, "The statistics were measured on another model, or for another mode: they hold ",
           Counted(numbers.element_count(), "number"), ", and this one needs ", length_, " of float32.");
  }
  numbers_ = numbers;
}

std::vector<float> Calibration::Read(size_t index) const {
  const Slot& slot = slots_[index];
  std::vector<float> numbers = FloatsOf(*numbers_, slot.offset, static_cast<size_t>(slot.length()));
  if (!std::all_of(numbers.begin(), numbers.end(), [](float number) { return std::isfinite(number); })) {
    Refuse(Code::kBadValue, "On the samples, ", Quoted(slot.values.front()->name()),
           " holds NaN, infinity or numbers too large to measure. Keep the nodes that read it in float.");
  }
  return numbers;
}

std::vector<float> Calibration::OfGroup(size_t group, Measure measure) const {
  const auto slot = group_slots_.find({group, measure});
  if (!numbers_ || slot == group_slots_.end() || Read(group_slots_.at({group, Measure::kRows})).front() == 0) return {};
  return Read(slot->second);
}

std::vector<float> Calibration::OfValue(const Value& value, Measure measure) const {
  const auto slot = value_slots_.find({&value, measure});
  if (!numbers_ || slot == value_slots_.end() || Read(value_slots_.at({&value, Measure::kNonZeros})).front() == 0)
    return {};
  return Read(slot->second);
}

}  // namespace onnxsmith
