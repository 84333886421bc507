#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onnxsmith {

// Text or a number, as an argument of Text() and Refuse().
class TextPiece {
 public:
  explicit TextPiece(std::string_view text) : borrowed_(text) {}
  explicit TextPiece(char character) : owned_(1, character) {}
  explicit TextPiece(double number);
  template <std::integral Integer>
  explicit TextPiece(Integer number) : owned_(std::to_string(number)) {}

  std::string_view view() const { return owned_.empty() ? borrowed_ : owned_; }

 private:
  std::string_view borrowed_;
  std::string owned_;
};

std::string JoinPieces(std::initializer_list<TextPiece> pieces);

// Text("axis ", 2, " of ", name). Doubles print with the fewest digits that read back exactly.
template <typename... Pieces>
std::string Text(const Pieces&... pieces) {
  return JoinPieces({TextPiece(pieces)...});
}

// Control characters and bytes that are not UTF-8 become escapes such as \n and \x1b, so a terminal shows them as text.
std::string Printable(std::string_view text);

// A name from a model or a user, for a message: printable, in single quotes, and cut short if very long.
std::string Quoted(std::string_view name);

std::string Join(std::span<const std::string> items, std::string_view separator = ", ");

// "'a', 'b', 'c' and 4 more".
std::string QuotedList(std::span<const std::string> names, size_t most = 8);

// "[1,3,224,224]".
std::string ListText(std::span<const int64_t> numbers);

// "1 node", "2 nodes".
std::string Counted(uint64_t count, std::string_view noun);

std::string Lowercase(std::string_view text);
std::string_view Trim(std::string_view text);

// " Did you mean 'x'?" for the nearest candidate, or nothing if none is near.
std::string Suggestion(std::string_view name, std::span<const std::string> candidates);

}  // namespace onnxsmith
