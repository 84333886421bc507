#include "tensor/compare.h"

#include <algorithm>
#include <functional>

#include "support/text.h"

namespace onnxsmith {

bool HaveSameContent(const Tensor& left, const Tensor& right) {
  if (left.type() != right.type() || left.shape() != right.shape() || !left.readable() || !right.readable())
    return false;
  if (left.IsSameObject(right)) return true;
  if (left.type() == kString) return left.Strings() == right.Strings();
  const ByteRange left_data = left.Data();
  const ByteRange right_data = right.Data();
  if (left_data.source == right_data.source && left_data.offset == right_data.offset) return true;
  std::string left_piece;
  std::string right_piece;
  for (uint64_t start = 0; start < left_data.length; start += ByteRange::kPieceBytes) {
    left_piece.resize(static_cast<size_t>(std::min<uint64_t>(ByteRange::kPieceBytes, left_data.length - start)));
    right_piece.resize(left_piece.size());
    left_data.Read(start, left_piece);
    right_data.Read(start, right_piece);
    if (left_piece != right_piece) return false;
  }
  return true;
}

size_t ContentFingerprint(const Tensor& tensor) {
  std::string sample = Text(NameOf(tensor.type()), ListText(tensor.shape()), tensor.byte_size());
  if (tensor.type() == kString) {
    if (tensor.header().string_data_size() > 0) sample += tensor.header().string_data(0);
  } else if (tensor.readable()) {
    const ByteRange data = tensor.Data();
    sample += ByteRange{data.source, data.offset, std::min(data.length, 2 * kSmallTensorBytes)}.ReadAll();
  }
  return std::hash<std::string>()(sample);
}

}  // namespace onnxsmith
