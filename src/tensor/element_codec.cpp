#include "tensor/element_codec.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "support/error.h"
#include "tensor/packed_bits.h"
#include "tensor/small_float.h"

namespace onnxsmith {
namespace {

static_assert(std::endian::native == std::endian::little, "raw_data is little-endian");

// The type of one number: a complex type's component.
ElementType NumberType(ElementType type) {
  if (TraitsOf(type).bits == 0) Refuse(Code::kTypeMismatch, "A tensor of type ", NameOf(type), " holds no numbers.");
  if (!IsComplex(type)) return type;
  return type == onnx::TensorProto::COMPLEX64 ? kFloat32 : kFloat64;
}

template <typename Word>
Word LoadWord(std::string_view bytes, size_t index) {
  Word word;
  std::memcpy(&word, bytes.data() + index * sizeof(Word), sizeof(Word));
  return word;
}

template <typename Word>
void StoreWord(std::string& bytes, size_t index, Word word) {
  std::memcpy(bytes.data() + index * sizeof(Word), &word, sizeof(Word));
}

uint64_t LoadBits(std::string_view bytes, size_t index, int bits) {
  switch (bits) {
    case 64:
      return LoadWord<uint64_t>(bytes, index);
    case 32:
      return LoadWord<uint32_t>(bytes, index);
    case 16:
      return LoadWord<uint16_t>(bytes, index);
    case 8:
      return LoadWord<uint8_t>(bytes, index);
    default:
      return LoadPacked(bytes, index, bits);
  }
}

// `bytes` starts as zeros.
void StoreBits(std::string& bytes, size_t index, int bits, uint64_t word) {
  switch (bits) {
    case 64:
      return StoreWord(bytes, index, word);
    case 32:
      return StoreWord(bytes, index, static_cast<uint32_t>(word));
    case 16:
      return StoreWord(bytes, index, static_cast<uint16_t>(word));
    case 8:
      return StoreWord(bytes, index, static_cast<uint8_t>(word));
    default:
      return StorePacked(bytes, index, bits, word);
  }
}

int64_t LoadInteger(std::string_view bytes, size_t index, const ElementTraits& traits) {
  const uint64_t word = LoadBits(bytes, index, traits.bits);
  if (traits.kind == ElementClass::kBool) return word != 0 ? 1 : 0;
  if (traits.kind != ElementClass::kSigned) return static_cast<int64_t>(word);
  return static_cast<int64_t>(word << (64 - traits.bits)) >> (64 - traits.bits);
}

int64_t CutTowardZero(double number, ElementType type) {
  if (type == kBool) return number != 0 ? 1 : 0;
  if (std::isnan(number)) return 0;
  if (number < 0x1p63) return number <= -0x1p63 ? std::numeric_limits<int64_t>::min() : static_cast<int64_t>(number);
  if (type != kUint64) return std::numeric_limits<int64_t>::max();
  return number < 0x1p64 ? static_cast<int64_t>(static_cast<uint64_t>(number)) : -1;
}

}  // namespace

void DecodeDoubles(ElementType type, std::string_view bytes, std::span<double> out) {
  type = NumberType(type);
  const ElementTraits& traits = TraitsOf(type);
  const auto fill = [&](auto load) {
    for (size_t index = 0; index < out.size(); ++index) out[index] = static_cast<double>(load(index));
  };
  if (type == kFloat32) {
    fill([&](size_t index) { return LoadWord<float>(bytes, index); });
  } else if (type == kFloat64) {
    fill([&](size_t index) { return LoadWord<double>(bytes, index); });
  } else if (type == kUint64) {
    fill([&](size_t index) { return LoadWord<uint64_t>(bytes, index); });
  } else if (IsFloat(type)) {
    fill([&](size_t index) {
      return DecodeSmallFloat(type, static_cast<uint32_t>(LoadBits(bytes, index, traits.bits)));
    });
  } else {
    fill([&](size_t index) { return LoadInteger(bytes, index, traits); });
  }
}

void DecodeInts(ElementType type, std::string_view bytes, std::span<int64_t> out) {
  type = NumberType(type);
  if (IsFloat(type)) {
    std::vector<double> numbers(out.size());
    DecodeDoubles(type, bytes, numbers);
    for (size_t index = 0; index < out.size(); ++index) out[index] = CutTowardZero(numbers[index], kInt64);
    return;
  }
  const ElementTraits& traits = TraitsOf(type);
  for (size_t index = 0; index < out.size(); ++index) out[index] = LoadInteger(bytes, index, traits);
}

std::string EncodeDoubles(ElementType type, std::span<const double> numbers) {
  type = NumberType(type);
  std::string bytes(static_cast<size_t>(PackedSize(type, numbers.size())), '\0');
  const int bits = TraitsOf(type).bits;
  const auto each = [&](auto store) {
    for (size_t index = 0; index < numbers.size(); ++index) store(index, numbers[index]);
  };
  if (type == kFloat32) {
    each([&](size_t index, double number) { StoreWord(bytes, index, static_cast<float>(number)); });
  } else if (type == kFloat64) {
    each([&](size_t index, double number) { StoreWord(bytes, index, number); });
  } else if (IsFloat(type)) {
    each([&](size_t index, double number) { StoreBits(bytes, index, bits, EncodeSmallFloat(type, number)); });
  } else {
    each([&](size_t index, double number) { StoreBits(bytes, index, bits, CutTowardZero(number, type)); });
  }
  return bytes;
}

std::string EncodeInts(ElementType type, std::span<const int64_t> numbers) {
  type = NumberType(type);
  if (IsFloat(type)) return EncodeDoubles(type, std::vector<double>(numbers.begin(), numbers.end()));
  std::string bytes(static_cast<size_t>(PackedSize(type, numbers.size())), '\0');
  const int bits = TraitsOf(type).bits;
  for (size_t index = 0; index < numbers.size(); ++index) {
    StoreBits(bytes, index, bits, type == kBool && numbers[index] != 0 ? 1 : numbers[index]);
  }
  return bytes;
}

double RoundTo(ElementType type, double number) {
  type = NumberType(type);
  if (type == kFloat64) return number;
  return type == kFloat32 ? static_cast<float>(number) : DecodeSmallFloat(type, EncodeSmallFloat(type, number));
}

double LargestFinite(ElementType type) {
  type = NumberType(type);
  if (type == kFloat64) return std::numeric_limits<double>::max();
  return type == kFloat32 ? std::numeric_limits<float>::max() : LargestSmallFloat(type);
}

}  // namespace onnxsmith
