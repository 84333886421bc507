#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace onnxsmith {

// Bytes that can be read at any place: a file, a string, or a computation. They never change.
// Offsets are 64-bit: size_t has 32 bits in wasm32, and weight files pass 4 GiB.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  virtual uint64_t size() const = 0;
  // Fills `out` or throws. The caller keeps within size().
  virtual void Read(uint64_t offset, std::span<char> out) const = 0;
};

using SourcePtr = std::shared_ptr<const ByteSource>;

struct ByteRange {
  SourcePtr source;
  uint64_t offset = 0;
  uint64_t length = 0;

  // `start` counts from the range's own beginning. Refuses to read past its end.
  void Read(uint64_t start, std::span<char> out) const;
  // Refuses past limits::kHeldBytes.
  std::string ReadAll() const;
  // Every piece but the last has kPieceBytes, a multiple of every element size.
  void ForEachPiece(const std::function<void(std::string_view)>& visit) const;

  static constexpr size_t kPieceBytes = size_t{256} << 10;
};

ByteRange WholeOf(SourcePtr source);
SourcePtr MemorySource(std::string bytes);
SourcePtr ComputedSource(uint64_t size, std::function<void(uint64_t offset, std::span<char> out)> read);

}  // namespace onnxsmith
