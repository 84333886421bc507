#include "tensor/npy.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "support/digits.h"
#include "support/error.h"
#include "support/limits.h"
#include "tensor/packed_bits.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr size_t kNpyAlignment = 64;
constexpr uint64_t kLongestNpyHeader = 65535;
constexpr size_t kCodePointBytes = 4;

struct NpyType {
  std::string_view code;
  ElementType type;
};

constexpr NpyType kNpyTypes[] = {
    {"b1", kBool},
    {"i1", kInt8},
    {"u1", kUint8},
    {"i2", onnx::TensorProto::INT16},
    {"u2", onnx::TensorProto::UINT16},
    {"i4", kInt32},
    {"u4", onnx::TensorProto::UINT32},
    {"i8", kInt64},
    {"u8", kUint64},
    {"f2", kFloat16},
    {"f4", kFloat32},
    {"f8", kFloat64},
    {"c8", onnx::TensorProto::COMPLEX64},
    {"c16", onnx::TensorProto::COMPLEX128},
};

std::string_view NpyCodeOf(ElementType type) {
  for (const NpyType& entry : kNpyTypes) {
    if (entry.type == type) return entry.code;
  }
  return {};
}

struct NpyLayout {
  std::string code;  // Such as "f4", without the byte order.
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  ByteRange data;
};

[[noreturn]] void RefuseNpy(std::string_view reason) { Refuse(Code::kBadValue, "The .npy file ", reason, "."); }

// The header's text from the value of `key` on. The header is a Python dictionary.
std::string_view NpyField(std::string_view header, std::string_view key) {
  const size_t start = std::min(header.find(Text('\'', key, '\'')), header.find(Text('"', key, '"')));
  const size_t colon = header.find(':', start);
  if (colon == std::string_view::npos) RefuseNpy(Text("has no '", key, "' in its header"));
  return Trim(header.substr(colon + 1));
}

std::optional<int64_t> NpySize(std::string_view digits) {
  const std::optional<int64_t> size = ParseDigits<int64_t>(digits);
  return size >= 0 ? size : std::nullopt;
}

Shape ParseNpyShape(std::string_view text) {
  const size_t close = text.find(')');
  if (!text.starts_with('(') || close == std::string_view::npos) RefuseNpy("has a malformed shape");
  Shape shape;
  for (text = Trim(text.substr(1, close - 1)); !text.empty();) {
    const size_t comma = std::min(text.find(','), text.size());
    std::string_view item = Trim(text.substr(0, comma));
    if (item.ends_with('L')) item.remove_suffix(1);  // Python 2 marked long integers.
    const std::optional<int64_t> size = NpySize(item);
    if (!size) RefuseNpy("has a malformed shape");
    shape.push_back(*size);
    if (shape.size() > limits::kRank) Refuse(Code::kLimit, "The .npy file has over ", limits::kRank, " axes.");
    text = Trim(text.substr(std::min(comma + 1, text.size())));
  }
  return shape;
}

void ParseNpyType(std::string_view text, NpyLayout& layout) {
  if (text.starts_with('[')) RefuseNpy("holds a structured array, which is no tensor");
  const size_t close = text.empty() ? std::string_view::npos : text.find(text[0], 1);
  if (close == std::string_view::npos || close < 3) RefuseNpy("has a malformed element type");
  text = text.substr(1, close - 1);
  layout.big_endian = text.starts_with('>');
  if (std::string_view("<>|=").find(text[0]) != std::string_view::npos) text.remove_prefix(1);
  layout.code = text;
}

NpyLayout ReadNpyLayout(SourcePtr file) {
  const ByteRange whole = WholeOf(std::move(file));
  if (whole.length == 0) RefuseNpy("is empty");
  std::string start(std::min<uint64_t>(whole.length, 12), '\0');
  whole.Read(0, start);
  if (start.starts_with("PK")) RefuseNpy("is a zip archive, such as .npz: save the one array with numpy.save");
  if (!start.starts_with(kNpyMagic)) RefuseNpy("does not start as NumPy's files do");
  if (start.size() < 12) RefuseNpy("is truncated");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) RefuseNpy(Text("has the unknown format version ", version));

  const size_t header_start = version == 1 ? 10 : 12;
  uint32_t header_length = 0;
  std::memcpy(&header_length, &start[8], header_start - 8);
  if (header_length > kLongestNpyHeader) RefuseNpy("has a header too long for a tensor");
  const uint64_t data_start = header_start + header_length;
  if (data_start > whole.length) RefuseNpy("is truncated");
  std::string header(header_length, '\0');
  whole.Read(header_start, header);

  NpyLayout layout;
  ParseNpyType(NpyField(header, "descr"), layout);
  layout.fortran_order = NpyField(header, "fortran_order").starts_with("True");
  layout.shape = ParseNpyShape(NpyField(header, "shape"));
  // Fortran order is C order of the reversed axes.
  if (layout.fortran_order) std::reverse(layout.shape.begin(), layout.shape.end());
  layout.data = {whole.source, data_start, whole.length - data_start};
  return layout;
}

void RequireNpyLength(const NpyLayout& layout, uint64_t element_bytes) {
  const uint64_t count = ElementCount(layout.shape);
  if (layout.data.length / element_bytes < count) RefuseNpy("is truncated: it is shorter than its shape needs");
  if (layout.data.length != count * element_bytes) RefuseNpy("is longer than its shape needs");
}

void SwapNpyBytes(std::string& bytes, size_t width) {
  for (size_t at = 0; at + width <= bytes.size(); at += width) std::reverse(&bytes[at], &bytes[at] + width);
}

std::string Utf8FromUtf32(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += kCodePointBytes) {
    uint32_t point = 0;
    std::memcpy(&point, &bytes[at], kCodePointBytes);
    if (point > 0x10FFFF) RefuseNpy("holds text that is not Unicode");
    const int extra = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr uint32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
    text += static_cast<char>(kLeads[extra] | point >> (6 * extra));
    for (int rest = extra - 1; rest >= 0; --rest) text += static_cast<char>(0x80 | (point >> (6 * rest) & 0x3F));
  }
  return text;
}

// Nothing unless `text` is UTF-8.
std::optional<std::string> Utf32FromUtf8(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at < text.size();) {
    uint32_t point = static_cast<unsigned char>(text[at++]);
    const int extra = point < 0x80 ? 0 : point < 0xE0 ? 1 : point < 0xF0 ? 2 : 3;
    if (extra > 0) point &= 0x3FU >> extra;
    for (int rest = 0; rest < extra && at < text.size(); ++rest) point = point << 6 | (text[at++] & 0x3FU);
    if (point > 0x10FFFF) return std::nullopt;
    bytes.append(reinterpret_cast<const char*>(&point), kCodePointBytes);
  }
  return Utf8FromUtf32(bytes) == text ? std::optional(bytes) : std::nullopt;
}

Tensor ReadNpyStrings(const NpyLayout& layout) {
  const bool unicode = layout.code[0] == 'U';
  const int64_t characters = NpySize(std::string_view(layout.code).substr(1)).value_or(0);
  if (characters < 1 || characters > INT32_MAX / 4) RefuseNpy("has a malformed element type");
  const size_t width = static_cast<size_t>(characters) * (unicode ? kCodePointBytes : 1);
  RequireNpyLength(layout, width);
  std::string bytes = layout.data.ReadAll();
  if (unicode && layout.big_endian) SwapNpyBytes(bytes, kCodePointBytes);
  std::vector<std::string> strings;
  for (size_t at = 0; at < bytes.size(); at += width) {
    const std::string_view padded = std::string_view(bytes).substr(at, width);
    std::string& text = strings.emplace_back(unicode ? Utf8FromUtf32(padded) : std::string(padded));
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return Tensor::FromStrings(layout.shape, strings);
}

ElementType NpyElementType(const std::string& code, ElementType nameless) {
  for (const NpyType& entry : kNpyTypes) {
    if (entry.code == code) return entry.type;
  }
  if (code[0] == 'O') RefuseNpy("holds pickled Python objects: save an array of numbers or of str");
  if (code[0] != 'V' && code != "f1") RefuseNpy(Text("has the element type ", Quoted(code), ", which ONNX lacks"));
  const int bits = TraitsOf(nameless).bits;
  if (!NpyCodeOf(nameless).empty() || bits == 0 || code.substr(1) != Text((bits + 7) / 8)) {
    RefuseNpy("holds bytes of a type that NumPy cannot name: give the dtype, or save the array as float32");
  }
  return nameless;
}

Tensor ReadNpyNumbers(const NpyLayout& layout, ElementType type) {
  const int bits = TraitsOf(type).bits;
  const size_t width = (bits + 7) / 8;
  RequireNpyLength(layout, width);
  // NumPy gives every element a byte at least.
  if (bits < 8) return Tensor::FromRange(type, layout.shape, WholeOf(PackLowBits(layout.data, bits)));
  if (!layout.big_endian) return Tensor::FromRange(type, layout.shape, layout.data);
  const size_t number_width = IsComplex(type) ? width / 2 : width;
  return DeriveTensor(type, layout.shape, [data = layout.data, width, number_width](uint64_t first, size_t count) {
    std::string bytes(count * width, '\0');
    data.Read(first * width, bytes);
    SwapNpyBytes(bytes, number_width);
    return bytes;
  });
}

std::string NpyHeaderFor(std::string_view description, const Shape& shape) {
  if (shape.size() > limits::kRank) Refuse(Code::kLimit, "A .npy file holds at most ", limits::kRank, " axes.");
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const int64_t size : shape) sizes.push_back(Text(size));
  std::string text = Text("{'descr': '", description, "', 'fortran_order': False, 'shape': (", Join(sizes),
                          shape.size() == 1 ? "," : "", "), }");
  // The magic, two bytes of version and two of length come first, and a line break last.
  text.append(kNpyAlignment - 1 - (kNpyMagic.size() + 4 + text.size()) % kNpyAlignment, ' ');
  text += '\n';
  std::string header(kNpyMagic);
  header += {'\1', '\0', static_cast<char>(text.size() & 0xFF), static_cast<char>(text.size() >> 8)};
  return header + text;
}

// As str if every string is UTF-8, else as bytes.
void WriteNpyStrings(const Tensor& tensor, const std::function<void(std::string_view)>& write) {
  std::vector<std::string> items = tensor.Strings();
  const bool unicode = std::all_of(items.begin(), items.end(), [](const auto& item) { return Utf32FromUtf8(item); });
  size_t width = unicode ? kCodePointBytes : 1;
  for (std::string& item : items) {
    if (unicode) item = Utf32FromUtf8(item).value_or("");
    width = std::max(width, item.size());
  }
  write(NpyHeaderFor(unicode ? Text("<U", width / kCodePointBytes) : Text("|S", width), tensor.shape()));
  for (const std::string& item : items) write(item + std::string(width - item.size(), '\0'));
}

}  // namespace

Tensor ReadNpy(SourcePtr file, ElementType nameless) {
  const NpyLayout layout = ReadNpyLayout(std::move(file));
  const bool strings = layout.code[0] == 'U' || layout.code[0] == 'S';
  Tensor tensor = strings ? ReadNpyStrings(layout) : ReadNpyNumbers(layout, NpyElementType(layout.code, nameless));
  if (!layout.fortran_order || tensor.rank() < 2) return tensor;
  std::vector<int64_t> reversed(tensor.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return TransposeTensor(tensor, reversed);
}

std::string NpyHeader(ElementType type, const Shape& shape) {
  const std::string_view code = NpyCodeOf(type);
  if (code.empty()) Refuse(Code::kUnsupported, "NumPy has no type for the raw bytes of ", NameOf(type), ".");
  return NpyHeaderFor(Text(TraitsOf(type).bits == 8 ? '|' : '<', code), shape);
}

void WriteNpy(const Tensor& tensor, const std::function<void(std::string_view bytes)>& write) {
  if (tensor.type() == kString) return WriteNpyStrings(tensor, write);
  const ElementClass kind = TraitsOf(tensor.type()).kind;
  const ElementType wider = kind == ElementClass::kSigned ? kInt8 : kind == ElementClass::kUnsigned ? kUint8 : kFloat32;
  const Tensor written = NpyCodeOf(tensor.type()).empty() ? CastTensor(tensor, wider) : tensor;
  const ByteRange data = written.Data();
  write(NpyHeader(written));
  data.ForEachPiece(write);
}

}  // namespace onnxsmith
