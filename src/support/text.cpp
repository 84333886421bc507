#include "support/text.h"

#include <google/protobuf/stubs/common.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

namespace onnxsmith {
namespace {

// The length of the printable character that starts `text`, or 0.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (length > text.size()) return 0;
  text = text.substr(0, length);
  if (!google::protobuf::internal::IsStructurallyValidUTF8(text.data(), static_cast<int>(text.size()))) return 0;
  const bool is_c1_control = lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
  return is_c1_control ? 0 : length;
}

size_t EditDistance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : left) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (character == right[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

TextPiece::TextPiece(double number) {
  std::array<char, 32> digits{};
  owned_.assign(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

std::string JoinPieces(std::initializer_list<TextPiece> pieces) {
  std::string text;
  for (const TextPiece& piece : pieces) text += piece.view();
  return text;
}

std::string Printable(std::string_view text) {
  static constexpr std::string_view kHex = "0123456789abcdef";
  std::string printable;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (length > 0) {
      printable += text.substr(0, length);
    } else if (byte == '\n' || byte == '\t' || byte == '\r') {
      printable += byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : "\\r";
    } else {
      printable += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return printable;
}

std::string Quoted(std::string_view name) {
  constexpr size_t kLongest = 200;
  return Text("'", Printable(name.substr(0, kLongest)), name.size() > kLongest ? "...'" : "'");
}

std::string Join(std::span<const std::string> items, std::string_view separator) {
  std::string text;
  for (size_t index = 0; index < items.size(); ++index) {
    if (index > 0) text += separator;
    text += items[index];
  }
  return text;
}

std::string QuotedList(std::span<const std::string> names, size_t most) {
  std::vector<std::string> quoted;
  for (const std::string& name : names.first(std::min(most, names.size()))) quoted.push_back(Quoted(name));
  return names.size() > most ? Text(Join(quoted), " and ", names.size() - most, " more") : Join(quoted);
}

std::string ListText(std::span<const int64_t> numbers) {
  std::vector<std::string> items;
  for (const int64_t number : numbers) items.push_back(std::to_string(number));
  return Text("[", Join(items, ","), "]");
}

std::string Counted(uint64_t count, std::string_view noun) { return Text(count, " ", noun, count == 1 ? "" : "s"); }

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string Suggestion(std::string_view name, std::span<const std::string> candidates) {
  // Bounds the work on a model with very many long names.
  int64_t budget = 100'000'000;
  const std::string wanted = Lowercase(name);
  size_t best_distance = std::clamp<size_t>(name.size() / 3, 2, 6) + 1;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    if (std::max(candidate.size(), name.size()) - std::min(candidate.size(), name.size()) >= best_distance) continue;
    budget -= static_cast<int64_t>(candidate.size()) * static_cast<int64_t>(name.size());
    if (budget < 0) break;
    const size_t distance = EditDistance(wanted, Lowercase(candidate));
    if (distance < best_distance && distance < std::max(name.size(), candidate.size())) {
      best_distance = distance;
      best = &candidate;
    }
  }
  return best == nullptr ? "" : Text(" Did you mean ", Quoted(*best), "?");
}

}  // namespace onnxsmith
