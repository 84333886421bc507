#include "tensor/sparse_tensor.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "tensor/packed_bits.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// (Flat position, index among the values), by position.
using SparseEntries = std::vector<std::pair<uint64_t, size_t>>;

SparseEntries ReadEntries(const SparseTensor& sparse) {
  const std::vector<int64_t> indices = sparse.indices.Ints();
  const auto count = static_cast<size_t>(sparse.values.element_count());
  // Indices are flat, or one row of coordinates for each value.
  Shape extents = sparse.shape();
  if (sparse.indices.rank() != 2) extents = {static_cast<int64_t>(ElementCount(extents))};
  const std::string name = Quoted(sparse.values.header().name());
  if (indices.size() != count * extents.size()) {
    Refuse(Code::kBadModel, "Sparse tensor ", name, " has indices that do not match its values.");
  }
  SparseEntries entries;
  for (size_t entry = 0; entry < count; ++entry) {
    uint64_t position = 0;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      const int64_t index = indices[entry * extents.size() + axis];
      if (index < 0 || index >= extents[axis]) {
        Refuse(Code::kBadModel, "Sparse tensor ", name, " has the index ", index, ", which is outside its shape.");
      }
      position = position * extents[axis] + index;
    }
    entries.emplace_back(position, entry);
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

Tensor DenseStrings(const SparseTensor& sparse) {
  constexpr uint64_t kMostStrings = 1 << 24;
  const uint64_t count = ElementCount(sparse.shape());
  if (count > kMostStrings) Refuse(Code::kLimit, "A sparse string tensor has over ", kMostStrings, " elements.");
  const std::vector<std::string> values = sparse.values.Strings();
  std::vector<std::string> dense(static_cast<size_t>(count));
  for (const auto& [position, entry] : ReadEntries(sparse)) dense[static_cast<size_t>(position)] = values[entry];
  return Tensor::FromStrings(sparse.shape(), dense);
}

struct LoadedSparse {
  SparseEntries entries;
  std::string values;
};

// Copies one element between raw_data buffers; `to` starts as zeros.
void CopySparseElement(std::string_view from, size_t from_index, std::string& to, size_t to_index, size_t bits) {
  if (bits >= 8) {
    from.copy(to.data() + to_index * (bits / 8), bits / 8, from_index * (bits / 8));
    return;
  }
  StorePacked(to, to_index, static_cast<int>(bits), LoadPacked(from, from_index, static_cast<int>(bits)));
}

// Refuses bad indices at once if the result is small or holds strings, and otherwise when it is read.
Tensor DenseOf(const SparseTensor& sparse) {
  const ElementType type = sparse.values.type();
  if (type == kString) return DenseStrings(sparse);
  auto loaded = std::make_shared<std::optional<LoadedSparse>>();
  return DeriveTensor(type, sparse.shape(), [sparse, loaded, type](uint64_t first, size_t count) {
    if (!*loaded) *loaded = LoadedSparse{ReadEntries(sparse), sparse.values.Bytes()};
    const auto& [entries, source] = **loaded;
    std::string bytes(static_cast<size_t>(PackedSize(type, count)), '\0');
    auto entry = std::lower_bound(entries.begin(), entries.end(), std::pair<uint64_t, size_t>(first, 0));
    for (; entry != entries.end() && entry->first < first + count; ++entry) {
      CopySparseElement(source, entry->second, bytes, static_cast<size_t>(entry->first - first), TraitsOf(type).bits);
    }
    return bytes;
  });
}

}  // namespace

Tensor SparseTensor::Dense() const {
  const Tensor& suspect = values.readable() ? indices : values;
  std::string defect = suspect.Defect();
  if (defect.empty()) {
    try {
      return DenseOf(*this);
    } catch (const Error& error) {
      if (error.code() != Code::kBadModel) throw;
      defect = "its sparse indices do not fit its values or its shape";
    }
  }
  // Has the right type and shape, and says why when it is read.
  onnx::TensorProto dense;
  dense.set_name(values.header().name());
  dense.set_data_type(values.type());
  *dense.mutable_dims() = header.dims();
  // Having no source is what tells missing data from damage.
  const bool is_missing = suspect.data_file() != nullptr && !suspect.data_file()->source;
  DataFile reason = {"", is_missing ? nullptr : MemorySource(""), std::move(defect)};
  return {std::move(dense), std::make_shared<const DataFile>(std::move(reason))};
}

}  // namespace onnxsmith
