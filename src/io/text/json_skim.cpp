#include "io/text/json_skim.h"

#include <algorithm>
#include <array>

#include "support/base64.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/read_ahead.h"
#include "tensor/tensor.h"

namespace onnxsmith {
namespace {

// Within a string the quotes would be escaped, so this matches only a key.
bool EndsWithRawDataKey(std::string_view text) {
  const auto drop_space = [&] { text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1); };
  drop_space();
  if (!text.ends_with(':')) return false;
  text.remove_suffix(1);
  drop_space();
  return text.ends_with("\"rawData\"") || text.ends_with("\"raw_data\"");
}

uint64_t EndOfBase64Digits(ReadAhead& window, uint64_t position) {
  static constexpr std::array<bool, 256> kIsDigit = [] {
    std::array<bool, 256> table{};
    for (const char digit : std::string_view("0123456789+/-_")) table[static_cast<uint8_t>(digit)] = true;
    for (size_t letter = 0; letter < 26; ++letter) table['A' + letter] = table['a' + letter] = true;
    return table;
  }();
  while (true) {
    const std::string_view rest = window.From(position);
    size_t count = 0;
    while (count < rest.size() && kIsDigit[static_cast<uint8_t>(rest[count])]) ++count;
    position += count;
    if (count < rest.size() || rest.empty()) return position;
  }
}

ByteRange DecodedOnDemand(const ByteRange& digits) {
  return WholeOf(ComputedSource(digits.length * 3 / 4, [digits](uint64_t offset, std::span<char> out) {
    const uint64_t first = offset / 3 * 4;
    const uint64_t last = std::min(digits.length, (offset + out.size() + 2) / 3 * 4);
    std::string text(static_cast<size_t>(last - first), '\0');
    digits.Read(first, text);
    DecodeBase64(text).copy(out.data(), out.size(), static_cast<size_t>(offset % 3));
  }));
}

// Takes the string that starts at `position` as a payload if it is long and plain Base64. Returns where to go on.
uint64_t SkipPayload(const SourcePtr& source, ReadAhead& window, uint64_t position, SkimmedJson& skimmed) {
  const uint64_t count = EndOfBase64Digits(window, position) - position;
  if (count * 3 / 4 <= kSmallTensorBytes || count % 4 == 1) return position;
  uint64_t end = position + count;
  while ((end - position) % 4 != 0 && window.From(end).starts_with('=')) ++end;
  if (!window.From(end).starts_with('"')) return position;
  skimmed.text += Text('#', skimmed.payloads.size());
  skimmed.payloads.push_back(DecodedOnDemand({source, position, count}));
  return end;
}

}  // namespace

SkimmedJson SkimJson(const SourcePtr& source) {
  SkimmedJson skimmed;
  ReadAhead window(source, "Reading JSON", ByteRange::kPieceBytes);
  for (uint64_t position = 0; position < source->size();) {
    const std::string_view rest = window.From(position);
    const size_t quote = rest.find('"');
    const std::string_view before = rest.substr(0, quote);
    if (skimmed.text.size() + before.size() >= limits::kGraphBytes) {
      Refuse(Code::kLimit, "The JSON has over ", limits::kGraphBytes,
             " bytes besides its rawData, which is the limit.");
    }
    skimmed.text += before;
    position += before.size();
    if (quote == std::string_view::npos) continue;
    const bool opens_payload = EndsWithRawDataKey(skimmed.text);
    skimmed.text += '"';
    ++position;
    if (opens_payload) position = SkipPayload(source, window, position, skimmed);
  }
  return skimmed;
}

}  // namespace onnxsmith
