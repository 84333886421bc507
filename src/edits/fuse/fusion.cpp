#include "edits/fuse/fusion.h"

#include "operators/traits.h"

namespace onnxsmith {

Node& Fusion::Add(NodeBuilder& add, std::string_view name, std::vector<Value*> inputs,
                  std::vector<Attribute> attributes) {
  const bool is_runtimes = name.starts_with("ms:");
  if (is_runtimes) name.remove_prefix(3);
  ++report->counts[std::string(name)];
  while (inputs.back() == nullptr) inputs.pop_back();
  return *(is_runtimes ? add.AddForRuntime(name, std::move(inputs), std::move(attributes))
                       : add.Add(name, std::move(inputs), std::move(attributes)))
              .producer();
}

Value& Fusion::SizeOf(NodeBuilder& add, Value& value, int64_t axis) {
  const Dim size = DimAt(shapes.DimsOf(value), axis).value();
  if (const auto number = size.constant()) return List(add, {*number});
  auto& known = sizes_[&add.graph()];
  // Blocks are fused in running order, so a size that is known was made earlier.
  for (const auto& [other, list] : known) {
    if (other == size && list->is_defined()) return *list;
  }
  return *known
              .emplace_back(size,
                            &add.Add("Shape", {&value}, {IntAttribute("start", axis), IntAttribute("end", axis + 1)}))
              .second;
}

Value& List(NodeBuilder& add, const Shape& numbers) { return add.Constant("list", Tensor::Int64List(numbers)); }

void AnswerShapeReaders(NodeBuilder& add, Value& value, Value& shape) {
  for (Node* reader : value.Consumers()) {
    if (MadeBy(reader->output(), "Shape") == nullptr) continue;
    Value& first = List(add, {reader->Int("start", 0)});
    Value& end = List(add, {reader->Int("end", INT64_MAX)});
    for (const char* name : {"start", "end"}) {
      if (reader->attribute(name) != nullptr) reader->RemoveAttribute(name);
    }
    reader->SetOpType("Slice");
    reader->SetInputs({&shape, &first, &end});
  }
}

}  // namespace onnxsmith
