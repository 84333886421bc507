#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onnxsmith {

// Text from a model as it must be written to stay text in Markdown, table cells too, and on a terminal.
std::string EscapeMarkdown(std::string_view text);

// Each column is as wide as its longest cell. A heading that ends in '>' aligns its cells to the right.
class MarkdownTable {
 public:
  explicit MarkdownTable(const std::vector<std::string_view>& headings);

  // One cell for each column. They are escaped here.
  void AddRow(std::vector<std::string> cells);
  bool empty() const { return rows_.size() == 1; }
  std::string ToString() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;  // The headings come first.
};

}  // namespace onnxsmith
