#include "native/program/output.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

namespace onnxsmith {
namespace {

bool WriteLines(FILE* stream, std::string_view text) {
  std::string lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\n\t"), text.size());
    lines += Printable(text.substr(0, end));
    lines += text.substr(end, 1);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  if (!lines.ends_with('\n')) lines += '\n';
  return std::fwrite(lines.data(), 1, lines.size(), stream) == lines.size() && std::fflush(stream) == 0;
}

std::string ScalarText(const Json& value) {
  if (value.is_number_float()) {
    const auto number = value.get<double>();
    if (!std::isfinite(number))
      return std::isnan(number) ? R"("NaN")" : number > 0 ? R"("Infinity")" : R"("-Infinity")";
    return number == 0 && std::signbit(number) ? "-0.0" : Text(number);
  }
  // JSON may leave the characters from U+007F to U+009F raw, and terminals obey them.
  const std::string raw = DumpJson(value);
  std::string text;
  for (size_t index = 0; index < raw.size(); ++index) {
    const bool is_c1_control = raw[index] == '\xC2' && static_cast<uint8_t>(raw[index + 1]) < 0xA0;
    if (is_c1_control || raw[index] == '\x7F') {
      const auto code = static_cast<uint8_t>(raw[is_c1_control ? ++index : index]);
      text += Text("\\u00", code >> 4, "0123456789abcdef"[code & 15]);
    } else {
      text += raw[index];
    }
  }
  return text;
}

void AppendJson(const Json& value, const std::string& margin, std::string& text) {
  if (!value.is_structured()) {
    text += ScalarText(value);
    return;
  }
  const bool one_line = value.empty() || (value.is_array() && std::ranges::none_of(value, &Json::is_structured));
  const std::string inner = margin + "  ";
  text += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) text += one_line ? ", " : ",";
    if (!one_line) text += inner;
    if (value.is_object()) text += ScalarText(item.key()) + ": ";
    AppendJson(*item, inner, text);
  }
  if (!one_line) text += margin;
  text += value.is_array() ? ']' : '}';
}

}  // namespace

void PrintResult(std::string_view text) {
  // `onnxsmith-native info model.onnx | head` closes the pipe early.
  if (!WriteLines(stdout, text) && errno != EPIPE)
    Refuse(Code::kIo, "Cannot write the result: ", std::generic_category().message(errno));
}

void PrintMessage(std::string_view text) { WriteLines(stderr, text); }

void PrintWarnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) PrintMessage("Warning: " + warning);
}

void PrintJson(const Json& value) {
  std::string text;
  AppendJson(value, "\n", text);
  PrintResult(text);
}

}  // namespace onnxsmith
