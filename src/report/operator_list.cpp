#include "report/operator_list.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "support/error.h"

namespace onnxsmith {
namespace {

bool IsOperatorNamePart(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' || character == '.' ||
         character == ':';
}

// Reading on would allow the very operators that such a word rules out.
bool IsDenial(std::string_view word) {
  static constexpr std::array<std::string_view, 7> kDenials = {"no",   "n",      "false", "unsupported",
                                                               "deny", "denied", "except"};
  return std::find(kDenials.begin(), kDenials.end(), Lowercase(word)) != kDenials.end();
}

void AddWordsOfLine(std::string_view line, size_t number, std::vector<std::string>& names) {
  if (Lowercase(line).find("not supported") != std::string::npos) line = "unsupported";
  for (auto end = line.begin(); end != line.end();) {
    const auto start = std::find_if(end, line.end(), IsOperatorNamePart);
    end = std::find_if_not(start, line.end(), IsOperatorNamePart);
    std::string_view word(start, end);
    word = word.substr(0, word.find_last_not_of(".:") + 1);
    if (IsDenial(word)) {
      Refuse(Code::kBadValue, "Line ", number, " of the operator list says ", Quoted(word),
             ". List only the operators that are allowed.");
    }
    if (!word.empty() && std::isalpha(static_cast<unsigned char>(word[0])) != 0) names.emplace_back(word);
  }
}

}  // namespace

std::vector<std::string> ParseOperatorList(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    Refuse(Code::kBadValue, "The operator list is not UTF-8 text. If it is UTF-16 or a spreadsheet, save it as UTF-8.");
  }
  std::vector<std::string> names;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    AddWordsOfLine(line.substr(0, std::min(line.find('#'), line.find("//"))), number, names);
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  if (names.empty()) Refuse(Code::kBadValue, "The operator list names no operator.");
  return names;
}

}  // namespace onnxsmith
