// TensorProto's typed fields (float_data, int32_data, ...), seen as raw_data.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <string>

#include "support/byte_source.h"
#include "tensor/element_type.h"

namespace onnxsmith {

// The number of the field that holds this type when raw_data does not.
int TypedFieldOf(ElementType type);

// How many bytes of raw_data one entry of that field stands for. An int32_data entry holds one packed byte of the 4-
// and 2-bit types.
size_t TypedEntryBytes(ElementType type);

// Whether an entry is instead one element of fewer bits than a byte, as for the 6-bit floats.
inline bool HasLooseEntries(ElementType type) { return TraitsOf(type).bits == 6; }

uint64_t TypedEntryCount(const onnx::TensorProto& proto);
std::string TypedEntriesAsRaw(const onnx::TensorProto& proto);

// Decodes `count` packed varints on demand. A read refuses if `encoded` holds another number of them.
SourcePtr VarintsAsRaw(ByteRange encoded, uint64_t count, size_t entry_bytes);

// Moves a packed field's encoded payload into `proto`.
void MergePayload(onnx::TensorProto& proto, int field, const std::string& payload);

}  // namespace onnxsmith
