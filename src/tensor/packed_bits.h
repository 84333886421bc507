// The types of under 8 bits are one stream of bits in raw_data, low bits first, so a 6-bit element may span two bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/byte_source.h"

namespace onnxsmith {

inline uint32_t LoadPacked(std::string_view bytes, size_t index, int bits) {
  const uint64_t first_bit = uint64_t{index} * bits;
  const auto at = static_cast<size_t>(first_bit / 8);
  const auto shift = static_cast<int>(first_bit % 8);
  uint32_t word = static_cast<uint8_t>(bytes[at]);
  if (shift + bits > 8) word |= uint32_t{static_cast<uint8_t>(bytes[at + 1])} << 8;
  return (word >> shift) & ((1U << bits) - 1);
}

// `bytes` starts as zeros.
inline void StorePacked(std::string& bytes, size_t index, int bits, uint64_t element) {
  const uint64_t first_bit = uint64_t{index} * bits;
  const auto at = static_cast<size_t>(first_bit / 8);
  const auto shift = static_cast<int>(first_bit % 8);
  const uint64_t word = (element & ((1U << bits) - 1)) << shift;
  bytes[at] = static_cast<char>(static_cast<uint8_t>(bytes[at]) | (word & 0xFF));
  if (shift + bits > 8) bytes[at + 1] = static_cast<char>(static_cast<uint8_t>(bytes[at + 1]) | word >> 8);
}

// Packs the low bits of each byte, piece by piece when read.
SourcePtr PackLowBits(ByteRange elements, int bits);

}  // namespace onnxsmith
