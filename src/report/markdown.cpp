#include "report/markdown.h"

#include <algorithm>
#include <cctype>

#include "support/text.h"

namespace onnxsmith {
namespace {

bool IsWordByte(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0 || (byte & 0x80) != 0; }

size_t CodePointCount(std::string_view text) {
  return static_cast<size_t>(std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; }));
}

// Underscores within a word are plain, so only a run that ends a word can close emphasis.
bool HasClosingUnderscore(std::string_view text) {
  for (size_t at = text.find('_', 1); at != std::string_view::npos; at = text.find('_', at + 1)) {
    if (at + 1 == text.size() || (text[at + 1] != '_' && !IsWordByte(text[at + 1]))) return true;
  }
  return false;
}

// Marks that need a partner are left alone without one, so that usual names read the same on a terminal.
std::string MarksToEscape(std::string_view text) {
  std::string marks = "|<`";
  for (const char mark : {'*', '~', '$'}) {
    if (text.find(mark) != text.rfind(mark)) marks += mark;
  }
  if (text.find("](") != std::string_view::npos) marks += '[';
  if (text.find(';') != std::string_view::npos) marks += '&';
  if (HasClosingUnderscore(text)) marks += '_';
  return marks;
}

}  // namespace

std::string EscapeMarkdown(std::string_view text) {
  const std::string printable = Printable(text);
  const std::string marks = MarksToEscape(printable);
  std::string escaped;
  for (size_t at = 0; at < printable.size(); ++at) {
    const char byte = printable[at];
    const bool is_active_backslash = byte == '\\' && !IsWordByte(printable[at + 1]);
    if (is_active_backslash || marks.find(byte) != std::string::npos) escaped += '\\';
    escaped += byte;
  }
  return escaped;
}

MarkdownTable::MarkdownTable(const std::vector<std::string_view>& headings) {
  std::vector<std::string> cells;
  for (const std::string_view heading : headings) {
    right_aligned_.push_back(heading.ends_with('>'));
    cells.emplace_back(heading.substr(0, heading.size() - (right_aligned_.back() ? 1 : 0)));
  }
  AddRow(std::move(cells));
}

void MarkdownTable::AddRow(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = EscapeMarkdown(cell);
  rows_.push_back(std::move(cells));
}

std::string MarkdownTable::ToString() const {
  // One enormous name must not pad every other row.
  constexpr size_t kWidest = 160;
  std::vector<size_t> widths(right_aligned_.size(), 2);
  for (const std::vector<std::string>& row : rows_) {
    for (size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], std::min(CodePointCount(row[column]), kWidest));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    const bool is_heading = &row == rows_.data();
    for (size_t column = 0; column < widths.size(); ++column) {
      const std::string padding(widths[column] - std::min(widths[column], CodePointCount(row[column])), ' ');
      text += right_aligned_[column] && !is_heading ? Text('|', padding, row[column]) : Text('|', row[column], padding);
    }
    text += "|\n";
    if (!is_heading) continue;
    for (size_t column = 0; column < widths.size(); ++column) {
      const std::string rule(widths[column] - 1, '-');
      text += right_aligned_[column] ? Text('|', rule, ':') : Text("|:", rule);
    }
    text += "|\n";
  }
  return text;
}

}  // namespace onnxsmith
