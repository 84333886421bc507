#include "edits/shapes/patch/builder.h"

#include <algorithm>
#include <numeric>

#include "edits/shapes/patch/folder.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "graph/schemas.h"
#include "support/error.h"

namespace onnxsmith::tracing {

std::optional<Dims> ConstantTarget(const Dims& input, const Dims& result) {
  if (std::count(result.begin(), result.end(), Dim(0)) > 0) return std::nullopt;
  const auto is_open = [](const Dim& size) { return !size.constant(); };
  Dims target = result;
  for (size_t axis = 0; axis < std::min(input.size(), target.size()); ++axis) {
    if (std::count_if(target.begin(), target.end(), is_open) > 1 && is_open(target[axis]) &&
        target[axis] == input[axis])
      target[axis] = 0;
  }
  if (std::count_if(target.begin(), target.end(), is_open) > 1) return std::nullopt;
  std::replace_if(target.begin(), target.end(), is_open, Dim(-1));
  return target;
}

Value& Builder::Add(std::string op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes) {
  if (FindSchema(op_type, "", opset()) == nullptr) RefuseOldOpset(Text("a ", op_type, " node"));
  std::string name = Text(node_->name().empty() ? node_->op_type() : node_->name(), '_', op_type);
  NewNode description = {std::move(op_type), std::move(inputs), std::move(attributes), std::move(name)};
  return *node_->graph().AddNode(std::move(description), node_).output();
}

Value& Builder::Constant(Tensor tensor, std::string_view stem) {
  return AddConstant(node_->graph(), stem, std::move(tensor));
}

Value& Builder::List(const Dims& list, Value* source, const Dims& known, bool source_is_list) {
  const Dims sizes = sizes_.New(list);
  const auto buildable = [this](const Dim& size) { return size_builder_.CanBuild(size); };
  if (std::all_of(sizes.begin(), sizes.end(), buildable)) return size_builder_.BuildList(sizes);
  const Dims places = sizes_.New(known);
  Value* elements = source == nullptr || source_is_list ? source : &Add("Shape", {source});
  std::vector<Value*> parts;
  for (const Dim& size : sizes) {
    const auto place = std::find(places.begin(), places.end(), size);
    if (!buildable(size) && (place == places.end() || elements == nullptr)) {
      Refuse(Code::kUnsupported, Describe(*node_),
             " would need a size that cannot be computed from the model's inputs.");
    }
    parts.push_back(buildable(size) ? &size_builder_.Build(size)
                                    : &Add("Gather", {elements, &size_builder_.Build(place - places.begin())}));
  }
  return Add("Concat", parts, {IntAttribute("axis", 0)});
}

Value& Builder::Size(const Dim& size) {
  if (const auto number = sizes_.New(size).constant())
    return Constant(Tensor::FromInts(kInt64, {}, std::vector{*number}), "size");
  return Add("Squeeze", {&List({size})});
}

Value& Builder::Number(const Quantity& quantity, ElementType type) {
  if (const auto number = quantity.New(sizes_).number()) return Constant(Tensor::Scalar(type, *number), "number");
  if (opset() < 7) RefuseOldOpset("operands that broadcast");
  const auto curved = [&](const Dim& size) -> Value& {
    Value& value = Typed(Size(size), kInt64, type);
    if (quantity.curve == Quantity::Curve::kNone) return value;
    return Add(quantity.curve == Quantity::Curve::kSqrt ? "Sqrt" : "Log", {&value});
  };
  Value* result = quantity.above != 1 ? &curved(quantity.above) : nullptr;
  if (result == nullptr || quantity.times != 1) {
    Value& times = Constant(Tensor::Scalar(type, quantity.times), "number");
    result = result != nullptr ? &Add("Mul", {result, &times}) : &times;
  }
  return quantity.below != 1 ? Add("Div", {result, &curved(quantity.below)}) : *result;
}

Value& Builder::Count(const Dim& size) {
  constexpr int64_t kLongestWrittenCount = 1 << 20;
  if (opset() >= 11) return Add("Range", {&Size(0), &Size(size), &Size(1)});
  if (const auto count = sizes_.New(size).constant(); count && *count <= kLongestWrittenCount) {
    std::vector<int64_t> numbers(static_cast<size_t>(*count));
    std::iota(numbers.begin(), numbers.end(), 0);
    return Constant(Tensor::Int64List(numbers), "positions");
  }
  const Tensor one = Tensor::Scalar(kFloat32, 1).WithShape({1});
  Value& ones = Add("ConstantOfShape", {&List({size})}, {TensorAttribute("value", one)});
  return Add("Reshape", {&Add("NonZero", {&ones}), &List({size})});
}

Value& Builder::Typed(Value& value, ElementType from, ElementType to) {
  return from == to ? value : Add("Cast", {&value}, {IntAttribute("to", to)});
}

Value& Builder::Reshaped(Value& value, const Dims& from, const Dims& to) {
  if (from == to) return value;
  return Add("Reshape", {&value, &List(ConstantTarget(sizes_.New(from), sizes_.New(to)).value_or(to), &value, from)});
}

Value& Builder::Spread(Value& value, const Dims& from, const Dims& to) {
  if (from == to) return value;
  Dims repeats = to;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1) repeats[axis] = 1;
  }
  return Add(opset() >= 8 ? "Expand" : "Tile", {&value, &List(repeats)});
}

Value& Builder::Folded(Value& value) {
  const std::optional<Tensor> tensor = value.producer() != nullptr ? Folder().Of(&value) : std::nullopt;
  if (!tensor) return value;
  replaced_.push_back(&value);
  return Constant(*tensor, Text(node_->name().empty() ? node_->op_type() : node_->name(), "_resized"));
}

Value& Builder::Transposed(Value& value, const std::vector<int64_t>& perm) {
  return std::is_sorted(perm.begin(), perm.end()) ? value : Add("Transpose", {&value}, {IntsAttribute("perm", perm)});
}

void Builder::Replace(size_t index, Value& value) {
  if (node_->input(index) != nullptr) replaced_.push_back(node_->input(index));
  node_->SetInput(index, &value);
  // The declared inputs of a Loop's or a Scan's body follow from it.
  if (value.producer() != nullptr) value.MarkStale();
}

void Builder::ReplaceOperator(const std::string& op_type) {
  for (size_t i = 1; i < node_->inputs().size(); ++i) {
    if (node_->input(i) != nullptr) replaced_.push_back(node_->input(i));
  }
  node_->SetInputs({node_->input(0)});
  while (!node_->attributes().empty()) node_->RemoveAttribute(std::string(node_->attributes().back().name()));
  node_->SetOpType(op_type);
}

void Builder::RefuseOldOpset(std::string_view need) const {
  Refuse(Code::kUnsupported, Describe(*node_), " would need ", need, ", which opset ", opset(),
         " does not have. Raise the opset with convertOpset first.");
}

void Builder::Finish() {
  std::sort(replaced_.begin(), replaced_.end(), [](const Value* a, const Value* b) { return a->id() < b->id(); });
  replaced_.erase(std::unique(replaced_.begin(), replaced_.end()), replaced_.end());
  RemoveIfUnread(replaced_);
}

}  // namespace onnxsmith::tracing
