#include "tensorflow/attribute_json.h"

#include "support/base64.h"
#include "tensor/value_text.h"
#include "tensorflow/names.h"
#include "tensorflow/tensors.h"

namespace onnxsmith::tensorflow {
namespace {

constexpr std::string_view kBookkeeping =
    "Index N T TI Taxis Tblock_shape Tcond Tcrops Tdim Tidx Tin Tindices Tlen Tmultiples Tout Tpaddings Tparams Tperm "
    "Tshape Tshift SrcT U index_type output_shapes parallel_iterations use_cudnn_on_gpu";

Json TensorHandle(const TensorProto& tensor) {
  Json handle = Json::object();
  handle["dtype"] = tensor.dtype();
  handle["shape"] = ShapeToJson(ReadShape(tensor.tensor_shape()));
  handle["encoded"] = EncodeBase64(tensor.SerializeAsString());
  if (tensor.has_content_length()) {
    handle["stored"]["offset"] = tensor.content_offset();
    handle["stored"]["length"] = tensor.content_length();
  }
  return handle;
}

Json AttrListToJson(const AttrValue::List& list) {
  Json items = Json::array();
  for (const std::string& text : list.s()) items.push_back(text);
  for (const int64_t number : list.i()) items.push_back(number);
  for (const float number : list.f()) items.push_back(ShortestDecimal(kFloat32, number));
  for (const bool flag : list.b()) items.push_back(flag);
  for (const int64_t type : list.type()) items.push_back(type);
  for (const TensorShapeProto& shape : list.shape()) items.push_back(ShapeToJson(ReadShape(shape)));
  for (const TensorProto& tensor : list.tensor()) items.push_back(TensorHandle(tensor));
  for (const Named& function : list.func()) items.push_back(function.name());
  return items;
}

Json AttrWithOnnxTypes(const AttrValue& value) {
  if (value.has_type()) return int64_t{MapDataType(value.type())};
  if (value.list().type().empty()) return AttrToJson(value);
  Ints types;
  for (const int type : value.list().type()) types.push_back(MapDataType(type));
  return types;
}

}  // namespace

Json ShapeToJson(const std::optional<Shape>& shape) { return shape ? Json(*shape) : Json(); }

Json AttrToJson(const AttrValue& value) {
  if (value.has_s()) return value.s();
  if (value.has_i()) return value.i();
  if (value.has_f()) return ShortestDecimal(kFloat32, value.f());
  if (value.has_b()) return value.b();
  if (value.has_type()) return int64_t{value.type()};
  if (value.has_shape()) return ShapeToJson(ReadShape(value.shape()));
  if (value.has_tensor()) return TensorHandle(value.tensor());
  if (value.has_placeholder()) return value.placeholder();
  if (value.has_func()) return value.func().name();
  return AttrListToJson(value.list());
}

Json OnnxAttributesOf(const NodeDef& node) {
  constexpr int kQint8 = 11;
  Json attributes = Json::object();
  for (const NodeDef::Attr& attr : node.attr()) {
    const std::string& name = attr.key();
    const AttrValue& value = attr.value();
    if (name == "T" && IsAmong(node.op(), "Dequantize QuantizeV2")) {
      attributes[name] = int64_t{value.type() == kQint8 ? kInt8 : kUint8};
    }
    const bool opaque =
        value.has_tensor() || value.has_func() || !value.list().tensor().empty() || !value.list().func().empty();
    if (opaque || name.starts_with('_') || IsAmong(name, kBookkeeping) || value.shape().unknown_rank()) continue;
    attributes[name == "DstT" ? "to" : name] = AttrWithOnnxTypes(value);
  }
  return attributes;
}

}  // namespace onnxsmith::tensorflow
