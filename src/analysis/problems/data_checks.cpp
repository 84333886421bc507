// Whether every tensor's data is there and fits its shape. Only the indices of sparse tensors are read.
#include <algorithm>
#include <array>

#include "analysis/problems/checks.h"
#include "graph/message_tensors.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

std::string DenseDefect(const Tensor& tensor) {
  const onnx::TensorProto& header = tensor.header();
  const std::array places = {
      tensor.stored().has_value(),  tensor.data_file() != nullptr, !header.raw_data().empty(),
      header.float_data_size() > 0, header.double_data_size() > 0, header.int32_data_size() > 0,
      header.int64_data_size() > 0, header.uint64_data_size() > 0, header.string_data_size() > 0};
  return std::count(places.begin(), places.end(), true) > 1 ? "it has data in more than one place" : tensor.Defect();
}

// Indices are flat, or a row of coordinates for each value. Either way they ascend.
std::string IndicesDefect(const std::vector<int64_t>& indices, const Shape& extents) {
  for (auto row = indices.begin(); row != indices.end(); row += std::ssize(extents)) {
    const auto row_end = row + std::ssize(extents);
    if (!std::equal(row, row_end, extents.begin(),
                    [](int64_t index, int64_t size) { return index >= 0 && index < size; })) {
      return "an index lies outside its shape";
    }
    if (row != indices.begin() && !std::lexicographical_compare(row - std::ssize(extents), row, row, row_end)) {
      return "its indices do not ascend";
    }
  }
  return "";
}

std::string SparseDefect(const SparseTensor& sparse) {
  constexpr uint64_t kMostIndexBytes = uint64_t{16} << 20;
  const Shape shape = sparse.shape();
  if (shape.empty() || ElementCount(shape) == 0) return Text("a sparse tensor cannot have the shape ", ListText(shape));
  if (sparse.values.rank() != 1) return "its values are not a flat list";
  const int64_t count = sparse.values.shape()[0];
  if (!sparse.header.has_indices()) return count == 0 ? "" : "it has no indices";
  const bool flat = sparse.indices.shape() == Shape{count};
  if (sparse.indices.type() != kInt64 || (!flat && sparse.indices.shape() != Shape{count, std::ssize(shape)})) {
    return "its indices do not match its values";
  }
  if (sparse.indices.byte_size() > kMostIndexBytes) return "";
  try {
    return IndicesDefect(sparse.indices.Ints(), flat ? Shape{static_cast<int64_t>(ElementCount(shape))} : shape);
  } catch (const Error& error) {
    if (error.code() != Code::kBadModel) throw;
    return "its indices are too few or too many";
  }
}

class DataChecker {
 public:
  explicit DataChecker(ProblemList& problems) : problems_(&problems) {}

  // Returns whether it is sound.
  bool Check(const Tensor& tensor, const Culprit& culprit) {
    const DataFile* file = tensor.data_file();
    if (file == nullptr || file->source) return Report(DenseDefect(tensor), culprit);
    const auto [entry, is_new] = missing_.try_emplace(file->problem, culprit, 0);
    ++entry->second.second;
    return false;
  }

  void Check(const SparseTensor& sparse, const Culprit& culprit) {
    if (!Check(sparse.values, culprit)) return;
    if (!sparse.header.has_indices() || Check(sparse.indices, culprit)) Report(SparseDefect(sparse), culprit);
  }

  void ReportMissingFiles() {
    for (auto& [problem, readers] : missing_) {
      readers.first.needs = "That file, in the model's folder.";
      problems_->Error("MISSING_DATA", std::move(readers.first), "Cannot read ", Counted(readers.second, "tensor"),
                       ": ", problem, ".");
    }
  }

 private:
  bool Report(const std::string& defect, const Culprit& culprit) {
    if (defect.empty()) return true;
    const std::string owner =
        culprit.node != nullptr ? "A tensor of " + Locate(*culprit.node)
                                : Text("Initializer ", Quoted(culprit.value->name()), InScope(culprit.value->graph()));
    const Culprit advice = {.node = culprit.node, .value = culprit.value, .needs = "Its values, through setConstant."};
    problems_->Error("BAD_TENSOR", advice, owner, " is damaged: ", defect, ".");
    return false;
  }

  ProblemList* problems_;
  // By the reason, which names the file: the first tensor and how many there are.
  std::map<std::string, std::pair<Culprit, size_t>> missing_;
};

}  // namespace

void CheckTensorData(const Model& model, ProblemList& problems) {
  DataChecker checker(problems);
  for (const Graph* graph : model.AllGraphs()) {
    for (const Value* value : graph->Initializers()) {
      if (const std::optional<Tensor>& dense = value->initializer()) {
        checker.Check(*dense, {.value = value});
      } else {
        checker.Check(*value->sparse_initializer(), {.value = value});
      }
    }
    for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      for (const Attribute& attribute : node->attributes()) {
        for (const Tensor& tensor : attribute.tensors) checker.Check(tensor, {.node = node});
        for (const SparseTensor& sparse : attribute.sparse_tensors) checker.Check(sparse, {.node = node});
      }
    }
  }
  ForEachHeaderTensor(model, [&](const Tensor& tensor) {
    if (tensor.data_file() != nullptr) checker.Check(tensor, {});
  });
  checker.ReportMissingFiles();
}

}  // namespace onnxsmith
