#include "io/encoded_tensor.h"

#include "support/text.h"
#include "support/wire.h"

namespace onnxsmith {
namespace {

onnx::TensorProto NamedHeader(const Tensor& tensor, const std::string* name) {
  onnx::TensorProto header = tensor.header();
  if (name != nullptr) header.set_name(*name);
  return header;
}

// The payload goes where protobuf would write it: in the order of field numbers.
EncodedTensor WithPayload(const onnx::TensorProto& header, int field, const ByteRange& payload) {
  const std::string bytes = header.SerializeAsString();
  size_t place = 0;
  for (auto head = PeekField(bytes); head && head->number < field;
       head = PeekField(std::string_view(bytes).substr(place))) {
    place += static_cast<size_t>(head->size());
  }
  return {bytes.substr(0, place) + FieldPrefix(field, payload.length), payload, bytes.substr(place)};
}

}  // namespace

EncodedTensor EncodeAsStored(const Tensor& tensor, const std::string* name) {
  const onnx::TensorProto header = NamedHeader(tensor, name);
  if (const std::optional<Tensor::Stored>& stored = tensor.stored())
    return WithPayload(header, stored->field, stored->range);
  return {.before = header.SerializeAsString()};
}

EncodedTensor EncodeEmbedded(const Tensor& tensor, const std::string* name) {
  if (tensor.data_file() == nullptr) return EncodeAsStored(tensor, name);
  onnx::TensorProto header = NamedHeader(tensor, name);
  header.clear_external_data();
  header.clear_data_location();
  return WithPayload(header, onnx::TensorProto::kRawDataFieldNumber, tensor.Data());
}

EncodedTensor EncodeRelocated(const Tensor& tensor, const std::string* name, const std::string& location) {
  onnx::TensorProto header = NamedHeader(tensor, name);
  for (onnx::StringStringEntryProto& entry : *header.mutable_external_data()) {
    if (entry.key() == "location") entry.set_value(location);
  }
  return {.before = header.SerializeAsString()};
}

EncodedTensor EncodeExternal(const Tensor& tensor, const std::string* name, const std::string& location,
                             uint64_t offset) {
  onnx::TensorProto header = NamedHeader(tensor, name);
  header.clear_raw_data();
  header.clear_float_data();
  header.clear_double_data();
  header.clear_int32_data();
  header.clear_int64_data();
  header.clear_uint64_data();
  header.clear_external_data();
  header.set_data_location(onnx::TensorProto::EXTERNAL);
  const auto add = [&](const std::string& key, const std::string& value) {
    onnx::StringStringEntryProto& entry = *header.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  };
  add("location", location);
  add("offset", Text(offset));
  add("length", Text(tensor.byte_size()));
  for (const onnx::StringStringEntryProto& entry : tensor.header().external_data()) {
    // A checksum is of the old file as a whole.
    const std::string& key = entry.key();
    if (key != "location" && key != "offset" && key != "length" && key != "checksum") add(key, entry.value());
  }
  return {.before = header.SerializeAsString()};
}

}  // namespace onnxsmith
