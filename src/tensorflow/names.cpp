#include "tensorflow/names.h"

#include <algorithm>
#include <optional>

#include "support/text.h"

namespace onnxsmith::tensorflow {
namespace {

std::optional<int64_t> NumberAfterLast(std::string_view text, std::string_view mark, size_t most_digits) {
  const size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view digits = text.substr(at + mark.size());
  if (digits.empty() || digits.size() > most_digits) return std::nullopt;
  int64_t number = 0;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') return std::nullopt;
    number = number * 10 + (digit - '0');
  }
  return number;
}

}  // namespace

TensorName::TensorName(std::string_view text) : node(text), control(text.starts_with('^')) {
  if (control) node.remove_prefix(1);
  if (const auto number = NumberAfterLast(node, ":", 9)) {
    port = static_cast<int>(*number);
    node = node.substr(0, node.rfind(':'));
  }
}

std::string TensorName::ToString() const { return WithPort(node, port); }

std::string WithPort(std::string_view node, int64_t port) { return Text(node, ":", port); }

std::string NameCounter::Next(std::string_view stem) { return Text(stem, "__", ++last); }

void NameCounter::Avoid(std::string_view name) {
  last = std::max(last, NumberAfterLast(TensorName(name).node, "__", 15).value_or(0));
}

bool IsAmong(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    const size_t length = std::min(words.find(' '), words.size());
    if (words.substr(0, length) == word) return true;
    words.remove_prefix(std::min(length + 1, words.size()));
  }
  return false;
}

}  // namespace onnxsmith::tensorflow
