#include "io/splice.h"

#include <utility>

#include "io/nested_fields.h"
#include "support/wire.h"

namespace onnxsmith {
namespace {

// A message's length precedes it, so one walk measures and a second writes.
class Splicer {
 public:
  explicit Splicer(std::span<const EncodedTensor> tensors) : tensors_(tensors) {}

  std::vector<ByteRange> Splice(std::string_view skeleton) {
    Measure(MessageKind::kModel, skeleton);
    Write(MessageKind::kModel, skeleton);
    EndLiteral();
    const SourcePtr literals = MemorySource(std::move(literals_));
    for (ByteRange& range : ranges_) {
      if (!range.source) range.source = literals;
    }
    return std::move(ranges_);
  }

 private:
  const EncodedTensor& TensorFor(std::string_view marker) const {
    marker.remove_prefix(1);
    return tensors_[static_cast<size_t>(TakeVarint(marker).value_or(0))];
  }

  template <typename Plain, typename Nested>
  static void ForEachField(MessageKind kind, std::string_view bytes, Plain plain, Nested nested) {
    while (const std::optional<FieldHead> head = PeekField(bytes)) {
      const std::string_view field = bytes.substr(0, static_cast<size_t>(head->size()));
      const NestedField* inner = head->delimited ? FindNestedField(kind, head->number) : nullptr;
      inner != nullptr ? nested(*inner, field.substr(head->head_size)) : plain(field);
      bytes.remove_prefix(field.size());
    }
    plain(bytes);  // Unknown fields come last, and may hold a group.
  }

  uint64_t Measure(MessageKind kind, std::string_view bytes) {
    if (kind == MessageKind::kTensor) return TensorFor(bytes).size();
    uint64_t total = 0;
    const auto plain = [&](std::string_view field) { total += field.size(); };
    ForEachField(kind, bytes, plain, [&](const NestedField& field, std::string_view inner) {
      const size_t slot = sizes_.size();
      sizes_.push_back(0);
      const uint64_t size = Measure(field.kind, inner);
      sizes_[slot] = size;
      total += FieldPrefix(field.number, size).size() + size;
    });
    return total;
  }

  void Write(MessageKind kind, std::string_view bytes) {
    if (kind == MessageKind::kTensor) return WriteTensor(TensorFor(bytes));
    const auto plain = [&](std::string_view field) { literals_ += field; };
    ForEachField(kind, bytes, plain, [&](const NestedField& field, std::string_view inner) {
      literals_ += FieldPrefix(field.number, sizes_[next_size_++]);
      Write(field.kind, inner);
    });
  }

  void WriteTensor(const EncodedTensor& tensor) {
    literals_ += tensor.before;
    if (tensor.payload.length > 0) {
      EndLiteral();
      ranges_.push_back(tensor.payload);
    }
    literals_ += tensor.after;
  }

  void EndLiteral() {
    if (literals_.size() > literal_start_)
      ranges_.push_back({nullptr, literal_start_, literals_.size() - literal_start_});
    literal_start_ = literals_.size();
  }

  std::span<const EncodedTensor> tensors_;
  std::vector<uint64_t> sizes_;
  size_t next_size_ = 0;
  std::string literals_;
  size_t literal_start_ = 0;
  std::vector<ByteRange> ranges_;
};

}  // namespace

std::vector<ByteRange> SpliceTensors(std::string_view skeleton, std::span<const EncodedTensor> tensors) {
  return Splicer(tensors).Splice(skeleton);
}

}  // namespace onnxsmith
