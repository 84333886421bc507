#include "support/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <array>

namespace onnxsmith {

using google::protobuf::internal::WireFormatLite;

std::string FieldPrefix(int field, uint64_t length) {
  std::array<uint8_t, kLongestFieldHead> bytes{};
  uint8_t* end = WireFormatLite::WriteTagToArray(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED, bytes.data());
  end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(length, end);
  return {bytes.data(), end};
}

std::optional<FieldHead> PeekField(std::string_view bytes) {
  std::string_view rest = bytes;
  const std::optional<uint64_t> tag = TakeVarint(rest);
  if (!tag || *tag < 8 || *tag > UINT32_MAX) return std::nullopt;
  FieldHead head{.number = static_cast<int>(*tag >> 3), .head_size = bytes.size() - rest.size()};
  switch (*tag & 7) {
    case WireFormatLite::WIRETYPE_VARINT:
      if (!TakeVarint(rest)) return std::nullopt;
      head.payload_size = bytes.size() - rest.size() - head.head_size;
      return head;
    case WireFormatLite::WIRETYPE_FIXED64:
      head.payload_size = 8;
      return head;
    case WireFormatLite::WIRETYPE_FIXED32:
      head.payload_size = 4;
      return head;
    case WireFormatLite::WIRETYPE_LENGTH_DELIMITED: {
      const std::optional<uint64_t> length = TakeVarint(rest);
      if (!length || *length > INT64_MAX) return std::nullopt;
      head.delimited = true;
      head.head_size = bytes.size() - rest.size();
      head.payload_size = *length;
      return head;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace onnxsmith
