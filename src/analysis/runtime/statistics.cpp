#include "analysis/runtime/statistics.h"

#include <array>
#include <limits>

#include "support/error.h"

namespace onnxsmith {
namespace {

Value& NegatedMinimum(ProbeBuilder& builder, Value& flat) {
  return builder.Add("Neg", {&builder.Add("ReduceMin", {&flat})});
}

Value& AsNumber(ProbeBuilder& builder, Value& condition) {
  return builder.Add("Cast", {&condition}, {IntAttribute("to", kFloat32)});
}

// The greatest element, the least one negated, the least non-zero magnitude negated, and 1 if there is a NaN. The first
// three mean nothing if there is.
std::vector<Value*> BuildRange(ProbeBuilder& builder, Value& value) {
  Value& flat = builder.Flat(value);
  Value& sizes = builder.Add("Abs", {&flat});
  // ONNX Runtime's Where is several times slower than arithmetic. This lifts each zero to the greatest float.
  Value& is_zero = builder.Add("Less", {&sizes, &builder.Number(std::numeric_limits<float>::denorm_min())});
  Value& lift = builder.Add("Mul", {&AsNumber(builder, is_zero), &builder.Number(std::numeric_limits<float>::max())});
  // A maximum may lose a NaN, and a sum cannot. IsNaN came only with opset 9.
  Value& is_number = builder.Add("Greater", {&builder.Add("ReduceSum", {&sizes}), &builder.Number(-1)});
  return {&builder.Add("ReduceMax", {&flat}), &NegatedMinimum(builder, flat),
          &NegatedMinimum(builder, builder.Add("Add", {&sizes, &lift})),
          &AsNumber(builder, builder.Add("Not", {&is_number}))};
}

constexpr auto kStatistics = std::to_array<Statistic>({{"range", 4, BuildRange}});

}  // namespace

Value& ProbeBuilder::Add(std::string_view op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes) {
  NewNode node{.op_type = std::string(op_type),
               .inputs = std::move(inputs),
               .attributes = std::move(attributes),
               .name = "probe"};
  return *graph_->AddNode(std::move(node), nullptr).output();
}

Value& ProbeBuilder::Constant(Tensor tensor) {
  return Add("Constant", {}, {TensorAttribute("value", std::move(tensor))});
}

Value& ProbeBuilder::Number(float number) {
  Value*& constant = numbers_[number];
  if (constant == nullptr) constant = &Constant(Tensor::Scalar(kFloat32, number));
  return *constant;
}

Value& ProbeBuilder::Flat(Value& value) {
  if (flat_shape_ == nullptr) flat_shape_ = &Constant(Tensor::Int64List(std::array<int64_t, 1>{-1}));
  return Add("Reshape", {&value, flat_shape_});
}

Value& ProbeBuilder::Concat(std::vector<Value*> parts) {
  return Add("Concat", std::move(parts), {IntAttribute("axis", 0)});
}

const Statistic& FindStatistic(std::string_view name) {
  for (const Statistic& statistic : kStatistics) {
    if (statistic.name == name) return statistic;
  }
  Refuse(Code::kBadArgument, "There is no statistic called ", Quoted(name), ".");
}

}  // namespace onnxsmith
