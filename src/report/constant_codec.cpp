// Between values and the Base64 that protobuf JSON has for a tensor's raw data.
#include <algorithm>
#include <cmath>

#include "operation/operation.h"
#include "support/base64.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

// As NumPy prints one: "1.", "2.5", "1.e-05", "nan".
std::string NumpyFloatText(double number) {
  if (std::isnan(number)) return "nan";
  std::string text = Text(number);
  if (std::isfinite(number) && text.find('.') == std::string::npos)
    text.insert(std::min(text.find('e'), text.size()), ".");
  return text;
}

std::string NumpyElementText(const Json& element) {
  if (element.is_boolean()) return element.get<bool>() ? "True" : "False";
  if (element.is_number_float()) return NumpyFloatText(element.get<double>());
  if (!element.is_array()) return DumpJson(element);
  const std::string imaginary = NumpyElementText(element[1]);
  return Text(NumpyElementText(element[0]), imaginary.starts_with('-') ? "" : "+", imaginary, "j");
}

void RunEncodeConstant(Call& call) {
  const Json& values = call.Argument("values");
  const ElementType type = call.Type("dtype");
  if (type == kString && !values.is_string()) Refuse(Code::kBadValue, "A string constant is encoded from one text.");
  call.result()["base64"] =
      EncodeBase64(type == kString ? values.get<std::string>() : TensorFromValues(values, type).Bytes());
}

void RunDecodeConstant(Call& call) {
  const ElementType type = call.Type("dtype");
  std::string bytes = DecodeBase64(call.String("base64"));
  if (type == kString) {
    call.result()["values"] = bytes;
    call.result()["text"] = bytes;
    return;
  }
  const uint64_t bits = uint64_t{bytes.size()} * 8;
  if (PackedSize(type, bits / TraitsOf(type).bits) != bytes.size()) {
    Refuse(Code::kBadValue, "The Base64 holds ", Counted(bytes.size(), "byte"), ", which is not a whole number of ",
           NameOf(type), " elements.");
  }
  const auto count = static_cast<size_t>(bits / TraitsOf(type).bits);
  Json elements = ElementsToJson(Tensor::FromBytes(type, {static_cast<int64_t>(count)}, std::move(bytes)), 0, count);
  std::vector<std::string> texts;
  for (const Json& element : elements) texts.push_back(NumpyElementText(element));
  call.result()["values"] = std::move(elements);
  call.result()["text"] = Text("[", Join(texts, ","), "]");
}

const Registration kEncodeConstant({
    .name = "encodeConstant",
    .kind = OperationKind::kUtility,
    .help = "Gives the Base64 of values' little-endian bytes.",
    .parameters = {Required("values", Kind::kElements, "The values."),
                   Required("dtype", Kind::kElementType, "Their type.")},
    .run = RunEncodeConstant,
    .result = "EncodedConstant",
    .internal = true,
});

const Registration kDecodeConstant({
    .name = "decodeConstant",
    .kind = OperationKind::kUtility,
    .help = "Gives the values in the Base64 of little-endian bytes.",
    .parameters = {Required("base64", Kind::kString, "The Base64."),
                   Required("dtype", Kind::kElementType, "The values' type.")},
    .run = RunDecodeConstant,
    .result = "DecodedConstant",
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
