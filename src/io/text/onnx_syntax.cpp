#include "io/text/onnx_syntax.h"

#include <algorithm>
#include <vector>

#include "support/text.h"

namespace onnxsmith {
namespace {

std::string ElementWord(int32_t type) {
  return type != kUndefined && onnx::TensorProto::DataType_IsValid(type)
             ? Lowercase(onnx::TensorProto::DataType_Name(type))
             : "";
}

// No brackets mean a scalar, and empty ones an unknown rank.
std::string TensorTypeSyntax(int32_t element, bool has_shape, const onnx::TensorShapeProto& shape) {
  std::string word = ElementWord(element);
  if (word.empty() || (has_shape && shape.dim().empty())) return word;
  std::vector<std::string> dims;
  for (const onnx::TensorShapeProto::Dimension& dim : shape.dim()) {
    dims.push_back(dim.has_dim_value()   ? Text(dim.dim_value())
                   : dim.has_dim_param() ? NameSyntax(dim.dim_param())
                                         : "?");
  }
  return Text(word, '[', Join(dims, ","), ']');
}

std::string WrappedType(std::string_view opening, const std::string& inner) {
  return inner.empty() ? "" : Text(opening, inner, ')');
}

}  // namespace

bool IsIdentifierPart(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
         (character >= '0' && character <= '9') || character == '_';
}

bool IsIdentifier(std::string_view text) {
  return !text.empty() && text[0] > '9' && std::all_of(text.begin(), text.end(), IsIdentifierPart);
}

ElementType ElementTypeForWord(std::string_view word) {
  static const std::vector<std::string> kWords = [] {
    std::vector<std::string> words;
    for (int32_t type = 0; type < onnx::TensorProto::DataType_ARRAYSIZE; ++type) words.push_back(ElementWord(type));
    return words;
  }();
  const auto found = std::find(kWords.begin(), kWords.end(), word);
  return found == kWords.end() ? kUndefined : ToElementType(found - kWords.begin());
}

bool IsTypeWord(std::string_view word) {
  return word == "seq" || word == "map" || word == "optional" || word == "sparse_tensor" || word == "opaque" ||
         ElementTypeForWord(word) != kUndefined;
}

std::string StringSyntax(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += character;
  }
  return quoted + '"';
}

std::string NameSyntax(std::string_view name) {
  return IsIdentifier(name) && !IsTypeWord(name) ? std::string(name) : StringSyntax(name);
}

std::string TypeSyntax(const onnx::TypeProto& type) {
  switch (type.value_case()) {
    case onnx::TypeProto::kTensorType:
      return TensorTypeSyntax(type.tensor_type().elem_type(), type.tensor_type().has_shape(),
                              type.tensor_type().shape());
    case onnx::TypeProto::kSparseTensorType: {
      const onnx::TypeProto::SparseTensor& sparse = type.sparse_tensor_type();
      return WrappedType("sparse_tensor(", TensorTypeSyntax(sparse.elem_type(), sparse.has_shape(), sparse.shape()));
    }
    case onnx::TypeProto::kSequenceType:
      return WrappedType("seq(", TypeSyntax(type.sequence_type().elem_type()));
    case onnx::TypeProto::kOptionalType:
      return WrappedType("optional(", TypeSyntax(type.optional_type().elem_type()));
    case onnx::TypeProto::kMapType: {
      const std::string key = ElementWord(type.map_type().key_type());
      return key.empty() ? "" : WrappedType(Text("map(", key, ", "), TypeSyntax(type.map_type().value_type()));
    }
    case onnx::TypeProto::kOpaqueType: {
      const onnx::TypeProto::Opaque& opaque = type.opaque_type();
      return Text("opaque(", opaque.domain().empty() ? "" : StringSyntax(opaque.domain()) + ", ",
                  opaque.name().empty() ? "" : StringSyntax(opaque.name()), ")");
    }
    default:
      return "";
  }
}

}  // namespace onnxsmith
