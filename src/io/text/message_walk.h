// Walks an encoded message field by field, for the forms that follow protobuf's own structure.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "io/text/field_tables.h"
#include "tensor/tensor.h"

namespace onnxsmith {

// Between BeginField and EndField come the field's values: one, or for a repeated field at least one.
class MessageVisitor {
 public:
  MessageVisitor() = default;
  MessageVisitor(const MessageVisitor&) = delete;
  MessageVisitor& operator=(const MessageVisitor&) = delete;
  virtual ~MessageVisitor() = default;

  virtual void BeginField(const FieldEntry& /*field*/) {}
  virtual void EndField(const FieldEntry& /*field*/) {}
  virtual void BeginMessage(const FieldEntry& /*field*/) {}
  virtual void EndMessage() {}
  // As on the wire: a float or a double is its bits.
  virtual void Number(const FieldEntry& /*field*/, uint64_t /*bits*/) {}
  // A string comes whole. Bytes may come in pieces, of which all but the last have a length that 3 divides.
  virtual void Bytes(const FieldEntry& /*field*/, std::string_view /*piece*/, bool /*first*/, bool /*last*/) {}
};

// `encoded` is as protobuf serialises it, with fields in order. `marked` holds the payloads that it leaves out: see
// skeleton.h. Returns the number of fields that the tables do not have, which are skipped.
size_t WalkMessage(std::string_view encoded, const MessageTable& table, std::span<const Tensor> marked,
                   MessageVisitor& visitor);

// A number as Number() gives it: digits, inf or nan, or the name of an enum's value.
std::string NumberText(const FieldEntry& field, uint64_t bits);

}  // namespace onnxsmith
