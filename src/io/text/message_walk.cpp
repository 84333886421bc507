#include "io/text/message_walk.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "io/text/float_text.h"
#include "io/text/skeleton.h"
#include "support/error.h"
#include "support/progress.h"
#include "support/wire.h"

namespace onnxsmith {
namespace {

const FieldEntry* FieldNumbered(const MessageTable& table, int number) {
  for (const FieldEntry& field : table.fields) {
    if (field.number == number) return &field;
  }
  return nullptr;
}

// A field of a known number but another wire type is an unknown field.
bool HasWireTypeOf(const FieldEntry& field, const FieldHead& head, char first_tag_byte) {
  if (head.delimited) return !field.is_number() || field.repeated;
  const bool is_varint = (first_tag_byte & 7) == 0;
  return field.is_number() && field.fixed_bytes() == (is_varint ? 0 : head.payload_size);
}

class MessageWalker {
 public:
  MessageWalker(std::span<const Tensor> marked, MessageVisitor& visitor) : marked_(marked), visitor_(&visitor) {}

  void Walk(std::string_view encoded, const MessageTable& table) {
    std::optional<size_t> payload;
    if (&table == &kTensorProtoTable) payload = TakePayloadMark(encoded, marked_.size());
    const FieldEntry* open = nullptr;
    while (!encoded.empty()) {
      const std::optional<FieldHead> head = PeekField(encoded);
      // Only a group, which ONNX does not use, has no head. Unknown fields come last, so nothing known follows.
      if (!head || head->size() > encoded.size()) {
        ++unknown_fields_;
        break;
      }
      const FieldEntry* field = FieldNumbered(table, head->number);
      if (field == nullptr || !HasWireTypeOf(*field, *head, encoded[0]) || (field == open && !field->repeated)) {
        ++unknown_fields_;
      } else {
        if (payload && PayloadField(*payload) < field->number) VisitPayload(*std::exchange(payload, {}), open);
        Open(field, open);
        VisitValues(*field, encoded.substr(head->head_size, static_cast<size_t>(head->payload_size)));
      }
      encoded.remove_prefix(static_cast<size_t>(head->size()));
    }
    if (payload) VisitPayload(*payload, open);
    Open(nullptr, open);
  }

  size_t unknown_fields() const { return unknown_fields_; }

 private:
  void Open(const FieldEntry* field, const FieldEntry*& open) {
    if (field == open) return;
    if (open != nullptr) visitor_->EndField(*open);
    if (field != nullptr) visitor_->BeginField(*field);
    open = field;
  }

  void VisitValues(const FieldEntry& field, std::string_view payload) {
    if (field.is_number()) {
      VisitNumbers(field, payload);
    } else if (field.message == nullptr) {
      visitor_->Bytes(field, payload, true, true);
    } else {
      visitor_->BeginMessage(field);
      Walk(payload, *field.message);
      visitor_->EndMessage();
    }
  }

  // Returns how many bytes of an unfinished number are left over.
  size_t VisitNumbers(const FieldEntry& field, std::string_view packed) {
    const size_t width = field.fixed_bytes();
    if (width == 0) {
      while (const std::optional<uint64_t> number = TakeVarint(packed)) visitor_->Number(field, *number);
      return packed.size();
    }
    for (; packed.size() >= width; packed.remove_prefix(width)) {
      uint64_t bits = 0;
      std::memcpy(&bits, packed.data(), width);
      visitor_->Number(field, bits);
    }
    return packed.size();
  }

  int PayloadField(size_t index) const {
    const std::optional<Tensor::Stored>& stored = marked_[index].stored();
    return stored ? stored->field : onnx::TensorProto::kRawDataFieldNumber;
  }

  void VisitPayload(size_t index, const FieldEntry*& open) {
    constexpr uint64_t kPieceBytes = ByteRange::kPieceBytes / 4 * 3;
    const Tensor& tensor = marked_[index];
    const std::optional<Tensor::Stored>& stored = tensor.stored();
    const ByteRange range = stored ? stored->range : tensor.Data();
    const FieldEntry& field = *FieldNumbered(kTensorProtoTable, PayloadField(index));
    ReportProgress("Writing weights", static_cast<double>(payloads_done_++), static_cast<double>(marked_.size()));
    Open(&field, open);
    std::string piece;
    uint64_t start = 0;
    do {
      piece.resize(static_cast<size_t>(std::min(kPieceBytes, range.length - start)));
      range.Read(start, piece);
      size_t left_over = 0;
      if (field.is_number()) {
        left_over = VisitNumbers(field, piece);
      } else {
        visitor_->Bytes(field, piece, start == 0, start + piece.size() == range.length);
      }
      if (left_over > 0 && left_over == piece.size()) {
        Refuse(Code::kBadModel, "The data of tensor ", Quoted(tensor.header().name()), " is damaged.");
      }
      start += piece.size() - left_over;
    } while (start < range.length);
  }

  std::span<const Tensor> marked_;
  MessageVisitor* visitor_;
  size_t unknown_fields_ = 0;
  size_t payloads_done_ = 0;
};

}  // namespace

size_t WalkMessage(std::string_view encoded, const MessageTable& table, std::span<const Tensor> marked,
                   MessageVisitor& visitor) {
  MessageWalker walker(marked, visitor);
  walker.Walk(encoded, table);
  return walker.unknown_fields();
}

std::string NumberText(const FieldEntry& field, uint64_t bits) {
  switch (field.type) {
    case FieldType::kFloat:
      return FloatText(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    case FieldType::kDouble:
      return FloatText(std::bit_cast<double>(bits));
    case FieldType::kUint64:
      return std::to_string(bits);
    case FieldType::kInt64:
      return std::to_string(static_cast<int64_t>(bits));
    default:
      for (const EnumEntry& entry : field.enum_entries) {
        if (entry.number == static_cast<int32_t>(bits)) return std::string(entry.name);
      }
      return std::to_string(static_cast<int32_t>(bits));
  }
}

}  // namespace onnxsmith
