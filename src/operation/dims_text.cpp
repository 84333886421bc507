#include "operation/dims_text.h"

#include "support/limits.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

bool IsSizeText(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return text == "?" || text == "None" ||
         (!text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos);
}

bool IsOneCapital(std::string_view text) { return text.size() == 1 && text[0] >= 'A' && text[0] <= 'Z'; }

// An x separates where a size or a lone capital stands beside it: Nx3x224x224 has four parts, max_len one.
void SplitAtCrosses(std::string_view word, Json& dims) {
  for (size_t cross = word.find_first_of("xX", 1); cross != std::string_view::npos;
       cross = word.find_first_of("xX", cross + 1)) {
    const std::string_view before = word.substr(0, cross);
    const std::string_view rest = word.substr(cross + 1);
    if (IsSizeText(before) || IsOneCapital(before) || IsSizeText(rest.substr(0, rest.find_first_of("xX")))) {
      dims.push_back(NormalizeDim(before));
      word = rest;
      cross = 0;
    }
  }
  dims.push_back(NormalizeDim(word));
}

Json ParseDimsText(std::string text) {
  constexpr std::string_view kTimes = "\u00D7";
  for (size_t place = text.find(kTimes); place != std::string::npos; place = text.find(kTimes, place)) {
    text.replace(place, kTimes.size(), " ");
  }
  const Json parsed = ParseValueText(text);
  Json dims = Json::array();
  const bool has_commas = text.find(',') != std::string::npos;
  if (parsed.is_string()) {
    SplitAtCrosses(parsed.get_ref<const std::string&>(), dims);
  } else if (!has_commas && parsed.size() == 1 && parsed[0].is_string() &&
             text.find_first_of("'\"") == std::string::npos) {
    SplitAtCrosses(parsed[0].get_ref<const std::string&>(), dims);
  } else {
    for (const Json& item : parsed) {
      const bool is_cross = !has_commas && (item == "x" || item == "X" || item == "*");
      if (!is_cross) dims.push_back(NormalizeDim(item));
    }
  }
  return dims;
}

}  // namespace

Json NormalizeDim(const Json& given) {
  if (given.is_null()) return -1;
  if (const std::optional<int64_t> size = AsInteger(given)) return *size;
  const std::string_view symbol = given.is_string() ? Trim(given.get_ref<const std::string&>()) : "";
  if (symbol == "?" || symbol == "None" || symbol == "null") return -1;
  const bool is_number = !symbol.empty() && symbol.find_first_not_of("+-0123456789.,eE") == std::string_view::npos &&
                         symbol.find_first_of("0123456789") != std::string_view::npos && Lowercase(symbol)[0] != 'e';
  if (symbol.empty() || is_number)
    Refuse(Code::kBadValue, Printable(DumpJson(given)), " is neither a whole size nor a symbol.");
  return symbol;
}

Json NormalizeDims(const Json& given) {
  Json dims = Json::array();
  if (given.is_string()) {
    dims = ParseDimsText(given.get<std::string>());
  } else if (given.is_array()) {
    for (const Json& item : given) dims.push_back(NormalizeDim(item));
  } else {
    dims.push_back(NormalizeDim(given));
  }
  if (dims.size() > static_cast<size_t>(limits::kRank))
    Refuse(Code::kLimit, "A shape has at most ", limits::kRank, " axes.");
  return dims;
}

}  // namespace onnxsmith
