// The parts of protobuf's wire format that its own streams cannot do: their lengths and positions stop at 2 GB.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace onnxsmith {

inline constexpr size_t kLongestVarint = 10;

// Removes a varint from the front of `bytes`; nothing if it is cut off or too long.
inline std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  uint64_t number = 0;
  for (size_t index = 0; index < bytes.size() && index < kLongestVarint; ++index) {
    const auto byte = static_cast<uint8_t>(bytes[index]);
    number |= static_cast<uint64_t>(byte & 0x7F) << (7 * index);
    if (byte < 0x80) {
      bytes.remove_prefix(index + 1);
      return number;
    }
  }
  return std::nullopt;
}

// The tag and length that precede `length` bytes of a string, message or packed field.
std::string FieldPrefix(int field, uint64_t length);

struct FieldHead {
  int number = 0;
  bool delimited = false;
  size_t head_size = 0;       // The tag and, if it is delimited, the length.
  uint64_t payload_size = 0;  // Not checked against what follows.

  uint64_t size() const { return head_size + payload_size; }
};

inline constexpr size_t kLongestFieldHead = 2 * kLongestVarint;

// The field that starts `bytes`; nothing if its head is cut off or malformed, or it is a group.
std::optional<FieldHead> PeekField(std::string_view bytes);

}  // namespace onnxsmith
