#include "graph/tensor_masks.h"

#include "support/digits.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

bool IsShownInFull(const Tensor& tensor) {
  // Lists of sizes can be longer than other small tensors.
  const uint64_t most = IsInteger(tensor.type()) && tensor.rank() <= 1 ? 64 * kSmallTensorBytes : kSmallTensorBytes;
  return tensor.byte_size() <= most && tensor.readable();
}

}  // namespace

TensorWriter TensorMasks::Writer() {
  return [this](const Tensor& tensor, const std::string* name, onnx::TensorProto& out) {
    if (mode_ == Mode::kLarge && IsShownInFull(tensor)) return WriteHeldTensor(tensor, name, out);
    if (name != nullptr || tensor.header().has_name()) out.set_name(name != nullptr ? *name : tensor.header().name());
    out.set_data_type(tensor.type());
    *out.mutable_dims() = tensor.header().dims();
    out.set_data_location(onnx::TensorProto::EXTERNAL);
    onnx::StringStringEntryProto& location = *out.add_external_data();
    location.set_key("location");
    location.set_value(Text("#", masked_.size()));
    masked_.push_back(tensor);
  };
}

TensorReader TensorMasks::Reader() const {
  return [this](onnx::TensorProto& proto) {
    if (proto.external_data().empty() || !proto.external_data(0).value().starts_with('#')) return ReadHeldTensor(proto);
    const std::string& location = proto.external_data(0).value();
    const size_t index = ParseDigits<size_t>(std::string_view(location).substr(1)).value_or(masked_.size());
    if (index >= masked_.size()) Refuse(Code::kBadModel, "Tensor ", Quoted(proto.name()), " refers to no data.");
    const Shape shape(proto.dims().begin(), proto.dims().end());
    return shape == masked_[index].shape() ? masked_[index] : masked_[index].WithShape(shape);
  };
}

std::unique_ptr<Model> CloneModel(const Model& model) {
  TensorMasks masks(TensorMasks::Mode::kAll);
  return ImportModel(ExportModel(model, masks.Writer()), masks.Reader());
}

}  // namespace onnxsmith
