#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "support/text.h"

namespace onnxsmith {

// Programs test for these, so a code keeps its name and meaning.
enum class Code {
  kBadArgument,       // An argument is missing, unknown or of the wrong form.
  kBadModel,          // The file is not a model, or breaks ONNX's rules in a way that stops the work.
  kBadRecipe,         // A recipe or split plan is malformed.
  kBadValue,          // A number, shape or tensor does not parse or does not fit its type.
  kUnknownOperation,  // No operation has that name.
  kNotFound,          // No such node, value, scope or file.
  kAmbiguous,         // Several things answer to the name.
  kNameTaken,
  kValueInUse,
  kCycle,
  kTypeMismatch,
  kShapeMismatch,
  kChangesResult,  // The edit should keep results, and cannot be shown to.
  kUnsupported,    // Valid input that this operation does not handle.
  kMissingData,    // External data is absent or may not be read.
  kLimit,          // A stated limit of size or nesting is passed.
  kIo,
  kSourceChanged,
  kNeedsAnswer,  // The edit has several readings; the details list the questions.
  kNewErrors,    // The edits added errors to the model; the details list them.
  kInternal,
};

// "NAME_TAKEN" for Code::kNameTaken.
std::string_view CodeName(Code code);

class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message, const std::string& details = "")
      : std::runtime_error(message), code_(code), details_(details) {}
  Code code() const { return code_; }
  // JSON text for programs, such as the questions to answer; empty if the message says it all.
  std::string_view details() const { return details_.what(); }

 private:
  Code code_;
  std::runtime_error details_;  // A string whose copies cannot throw.
};

[[noreturn]] void ThrowError(Code code, std::initializer_list<TextPiece> pieces);

// Throws an Error. Inside an operation this rolls the whole transaction back.
template <typename... Pieces>
[[noreturn]] void Refuse(Code code, const Pieces&... pieces) {
  ThrowError(code, {TextPiece(pieces)...});
}

}  // namespace onnxsmith
