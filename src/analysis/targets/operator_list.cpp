#include "analysis/targets/operator_list.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "graph/schemas.h"
#include "operators/traits.h"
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

void AddWordsOfLine(std::string_view line, size_t number, std::vector<std::pair<size_t, std::string>>& words) {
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
    if (!word.empty() && std::isalpha(static_cast<unsigned char>(word[0])) != 0) words.emplace_back(number, word);
  }
}

}  // namespace

std::string QualifiedOperator(const Node& node) {
  return IsDefaultDomain(node.domain()) ? node.op_type() : Text(node.domain(), ':', node.op_type());
}

void OperatorList::Add(std::string_view entry) {
  const size_t mark = entry.find_last_of(":.");
  std::string domain = mark == std::string_view::npos ? "" : Lowercase(entry.substr(0, mark));
  if (domain.ends_with(':')) domain.pop_back();
  if (domain == "onnx") domain = "ai.onnx";
  entries_.emplace(std::move(domain), Lowercase(entry.substr(mark + 1)));
}

bool OperatorList::Includes(std::string_view op_type, std::string_view domain) const {
  if (entries_.empty()) return false;
  const std::string name = Lowercase(op_type);
  const bool is_default = IsDefaultDomain(domain);
  if (entries_.contains({is_default ? "ai.onnx" : Lowercase(domain), name})) return true;
  return entries_.contains({"", name}) && (is_default || FindSchema(op_type, "", LatestOpset()) == nullptr);
}

std::vector<std::string> OperatorList::Misspellings() const {
  // Shorter words are near too many names, and a list with more is no list of operators.
  constexpr size_t kShortest = 4;
  constexpr size_t kMostWords = 2000;
  std::set<std::string> known;
  std::vector<std::string> unlisted;
  for (const Operator& row : AllOperators()) {
    known.insert(Lowercase(row.name.substr(row.name.find(':') + 1)));
    if (row.name.find(':') == std::string_view::npos && !Includes(row.name, "")) unlisted.emplace_back(row.name);
  }
  std::vector<std::string> sentences;
  for (const auto& [line, word] : std::span(words_).first(std::min(words_.size(), kMostWords))) {
    if (word.size() < kShortest || word.find_first_of(":.") != std::string::npos || known.contains(Lowercase(word)))
      continue;
    // Titles and headings are mostly in small letters.
    const std::string hint = std::isupper(static_cast<unsigned char>(word[0])) != 0 ? Suggestion(word, unlisted) : "";
    if (!hint.empty())
      sentences.push_back(
          Text("Line ", line, " of the operator list has ", Quoted(word), ", which is no operator.", hint));
  }
  return sentences;
}

void OperatorList::Read(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    Refuse(Code::kBadValue, "The operator list is not UTF-8 text. If it is UTF-16 or a spreadsheet, save it as UTF-8.");
  }
  const size_t before = words_.size();
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    AddWordsOfLine(line.substr(0, std::min(line.find('#'), line.find("//"))), number, words_);
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  if (words_.size() == before) Refuse(Code::kBadValue, "The operator list names no operator.");
  for (const auto& word : std::span(words_).subspan(before)) Add(word.second);
}

}  // namespace onnxsmith
