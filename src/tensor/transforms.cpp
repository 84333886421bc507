#include "tensor/transforms.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "tensor/element_codec.h"

namespace onnxsmith {

Tensor DeriveTensor(ElementType type, const Shape& shape, std::function<std::string(uint64_t, size_t)> produce) {
  const uint64_t count = ElementCount(shape);
  const auto group_bytes = static_cast<uint64_t>(TraitsOf(type).bits);  // Of eight elements.
  auto read = [count, group_bytes, produce = std::move(produce)](uint64_t offset, std::span<char> out) {
    constexpr uint64_t kMostGroups = 8192;
    while (!out.empty()) {
      const uint64_t first = offset / group_bytes * 8;
      const uint64_t skipped = offset % group_bytes;
      const uint64_t groups = std::min((skipped + out.size() + group_bytes - 1) / group_bytes, kMostGroups);
      const std::string bytes = produce(first, static_cast<size_t>(std::min(groups * 8, count - first)));
      if (bytes.size() <= skipped) Refuse(Code::kInternal, "A derived tensor gave too few bytes.");
      const size_t copied = bytes.copy(out.data(), out.size(), static_cast<size_t>(skipped));
      offset += copied;
      out = out.subspan(copied);
    }
  };
  return Tensor::FromRange(type, shape, WholeOf(ComputedSource(PackedSize(type, count), std::move(read))));
}

Tensor MapElements(const Tensor& source, ElementType type, std::function<void(uint64_t, std::span<double>)> change) {
  source.Data();  // Refuses now what could not be saved later.
  return DeriveTensor(type, source.shape(), [source, type, change = std::move(change)](uint64_t first, size_t count) {
    std::vector<double> numbers = source.Doubles(first, count);
    change(first, numbers);
    return EncodeDoubles(type, numbers);
  });
}

Tensor CastTensor(const Tensor& source, ElementType type) {
  if (type == source.type()) return source;
  if (TraitsOf(type).bits == 0 || source.type() == kString || IsComplex(type) != IsComplex(source.type())) {
    Refuse(Code::kTypeMismatch, "Cannot cast ", NameOf(source.type()), " to ", NameOf(type), ".");
  }
  if (!IsInteger(source.type()) || !IsInteger(type))
    return MapElements(source, type, [](uint64_t, std::span<double>) {});
  source.Data();
  return DeriveTensor(type, source.shape(), [source, type](uint64_t first, size_t count) {
    return EncodeInts(type, source.Ints(first, count));
  });
}

}  // namespace onnxsmith
