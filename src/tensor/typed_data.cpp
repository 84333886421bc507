#include "tensor/typed_data.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "support/error.h"
#include "support/wire.h"

namespace onnxsmith {
namespace {

template <typename Entry>
std::string LowBytesOf(const google::protobuf::RepeatedField<Entry>& entries, size_t entry_bytes) {
  std::string bytes(entries.size() * entry_bytes, '\0');
  for (int index = 0; index < entries.size(); ++index) {
    std::memcpy(bytes.data() + index * entry_bytes, &entries[index], entry_bytes);
  }
  return bytes;
}

// Varints cannot be indexed, so the start of each block is noted when the block before it is decoded.
class VarintSource final : public ByteSource {
 public:
  VarintSource(ByteRange encoded, uint64_t count, size_t entry_bytes)
      : encoded_(std::move(encoded)), count_(count), entry_bytes_(entry_bytes) {}

  uint64_t size() const override { return count_ * entry_bytes_; }

  void Read(uint64_t offset, std::span<char> out) const override {
    const uint64_t block_bytes = kBlockEntries * entry_bytes_;
    while (!out.empty()) {
      const auto block = static_cast<size_t>(offset / block_bytes);
      while (block_starts_.size() <= block) DecodeBlock(block_starts_.size() - 1);
      const size_t copied = DecodeBlock(block).copy(out.data(), out.size(), static_cast<size_t>(offset % block_bytes));
      offset += copied;
      out = out.subspan(copied);
    }
  }

 private:
  static constexpr uint64_t kBlockEntries = 16384;

  std::string DecodeBlock(size_t block) const {
    const uint64_t start = block_starts_[block];
    const auto entries = static_cast<size_t>(std::min(kBlockEntries, count_ - block * kBlockEntries));
    std::string encoded(static_cast<size_t>(std::min<uint64_t>(entries * kLongestVarint, encoded_.length - start)),
                        '\0');
    encoded_.Read(start, encoded);
    std::string_view rest = encoded;
    std::string bytes(entries * entry_bytes_, '\0');
    for (size_t index = 0; index < entries; ++index) {
      const std::optional<uint64_t> entry = TakeVarint(rest);
      if (!entry) Refuse(Code::kBadModel, "A tensor holds fewer than the ", count_, " values that its shape needs.");
      std::memcpy(bytes.data() + index * entry_bytes_, &*entry, entry_bytes_);
    }
    const uint64_t end = start + encoded.size() - rest.size();
    if (block * kBlockEntries + entries == count_ && end != encoded_.length) {
      Refuse(Code::kBadModel, "A tensor holds more than the ", count_, " values that its shape needs.");
    }
    if (block_starts_.size() == block + 1) block_starts_.push_back(end);
    return bytes;
  }

  ByteRange encoded_;
  uint64_t count_;
  size_t entry_bytes_;
  mutable std::vector<uint64_t> block_starts_ = {0};
};

}  // namespace

int TypedFieldOf(ElementType type) {
  switch (type) {
    case kFloat32:
    case onnx::TensorProto::COMPLEX64:
      return onnx::TensorProto::kFloatDataFieldNumber;
    case kFloat64:
    case onnx::TensorProto::COMPLEX128:
      return onnx::TensorProto::kDoubleDataFieldNumber;
    case kInt64:
      return onnx::TensorProto::kInt64DataFieldNumber;
    case kUint64:
    case onnx::TensorProto::UINT32:
      return onnx::TensorProto::kUint64DataFieldNumber;
    case kString:
      return onnx::TensorProto::kStringDataFieldNumber;
    default:
      return onnx::TensorProto::kInt32DataFieldNumber;
  }
}

size_t TypedEntryBytes(ElementType type) {
  return static_cast<size_t>(std::max(TraitsOf(type).bits / (IsComplex(type) ? 16 : 8), 1));
}

uint64_t TypedEntryCount(const onnx::TensorProto& proto) {
  switch (TypedFieldOf(ToElementType(proto.data_type()))) {
    case onnx::TensorProto::kFloatDataFieldNumber:
      return proto.float_data_size();
    case onnx::TensorProto::kDoubleDataFieldNumber:
      return proto.double_data_size();
    case onnx::TensorProto::kInt64DataFieldNumber:
      return proto.int64_data_size();
    case onnx::TensorProto::kUint64DataFieldNumber:
      return proto.uint64_data_size();
    case onnx::TensorProto::kStringDataFieldNumber:
      return proto.string_data_size();
    default:
      return proto.int32_data_size();
  }
}

std::string TypedEntriesAsRaw(const onnx::TensorProto& proto) {
  const ElementType type = ToElementType(proto.data_type());
  const size_t entry_bytes = TypedEntryBytes(type);
  switch (TypedFieldOf(type)) {
    case onnx::TensorProto::kFloatDataFieldNumber:
      return LowBytesOf(proto.float_data(), entry_bytes);
    case onnx::TensorProto::kDoubleDataFieldNumber:
      return LowBytesOf(proto.double_data(), entry_bytes);
    case onnx::TensorProto::kInt64DataFieldNumber:
      return LowBytesOf(proto.int64_data(), entry_bytes);
    case onnx::TensorProto::kUint64DataFieldNumber:
      return LowBytesOf(proto.uint64_data(), entry_bytes);
    default:
      return LowBytesOf(proto.int32_data(), entry_bytes);
  }
}

SourcePtr VarintsAsRaw(ByteRange encoded, uint64_t count, size_t entry_bytes) {
  return std::make_shared<VarintSource>(std::move(encoded), count, entry_bytes);
}

void MergePayload(onnx::TensorProto& proto, int field, const std::string& payload) {
  if (field == onnx::TensorProto::kRawDataFieldNumber) {
    proto.set_raw_data(payload);
  } else if (!proto.MergeFromString(FieldPrefix(field, payload.size()) + payload)) {
    Refuse(Code::kBadModel, "The data of tensor ", Quoted(proto.name()), " is damaged.");
  }
}

}  // namespace onnxsmith
