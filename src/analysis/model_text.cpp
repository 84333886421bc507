#include "analysis/model_text.h"

#include <google/protobuf/stubs/common.h>

namespace onnxsmith {
namespace {

template <typename Message>
void VisitDescription(const Message& message, const TextVisitor& visit) {
  visit(message.doc_string(), false);
  for (const onnx::StringStringEntryProto& entry : message.metadata_props()) {
    visit(entry.key(), false);
    visit(entry.value(), false);
  }
}

void VisitSymbols(const onnx::TypeProto& type, const TextVisitor& visit) {
  if (type.has_sequence_type()) VisitSymbols(type.sequence_type().elem_type(), visit);
  if (type.has_optional_type()) VisitSymbols(type.optional_type().elem_type(), visit);
  for (const auto& dim : type.tensor_type().shape().dim()) visit(dim.dim_param(), true);
}

}  // namespace

bool IsUtf8(std::string_view text) {
  return google::protobuf::internal::IsStructurallyValidUTF8(text.data(), static_cast<int>(text.size()));
}

void VisitText(const onnx::ModelProto& header, const TextVisitor& visit) {
  VisitDescription(header, visit);
  for (const std::string* text : {&header.producer_name(), &header.producer_version(), &header.domain()})
    visit(*text, false);
  for (const onnx::OperatorSetIdProto& opset : header.opset_import()) visit(opset.domain(), true);
}

void VisitText(const onnx::GraphProto& header, const TextVisitor& visit) {
  VisitDescription(header, visit);
  visit(header.name(), true);
}

void VisitText(const onnx::FunctionProto& header, const TextVisitor& visit) {
  VisitDescription(header, visit);
  for (const std::string* name : {&header.name(), &header.domain(), &header.overload()}) visit(*name, true);
  for (const std::string& name : header.attribute()) visit(name, true);
  for (const onnx::AttributeProto& fallback : header.attribute_proto()) VisitText(fallback, visit);
  for (const onnx::OperatorSetIdProto& opset : header.opset_import()) visit(opset.domain(), true);
}

void VisitText(const onnx::NodeProto& header, const TextVisitor& visit) {
  VisitDescription(header, visit);
  for (const std::string* name : {&header.name(), &header.op_type(), &header.domain(), &header.overload()})
    visit(*name, true);
}

void VisitText(const onnx::AttributeProto& attribute, const TextVisitor& visit) {
  visit(attribute.doc_string(), false);
  visit(attribute.name(), true);
  visit(attribute.ref_attr_name(), true);
}

void VisitText(const onnx::ValueInfoProto& info, const TextVisitor& visit) {
  VisitDescription(info, visit);
  VisitSymbols(info.type(), visit);
}

}  // namespace onnxsmith
