#include "edits/constants/patch_cells.h"

#include <map>

#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

// Patching one of these again adds to its patches, so that many edits make no chain.
class PatchedSource final : public ByteSource {
 public:
  explicit PatchedSource(const ByteRange& data) : base_(data) {
    const auto* earlier = dynamic_cast<const PatchedSource*>(data.source.get());
    if (earlier == nullptr || data.length != earlier->size()) return;
    base_ = earlier->base_;
    patches_ = earlier->patches_;
  }

  uint64_t size() const override { return base_.length; }

  void Read(uint64_t offset, std::span<char> out) const override {
    base_.Read(offset, out);
    const auto end = patches_.lower_bound(offset + out.size());
    for (auto patch = patches_.lower_bound(offset); patch != end; ++patch)
      out[static_cast<size_t>(patch->first - offset)] = patch->second;
  }

  // Elements are packed with their low bits first. Gives whether any bit changed.
  bool CopyBits(uint64_t to, std::string_view bytes, uint64_t from, int count) {
    const uint64_t first = to / 8;
    std::string piece(static_cast<size_t>((to + count + 7) / 8 - first), '\0');
    Read(first, piece);
    bool changed = false;
    for (const uint64_t end = to + count; to < end; ++to, ++from) {
      char& byte = piece[static_cast<size_t>(to / 8 - first)];
      if ((byte >> to % 8 & 1) == (bytes[static_cast<size_t>(from / 8)] >> from % 8 & 1)) continue;
      patches_[to / 8] = byte = static_cast<char>(byte ^ 1 << to % 8);
      changed = true;
    }
    return changed;
  }

 private:
  ByteRange base_;
  std::map<uint64_t, char> patches_;
};

uint64_t FlatIndexOf(const Json& cell, const Shape& shape) {
  const Shape extents = cell.is_array() ? shape : Shape{static_cast<int64_t>(ElementCount(shape))};
  const Json coordinates = cell.is_array() ? cell : Json::array({cell});
  bool is_inside = coordinates.size() == extents.size();
  uint64_t flat = 0;
  for (size_t axis = 0; is_inside && axis < extents.size(); ++axis) {
    const int64_t index = AsInteger(coordinates[axis]).value_or(-1);
    is_inside = index >= 0 && index < extents[axis];
    flat = flat * static_cast<uint64_t>(extents[axis]) + static_cast<uint64_t>(index);
  }
  if (is_inside) return flat;
  Refuse(Code::kBadValue, "The shape ", ListText(shape), " has no cell ", Printable(DumpJson(cell)),
         ". Indices count from 0.");
}

}  // namespace

std::optional<Tensor> WithCells(const Tensor& tensor, const Json& cells, const Tensor& values) {
  std::vector<uint64_t> places;
  for (const Json& cell : cells.is_array() ? cells : Json::array({cells}))
    places.push_back(FlatIndexOf(cell, tensor.shape()));
  const bool is_one_for_all = values.element_count() == 1;
  if (!is_one_for_all && values.element_count() != places.size()) {
    Refuse(Code::kShapeMismatch, "There are ", Counted(values.element_count(), "value"), " for ",
           Counted(places.size(), "cell"), ". One cell of a matrix is written [[row, column]].");
  }
  if (tensor.type() == kString) {
    std::vector<std::string> strings = tensor.Strings();
    const std::vector<std::string> given = values.Strings();
    for (size_t index = 0; index < places.size(); ++index)
      strings[static_cast<size_t>(places[index])] = given[is_one_for_all ? 0 : index];
    return strings != tensor.Strings() ? std::optional(Tensor::FromStrings(tensor.shape(), strings)) : std::nullopt;
  }
  const int bits = TraitsOf(tensor.type()).bits;
  const std::string bytes = values.Bytes();
  const auto patched = std::make_shared<PatchedSource>(tensor.Data());
  bool changed = false;
  for (size_t index = 0; index < places.size(); ++index) {
    const uint64_t from = is_one_for_all ? 0 : uint64_t{index} * bits;
    changed = patched->CopyBits(places[index] * bits, bytes, from, bits) || changed;
  }
  return changed ? std::optional(Tensor::FromRange(tensor.type(), tensor.shape(), WholeOf(patched))) : std::nullopt;
}

}  // namespace onnxsmith
