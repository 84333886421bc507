#include "tensorflow/tensors.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "support/error.h"
#include "support/limits.h"
#include "tensor/element_codec.h"
#include "tensor/transforms.h"
#include "tensorflow/attributes.h"

namespace onnxsmith::tensorflow {
namespace {

constexpr uint64_t kMostStringBytes = uint64_t{64} << 20;

template <typename Number>
std::string BytesOfField(const google::protobuf::RepeatedField<Number>& numbers) {
  if (numbers.empty()) return {};
  return {reinterpret_cast<const char*>(numbers.data()), static_cast<size_t>(numbers.size()) * sizeof(Number)};
}

// The typed list that goes with `type`, as raw_data.
std::string ListedBytes(const TensorProto& proto, ElementType type) {
  const auto encode = [](ElementType as, const google::protobuf::RepeatedField<int64_t>& numbers) {
    return EncodeInts(as, Ints(numbers.begin(), numbers.end()));
  };
  switch (type) {
    case kFloat32:
      return BytesOfField(proto.float_val());
    case kFloat64:
      return BytesOfField(proto.double_val());
    case onnx::TensorProto::COMPLEX64:
      return BytesOfField(proto.scomplex_val());
    case onnx::TensorProto::COMPLEX128:
      return BytesOfField(proto.dcomplex_val());
    case kInt64:
      return BytesOfField(proto.int64_val());
    case kUint64:
      return BytesOfField(proto.uint64_val());
    case onnx::TensorProto::UINT32:
      return encode(type, proto.uint32_val());
    case kBool:
      return encode(type, proto.bool_val());
    case kFloat16:
    case kBfloat16:
      return encode(onnx::TensorProto::UINT16, proto.half_val());
    default:
      return encode(type, proto.int_val());
  }
}

[[noreturn]] void RefuseValueCount(const Shape& shape) {
  Refuse(Code::kBadValue, "A tensor lists values that do not fit its shape ", ListText(shape), ".");
}

Tensor ReadListedNumbers(const TensorProto& proto, ElementType type, const Shape& shape) {
  const auto width = static_cast<size_t>(PackedSize(type, 1));
  std::string listed = ListedBytes(proto, type);
  const uint64_t count = ElementCount(shape);
  if (listed.size() % width != 0 || listed.size() / width > count) RefuseValueCount(shape);
  if (listed.size() / width == count) return Tensor::FromBytes(type, shape, std::move(listed));
  if (listed.empty()) listed.resize(width);
  return DeriveTensor(type, shape, [listed = std::move(listed), width](uint64_t first, size_t wanted) {
    std::string bytes;
    for (uint64_t i = first; i < first + wanted; ++i) {
      bytes.append(listed, static_cast<size_t>(std::min<uint64_t>(i * width, listed.size() - width)), width);
    }
    return bytes;
  });
}

// As tensor_content, strings are every length as a varint, then every string.
std::vector<std::string> UnpackStrings(const std::string& content, const Shape& shape) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(content.data()),
                                               static_cast<int>(content.size()));
  std::vector<int> lengths(static_cast<size_t>(ElementCount(shape)));
  for (int& length : lengths) {
    if (!input.ReadVarintSizeAsInt(&length)) RefuseValueCount(shape);
  }
  std::vector<std::string> strings;
  for (const int length : lengths) {
    if (!input.ReadString(&strings.emplace_back(), length)) RefuseValueCount(shape);
  }
  if (!input.ExpectAtEnd()) RefuseValueCount(shape);
  return strings;
}

Tensor ReadStringTensor(const TensorProto& proto, const ByteRange& content, const Shape& shape) {
  std::vector<std::string> strings(proto.string_val().begin(), proto.string_val().end());
  const uint64_t count = ElementCount(shape);
  if (strings.size() > count) RefuseValueCount(shape);
  const std::string last = strings.empty() ? "" : strings.back();
  if (count - strings.size() > kMostStringBytes / (last.size() + 32)) {
    Refuse(Code::kLimit, "A tensor of strings with the shape ", ListText(shape), " is too large.");
  }
  strings.resize(static_cast<size_t>(count), last);
  return Tensor::FromStrings(shape, content.length > 0 ? UnpackStrings(content.ReadAll(), shape) : strings);
}

ByteRange TensorContent(const TensorProto& proto, const SourcePtr& file) {
  if (!proto.has_content_length()) return WholeOf(MemorySource(proto.tensor_content()));
  if (proto.content_offset() > file->size() || proto.content_length() > file->size() - proto.content_offset()) {
    Refuse(Code::kBadModel, "A tensor's content lies outside the file.");
  }
  return {file, proto.content_offset(), proto.content_length()};
}

}  // namespace

ElementType MapDataType(int64_t data_type) {
  // ONNX's numbers, indexed by TensorFlow's.
  constexpr std::array<uint8_t, 24> kTypes = {0, 1, 11, 6, 2, 5, 3,  8,  14, 7, 9,  3,
                                              2, 6, 16, 5, 4, 4, 15, 10, 7,  0, 12, 13};
  constexpr int64_t kReference = 100;
  const int64_t plain = data_type > kReference ? data_type - kReference : data_type;
  if (plain < 0 || plain >= std::ssize(kTypes)) {
    Refuse(Code::kUnsupported, "TensorFlow's data type ", data_type, " is not supported.");
  }
  return ToElementType(kTypes[static_cast<size_t>(plain)]);
}

Tensor ReadTensor(const TensorProto& proto, const SourcePtr& file) {
  constexpr int kResource = 20;
  const ElementType type = MapDataType(proto.dtype());
  if (type == kUndefined || proto.dtype() == kResource) {
    Refuse(Code::kUnsupported, "A tensor of TensorFlow's data type ", proto.dtype(), " holds no plain data.");
  }
  const Shape shape = ReadShape(proto.tensor_shape()).value_or(Shape{-1});
  if (std::count(shape.begin(), shape.end(), -1) > 0) Refuse(Code::kBadValue, "A tensor's shape is not fully known.");
  const ByteRange content = TensorContent(proto, file);
  if (type == kString) return ReadStringTensor(proto, content, shape);
  const uint64_t size = PackedSize(type, ElementCount(shape));
  // A few bytes can declare any size, and TensorFlow itself cannot write out a larger one.
  if (size > limits::kOneFileBytes) Refuse(Code::kLimit, "A tensor of shape ", ListText(shape), " is over 2 GiB.");
  if (content.length == 0) return ReadListedNumbers(proto, type, shape);
  if (content.length != size) {
    Refuse(Code::kBadValue, "A tensor of ", NameOf(type), ListText(shape), " needs ", Counted(size, "byte"),
           " but has ", content.length, ".");
  }
  return Tensor::FromRange(type, shape, content);
}

}  // namespace onnxsmith::tensorflow
