#pragma once

#include <string_view>
#include <vector>

#include "support/json.h"

namespace onnxsmith {

// Every kind also takes text as people type it, so commands and forms pass their strings on unchanged. Each comment
// gives the normal form, which is what Call::Argument returns and what a recipe records.
enum class Kind {
  kBoolean,
  kInteger,
  kNumber,
  kString,
  kChoice,       // One of `choices`.
  kChoices,      // An array of them.
  kIntegers,     // An array.
  kStrings,      // An array.
  kStringMap,    // An object of strings; typed as KEY=VALUE items.
  kElementType,  // A name such as "float32".
  kDim,          // A size, a symbol, or a negative number for a fresh symbol.
  kDims,         // An array of those; typed as 1x3x224x224 too.
  kDimMap,       // An object of kDim; typed as NAME=DIM items.
  kDimsMap,      // An object of kDims; typed as NAME=DIMS items.
  kValue,        // A value's name.
  kValues,       // An array of those.
  kNode,         // A name, {output} or a selector {opType, namePattern, expect}; see selection.h.
  kNodes,        // An array of those.
  kScope,        // A graph: see selection.h.
  kElements,     // A tensor's values, as given: for TensorFromValues.
  kFile,         // {name, sha256?}: an attached file.
  kModel,        // {name, sha256?}: an attached model.
  kModels,       // An array of those.
  kJson,         // Anything; text that starts with a bracket or a brace is parsed.
  kAnything,     // Anything, as given.
};

std::string_view KindName(Kind kind);

struct Parameter {
  std::string_view name;  // camelCase.
  Kind kind;
  std::string_view help;
  bool required = false;
  // The default, as JSON text ("0", "true", "\"N\""); empty if there is none.
  std::string_view fallback;
  std::vector<std::string_view> choices;
  // On the command line it follows the files, in place of a flag.
  bool positional = false;
  // For kJson and kAnything: a TypeScript type, which may name those exported from ts/results/.
  std::string_view type;
  // Another name that it answers to in calls, recipes and commands.
  std::string_view alias;
};

Parameter Required(std::string_view name, Kind kind, std::string_view help);
Parameter Optional(std::string_view name, Kind kind, std::string_view help, std::string_view fallback = "");

// Refuses unknown and missing arguments and those of the wrong form. Null counts as absent, but for kAnything.
// Adds no defaults.
Json NormalizeArguments(std::string_view operation, const std::vector<Parameter>& parameters, const Json& given);

// One argument in the normal form of `kind`. For operations that find such things inside a kJson argument.
Json Normalize(Kind kind, const Json& given);

}  // namespace onnxsmith
