#include "io/text/text_sink.h"

#include "support/byte_source.h"

namespace onnxsmith {

TextSink& TextSink::operator<<(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= ByteRange::kPieceBytes) Flush();
  return *this;
}

void TextSink::NewLine(size_t indent) {
  pending_ += '\n';
  pending_.append(indent, ' ');
}

void TextSink::Flush() {
  if (!pending_.empty()) output_(pending_);
  pending_.clear();
}

}  // namespace onnxsmith
