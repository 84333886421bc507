#include "edits/common/size_builder.h"

#include <algorithm>

#include "graph/constants.h"

namespace onnxsmith {

SizeBuilder::SizeBuilder(Model& model) : graph_(&model.graph()) {}

std::optional<std::pair<Value*, int64_t>> SizeBuilder::FindSymbol(const std::string& name) const {
  for (const Port& port : graph_->inputs()) {
    const auto& dims = port.info->type().tensor_type().shape().dim();
    for (int axis = 0; axis < dims.size() && !port.value->is_initializer(); ++axis) {
      if (dims[axis].dim_param() == name) return std::pair(port.value, int64_t{axis});
    }
  }
  return std::nullopt;
}

bool SizeBuilder::CanBuild(const Dim& size) const {
  const std::vector<std::string> names = size.Symbols();
  return size.is_expressible() && std::all_of(names.begin(), names.end(),
                                              [this](const std::string& name) { return FindSymbol(name).has_value(); });
}

Value& SizeBuilder::Add(std::string op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes) {
  std::string name = "size_" + op_type;
  Node* before = last_added_ != nullptr ? last_added_->next() : graph_->first_node();
  last_added_ = &graph_->AddNode({.op_type = std::move(op_type),
                                  .inputs = std::move(inputs),
                                  .attributes = std::move(attributes),
                                  .name = std::move(name)},
                                 before);
  return *last_added_->output();
}

Value& SizeBuilder::BuildFactor(const Dim::Factor& factor) {
  if (factor.operands.empty()) {
    const auto [input, axis] = FindSymbol(factor.name).value();
    Value& shape = Add("Shape", {input});
    return Add("Gather", {&shape, &Build(axis)});
  }
  if (factor.name == "min") return Add("ReduceMin", {&BuildList(factor.operands)});
  return Add("Div", {&Build(factor.operands[0]), &Build(factor.operands[1])});
}

Value& SizeBuilder::Build(const Dim& size) { return BuildList({size}); }

Value& SizeBuilder::BuildList(const Dims& sizes) {
  for (const auto& [known, value] : built_) {
    if (known == sizes) return *value;
  }
  Value* result = nullptr;
  if (const auto numbers = ConstantsOf(sizes)) {
    result = &AddConstant(*graph_, "sizes", Tensor::Int64List(*numbers));
  } else if (sizes.size() > 1) {
    std::vector<Value*> parts;
    for (const Dim& size : sizes) parts.push_back(&Build(size));
    result = &Add("Concat", parts, {IntAttribute("axis", 0)});
  } else if (const std::vector<Dims> terms = sizes[0].Terms(); terms.size() > 1 || terms[0].size() > 1) {
    for (const Dims& term : terms) {
      Value* product = &Build(term[0]);
      for (size_t i = 1; i < term.size(); ++i) product = &Add("Mul", {product, &Build(term[i])});
      result = result == nullptr ? product : &Add("Add", {result, product});
    }
  } else {
    result = &BuildFactor(sizes[0].AsFactor());
  }
  built_.emplace_back(sizes, result);
  return *result;
}

}  // namespace onnxsmith
