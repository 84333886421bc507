#include "support/json.h"

#include "support/limits.h"

namespace onnxsmith {
namespace {

// Copying and comparing a Json recurse, so deep input must not get as far as the parser.
bool NestsTooDeeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (character == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (character == '\\') ++index;
    } else if (character == '[' || character == '{') {
      if (++depth > limits::kJsonDepth) return true;
    } else if (character == ']' || character == '}') {
      --depth;
    }
  }
  return false;
}

}  // namespace

Json ParseJson(std::string_view text, Code code, std::string_view what) {
  if (Trim(text).empty()) Refuse(code, "Cannot read ", what, ": it is empty.");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    Refuse(code, "Cannot read ", what, ": it is saved as UTF-16. Save it as UTF-8.");
  }
  if (NestsTooDeeply(text))
    Refuse(Code::kLimit, "Cannot read ", what, ": it nests over ", limits::kJsonDepth, " deep.");
  try {
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    Refuse(code, "Cannot read ", what, " as JSON: ", Printable(message.substr(message.find("] ") + 2, 300)));
  }
}

std::string DumpJson(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace onnxsmith
