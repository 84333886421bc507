#include "tensor/value_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "support/base64.h"
#include "support/digits.h"
#include "support/limits.h"
#include "tensor/element_codec.h"

namespace onnxsmith {
namespace {

struct WholeNumber {
  bool negative;
  uint64_t magnitude;
};

std::optional<double> NumberFromText(std::string_view text) {
  const std::string lower = Lowercase(Trim(text));
  if (lower == "true" || lower == "false") return lower == "true" ? 1 : 0;
  if (lower.starts_with("np.")) return NumberFromText(lower.substr(3));
  if (lower.starts_with("-np.")) return NumberFromText("-" + lower.substr(4));
  char* end = nullptr;
  const double number = std::strtod(lower.c_str(), &end);
  if (lower.empty() || end != lower.c_str() + lower.size()) return std::nullopt;
  // strtod gives infinity for 1e999 too.
  if (std::isinf(number) && lower.find("inf") == std::string::npos) return std::nullopt;
  return number;
}

std::optional<WholeNumber> AsWholeNumber(const Json& value) {
  if (value.is_number_unsigned()) return WholeNumber{false, value.get<uint64_t>()};
  if (value.is_number_integer()) {
    const auto number = value.get<int64_t>();
    return WholeNumber{number < 0, number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number)};
  }
  if (value.is_string()) {
    std::string_view digits = Trim(value.get_ref<const std::string&>());
    const bool negative = digits.starts_with('-');
    if (negative || digits.starts_with('+')) digits.remove_prefix(1);
    if (const std::optional<uint64_t> magnitude = ParseDigits<uint64_t>(digits))
      return WholeNumber{negative, *magnitude};
  }
  // Past 2^53 a float no longer says which integer was meant.
  const std::optional<double> number = AsNumber(value);
  if (!number || *number != std::trunc(*number) || std::fabs(*number) > 0x1p53) return std::nullopt;
  return WholeNumber{*number < 0, static_cast<uint64_t>(std::fabs(*number))};
}

// The bits of `value` if the type can hold it.
std::optional<int64_t> FitInteger(const Json& value, ElementType type) {
  const std::optional<WholeNumber> whole = AsWholeNumber(value);
  if (!whole) return std::nullopt;
  const bool is_signed = TraitsOf(type).kind == ElementClass::kSigned;
  const int value_bits = type == kBool ? 1 : TraitsOf(type).bits - (is_signed ? 1 : 0);
  const uint64_t largest = UINT64_MAX >> (64 - value_bits);
  const uint64_t limit = !whole->negative ? largest : is_signed ? largest + 1 : 0;
  if (whole->magnitude > limit) return std::nullopt;
  return static_cast<int64_t>(whole->negative ? 0 - whole->magnitude : whole->magnitude);
}

std::optional<double> FitFloat(const Json& value, ElementType type) {
  const std::optional<double> number = AsNumber(value);
  if (!number) return std::nullopt;
  const double stored = RoundTo(type, *number);
  if (std::isnan(*number)) return std::isnan(stored) ? number : std::nullopt;
  if (std::isinf(*number)) return type == onnx::TensorProto::FLOAT8E5M2 || std::isinf(stored) ? number : std::nullopt;
  if (type == onnx::TensorProto::FLOAT8E8M0 && *number <= 0) return std::nullopt;
  // The narrow types saturate, so allow only what would have rounded to their largest number anyway.
  const bool overflows =
      std::isinf(stored) || (TraitsOf(type).bits <= 8 && std::fabs(*number) > LargestFinite(type) * 1.03);
  return overflows ? std::nullopt : number;
}

std::string LeafText(const Json& leaf) { return leaf.is_string() ? leaf.get<std::string>() : DumpJson(leaf); }

[[noreturn]] void RefuseElement(const Json& leaf, ElementType type) {
  const std::optional<double> number = AsNumber(leaf);
  const bool fraction = number && !IsFloat(type) && !IsComplex(type) && *number != std::trunc(*number);
  Refuse(Code::kBadValue, Quoted(LeafText(leaf)),
         !number    ? " is not a number, as is needed for "
         : fraction ? " is not a whole number, so it does not fit "
                    : " is out of range for ",
         NameOf(type), ".");
}

// "1+2j", "-2j" or a real number, as its two parts.
std::array<Json, 2> ComplexParts(const Json& leaf) {
  std::string text = LeafText(leaf);
  if (!text.ends_with('j')) return {leaf, Json(0)};
  text.pop_back();
  size_t sign = text.find_last_of("+-");
  if (sign != std::string::npos && sign > 0 && (text[sign - 1] == 'e' || text[sign - 1] == 'E')) {
    sign = text.find_last_of("+-", sign - 1);
  }
  if (sign == std::string::npos || sign == 0) return {Json(0), Json(text)};
  return {Json(text.substr(0, sign)), Json(text.substr(sign))};
}

void CollectLeaves(const Json& values, std::span<const int64_t> shape, std::vector<const Json*>& leaves) {
  if (shape.empty() ? values.is_structured() : !values.is_array() || std::cmp_not_equal(values.size(), shape[0])) {
    Refuse(Code::kBadValue, "The values are not rectangular: their rows differ in length or depth.");
  }
  if (shape.empty()) return leaves.push_back(&values);
  for (const Json& row : values) CollectLeaves(row, shape.subspan(1), leaves);
}

Shape NestingOf(const Json& values) {
  Shape shape;
  for (const Json* level = &values; level->is_array(); level = &level->front()) {
    shape.push_back(static_cast<int64_t>(level->size()));
    if (level->empty()) break;
  }
  if (shape.size() > static_cast<size_t>(limits::kRank))
    Refuse(Code::kLimit, "The values nest over ", limits::kRank, " deep.");
  return shape;
}

// Encoding saturates, but an infinity that was typed should stay one.
void KeepInfinities(std::span<const double> numbers, std::string& float8_e5m2) {
  for (size_t index = 0; index < numbers.size(); ++index) {
    if (std::isinf(numbers[index])) float8_e5m2[index] = numbers[index] > 0 ? '\x7C' : '\xFC';
  }
}

Tensor TensorFromLeaves(const std::vector<const Json*>& leaves, const Shape& shape, ElementType type) {
  if (type == kString) {
    std::vector<std::string> strings;
    strings.reserve(leaves.size());
    for (const Json* leaf : leaves) strings.push_back(LeafText(*leaf));
    return Tensor::FromStrings(shape, strings);
  }
  if (IsInteger(type) || type == kBool) {
    std::vector<int64_t> integers;
    for (const Json* leaf : leaves) {
      const std::optional<int64_t> integer = FitInteger(*leaf, type);
      if (!integer) RefuseElement(*leaf, type);
      integers.push_back(*integer);
    }
    return Tensor::FromInts(type, shape, integers);
  }
  std::vector<double> numbers;
  const auto add = [&](const Json& part) {
    const std::optional<double> number = FitFloat(part, type);
    if (!number) RefuseElement(part, type);
    numbers.push_back(*number);
  };
  for (const Json* leaf : leaves) {
    if (!IsComplex(type)) {
      add(*leaf);
    } else {
      for (const Json& part : ComplexParts(*leaf)) add(part);
    }
  }
  std::string bytes = EncodeDoubles(type, numbers);
  if (type == onnx::TensorProto::FLOAT8E5M2) KeepInfinities(numbers, bytes);
  return Tensor::FromBytes(type, shape, std::move(bytes));
}

ElementType TypedArrayType(const Json& array) {
  if (!array.value("dtype", Json()).is_string() || !array.contains("base64") || !array["base64"].is_string()) {
    Refuse(Code::kBadValue, "Values are a number, a list, text or a typed array, not an object.");
  }
  return ParseElementType(array["dtype"].get_ref<const std::string&>());
}

Tensor TensorFromTypedArray(const Json& array, ElementType type) {
  const ElementType given = TypedArrayType(array);
  std::string bytes = DecodeBase64(array["base64"].get_ref<const std::string&>());
  if (given == kString) Refuse(Code::kBadValue, "Strings are given as a list, not as Base64.");
  Shape shape = {static_cast<int64_t>(uint64_t{bytes.size()} * 8 / TraitsOf(given).bits)};
  if (array.contains("shape")) shape = TensorFromValues(array["shape"], kInt64).Ints();
  Tensor tensor = Tensor::FromBytes(given, shape, std::move(bytes));
  if (!tensor.readable()) Refuse(Code::kBadValue, "The array does not match its shape: ", tensor.Defect(), ".");
  if (given == type) return tensor;
  // Through the elements, so that a number that does not fit is refused.
  const Json elements = ElementsToJson(tensor, 0, static_cast<size_t>(tensor.element_count()));
  return TensorFromValues(elements, type).WithShape(shape);
}

}  // namespace

std::optional<int64_t> AsInteger(const Json& value) {
  return value.is_boolean() ? std::nullopt : FitInteger(value, kInt64);
}

std::optional<double> AsNumber(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  return value.is_string() ? NumberFromText(value.get_ref<const std::string&>()) : std::nullopt;
}

Tensor TensorFromValues(const Json& values, ElementType type) {
  if (TraitsOf(type).kind == ElementClass::kUnknown) Refuse(Code::kBadValue, "The values need an element type.");
  if (values.is_object()) return TensorFromTypedArray(values, type);
  Json parsed;
  if (values.is_string()) {
    const auto& text = values.get_ref<const std::string&>();
    if (type != kString || Trim(text).starts_with('[')) parsed = ParseValueText(text);
  }
  const Json& nested = parsed.is_null() ? values : parsed;
  const Shape shape = NestingOf(nested);
  std::vector<const Json*> leaves;
  CollectLeaves(nested, shape, leaves);
  return TensorFromLeaves(leaves, shape, type);
}

ElementType NaturalElementType(const Json& values) {
  if (values.is_object()) return TypedArrayType(values);
  const Json nested = values.is_string() ? ParseValueText(values.get_ref<const std::string&>()) : values;
  std::vector<const Json*> leaves;
  CollectLeaves(nested, NestingOf(nested), leaves);
  const auto all = [&](auto holds) { return std::all_of(leaves.begin(), leaves.end(), holds); };
  if (leaves.empty()) return kFloat32;
  if (!all([](const Json* leaf) { return AsNumber(*leaf).has_value(); })) return kString;
  const auto is_truth = [](const Json* leaf) {
    const std::string text = Lowercase(LeafText(*leaf));
    return text == "true" || text == "false";
  };
  if (all(is_truth)) return kBool;
  const auto is_digits = [](const Json* leaf) {
    return LeafText(*leaf).find_first_not_of("+-0123456789") == std::string::npos;
  };
  return all(is_digits) ? kInt64 : kFloat32;
}

}  // namespace onnxsmith
