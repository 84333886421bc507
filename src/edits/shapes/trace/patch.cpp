#include "edits/shapes/trace/patch.h"

#include <algorithm>

#include "edits/shapes/trace/size_builder.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "graph/schemas.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

class Patcher {
 public:
  Patcher(Model& model, const Variables& sizes) : sizes_(sizes), builder_(model) {}

  void Apply(const Patch& patch) {
    node_ = patch.node;
    subject_ = Describe(*node_);
    if (!patch.op_type.empty()) ReplaceOperator(patch.op_type);
    for (const auto& [index, input] : patch.inputs) WidenInput(index, input);
    if (patch.exchange) Exchange(patch.data_dims.value(), *patch.exchange);
    for (const auto& [index, list] : patch.lists) RewriteList(patch, index, list);
  }

  std::vector<std::string> Finish() {
    std::sort(replaced_.begin(), replaced_.end(), [](const Value* a, const Value* b) { return a->id() < b->id(); });
    replaced_.erase(std::unique(replaced_.begin(), replaced_.end()), replaced_.end());
    RemoveIfUnread(replaced_);
    return std::move(notes_);
  }

 private:
  Value& Add(std::string op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes = {}) {
    if (FindSchema(op_type, "", node_->graph().Opset()) == nullptr) RefuseOldOpset(Text("a ", op_type, " node"));
    std::string name = Text(node_->name().empty() ? node_->op_type() : node_->name(), '_', op_type);
    return *node_->graph()
                .AddNode({.op_type = std::move(op_type),
                          .inputs = std::move(inputs),
                          .attributes = std::move(attributes),
                          .name = std::move(name)},
                         node_)
                .output();
  }

  [[noreturn]] void RefuseOldOpset(std::string_view need) const {
    Refuse(Code::kUnsupported, subject_, " would need ", need, ", which opset ", node_->graph().Opset(),
           " does not have. Raise the opset with convertOpset first.");
  }

  void Replace(size_t index, Value& value) {
    if (node_->input(index) != nullptr) replaced_.push_back(node_->input(index));
    node_->SetInput(index, &value);
  }

  void ReplaceOperator(const std::string& op_type) {
    for (size_t i = 1; i < node_->inputs().size(); ++i) {
      if (node_->input(i) != nullptr) replaced_.push_back(node_->input(i));
    }
    node_->SetInputs({node_->input(0)});
    while (!node_->attributes().empty()) node_->RemoveAttribute(std::string(node_->attributes().back().name()));
    node_->SetOpType(op_type);
    notes_.push_back(Text("Turned ", subject_, " into ", op_type, "."));
  }

  // A size that no input of the model tells is read from `source`, whose elements or sizes are `known`.
  Value& ListValue(const Dims& list, Value* source = nullptr, const Dims& known = {}, bool source_is_list = false) {
    if (std::all_of(list.begin(), list.end(), [this](const Dim& size) { return builder_.CanBuild(size); }))
      return builder_.BuildList(list);
    Value* elements = source == nullptr || source_is_list ? source : &Add("Shape", {source});
    std::vector<Value*> parts;
    for (const Dim& size : list) {
      const auto place = std::find(known.begin(), known.end(), size);
      if (!builder_.CanBuild(size) && (place == known.end() || elements == nullptr)) {
        Refuse(Code::kUnsupported, subject_, " would need a size that cannot be computed from the model's inputs.");
      }
      parts.push_back(builder_.CanBuild(size) ? &builder_.Build(size)
                                              : &Add("Gather", {elements, &builder_.Build(place - known.begin())}));
    }
    return Add("Concat", parts, {IntAttribute("axis", 0)});
  }

  // Says as much as can be said with -1 and 0, so that the target stays a constant.
  static std::optional<Dims> ConstantTarget(const Dims& input, const Dims& result) {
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

  Value& Reshaped(Value& value, const Dims& from, const Dims& to) {
    return Add("Reshape", {&value, &ListValue(ConstantTarget(from, to).value_or(to), &value, from)});
  }

  Value& Typed(Value& value, ElementType type) {
    return type == kInt64 ? value : Add("Cast", {&value}, {IntAttribute("to", type)});
  }

  Value& Scalar(const Dim& size) {
    if (const auto number = size.constant())
      return AddConstant(node_->graph(), "size", Tensor::FromInts(kInt64, {}, std::vector{*number}));
    return Add("Squeeze", {&ListValue({size})});
  }

  Value& WithOffsets(Value& value, ElementType type, size_t rank, const Widening& widening) {
    const Dims step = sizes_.New(widening.step);
    Value* base = &value;
    if (widening.normalizes && !node_->Is("Gather")) {
      Dims keep;
      for (const Dim& column : step) keep.emplace_back(column == 0 ? 1 : 0);
      base = &Add("Mul", {base, &ListValue(keep)});
    } else if (widening.normalizes) {
      base = &Add("Mod", {base, &Typed(ListValue(step), type)});
    }
    Dims column(rank - widening.axis, 1);
    column[0] = -1;
    Value* offsets = &Add("Range", {&Scalar(0), &Scalar(sizes_.New(Product(widening.factors))), &Scalar(1)});
    if (column.size() > 1) offsets = &Add("Reshape", {offsets, &ListValue(column)});
    if (step != Dims{1}) offsets = &Add("Mul", {offsets, &ListValue(step)});
    return Add("Add", {base, &Typed(*offsets, type)});
  }

  Value& Broadened(Value& value, const Dims& dims, const Widening& widening) {
    Dims view = sizes_.New(widening.view);
    Dims factors = sizes_.New(widening.factors);
    if (Product(view) == 1) {
      factors = {Product(factors)};
      view = {1};
    }
    const auto with_axis = [&widening](Dims all, const Dims& middle) {
      all.insert(all.erase(all.begin() + static_cast<int>(widening.axis)), middle.begin(), middle.end());
      return all;
    };
    Dims repeats = factors;
    for (size_t i = 0; i < view.size(); ++i) {
      if (view[i] != 1) repeats[i] = 1;
    }
    Value& split = view.size() > 1 ? Reshaped(value, dims, with_axis(dims, view)) : value;
    Value& wide = Add(node_->graph().Opset() >= 8 ? "Expand" : "Tile",
                      {&split, &ListValue(with_axis(Dims(dims.size(), 1), repeats))});
    return view.size() > 1 ? Reshaped(wide, with_axis(dims, factors), with_axis(dims, {Product(factors)})) : wide;
  }

  void WidenInput(size_t index, const InputPatch& input) {
    const std::string name = node_->input(index)->name();
    Value* value = input.source ? &AddConstant(node_->graph(), name, *input.source) : node_->input(index);
    Dims dims = sizes_.New(input.dims);
    bool counts = false;
    for (const Widening& widening : input.widenings) {
      counts = counts || !widening.step.empty();
      value = widening.step.empty() ? &Broadened(*value, dims, widening)
                                    : &WithOffsets(*value, input.type, dims.size(), widening);
      dims[widening.axis] = sizes_.New(Product(widening.factors));
    }
    Replace(index, *value);
    notes_.push_back(Text(counts ? "Extended the indices " : "Broadcast ", Quoted(name), " to ", DimsText(dims),
                          " for ", subject_, "."));
  }

  void Exchange(const Dims& dims, const Dims& view) {
    Value& split = Reshaped(*node_->input(0), sizes_.New(dims), sizes_.New(view));
    node_->SetInput(0, &Add("Transpose", {&split}, {IntsAttribute("perm", std::vector<int64_t>{0, 2, 1, 3})}));
    notes_.push_back(Text("Put a Transpose before ", subject_, ", which moved the batch axis while its size was 1."));
  }

  void RewriteList(const Patch& patch, size_t index, const ListPatch& list) {
    Dims entries = sizes_.New(list.after);
    if (node_->Is("Reshape") && patch.data_dims && patch.result_dims && !ConstantsOf(entries)) {
      if (const auto target =
              ConstantTarget(patch.exchange ? Dims() : sizes_.New(*patch.data_dims), sizes_.New(*patch.result_dims))) {
        entries = *target;
        if (std::count(entries.begin(), entries.end(), Dim(0)) > 0) node_->RemoveAttribute("allowzero");
      }
    }
    const auto numbers = ConstantsOf(entries);
    const auto old_constant = ConstantOf(node_->input(index));
    if (old_constant && entries == list.before) return;
    const onnx::OpSchema* schema = SchemaOf(*node_);
    if (schema != nullptr && schema->attributes().contains(list.attribute)) {
      if (!numbers) RefuseOldOpset(Text("its ", list.attribute, " as an input"));
      node_->SetAttribute(IntsAttribute(list.attribute, *numbers));
    } else {
      SetListInput(index, entries, sizes_.New(list.before), old_constant.has_value());
    }
    Dims before;
    for (const Dim& entry : list.before) before.push_back(sizes_.Old(entry));
    const std::string_view what = !list.attribute.empty() ? std::string_view(list.attribute)
                                  : node_->Is("Tile")     ? "repeats"
                                  : node_->Is("Range")    ? "limit"
                                                          : "shape";
    notes_.push_back(Text("Set the ", what, " of ", subject_, " to ", DimsText(entries),
                          before.empty() ? "" : Text(" (was ", DimsText(before), ")"), "."));
  }

  void SetListInput(size_t index, const Dims& entries, const Dims& before, bool was_constant) {
    const auto numbers = ConstantsOf(entries);
    if (node_->Is("Range")) return Replace(index, Scalar(entries.at(0)));
    if (numbers && was_constant) {
      SetConstantInput(*node_, index, Tensor::Int64List(*numbers));
    } else {
      Replace(index, ListValue(entries, node_->input(index), before, true));
    }
    // The lists of a Slice may be int32, and must all have one type.
    for (size_t other = 1; node_->Is("Slice") && other < node_->inputs().size(); ++other) {
      const auto tensor = ConstantOf(node_->input(other));
      if (tensor && tensor->type() == kInt32) SetConstantInput(*node_, other, Tensor::Int64List(tensor->Ints()));
    }
  }

  const Variables& sizes_;
  SizeBuilder builder_;
  Node* node_ = nullptr;
  std::string subject_;
  std::vector<Value*> replaced_;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> ApplyPatches(Model& model, const Variables& sizes, const std::vector<Patch>& patches) {
  Patcher patcher(model, sizes);
  for (const Patch& patch : patches) patcher.Apply(patch);
  return patcher.Finish();
}

}  // namespace onnxsmith
