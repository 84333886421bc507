#include "tensor/packed_bits.h"

#include <algorithm>
#include <utility>

namespace onnxsmith {

SourcePtr PackLowBits(ByteRange elements, int bits) {
  const uint64_t size = (elements.length * bits + 7) / 8;
  return ComputedSource(size, [elements = std::move(elements), bits](uint64_t offset, std::span<char> out) {
    // Eight elements fill `bits` bytes.
    const uint64_t first = offset / bits * 8;
    const auto skipped = static_cast<size_t>(offset % bits);
    const uint64_t groups = (skipped + out.size() + bits - 1) / bits;
    std::string loose(static_cast<size_t>(std::min(groups * 8, elements.length - first)), '\0');
    elements.Read(first, loose);
    std::string packed(static_cast<size_t>(groups * bits), '\0');
    for (size_t index = 0; index < loose.size(); ++index)
      StorePacked(packed, index, bits, static_cast<uint8_t>(loose[index]));
    packed.copy(out.data(), out.size(), skipped);
  });
}

}  // namespace onnxsmith
