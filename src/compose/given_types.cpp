#include "compose/given_types.h"

#include <algorithm>

#include "edits/common/parameters.h"
#include "graph/types.h"
#include "operation/selection.h"

namespace onnxsmith {
namespace {

constexpr int kTypeNesting = 8;

Json ParseGivenDims(std::string_view text) {
  Json dims = Json::array();
  if (Trim(text).empty()) return dims;
  for (const std::string& dim : SplitAt(text, ',')) {
    dims.push_back(dim == "?" || dim == "None" ? Json() : Normalize(Kind::kDim, Json(dim)));
  }
  return dims;
}

// The inverse of TypeText.
onnx::TypeProto ParseGivenType(std::string_view whole, int depth = 0) {
  const std::string_view text = Trim(whole);
  const size_t open = text.find_first_of("<[(");
  if (open == std::string_view::npos) return TensorTypeFromDims(ParseElementType(text), Json());
  const std::string_view head = Trim(text.substr(0, open));
  const std::string_view inner = text.substr(open + 1, text.size() - open - 2);
  const std::string brackets{text[open], text.back()};
  if (brackets == "[]" || brackets == "()") {
    return TensorTypeFromDims(ParseElementType(head), Trim(inner) == "..." ? Json() : ParseGivenDims(inner));
  }
  onnx::TypeProto type;
  const size_t comma = inner.find(',');
  const bool nests = brackets == "<>" && depth < kTypeNesting;
  if (nests && head == "sequence") {
    *type.mutable_sequence_type()->mutable_elem_type() = ParseGivenType(inner, depth + 1);
  } else if (nests && head == "optional") {
    *type.mutable_optional_type()->mutable_elem_type() = ParseGivenType(inner, depth + 1);
  } else if (nests && head == "map" && comma != std::string_view::npos) {
    type.mutable_map_type()->set_key_type(ParseElementType(Trim(inner.substr(0, comma))));
    *type.mutable_map_type()->mutable_value_type() = ParseGivenType(inner.substr(comma + 1), depth + 1);
  } else {
    Refuse(Code::kBadValue, Quoted(text), " is not a type. Write one as float32[N,3,?] or sequence<int64[?]>.");
  }
  return type;
}

}  // namespace

Parameter TypesParameter() {
  return Optional("types", Kind::kStringMap,
                  "Types for values at the cut that inference cannot give, such as hidden=float32[N,?,768].");
}

GivenTypes ReadGivenTypes(const Call& call, std::span<Model* const> models) {
  GivenTypes types;
  if (!call.Has("types")) return types;
  for (const auto& entry : call.Argument("types").items()) {
    const std::string& name = entry.key();
    const auto has_it = [&](const Model* model) { return !model->ValuesNamed(name).empty(); };
    if (std::none_of(models.begin(), models.end(), has_it)) FindValue(call.model(), name);  // Refuses, with a hint.
    types[name] = ParseGivenType(entry.value().get<std::string>());
  }
  return types;
}

}  // namespace onnxsmith
