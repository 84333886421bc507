#pragma once

#include <cstdint>
#include <string>

#include "tensor/tensor.h"

namespace onnxsmith {

// A TensorProto's bytes, with a large payload left where it is.
struct EncodedTensor {
  std::string before;
  ByteRange payload;
  std::string after;

  uint64_t size() const { return before.size() + payload.length + after.size(); }
};

// `name` is an initializer's name, or null. None of these reads data.

// As it stands in its file: an external tensor keeps its reference. size() is the entry's true size in the model file.
EncodedTensor EncodeAsStored(const Tensor& tensor, const std::string* name);
// With its data inside.
EncodedTensor EncodeEmbedded(const Tensor& tensor, const std::string* name);
// An external tensor, with its file under another name.
EncodedTensor EncodeRelocated(const Tensor& tensor, const std::string* name, const std::string& location);
// Pointing at its raw data at `offset` of a new file.
EncodedTensor EncodeExternal(const Tensor& tensor, const std::string* name, const std::string& location,
                             uint64_t offset);

}  // namespace onnxsmith
