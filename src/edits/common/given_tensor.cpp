#include "edits/common/given_tensor.h"

#include <algorithm>
#include <cmath>

#include "edits/common/parameters.h"
#include "support/base64.h"
#include "tensor/element_codec.h"
#include "tensor/npy.h"
#include "tensor/transforms.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kCheckedElements = 32768;

bool IntegerFits(const ElementTraits& target, double whole) {
  if (target.kind == ElementClass::kBool) return whole == 0 || whole == 1;
  const bool is_signed = target.kind == ElementClass::kSigned;
  const double limit = std::ldexp(1.0, is_signed ? target.bits - 1 : target.bits);
  return whole >= (is_signed ? -limit : 0) && whole < limit;
}

bool NumberFits(ElementType type, double number, Fractions fractions) {
  if (IsFloat(type)) {
    // The narrowest floats saturate when rounded, so rounding alone would hide an overflow.
    if (TraitsOf(type).bits <= 8 && std::isfinite(number)) return std::abs(number) <= LargestFinite(type);
    return std::isfinite(RoundTo(type, number)) == std::isfinite(number);
  }
  if (fractions == Fractions::kCut) return type == kBool || IntegerFits(TraitsOf(type), std::trunc(number));
  return number == std::trunc(number) && IntegerFits(TraitsOf(type), number);
}

Tensor TensorFromBase64(std::string_view text, ElementType type, const std::optional<Shape>& shape) {
  if (type == kUndefined) Refuse(Code::kBadArgument, "Base64 data needs a 'dtype'.");
  std::string bytes = DecodeBase64(text);
  if (type == kString) return Tensor::FromStrings({}, std::span(&bytes, 1));
  const int bits = TraitsOf(type).bits;
  if (bits == 0) Refuse(Code::kUnsupported, "The element type is unknown: give a 'dtype'.");
  // The last byte of a packed type may be part padding, which only the shape reveals.
  if (shape && PackedSize(type, ElementCount(*shape)) == bytes.size()) {
    return Tensor::FromBytes(type, *shape, std::move(bytes));
  }
  const uint64_t length = bytes.size();
  if (PackedSize(type, length * 8 / bits) != length) {
    Refuse(Code::kBadValue, "The Base64 data holds ", Counted(length, "byte"), ", which is no whole number of ",
           NameOf(type), " elements.");
  }
  return Tensor::FromBytes(type, {static_cast<int64_t>(length * 8 / bits)}, std::move(bytes));
}

Tensor FilledTensor(const Tensor& scalar, const Shape& shape) {
  if (scalar.type() == kString) Refuse(Code::kShapeMismatch, "One string cannot fill the shape ", ListText(shape), ".");
  const ElementType type = scalar.type();
  return DeriveTensor(type, shape, [type, scalar](uint64_t, size_t count) {
    if (TraitsOf(type).bits < 8) return EncodeDoubles(type, std::vector<double>(count, scalar.Doubles()[0]));
    const std::string element = scalar.Bytes();
    std::string bytes;
    for (size_t index = 0; index < count; ++index) bytes += element;
    return bytes;
  });
}

Shape WithoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// A scalar fills the shape and a flat list is folded into it. Data with axes of its own is regrouped only where the
// user spelled the shape out, since a transposed matrix has the right count too.
Tensor FitToShape(const Tensor& tensor, const std::optional<Shape>& shape, bool spelled_out) {
  if (!shape || tensor.shape() == *shape) return tensor;
  const uint64_t count = ElementCount(*shape);
  const bool same_order = spelled_out || tensor.rank() <= 1 || WithoutOnes(tensor.shape()) == WithoutOnes(*shape);
  if (count == tensor.element_count() && same_order) return tensor.WithShape(*shape);
  if (tensor.rank() == 0) return FilledTensor(tensor, *shape);
  Refuse(Code::kShapeMismatch, "The data has the shape ", ListText(tensor.shape()), ", but ", ListText(*shape),
         " is needed.", spelled_out ? "" : " To change the shape, give 'shape' too.");
}

Shape SizesFromJson(const Json& dims) {
  Shape shape;
  for (const Json& dim : dims) {
    const std::optional<int64_t> size = AsInteger(dim);
    if (!size || *size < 0) Refuse(Code::kBadValue, "A constant's shape holds sizes only, not ", DumpJson(dim), ".");
    shape.push_back(*size);
  }
  return shape;
}

std::string TextField(const Json& object, const char* key) {
  return Normalize(Kind::kString, object.at(key)).get<std::string>();
}

Tensor TensorFromObject(const Json& given, ElementType wanted) {
  static const std::vector<Parameter> fields = {
      Optional("dtype", Kind::kElementType, ""), Optional("shape", Kind::kDims, ""),
      Optional("values", Kind::kAnything, ""),   Optional("data", Kind::kAnything, ""),
      Optional("base64", Kind::kString, ""),
  };
  const Json object = NormalizeArguments("a tensor", fields, given);
  const ElementType type = object.contains("dtype") ? ParseElementType(TextField(object, "dtype")) : wanted;
  const std::optional<Shape> shape =
      object.contains("shape") ? std::optional(SizesFromJson(object.at("shape"))) : std::nullopt;
  if (object.count("values") + object.count("data") + object.count("base64") != 1) {
    Refuse(Code::kBadArgument, "A tensor needs exactly one of 'values', 'data' and 'base64'.");
  }
  if (object.contains("base64")) {
    return FitToShape(TensorFromBase64(TextField(object, "base64"), type, shape), shape, true);
  }
  const Json& values = object.at(object.contains("data") ? "data" : "values");
  return FitToShape(TensorFromValues(values, type != kUndefined ? type : NaturalElementType(values)), shape, true);
}

}  // namespace

std::vector<Parameter> TensorDataParameters() {
  return {
      Optional("values", Kind::kElements, "The values: a nested or flat list, or one value for every element."),
      Optional("base64", Kind::kString, "The values as little-endian bytes in Base64."),
      Optional("file", Kind::kFile, "A .npy file that holds the values."),
  };
}

bool HasTensorData(const Call& call) { return call.Has("values") || call.Has("base64") || call.Has("file"); }

Tensor GivenTensor(const Call& call, ElementType type, const std::optional<Shape>& shape) {
  const std::string_view form = OneOf(call, {"values", "base64", "file"});
  const Tensor tensor = form == "values"   ? TensorFromJson(call.Argument("values"), type)
                        : form == "base64" ? TensorFromBase64(call.String("base64"), type, shape)
                                           : ReadNpy(call.GetFile("file"), type);
  const Tensor typed = type == kUndefined ? tensor : CheckedCast(tensor, type, Fractions::kRefuse);
  return FitToShape(typed, shape, call.Has("shape"));
}

Tensor TensorFromJson(const Json& given, ElementType type) {
  if (given.is_object()) return TensorFromObject(given, type);
  return TensorFromValues(given, type != kUndefined ? type : NaturalElementType(given));
}

std::optional<Shape> GivenShape(const Call& call) {
  return call.Has("shape") ? std::optional(SizesFromJson(call.Argument("shape"))) : std::nullopt;
}

Tensor CheckedCast(const Tensor& tensor, ElementType type, Fractions fractions) {
  if (tensor.type() == type) return tensor;
  if (tensor.type() == kString || type == kString || IsComplex(tensor.type()) != IsComplex(type)) {
    Refuse(Code::kTypeMismatch, "Values of type ", NameOf(tensor.type()), " cannot become ", NameOf(type), ".");
  }
  if (IsComplex(type)) return Tensor::FromDoubles(type, tensor.shape(), tensor.Doubles());
  for (uint64_t first = 0; first < tensor.element_count(); first += kCheckedElements) {
    const auto count = static_cast<size_t>(std::min(kCheckedElements, tensor.element_count() - first));
    for (const double number : tensor.Doubles(first, count)) {
      if (NumberFits(type, number, fractions)) continue;
      Refuse(Code::kBadValue, "The value ", number, " does not fit the type ", NameOf(type), ".");
    }
  }
  return CastTensor(tensor, type);
}

}  // namespace onnxsmith
