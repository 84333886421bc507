#include "support/error.h"

#include <array>

namespace onnxsmith {

std::string_view CodeName(Code code) {
  static constexpr auto kNames = std::to_array<std::string_view>({"BAD_ARGUMENT",
                                                                  "BAD_MODEL",
                                                                  "BAD_RECIPE",
                                                                  "BAD_VALUE",
                                                                  "UNKNOWN_OPERATION",
                                                                  "NOT_FOUND",
                                                                  "AMBIGUOUS",
                                                                  "NAME_TAKEN",
                                                                  "VALUE_IN_USE",
                                                                  "CYCLE",
                                                                  "TYPE_MISMATCH",
                                                                  "SHAPE_MISMATCH",
                                                                  "CHANGES_RESULT",
                                                                  "UNSUPPORTED",
                                                                  "MISSING_DATA",
                                                                  "LIMIT",
                                                                  "IO",
                                                                  "SOURCE_CHANGED",
                                                                  "NEEDS_ANSWER",
                                                                  "NEW_ERRORS",
                                                                  "INTERNAL"});
  static_assert(kNames.size() == static_cast<size_t>(Code::kInternal) + 1);
  return kNames.at(static_cast<size_t>(code));
}

void ThrowError(Code code, std::initializer_list<TextPiece> pieces) { throw Error(code, JoinPieces(pieces)); }

}  // namespace onnxsmith
