#include "edits/lower/folded_values.h"

#include <algorithm>

#include "edits/common/listed_initializers.h"
#include "edits/common/wiring.h"
#include "graph/constants.h"

namespace onnxsmith::lower {

AxisGroups::AxisGroups(const std::vector<int64_t>& kinds) {
  for (const int64_t kind : kinds) {
    if (kind != kIdle && (kinds_.empty() || kinds_.back() != kind)) kinds_.push_back(kind);
    groups_.push_back(std::max<int64_t>(std::ssize(kinds_) - 1, 0));
  }
  if (kinds_.empty()) kinds_.push_back(kIdle);
}

Dims AxisGroups::SizesOf(const Dims& dims) const {
  if (dims.size() > groups_.size()) Refuse(Code::kUnsupported, "The ranks do not agree.");
  Dims sizes(size(), 1);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    Dim& size = sizes[static_cast<size_t>(groups_[groups_.size() - dims.size() + axis])];
    size = size * dims[axis];
  }
  return sizes;
}

Dims FoldedValues::DimsOf(const Value* value) const {
  std::optional<Dims> dims = value != nullptr ? shapes_->DimsOf(*value) : std::nullopt;
  if (!dims) Refuse(Code::kUnsupported, "A rank is unknown.");
  return std::move(*dims);
}

Value& FoldedValues::HolderOf(Value& value) const {
  const auto found = holders_.find(&value);
  return found != holders_.end() ? *found->second : value;
}

Value& FoldedValues::List(const Dims& sizes) {
  if (!std::all_of(sizes.begin(), sizes.end(), [this](const Dim& size) { return sizes_->CanBuild(size); }))
    Refuse(Code::kUnsupported, "A size does not follow from those of the inputs.");
  return sizes_->BuildList(sizes);
}

Value& FoldedValues::Reshape(NodeBuilder& builder, Value& holder, const Dims& dims) {
  Shape target;
  for (const Dim& dim : dims) target.push_back(dim.constant().value_or(-1));
  const bool has_zero = std::count(target.begin(), target.end(), 0) > 0;
  if (has_zero && builder.graph().Opset() < 14) Refuse(Code::kUnsupported, "A Reshape cannot ask for the size 0.");
  if (!has_zero && std::count(target.begin(), target.end(), -1) <= 1) return builder.Reshape(holder, target);
  return builder.ReshapeExactly(holder, List(dims));
}

Value& FoldedValues::View(NodeBuilder& builder, Value& value, const Dims& dims) {
  if (dims.size() > max_rank_) Refuse(Code::kUnsupported, "It tells too many axes apart.");
  Value& holder = HolderOf(value);
  if (shapes_->DimsOf(holder) == dims) return holder;
  const std::optional<Tensor> constant = MayBeFed(holder) ? std::nullopt : ConstantOf(&holder);
  const std::optional<Shape> shape = ConstantsOf(dims);
  if (constant && shape && ElementCount(*shape) == constant->element_count())
    return AddConstant(holder.graph(), holder.name(), constant->WithShape(*shape));
  return Reshape(builder, holder, dims);
}

Value& FoldedValues::AnyView(NodeBuilder& builder, Value& value) {
  Value& holder = HolderOf(value);
  const std::optional<Dims> dims = shapes_->DimsOf(holder);
  if (!dims || dims->size() <= max_rank_) return holder;
  return View(builder, value, {Product(*dims)});
}

void FoldedValues::Define(NodeBuilder& builder, Value& value, Value& holder) {
  const Dims dims = DimsOf(&value);
  if (dims.size() <= max_rank_) {
    Value& source = HolderOf(holder);
    const bool has_shape = shapes_->DimsOf(source) == dims;
    return HandOver(has_shape ? builder.Add("Identity", {&source}) : Reshape(builder, source, dims), value);
  }
  if (value.is_output()) Refuse(Code::kUnsupported, "An output keeps its shape.");
  holders_[&value] = &HolderOf(holder);
}

void FoldedValues::DefineResults(Node& node) {
  const std::vector<Value*> results = node.outputs();
  for (size_t index = 0; index < results.size(); ++index) {
    if (results[index] != nullptr) node.SetOutput(index, &node.graph().NewValue(results[index]->name() + "_folded"));
  }
  NodeBuilder builder(node.graph(), node.next(), StemOf(node));
  for (size_t index = 0; index < results.size(); ++index) {
    if (results[index] != nullptr && results[index]->is_read()) Define(builder, *results[index], *node.output(index));
  }
}

}  // namespace onnxsmith::lower
