#include "edits/model/ir_version.h"

#include "analysis/basics.h"
#include "edits/common/ports.h"
#include "graph/proto_export.h"
#include "graph/types.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

int64_t IrVersionForType(const onnx::TypeProto& type) {
  if (type.has_optional_type()) return std::max<int64_t>(8, IrVersionForType(type.optional_type().elem_type()));
  if (type.has_sequence_type()) return IrVersionForType(type.sequence_type().elem_type());
  return std::max<int64_t>(type.has_sparse_tensor_type() ? 8 : 3, MinimumIrVersion(ElementTypeOf(type)));
}

int64_t IrVersionForFunction(const onnx::FunctionProto& header) {
  return !header.overload().empty() ? 10 : header.attribute_proto_size() > 0 ? 9 : 8;
}

int64_t IrVersionForValue(const Value& value) {
  const int64_t storage = value.sparse_initializer() ? 6 : value.is_initializer() && !value.is_input() ? 4 : 3;
  return value.DeclaredType() != nullptr ? std::max(storage, IrVersionForType(*value.DeclaredType())) : storage;
}

int64_t IrVersionForNode(const Node& node) {
  if (node.header().device_configurations_size() > 0) return 11;
  const int64_t type = node.Is("Cast")             ? node.Int("to", 0)
                       : node.Is("QuantizeLinear") ? node.Int("output_dtype", 0)
                                                   : 0;
  return MinimumIrVersion(KnownElementType(type));
}

}  // namespace

IrRequirement RequiredIrVersion(const Model& model) {
  IrRequirement required;
  const auto need = [&](int64_t version, const auto& describe) {
    if (version > required.version) required = {version, describe()};
  };
  need(model.header().training_info_size() > 0 ? 7 : 3, [] { return "its training information"; });
  need(model.header().configuration_size() > 0 ? 11 : 3, [] { return "its device configuration"; });
  ForEachTensor(model, [&](const Tensor& tensor, const std::string& label) {
    need(MinimumIrVersion(tensor.type()), [&] { return Text(label, ", of type ", NameOf(tensor.type()), ","); });
  });
  for (const Graph* graph : model.AllGraphs()) {
    if (graph->is_function()) need(IrVersionForFunction(graph->function_header()), [&] { return Describe(*graph); });
    need(graph->header().quantization_annotation_size() > 0 ? 5 : 3, [] { return "its quantization annotation"; });
    for (const Value* value : graph->Values()) {
      need(IrVersionForValue(*value), [&] { return Text("the value ", Quoted(value->name())); });
    }
    for (const Node* node : graph->Nodes()) need(IrVersionForNode(*node), [&] { return Describe(*node); });
  }
  return required;
}

void ChangeIrVersion(Model& model, int64_t version) {
  if (version == model.ir_version()) return;
  if (version < 3 || version > onnx::IR_VERSION) {
    Refuse(Code::kBadArgument, "IR version ", version, " is not between 3 and ", int64_t{onnx::IR_VERSION}, ".");
  }
  if (const IrRequirement required = RequiredIrVersion(model); version < required.version) {
    Refuse(Code::kUnsupported, "The model cannot have IR version ", version, ": ", required.reason, " needs version ",
           required.version, ".");
  }
  if (model.ir_version() < 4 && version >= 4) {
    for (Graph* graph : model.AllGraphs()) UnlistInitializers(*graph);
  }
  model.SetIrVersion(version);
}

}  // namespace onnxsmith
