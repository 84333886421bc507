#include "io/text/skeleton.h"

#include <cstring>
#include <set>

#include "graph/proto_export.h"

namespace onnxsmith {
namespace {

// The highest field number that protobuf has, as a string of 8 bytes: "mark" and the index.
constexpr std::string_view kMarkPrefix = "\xFA\xFF\xFF\xFF\x0F\x08mark";
constexpr size_t kMarkBytes = kMarkPrefix.size() + sizeof(uint32_t);

}  // namespace

Skeleton ExportSkeleton(const Model& model) {
  Skeleton skeleton;
  std::set<std::string> missing_data;
  skeleton.proto = ExportModel(model, [&](const Tensor& tensor, const std::string* name, onnx::TensorProto& out) {
    out = tensor.header();
    if (name != nullptr) out.set_name(*name);
    const DataFile* file = tensor.data_file();
    if (file == nullptr && !tensor.stored()) return;
    if (file != nullptr && out.data_location() == onnx::TensorProto::EXTERNAL) {
      if (!file->source) {
        missing_data.insert(file->problem);
        return;
      }
      // As Python's onnx.load leaves it.
      out.clear_external_data();
      out.clear_raw_data();
      out.set_data_location(onnx::TensorProto::DEFAULT);
    }
    *out.mutable_unknown_fields() += PayloadMark(skeleton.marked.size());
    skeleton.marked.push_back(tensor);
  });
  skeleton.missing_data.assign(missing_data.begin(), missing_data.end());
  return skeleton;
}

std::string PayloadMark(size_t index) {
  const auto number = static_cast<uint32_t>(index);
  std::string mark(kMarkPrefix);
  mark.resize(kMarkBytes);
  std::memcpy(mark.data() + kMarkPrefix.size(), &number, sizeof number);
  return mark;
}

std::optional<size_t> TakePayloadMark(std::string_view& fields, size_t limit) {
  if (fields.size() < kMarkBytes || !fields.substr(fields.size() - kMarkBytes).starts_with(kMarkPrefix)) {
    return std::nullopt;
  }
  uint32_t index = 0;
  std::memcpy(&index, fields.data() + fields.size() - sizeof index, sizeof index);
  if (index >= limit) return std::nullopt;
  fields.remove_suffix(kMarkBytes);
  return index;
}

}  // namespace onnxsmith
