#include "tensorflow/builder.h"

#include <algorithm>

#include "analysis/evaluate/evaluate.h"
#include "graph/constants.h"
#include "support/error.h"
#include "tensor/transforms.h"
#include "tensorflow/names.h"

namespace onnxsmith::tensorflow {
namespace {

Attribute AttributeFromSetting(const Setting& setting) {
  switch (setting.type) {
    case onnx::AttributeProto::INT:
      return IntAttribute(setting.name, setting.integer);
    case onnx::AttributeProto::FLOAT:
      return FloatAttribute(setting.name, setting.number);
    case onnx::AttributeProto::STRING:
      return StringAttribute(setting.name, setting.text);
    default:
      return IntsAttribute(setting.name, setting.list);
  }
}

}  // namespace

Value* Builder::Op(std::string_view op_type, std::initializer_list<Value*> inputs, Settings settings) {
  return Op(op_type, inputs, settings, 1)[0];
}

Values Builder::Op(std::string_view op_type, const Values& inputs, Settings settings, size_t output_count) {
  NewNode description;
  description.op_type = op_type;
  description.inputs = inputs;
  description.name = Text(stem_, "/", op_type);
  description.output_count = output_count;
  for (const Setting& setting : settings) {
    if (setting.type == onnx::AttributeProto::INTS && setting.list.empty()) continue;
    description.attributes.push_back(AttributeFromSetting(setting));
  }
  Node& node = model_->graph().AddNode(std::move(description), nullptr);
  Values outputs = node.outputs();
  Fold(node);
  if (const std::string conflict = node.removed() ? "" : shapes_.ConflictOf(node); !conflict.empty()) {
    Refuse(Code::kShapeMismatch, "It cannot take the shapes that reach it: ", conflict,
           ". Check any shapes that you gave.");
  }
  return outputs;
}

void Builder::Fold(Node& node) {
  // These read no data, whatever its size.
  const bool relabels = IsAmong(node.op_type(), "Reshape Squeeze Unsqueeze");
  const uint64_t most_bytes = relabels ? UINT64_MAX : fold_bytes_;
  std::vector<std::optional<Tensor>> inputs;
  uint64_t largest_input = 0;
  for (const Value* input : node.inputs()) {
    const std::optional<Tensor>& tensor = inputs.emplace_back(ConstantOf(input));
    if (input == nullptr) continue;
    if (!tensor || tensor->byte_size() > most_bytes) return;
    largest_input = std::max(largest_input, tensor->element_count());
  }
  const auto results = Evaluate(node, inputs, most_bytes);
  // A huge result of small inputs is cheaper to compute than to store.
  if (!results || (largest_input <= 1000 && results->at(0).element_count() >= 1'000'000)) return;
  const Values outputs = node.outputs();
  node.Remove();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& result = (*results)[i];
    // Computed now, or reading the end of a long chain would recurse through all of it.
    const bool lazy = relabels || result.type() == kString;
    DefineAsConstant(*outputs[i], lazy ? result : Tensor::FromBytes(result.type(), result.shape(), result.Bytes()));
  }
}

Value* Builder::Constant(Tensor tensor) {
  return &AddConstant(model_->graph(), stem_ + "/constant", std::move(tensor));
}

Value* Builder::List(const Ints& numbers) { return Constant(Tensor::Int64List(numbers)); }

Value* Builder::Single(int64_t number) { return List({number}); }

Value* Builder::ScalarLike(const Value* like, double number) {
  const ElementType type = TypeOf(like);
  if (!IsFloat(type) && !IsInteger(type) && type != kBool) {
    Refuse(Code::kUnsupported, "Its input has the type ", NameOf(type), ".");
  }
  return Constant(Tensor::Scalar(type, number));
}

Value* Builder::Cast(Value* value, ElementType type) {
  return TypeOf(value) == type ? value : Op("Cast", {value}, {{"to", int64_t{type}}});
}

Value* Builder::Reshape(Value* value, const Ints& shape) { return Op("Reshape", {value, List(shape)}); }

std::optional<Ints> Builder::ReshapeTarget(const Value& value, const Ints& perm) {
  const std::optional<Dims> dims = shapes_.DimsOf(value);
  if (!dims) return std::nullopt;
  Ints target;
  int64_t last_long_axis = -1;
  for (const int64_t axis : perm) {
    const std::optional<int64_t> size = (*dims)[static_cast<size_t>(axis)].constant();
    if (size == 0 || (size != 1 && axis < last_long_axis)) return std::nullopt;
    if (size != 1) last_long_axis = axis;
    target.push_back(size.value_or(axis == std::ssize(target) ? 0 : -1));
  }
  if (std::count(target.begin(), target.end(), -1) > 1) return std::nullopt;
  return target;
}

Value* Builder::Transpose(Value* value, const Ints& perm) {
  if (const auto dims = shapes_.DimsOf(*value); dims && dims->size() != perm.size()) {
    Refuse(Code::kShapeMismatch, "It needs an input of rank ", perm.size(), ", not ", dims->size(), ".");
  }
  if (std::is_sorted(perm.begin(), perm.end())) return value;
  Value*& made = transposed_[{value->id(), perm}];
  if (made != nullptr) return made;
  if (const auto tensor = ConstantOf(value)) {
    made = Constant(TransposeTensor(*tensor, perm));
  } else if (const auto target = ReshapeTarget(*value, perm)) {
    made = Reshape(value, *target);
  } else {
    made = Op("Transpose", {value}, {{"perm", perm}});
  }
  return made;
}

Value* Builder::Concat(const Values& values, int64_t axis) {
  if (values.empty()) return List({});
  return values.size() == 1 ? values[0] : Op("Concat", values, {{"axis", axis}}, 1)[0];
}

Value* Builder::Pick(Value* value, const Ints& indices) {
  const std::optional<Dims> contents = shapes_.ContentsOf(*value);
  Ints picked;
  for (const int64_t index : indices) {
    if (!contents) break;
    if (index >= std::ssize(*contents)) Refuse(Code::kShapeMismatch, "A list among its inputs is too short.");
    if (const auto number = (*contents)[static_cast<size_t>(index)].constant()) picked.push_back(*number);
  }
  if (picked.size() == indices.size()) return List(picked);
  return Op("Gather", {Reshape(Cast(value, kInt64), {-1}), List(indices)});
}

std::optional<Tensor> Builder::Known(const Value* value) {
  if (auto tensor = ConstantOf(value)) return tensor;
  const ElementType type = TypeOf(value);
  if (type != kInt32 && type != kInt64) return std::nullopt;
  const std::optional<Dims> contents = shapes_.ContentsOf(*value);
  const std::optional<Shape> shape = shapes_.StaticShapeOf(*value);
  if (!contents || !shape || ElementCount(*shape) != contents->size()) return std::nullopt;
  Ints numbers;
  for (const Dim& element : *contents) {
    const std::optional<int64_t> number = element.constant();
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return Tensor::FromInts(type, *shape, numbers);
}

Tensor Builder::Require(const Value* value, std::string_view what) {
  std::optional<Tensor> tensor = Known(value);
  if (!tensor) Refuse(Code::kUnsupported, "Its ", what, " must be constant. Giving the inputs' shapes may make it so.");
  if (tensor->byte_size() > fold_bytes_) Refuse(Code::kLimit, "Its ", what, " is too large.");
  return *tensor;
}

Ints Builder::RequireInts(const Value* value, std::string_view what) { return Require(value, what).Ints(); }

int64_t Builder::RequireInt(const Value* value, std::string_view what) {
  const Ints numbers = RequireInts(value, what);
  if (numbers.size() != 1) Refuse(Code::kBadModel, "Its ", what, " must be one number.");
  return numbers[0];
}

}  // namespace onnxsmith::tensorflow
