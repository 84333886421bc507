#include "operation/parameter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "operation/dims_text.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

[[noreturn]] void RefuseForm(const Json& given, std::string_view wanted) {
  Refuse(Code::kBadArgument, Printable(DumpJson(given).substr(0, 100)), " is not ", wanted, ".");
}

std::string_view TrimmedText(const Json& given) {
  return given.is_string() ? Trim(given.get_ref<const std::string&>()) : "";
}

Json ParseIfStructured(const Json& given, std::string_view openers) {
  const std::string_view text = TrimmedText(given);
  if (text.empty() || openers.find(text[0]) == std::string_view::npos) return given;
  return ParseJson(text, Code::kBadArgument, Quoted(text.substr(0, 60)));
}

Json NormalizeBoolean(const Json& given) {
  const std::string text = Lowercase(given.is_string() ? std::string(TrimmedText(given)) : DumpJson(given));
  if (text == "true" || text == "1" || text == "yes" || text == "on") return true;
  if (text == "false" || text == "0" || text == "no" || text == "off") return false;
  RefuseForm(given, "true or false");
}

Json NormalizeInteger(const Json& given) {
  const std::optional<int64_t> integer = AsInteger(given);
  if (!integer) RefuseForm(given, "a whole number");
  return *integer;
}

Json NormalizeNumber(const Json& given) {
  const std::optional<double> number = given.is_boolean() ? std::nullopt : AsNumber(given);
  if (!number) RefuseForm(given, "a number");
  return std::isfinite(*number) ? Json(*number) : Json(Text(*number));
}

// Exporters name values "17", and people leave the quotes off.
Json NormalizeString(const Json& given) {
  if (given.is_number_integer()) return DumpJson(given);
  if (!given.is_string()) RefuseForm(given, "text");
  return given;
}

// Among a node's inputs, an item may be a number or a list of them.
Json NormalizeItem(const Json& given) {
  return given.is_number_float() || given.is_array() ? Json(DumpJson(given)) : NormalizeString(given);
}

Json NormalizeNode(const Json& given) {
  const Json reference = ParseIfStructured(given, "{");
  return reference.is_object() ? reference : NormalizeString(reference);
}

Json NormalizeAttachment(const Json& given) {
  const Json reference = given.is_string() ? Json::object({{"name", given}}) : given;
  if (!reference.is_object() || !reference.value("name", Json()).is_string())
    RefuseForm(given, "a file's name, or {name, sha256}");
  return reference;
}

// One item, an array, or the text of an array.
Json NormalizeList(const Json& given, Json (*normalize)(const Json&)) {
  const std::string_view text = TrimmedText(given);
  Json items = given;
  if (text.starts_with('[') && text.ends_with(']')) {
    items = text.find('{') != std::string_view::npos ? ParseIfStructured(given, "[") : ParseValueText(text);
  }
  Json list = Json::array();
  if (!items.is_array()) items = Json::array({items});
  for (const Json& item : items) list.push_back(normalize(item));
  return list;
}

// Items that hold no spaces or commas, so that these may separate them.
Json NormalizeWords(const Json& given, Json (*normalize)(const Json&)) {
  Json list = Json::array();
  for (const Json& item : given.is_array() ? given : Json::array({given})) {
    for (Json& word : NormalizeList(item.is_string() ? ParseValueText(TrimmedText(item)) : item, normalize)) {
      list.push_back(std::move(word));
    }
  }
  return list;
}

void Assign(Json& map, const std::string& key, Json value) {
  if (const auto earlier = map.find(key); earlier != map.end() && *earlier != value)
    Refuse(Code::kBadArgument, Quoted(key), " is given twice, with different values.");
  map[key] = std::move(value);
}

// `a=1, b=2` or `x=1x3 y=[1, 4]`: each later name runs from a separator to its '='.
void AddAssignments(std::string_view text, bool several, Json (*normalize)(const Json&), Json& map) {
  while (!text.empty()) {
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos || equals == 0) RefuseForm(text, "of the form NAME=VALUE");
    const size_t next = several ? text.find('=', equals + 1) : std::string_view::npos;
    const size_t end =
        next == std::string_view::npos ? text.size() : text.find_last_of(" ,;\n", text.find_last_not_of(' ', next - 1));
    if (end == std::string_view::npos || end <= equals) RefuseForm(text, "of the form NAME=VALUE");
    std::string_view value = text.substr(equals + 1, end - equals - 1);
    if (several) value = value.substr(0, value.find_last_not_of(" ,;\r\n") + 1);
    Assign(map, std::string(Trim(text.substr(0, equals))), normalize(value));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

Json NormalizeMap(const Json& given, bool several, Json (*normalize)(const Json&)) {
  Json map = Json::object();
  for (const Json& listed : given.is_array() ? given : Json::array({given})) {
    const Json item = ParseIfStructured(listed, "{");
    if (item.is_object()) {
      for (auto entry = item.begin(); entry != item.end(); ++entry) Assign(map, entry.key(), normalize(entry.value()));
    } else if (item.is_string()) {
      AddAssignments(item.get_ref<const std::string&>(), several, normalize, map);
    } else {
      RefuseForm(item, "a map from names to values");
    }
  }
  return map;
}

Json NormalizeChoice(const Json& given, const Parameter& parameter) {
  const std::string typed = Lowercase(TrimmedText(NormalizeString(given)));
  const std::vector<std::string> choices(parameter.choices.begin(), parameter.choices.end());
  for (const std::string& choice : choices) {
    if (Lowercase(choice) == typed) return choice;
  }
  Refuse(Code::kBadArgument, Printable(DumpJson(given)), " is not one of ", Join(choices), ".",
         Suggestion(typed, choices));
}

Json NormalizeArgument(const Parameter& parameter, const Json& given) {
  if (parameter.kind == Kind::kChoice) return NormalizeChoice(given, parameter);
  Json normal = Normalize(parameter.kind, given);
  if (parameter.kind == Kind::kChoices) {
    for (Json& item : normal) item = NormalizeChoice(item, parameter);
  }
  return normal;
}

// Under its name or its alias; null if it was not given.
const Json* GivenArgument(std::string_view operation, const Parameter& parameter, const Json& given) {
  const auto named = [&](std::string_view name) -> const Json* {
    const auto entry = given.find(name);
    const bool absent = name.empty() || entry == given.end() || (entry->is_null() && parameter.kind != Kind::kAnything);
    return absent ? nullptr : &*entry;
  };
  const Json* argument = named(parameter.name);
  const Json* aliased = named(parameter.alias);
  if (argument != nullptr && aliased != nullptr) {
    Refuse(Code::kBadArgument, "'", parameter.name, "' and '", parameter.alias, "' are the same argument of ",
           operation, ". Give one of them.");
  }
  return argument != nullptr ? argument : aliased;
}

}  // namespace

std::string_view KindName(Kind kind) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"boolean",     "integer",  "number", "string", "choice",  "choices", "integers", "strings", "stringMap",
       "elementType", "dim",      "dims",   "dimMap", "dimsMap", "value",   "values",   "node",    "nodes",
       "scope",       "elements", "file",   "model",  "models",  "json",    "anything"});
  static_assert(kNames.size() == static_cast<size_t>(Kind::kAnything) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

Parameter Required(std::string_view name, Kind kind, std::string_view help) {
  return {.name = name, .kind = kind, .help = help, .required = true};
}

Parameter Optional(std::string_view name, Kind kind, std::string_view help, std::string_view fallback) {
  return {.name = name, .kind = kind, .help = help, .fallback = fallback};
}

Json Normalize(Kind kind, const Json& given) {
  switch (kind) {
    case Kind::kBoolean:
      return NormalizeBoolean(given);
    case Kind::kInteger:
      return NormalizeInteger(given);
    case Kind::kNumber:
      return NormalizeNumber(given);
    case Kind::kString:
    case Kind::kChoice:
    case Kind::kValue:
      return NormalizeString(given);
    case Kind::kChoices:
      return NormalizeWords(given, NormalizeString);
    case Kind::kIntegers:
      return TrimmedText(given).find('x') != std::string_view::npos
                 ? NormalizeList(NormalizeDims(given), NormalizeInteger)
                 : NormalizeWords(given, NormalizeInteger);
    case Kind::kStrings:
      return NormalizeList(given, NormalizeItem);
    case Kind::kValues:
      return NormalizeList(given, NormalizeString);
    case Kind::kStringMap:
      return NormalizeMap(given, false, NormalizeString);
    case Kind::kElementType:
      if (const std::optional<int64_t> number = AsInteger(given);
          number && *number > 0 && *number <= onnx::TensorProto::DataType_MAX) {
        return NameOf(ToElementType(*number));
      }
      return NameOf(ParseElementType(NormalizeString(given).get<std::string>()));
    case Kind::kDim:
      return NormalizeDim(given);
    case Kind::kDims:
      return NormalizeDims(given);
    case Kind::kDimMap:
      return NormalizeMap(given, true, NormalizeDim);
    case Kind::kDimsMap:
      return NormalizeMap(given, true, NormalizeDims);
    case Kind::kNode:
    case Kind::kScope:
      return NormalizeNode(given);
    case Kind::kNodes:
      return NormalizeList(given, NormalizeNode);
    case Kind::kFile:
    case Kind::kModel:
      return NormalizeAttachment(given);
    case Kind::kModels:
      return NormalizeList(given, NormalizeAttachment);
    case Kind::kJson:
      return ParseIfStructured(given, "[{");
    case Kind::kElements:
    case Kind::kAnything:
      break;
  }
  return given;
}

Json NormalizeArguments(std::string_view operation, const std::vector<Parameter>& parameters, const Json& given) {
  if (!given.is_object() && !given.is_null())
    Refuse(Code::kBadArgument, "The arguments of ", operation, " must be an object.");
  std::vector<std::string> known;
  known.reserve(parameters.size());
  for (const Parameter& parameter : parameters) known.emplace_back(parameter.name);
  for (auto entry = given.begin(); entry != given.end(); ++entry) {
    const auto answers = [&](const Parameter& parameter) {
      return parameter.name == entry.key() || (!parameter.alias.empty() && parameter.alias == entry.key());
    };
    if (std::any_of(parameters.begin(), parameters.end(), answers)) continue;
    Refuse(Code::kBadArgument, operation, " has no argument ", Quoted(entry.key()), ".", Suggestion(entry.key(), known),
           known.empty() ? " It takes none" : " It takes ", Join(known), ".");
  }
  Json normal = Json::object();
  for (const Parameter& parameter : parameters) {
    const std::string name(parameter.name);
    const Json* entry = GivenArgument(operation, parameter, given);
    if (entry == nullptr) {
      if (parameter.required)
        Refuse(Code::kBadArgument, operation, " needs the argument '", name, "'. ", parameter.help);
      continue;
    }
    try {
      normal[name] = NormalizeArgument(parameter, *entry);
    } catch (const Error& error) {
      Refuse(error.code(), "Argument '", name, "' of ", operation, ": ", error.what());
    }
  }
  return normal;
}

}  // namespace onnxsmith
