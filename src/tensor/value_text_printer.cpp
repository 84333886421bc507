#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

Json NestElements(Json& flat, size_t& next, std::span<const int64_t> shape) {
  if (shape.empty()) return std::move(flat[next++]);
  Json rows = Json::array();
  for (int64_t row = 0; row < shape[0]; ++row) rows.push_back(NestElements(flat, next, shape.subspan(1)));
  return rows;
}

}  // namespace

double ShortestDecimal(ElementType type, double number) {
  if (type == kFloat64 || type == onnx::TensorProto::COMPLEX128 || !std::isfinite(number)) return number;
  // As a float32 for the narrow types too: their own shortest form (0.156 for 0.15625) misleads a reader.
  std::array<char, 32> digits{};
  std::to_chars(digits.data(), digits.data() + digits.size() - 1, static_cast<float>(number));
  const double shortest = std::strtod(digits.data(), nullptr);
  return static_cast<float>(shortest) == static_cast<float>(number) ? shortest : number;
}

Json ElementsToJson(const Tensor& tensor, uint64_t first, size_t count) {
  const ElementType type = tensor.type();
  Json elements = Json::array();
  if (type == kString) {
    const std::vector<std::string> strings = tensor.Strings();
    for (size_t index = 0; index < count; ++index) elements.push_back(strings.at(static_cast<size_t>(first) + index));
  } else if (IsComplex(type)) {
    const std::vector<double> parts = tensor.Doubles(first, count);
    for (size_t index = 0; index < parts.size(); index += 2) {
      elements.push_back(Json::array({ShortestDecimal(type, parts[index]), ShortestDecimal(type, parts[index + 1])}));
    }
  } else if (IsFloat(type)) {
    for (const double number : tensor.Doubles(first, count)) elements.push_back(ShortestDecimal(type, number));
  } else {
    for (const int64_t number : tensor.Ints(first, count)) {
      elements.push_back(type == kBool     ? Json(number != 0)
                         : type == kUint64 ? Json(static_cast<uint64_t>(number))
                                           : Json(number));
    }
  }
  return elements;
}

Json TensorToJson(const Tensor& tensor) {
  constexpr uint64_t kMostListed = uint64_t{1} << 25;
  if (tensor.type() != kString) tensor.Data();  // A defect is the better message.
  // An empty tensor still has a row for each index of the axes before its empty one.
  const auto empty_axis = std::find(tensor.shape().begin(), tensor.shape().end(), 0);
  if (ElementCount(std::span(tensor.shape().begin(), empty_axis)) > kMostListed) {
    Refuse(Code::kLimit, "Tensor ", Quoted(tensor.header().name()), " has over ", kMostListed,
           " elements, too many to list. Export it as .npy.");
  }
  Json flat = ElementsToJson(tensor, 0, static_cast<size_t>(tensor.element_count()));
  size_t next = 0;
  return NestElements(flat, next, tensor.shape());
}

}  // namespace onnxsmith
