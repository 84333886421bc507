// What reflection would say of ONNX's messages. scripts/field-tables.mjs derives the tables from onnx-ml.proto.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace onnxsmith {

enum class FieldType : uint8_t { kInt32, kInt64, kUint64, kFloat, kDouble, kEnum, kString, kBytes, kMessage };

struct MessageTable;

struct EnumEntry {
  std::string_view name;
  int number;
};

struct FieldEntry {
  std::string_view name;
  std::string_view json_name;
  int number;
  bool repeated;
  int oneof;  // Equal for the members of one oneof, and 0 outside any.
  FieldType type;
  const MessageTable* message;
  std::span<const EnumEntry> enum_entries;

  bool is_number() const { return type < FieldType::kString; }
  // The width of a number on the wire; 0 for a varint.
  size_t fixed_bytes() const { return type == FieldType::kFloat ? 4 : type == FieldType::kDouble ? 8 : 0; }
};

struct MessageTable {
  std::string_view name;
  std::span<const FieldEntry> fields;
};

extern const MessageTable kAttributeProtoTable;
extern const MessageTable kFunctionProtoTable;
extern const MessageTable kGraphProtoTable;
extern const MessageTable kModelProtoTable;
extern const MessageTable kNodeProtoTable;
extern const MessageTable kTensorProtoTable;
extern const MessageTable kValueInfoProtoTable;

}  // namespace onnxsmith
