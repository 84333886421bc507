#include "tensor/tensor.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "support/digits.h"
#include "support/error.h"
#include "support/limits.h"
#include "tensor/element_codec.h"
#include "tensor/packed_bits.h"
#include "tensor/typed_data.h"

namespace onnxsmith {

struct Tensor::State {
  onnx::TensorProto header;
  std::optional<Stored> stored;
  std::shared_ptr<const DataFile> file;
  bool prefers_external = false;
  Shape shape;
  // Made on first use from a typed field, so that reading in pieces does not decode it again and again.
  mutable SourcePtr decoded;
};

namespace {

onnx::TensorProto NewHeader(ElementType type, const Shape& shape) {
  onnx::TensorProto header;
  header.mutable_dims()->Add(shape.begin(), shape.end());
  header.set_data_type(type);
  return header;
}

// The "offset" or "length" of external data: `fallback` if absent, nothing if it is no number.
std::optional<uint64_t> ExternalNumber(const onnx::TensorProto& header, std::string_view key, uint64_t fallback) {
  for (const onnx::StringStringEntryProto& entry : header.external_data()) {
    if (entry.key() != key) continue;
    const std::optional<uint64_t> number = ParseDigits<uint64_t>(entry.value());
    if (!number) return std::nullopt;
    fallback = *number;
  }
  return fallback;
}

std::string WrongLength(const Tensor& tensor, uint64_t held) {
  if (held == tensor.byte_size()) return "";
  return Text("it holds ", Counted(held, "byte"), ", but ", NameOf(tensor.type()), ListText(tensor.shape()), " needs ",
              tensor.byte_size());
}

std::string ExternalDefect(const Tensor& tensor, const DataFile& file) {
  // A file without a name is never bound. It only carries a reason, as for the dense form of a damaged sparse tensor.
  if (!file.source || file.location.empty()) return file.problem;
  const std::optional<uint64_t> offset = ExternalNumber(tensor.header(), "offset", 0);
  const std::optional<uint64_t> length = ExternalNumber(tensor.header(), "length", tensor.byte_size());
  if (!offset || !length) return Text("its offset or length in ", Quoted(file.location), " is not a number");
  // ONNX Runtime reads a length of 0 as "not given".
  if (*length != 0 && *length != tensor.byte_size()) return WrongLength(tensor, *length);
  if (*offset > file.source->size() || tensor.byte_size() > file.source->size() - *offset) {
    return Text("the data file ", Quoted(file.location), " is truncated: it has ", file.source->size(),
                " bytes, and this tensor needs ", tensor.byte_size(), " from offset ", *offset);
  }
  return "";
}

bool IsVarintField(int field) {
  return field == onnx::TensorProto::kInt32DataFieldNumber || field == onnx::TensorProto::kInt64DataFieldNumber ||
         field == onnx::TensorProto::kUint64DataFieldNumber;
}

uint64_t TypedEntriesNeeded(const Tensor& tensor) {
  return HasLooseEntries(tensor.type()) ? tensor.element_count() : tensor.byte_size() / TypedEntryBytes(tensor.type());
}

std::string LooseEntriesDefect(const Tensor& tensor) {
  const auto& entries = tensor.header().int32_data();
  if (static_cast<uint64_t>(entries.size()) != tensor.element_count())
    return Text("it holds ", Counted(entries.size(), "value"), ", but its shape is ", ListText(tensor.shape()));
  const int bits = TraitsOf(tensor.type()).bits;
  const bool fit = std::all_of(entries.begin(), entries.end(), [&](int32_t entry) { return entry >> bits == 0; });
  return fit ? "" : Text("it holds a value of more than ", bits, " bits");
}

std::string StoredDefect(const Tensor& tensor, const Tensor::Stored& stored) {
  if (stored.field != onnx::TensorProto::kRawDataFieldNumber && stored.field != TypedFieldOf(tensor.type())) {
    return Text("its data is in a field that does not hold ", NameOf(tensor.type()));
  }
  if (!IsVarintField(stored.field)) return WrongLength(tensor, stored.range.length);
  // Only reading them tells how many varints there are.
  const uint64_t entries = TypedEntriesNeeded(tensor);
  if (entries <= stored.range.length && entries >= stored.range.length / 10) return "";
  return Text("its ", stored.range.length, " bytes cannot be the values of shape ", ListText(tensor.shape()));
}

template <typename Number>
std::vector<Number> ReadNumbers(const Tensor& tensor, uint64_t first, uint64_t count,
                                void (*decode)(ElementType, std::string_view, std::span<Number>)) {
  const ByteRange data = tensor.Data();
  const ElementType type = tensor.type();
  if (first > tensor.element_count() || count > tensor.element_count() - first) {
    Refuse(Code::kBadModel, "Cannot read ", Counted(count, "element"), " at ", first, " of ", ListText(tensor.shape()),
           ".");
  }
  if (count > limits::kHeldBytes / sizeof(Number) / 2) {
    Refuse(Code::kLimit, "Tensor ", Quoted(tensor.header().name()), " has too many elements to read at once.");
  }
  const auto skipped = static_cast<size_t>(TraitsOf(type).bits < 8 ? first % 8 : 0);
  std::string bytes(static_cast<size_t>(PackedSize(type, skipped + count)), '\0');
  data.Read(PackedSize(type, first - skipped), bytes);
  std::vector<Number> numbers(static_cast<size_t>(skipped + count) * (IsComplex(type) ? 2 : 1));
  decode(type, bytes, numbers);
  numbers.erase(numbers.begin(), numbers.begin() + static_cast<ptrdiff_t>(skipped));
  return numbers;
}

// Copies what says where the data is and what it is; `to` keeps its descriptive and unknown fields.
void CopyDataFields(const onnx::TensorProto& from, onnx::TensorProto& to) {
  onnx::TensorProto merged = from;
  merged.clear_name();
  merged.clear_doc_string();
  if (to.has_name()) merged.set_name(to.name());
  if (to.has_doc_string()) merged.set_doc_string(to.doc_string());
  if (!merged.has_data_location() && to.has_data_location() && to.data_location() == onnx::TensorProto::DEFAULT) {
    merged.set_data_location(onnx::TensorProto::DEFAULT);
  }
  *merged.mutable_metadata_props() = to.metadata_props();
  *merged.mutable_unknown_fields() = to.unknown_fields();
  to = std::move(merged);
}

}  // namespace

uint64_t ElementCount(std::span<const int64_t> shape) {
  constexpr uint64_t kMost = uint64_t{1} << 59;
  uint64_t count = 1;
  for (const int64_t size : shape) {
    if (size <= 0) return 0;
    count = static_cast<uint64_t>(size) > kMost / count ? kMost : count * static_cast<uint64_t>(size);
  }
  return count;
}

Tensor::Tensor(State state) {
  state.shape.assign(state.header.dims().begin(), state.header.dims().end());
  state_ = std::make_shared<const State>(std::move(state));
}

Tensor::Tensor(onnx::TensorProto held) : Tensor(State{.header = std::move(held)}) {}

Tensor::Tensor(onnx::TensorProto header, Stored stored)
    : Tensor(State{.header = std::move(header), .stored = std::move(stored)}) {}

Tensor::Tensor(onnx::TensorProto header, std::shared_ptr<const DataFile> file)
    : Tensor(State{.header = std::move(header), .file = std::move(file), .prefers_external = true}) {}

Tensor Tensor::FromBytes(ElementType type, const Shape& shape, std::string bytes) {
  onnx::TensorProto header = NewHeader(type, shape);
  // Kept out of the message, so that copying the header stays cheap.
  if (bytes.size() > kSmallTensorBytes) return FromRange(type, shape, WholeOf(MemorySource(std::move(bytes))));
  header.set_raw_data(std::move(bytes));
  return Tensor(std::move(header));
}

Tensor Tensor::FromRange(ElementType type, const Shape& shape, ByteRange bytes) {
  if (bytes.length <= kSmallTensorBytes) return FromBytes(type, shape, bytes.ReadAll());
  return {NewHeader(type, shape), Stored{onnx::TensorProto::kRawDataFieldNumber, std::move(bytes)}};
}

Tensor Tensor::FromDoubles(ElementType type, const Shape& shape, std::span<const double> numbers) {
  return FromBytes(type, shape, EncodeDoubles(type, numbers));
}

Tensor Tensor::FromInts(ElementType type, const Shape& shape, std::span<const int64_t> numbers) {
  return FromBytes(type, shape, EncodeInts(type, numbers));
}

Tensor Tensor::FromStrings(const Shape& shape, std::span<const std::string> strings) {
  onnx::TensorProto proto = NewHeader(kString, shape);
  for (const std::string& text : strings) proto.add_string_data(text);
  return Tensor(std::move(proto));
}

Tensor Tensor::Int64List(std::span<const int64_t> numbers) {
  return FromInts(kInt64, {static_cast<int64_t>(numbers.size())}, numbers);
}

Tensor Tensor::Scalar(ElementType type, double number) {
  const std::array<double, 2> parts = {number, 0};
  return FromDoubles(type, {}, std::span(parts).first(IsComplex(type) ? 2 : 1));
}

ElementType Tensor::type() const { return ToElementType(state_->header.data_type()); }
const Shape& Tensor::shape() const { return state_->shape; }
uint64_t Tensor::element_count() const { return ElementCount(state_->shape); }
const onnx::TensorProto& Tensor::header() const { return state_->header; }
const std::optional<Tensor::Stored>& Tensor::stored() const { return state_->stored; }
const DataFile* Tensor::data_file() const { return state_->file.get(); }
bool Tensor::prefers_external() const { return state_->prefers_external; }

uint64_t Tensor::byte_size() const {
  if (type() != kString) return PackedSize(type(), element_count());
  uint64_t total = 0;
  for (const std::string& text : header().string_data()) total += text.size();
  return total;
}

std::string Tensor::Defect() const {
  const onnx::TensorProto& proto = header();
  if (TraitsOf(type()).kind == ElementClass::kUnknown)
    return Text("its element type ", proto.data_type(), " is unknown");
  if (std::any_of(shape().begin(), shape().end(), [](int64_t size) { return size < 0; })) {
    return Text("its shape ", ListText(shape()), " has a negative size");
  }
  if (rank() > static_cast<size_t>(limits::kRank)) return Text("it has more than ", limits::kRank, " axes");
  if (type() == kString) {
    if (TypedEntryCount(proto) == element_count()) return "";
    return Text("it holds ", Counted(TypedEntryCount(proto), "string"), ", but its shape is ", ListText(shape()));
  }
  if (state_->file) return ExternalDefect(*this, *state_->file);
  if (state_->stored) return StoredDefect(*this, *state_->stored);
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) return "its data is in an external file that is not open";
  if (proto.has_raw_data()) return WrongLength(*this, proto.raw_data().size());
  if (HasLooseEntries(type())) return LooseEntriesDefect(*this);
  return WrongLength(*this, TypedEntryCount(proto) * TypedEntryBytes(type()));
}

void Tensor::RequireReadable() const {
  const std::string defect = Defect();
  if (defect.empty()) return;
  const Code code = state_->file && !state_->file->source ? Code::kMissingData : Code::kBadModel;
  const std::string& name = header().name();
  Refuse(code, "Cannot read ", name.empty() ? "a tensor" : "tensor " + Quoted(name), ": ", defect, ".");
}

ByteRange Tensor::Data() const {
  RequireReadable();
  if (type() == kString)
    Refuse(Code::kTypeMismatch, "Tensor ", Quoted(header().name()), " holds strings, not numbers.");
  const State& state = *state_;
  if (state.file) return {state.file->source, ExternalNumber(state.header, "offset", 0).value_or(0), byte_size()};
  if (state.stored && !IsVarintField(state.stored->field)) return state.stored->range;
  if (!state.stored && state.header.has_raw_data()) {
    return WholeOf(ComputedSource(byte_size(), [owner = state_](uint64_t offset, std::span<char> out) {
      std::memcpy(out.data(), owner->header.raw_data().data() + offset, out.size());
    }));
  }
  if (!state.decoded) {
    const size_t entry_bytes = TypedEntryBytes(type());
    state.decoded = state.stored ? VarintsAsRaw(state.stored->range, TypedEntriesNeeded(*this), entry_bytes)
                                 : MemorySource(TypedEntriesAsRaw(state.header));
    if (HasLooseEntries(type())) state.decoded = PackLowBits(WholeOf(state.decoded), TraitsOf(type()).bits);
  }
  return WholeOf(state.decoded);
}

std::string Tensor::Bytes() const { return Data().ReadAll(); }

std::vector<double> Tensor::Doubles() const { return ReadNumbers(*this, 0, element_count(), DecodeDoubles); }
std::vector<int64_t> Tensor::Ints() const { return ReadNumbers(*this, 0, element_count(), DecodeInts); }

std::vector<double> Tensor::Doubles(uint64_t first, size_t count) const {
  return ReadNumbers(*this, first, count, DecodeDoubles);
}

std::vector<int64_t> Tensor::Ints(uint64_t first, size_t count) const {
  return ReadNumbers(*this, first, count, DecodeInts);
}

std::vector<std::string> Tensor::Strings() const {
  RequireReadable();
  if (type() != kString) Refuse(Code::kTypeMismatch, "Tensor ", Quoted(header().name()), " holds no strings.");
  return {header().string_data().begin(), header().string_data().end()};
}

Tensor Tensor::WithShape(const Shape& shape) const {
  const bool negative = std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size < 0; });
  if (negative || ElementCount(shape) != element_count()) {
    Refuse(Code::kShapeMismatch, "A tensor of shape ", ListText(this->shape()), " cannot take the shape ",
           ListText(shape), ".");
  }
  State state = *state_;
  state.header.mutable_dims()->Assign(shape.begin(), shape.end());
  return Tensor(std::move(state));
}

Tensor Tensor::Replacing(const Tensor& old) const {
  State state = *state_;
  state.header = old.header();
  CopyDataFields(header(), state.header);
  state.prefers_external = state.prefers_external || old.prefers_external();
  return Tensor(std::move(state));
}

onnx::TensorProto Tensor::ToHeldProto() const {
  onnx::TensorProto proto = header();
  if (state_->file) {
    proto.clear_external_data();
    proto.clear_data_location();
    proto.set_raw_data(Bytes());
  } else if (state_->stored) {
    MergePayload(proto, state_->stored->field, state_->stored->range.ReadAll());
  }
  return proto;
}

}  // namespace onnxsmith
