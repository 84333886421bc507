#include <algorithm>
#include <array>

#include "support/limits.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

// What word processors and web pages put in place of a minus sign, a space and quotes.
std::string WithPlainPunctuation(std::string_view text) {
  static constexpr auto kLookalikes = std::to_array<std::pair<std::string_view, char>>({{"\u2212", '-'},
                                                                                        {"\u00A0", ' '},
                                                                                        {"\uFEFF", ' '},
                                                                                        {"\u2018", '\''},
                                                                                        {"\u2019", '\''},
                                                                                        {"\u201C", '"'},
                                                                                        {"\u201D", '"'}});
  // Inside real quotes they are content.
  if (text.find_first_of("'\"") != std::string_view::npos) return std::string(text);
  std::string plain;
  while (!text.empty()) {
    const auto found = std::find_if(kLookalikes.begin(), kLookalikes.end(),
                                    [&](const auto& entry) { return text.starts_with(entry.first); });
    plain += found != kLookalikes.end() ? found->second : text[0];
    text.remove_prefix(found != kLookalikes.end() ? found->first.size() : 1);
  }
  return plain;
}

class ValueParser {
 public:
  explicit ValueParser(std::string_view text) : whole_(text), rest_(text) {}

  Json ParseAll() {
    if (Trim(rest_).empty()) Fail("it is empty");
    Json items = ParseItems('\0', 0);
    return items.size() == 1 && !saw_comma_at_top_ ? std::move(items[0]) : std::move(items);
  }

 private:
  [[noreturn]] void Fail(std::string_view reason) const {
    Refuse(Code::kBadValue, "Cannot read the values ", Quoted(whole_.substr(0, 80)), ": ", reason, ".");
  }

  char Peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (rest_.starts_with('\0')) Fail("it holds a NUL character");
    return rest_.empty() ? '\0' : rest_[0];
  }

  // Items up to `closer`, which is consumed; '\0' stands for the end.
  Json ParseItems(char closer, int depth) {
    if (depth > limits::kRank) Refuse(Code::kLimit, "The values nest more than ", limits::kRank, " deep.");
    Json items = Json::array();
    while (Peek() != closer) {
      if (rest_.empty()) Fail(Text("a closing '", closer, "' is missing"));
      items.push_back(ParseItem(depth));
      if (Peek() == ',') {
        rest_.remove_prefix(1);
        saw_comma_at_top_ = saw_comma_at_top_ || depth == 0;
      }
    }
    if (closer != '\0') rest_.remove_prefix(1);
    return items;
  }

  Json ParseItem(int depth) {
    const char first = Peek();
    if (first == '\'' || first == '"') return ParseQuoted();
    if (first == '[' || first == '(') {
      rest_.remove_prefix(1);
      Json items = ParseItems(first == '[' ? ']' : ')', depth + 1);
      // Python prints a complex number as (1+2j).
      const bool is_complex = first == '(' && items.size() == 1 && items[0].is_string() &&
                              items[0].get_ref<const std::string&>().ends_with('j');
      return is_complex ? std::move(items[0]) : std::move(items);
    }
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\r\n,[]()"));
    if (word.empty()) Fail(Text("a value is missing before '", first, "'"));
    if (word == "...") Fail("'...' stands for values that were left out; print them all");
    rest_.remove_prefix(word.size());
    return rest_.starts_with('(') ? ParseCall(word, depth) : Json(word);
  }

  // array([1, 2], dtype=int32), np.float32(1.5), torch.Size([1, 3]): the first argument is the value.
  Json ParseCall(std::string_view function, int depth) {
    const std::string name = Lowercase(function.substr(function.rfind('.') + 1));
    const bool wraps = name == "array" || name == "asarray" || name == "tensor" || name == "size" ||
                       name.starts_with("float") || name.starts_with("int") || name.starts_with("uint");
    if (!wraps) Fail(Text("it calls ", Quoted(function), ", and only literal values can be read"));
    rest_.remove_prefix(1);
    Json arguments = ParseItems(')', depth + 1);
    if (arguments.empty()) Fail(Text(Quoted(function), " has no values"));
    return std::move(arguments[0]);
  }

  Json ParseQuoted() {
    const char quote = rest_[0];
    std::string text;
    for (size_t index = 1; index < rest_.size(); ++index) {
      if (rest_[index] == quote) {
        rest_.remove_prefix(index + 1);
        return text;
      }
      if (rest_[index] != '\\' || index + 1 == rest_.size()) {
        text += rest_[index];
        continue;
      }
      const size_t escape = std::string_view("ntr\\'\"").find(rest_[++index]);
      if (escape == std::string_view::npos)
        Fail(Text("the escape ", Quoted(rest_.substr(index - 1, 2)), " is not known"));
      text += "\n\t\r\\'\""[escape];
    }
    Fail("a closing quote is missing");
  }

  std::string_view whole_;
  std::string_view rest_;
  bool saw_comma_at_top_ = false;
};

}  // namespace

Json ParseValueText(std::string_view text) {
  const std::string plain = WithPlainPunctuation(text);
  return ValueParser(plain).ParseAll();
}

}  // namespace onnxsmith
