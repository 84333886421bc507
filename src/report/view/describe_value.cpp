// All that the inspector shows of a value, and a constant's elements a page at a time.
#include <algorithm>

#include "analysis/shapes.h"
#include "graph/constants.h"
#include "graph/types.h"
#include "operation/selection.h"
#include "report/view/view_support.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kMostEditableElements = 1024;
constexpr size_t kMostListedConsumers = 200;

// As setConstant reads it back.
std::string ElementText(ElementType type, const Json& element) {
  if (type == kString) return DumpJson(element);
  if (element.is_string()) return element.get<std::string>();
  if (element.is_number_float()) return Text(element.get<double>());
  if (!element.is_array()) return DumpJson(element);
  const std::string imaginary = ElementText(type, element[1]);
  return Text(ElementText(type, element[0]), imaginary.starts_with('-') ? "" : "+", imaginary, "j");
}

std::vector<std::string> ElementTexts(const Tensor& tensor, uint64_t first, uint64_t count) {
  std::vector<std::string> texts;
  for (const Json& element : ElementsToJson(tensor, first, static_cast<size_t>(count))) {
    texts.push_back(ElementText(tensor.type(), element));
  }
  return texts;
}

// Nested by shape, with each innermost list on a line.
std::string NestedText(const Tensor& tensor) {
  std::vector<std::string> texts = ElementTexts(tensor, 0, tensor.element_count());
  if (texts.empty()) return "[]";
  for (size_t axis = tensor.rank(); axis-- > 0;) {
    const auto size = static_cast<size_t>(tensor.shape()[axis]);
    const std::string separator = axis + 1 == tensor.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
    std::vector<std::string> lists;
    for (size_t first = 0; first < texts.size(); first += size) {
      lists.push_back("[" + Join(std::span(texts).subspan(first, size), separator) + "]");
    }
    texts = std::move(lists);
  }
  return texts[0];
}

Json ConstantDetails(const Tensor& tensor) {
  Json details;
  details["elementCount"] = tensor.element_count();
  details["byteSize"] = tensor.byte_size();
  if (tensor.data_file() != nullptr) details["dataFile"] = tensor.data_file()->location;
  if (!tensor.readable()) {
    details["defect"] = tensor.Defect();
  } else if (tensor.element_count() <= kMostEditableElements) {
    details["text"] = NestedText(tensor);
  }
  return details;
}

void DescribeValue(Call& call) {
  const Value& value = ViewedValue(call);
  const onnx::TypeProto type = Shapes(call.model()).TypeOf(value);
  const std::optional<Tensor> constant = ConstantOf(&value);
  Json& result = call.result();
  result["name"] = value.name();
  result["graph"] = value.graph().id();
  result["scope"] = ReferenceTo(value.graph());
  result["inMainGraph"] = value.graph().is_main();
  result["type"] = TypeText(type);
  result["dtype"] = NameOf(ElementTypeOf(type));
  result["shape"] = DimsToJson(type);
  result["isInput"] = value.is_input() && !constant;
  result["isOutput"] = value.is_output();
  if (value.producer() != nullptr) result["producer"] = NodeLink(*value.producer());
  const std::vector<Node*> consumers = value.Consumers();
  result["consumerCount"] = consumers.size();
  result["consumers"] = Json::array();
  for (size_t index = 0; index < std::min(consumers.size(), kMostListedConsumers); ++index) {
    result["consumers"].push_back(NodeLink(*consumers[index]));
  }
  if (constant) result["constant"] = ConstantDetails(*constant);
}

void ConstantPage(Call& call) {
  const std::optional<Tensor> tensor = ConstantOf(&ViewedValue(call));
  if (!tensor) Refuse(Code::kBadArgument, Quoted(call.String("name")), " is not a constant.");
  const uint64_t first = std::min(static_cast<uint64_t>(call.Integer("first")), tensor->element_count());
  const uint64_t count = std::min(static_cast<uint64_t>(call.Integer("count")), kMostEditableElements);
  call.result()["first"] = first;
  call.result()["elements"] = ElementTexts(*tensor, first, std::min(count, tensor->element_count() - first));
}

const Registration kDescribeValue(ViewQuery("describeValue", "A value, for the inspector.",
                                            {GraphIdParameter(), Required("name", Kind::kString, "The value.")},
                                            DescribeValue));

const Registration kConstantPage(ViewQuery("constantPage", "Some elements of a constant, as text.",
                                           {GraphIdParameter(), Required("name", Kind::kString, "The constant."),
                                            Required("first", Kind::kInteger, "The flat index of the first."),
                                            Required("count", Kind::kInteger, "How many.")},
                                           ConstantPage));

}  // namespace
}  // namespace onnxsmith
