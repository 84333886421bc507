#include "support/byte_source.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/error.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

class FunctionSource final : public ByteSource {
 public:
  FunctionSource(uint64_t size, std::function<void(uint64_t, std::span<char>)> read)
      : size_(size), read_(std::move(read)) {}

  uint64_t size() const override { return size_; }
  void Read(uint64_t offset, std::span<char> out) const override { read_(offset, out); }

 private:
  uint64_t size_;
  std::function<void(uint64_t, std::span<char>)> read_;
};

}  // namespace

void ByteRange::Read(uint64_t start, std::span<char> out) const {
  if (start > length || out.size() > length - start) {
    Refuse(Code::kBadModel, "Cannot read ", out.size(), " bytes at ", start, " from data of ", length, " bytes.");
  }
  if (!out.empty()) source->Read(offset + start, out);
}

std::string ByteRange::ReadAll() const {
  if (length > limits::kHeldBytes) {
    Refuse(Code::kLimit, "This needs ", length, " bytes in memory at once; the limit is ", limits::kHeldBytes, ".");
  }
  std::string bytes(static_cast<size_t>(length), '\0');
  Read(0, bytes);
  return bytes;
}

void ByteRange::ForEachPiece(const std::function<void(std::string_view)>& visit) const {
  std::string piece;
  for (uint64_t start = 0; start < length; start += kPieceBytes) {
    piece.resize(static_cast<size_t>(std::min<uint64_t>(kPieceBytes, length - start)));
    Read(start, piece);
    visit(piece);
  }
}

ByteRange WholeOf(SourcePtr source) {
  const uint64_t size = source->size();
  return {std::move(source), 0, size};
}

SourcePtr MemorySource(std::string bytes) {
  const uint64_t size = bytes.size();
  return ComputedSource(size, [bytes = std::move(bytes)](uint64_t offset, std::span<char> out) {
    std::memcpy(out.data(), bytes.data() + offset, out.size());
  });
}

SourcePtr ComputedSource(uint64_t size, std::function<void(uint64_t, std::span<char>)> read) {
  return std::make_shared<FunctionSource>(size, std::move(read));
}

}  // namespace onnxsmith
