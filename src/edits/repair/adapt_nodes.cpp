// Before: y = Clip<min = 0>(x) at opset 17, or y = Gelu(x) there. After: y = Clip(x, min), and Gelu spelled out. An
// operand moves between attribute and input as its row says; any other node is converted from the nearest opset in
// which it is well-formed.
// Left alone: a node that fits no opset, or that the model's opset cannot express.
#include <algorithm>

#include "analysis/other_opsets.h"
#include "analysis/signature.h"
#include "edits/common/call_expansion.h"
#include "edits/common/given_tensor.h"
#include "edits/common/listed_initializers.h"
#include "edits/common/node_builder.h"
#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "edits/common/shapes_in_calls.h"
#include "edits/model/convert_opset.h"
#include "graph/constants.h"
#include "graph/proto_import.h"
#include "graph/rewiring.h"
#include "operators/operands.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

void MoveToInput(Node& node, const MisplacedOperand& operand, ShapesInCalls& shapes) {
  const Operands operands(node);
  const onnx::AttributeProto& proto = node.attribute(operand.name)->proto;
  const bool is_float = proto.has_f() || proto.floats_size() > 0;
  const bool is_list = proto.type() == onnx::AttributeProto::INTS || proto.type() == onnx::AttributeProto::FLOATS;
  const auto numbers = operands.Numbers(operand.name);
  if (!numbers || (!is_list && !proto.has_f() && !proto.has_i()))
    Refuse(Code::kUnsupported, "Its attribute ", Quoted(operand.name), " holds no numbers of its own.");
  const Shape shape = is_list || IsListOperand(node, operand.index) ? Shape{std::ssize(*numbers)} : Shape();
  const Tensor given = is_float ? Tensor::FromDoubles(kFloat32, shape, *numbers)
                                : Tensor::FromInts(kInt64, shape, *operands.ConstantList(operand.name));
  // An empty list of axes or sizes meant the same as none.
  if (!numbers->empty() || !IsOptionalInput(node, operand.index)) {
    ElementType type =
        TypeNeededAt(node, operand.index, [&](const Value& other) { return shapes.ElementTypeOf(other); });
    if (type == kUndefined && SharesTypeOfData(node, operand.index))
      Refuse(Code::kUnsupported, "The type of its data is not known.");
    if (type == kUndefined) type = given.type();
    const Tensor typed = IsFloat(type) ? CastTensor(given, type) : CheckedCast(given, type, Fractions::kRefuse);
    node.SetInput(operand.index, &NodeBuilder(node).Constant(operand.name, typed));
  }
  node.RemoveAttribute(operand.name);
}

void MoveToAttribute(Call& call, Node& node, const MisplacedOperand& operand) {
  const Operands operands(node);
  const auto type = SchemaOf(node)->attributes().at(operand.name).type;
  const auto whole = operands.ConstantList(operand.name);
  const auto numbers = operands.Numbers(operand.name);
  const bool is_list = type == onnx::AttributeProto::INTS || type == onnx::AttributeProto::FLOATS;
  const bool is_float = type == onnx::AttributeProto::FLOAT || type == onnx::AttributeProto::FLOATS;
  const std::vector<float> floats =
      numbers ? std::vector<float>(numbers->begin(), numbers->end()) : std::vector<float>();
  const bool fits =
      is_float ? numbers && std::equal(floats.begin(), floats.end(), numbers->begin()) : whole.has_value();
  if (!fits || (!is_list && floats.size() != 1))
    Refuse(Code::kUnsupported, "Its input ", Quoted(operand.name), " is no constant that an attribute can hold.");
  if (!floats.empty() || SchemaOf(node)->attributes().at(operand.name).required) {
    node.SetAttribute(is_float
                          ? (is_list ? FloatsAttribute(operand.name, floats) : FloatAttribute(operand.name, floats[0]))
                      : is_list ? IntsAttribute(operand.name, *whole)
                                : IntAttribute(operand.name, whole->front()));
  }
  std::vector<Value*> inputs = node.inputs();
  Value* constant = std::exchange(inputs[operand.index], nullptr);
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  node.SetInputs(inputs);
  MakeFinal(call, {constant});
  RemoveIfUnread({constant});
}

// A model of this one node, whose inputs are named by their slots. Small constants come along, for the converter to
// read.
onnx::ModelProto ModelOfNode(const Node& node, int64_t opset, ShapesInCalls& shapes, TensorMasks& masks) {
  onnx::ModelProto model;
  model.set_ir_version(onnx::IR_VERSION);
  model.add_opset_import()->set_version(opset);
  onnx::GraphProto& graph = *model.mutable_graph();
  onnx::NodeProto& copy = *graph.add_node();
  copy = ExportNode(node, masks.Writer());
  for (int index = 0; index < copy.input_size(); ++index) {
    const Value* value = node.input(index);
    if (value == nullptr) continue;
    const std::optional<Tensor> constant = ConstantOf(value);
    const bool is_operand = constant && constant->byte_size() <= kSmallTensorBytes && index > 0 && !MayBeFed(*value);
    copy.set_input(index, Text(is_operand ? "operand_" : "input_", index));
    if (is_operand) {
      masks.Writer()(*constant, &copy.input(index), *graph.add_initializer());
    } else {
      onnx::ValueInfoProto& input = *graph.add_input();
      input.set_name(copy.input(index));
      *input.mutable_type() = shapes.TypeOf(*value);
    }
  }
  for (int index = 0; index < copy.output_size(); ++index) {
    if (node.output(index) == nullptr) continue;
    copy.set_output(index, Text("output_", index));
    graph.add_output()->set_name(copy.output(index));
  }
  return model;
}

void ConvertFrom(Call& call, Node& node, int64_t opset, ShapesInCalls& shapes) {
  if (node.HasAttributeReference() || !node.Subgraphs().empty())
    Refuse(Code::kUnsupported, "It has subgraphs or takes attributes from its function.");
  TensorMasks masks;
  const std::unique_ptr<Model> alone = ImportModel(ModelOfNode(node, opset, shapes, masks), masks.Reader());
  for (const std::string& warning : ConvertOpset(*alone, node.graph().Opset())) call.Warn(warning);
  RemoveIfUnread(alone->graph().Initializers());
  const onnx::GraphProto graph = ExportGraph(alone->graph(), masks.Writer());
  onnx::FunctionProto body;
  for (size_t index = 0; index < node.inputs().size(); ++index) body.add_input(Text("input_", index));
  for (size_t index = 0; index < node.outputs().size(); ++index) body.add_output(Text("output_", index));
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    onnx::NodeProto& constant = *body.add_node();
    constant.set_op_type("Constant");
    constant.add_output(tensor.name());
    onnx::AttributeProto& value = *constant.add_attribute();
    value.set_name("value");
    value.set_type(onnx::AttributeProto::TENSOR);
    *value.mutable_t() = tensor;
  }
  body.mutable_node()->MergeFrom(graph.node());
  std::vector<Value*> inputs = node.inputs();
  for (Node* added : ExpandCall(node, std::move(body), masks)) {
    // Below opset 9 a Constant node holds only floats.
    const std::optional<Tensor> constant = added->graph().is_main() ? ConstantOf(added->output()) : std::nullopt;
    if (!constant) continue;
    DefineAsConstant(*added->output(), *constant);
    added->Remove();
  }
  RemoveIfUnread(std::move(inputs));
}

// Gives the newest opset that the node can have been written for, or 0 if it needs no change.
int64_t Adapt(Call& call, Node& node, ShapesInCalls& shapes) {
  const std::string name = Locate(node);
  const std::vector<MisplacedOperand> misplaced = MisplacedOperands(node);
  // Later inputs first, so that the list ends where it should.
  for (auto operand = misplaced.rbegin(); operand != misplaced.rend(); ++operand)
    operand->is_attribute ? MoveToInput(node, *operand, shapes) : MoveToAttribute(call, node, *operand);
  for (const MisplacedOperand& operand : misplaced) {
    call.Note("Moved ", Quoted(operand.name), " of ", name,
              operand.is_attribute ? " from an attribute to an input." : " from an input to an attribute.");
  }
  if (!misplaced.empty()) return misplaced[0].is_attribute ? OperatorOf(node)->operands_since - 1 : LatestOpset();
  const int64_t opset = OpsetWrittenFor(node);
  if (opset == 0) return 0;
  ConvertFrom(call, node, opset, shapes);
  call.Note("Converted ", name, " from opset ", opset, ".");
  return opset;
}

// Softmax and its kin are well-formed on both sides of opset 13, and before it spanned all axes from `axis` on.
void WarnOfNewMeanings(Call& call, int64_t written_for, ShapesInCalls& shapes) {
  for (const Node* node : call.model().AllNodes()) {
    const Operator* row = OperatorOf(*node);
    if (written_for >= 13 || node->graph().Opset() < 13 || row == nullptr || node->input(0) == nullptr) continue;
    if (row->family != Family::kActivation || !HasTrait(*node, trait::kAlongAxis)) continue;
    const std::optional<Dims> dims = shapes.DimsOf(*node->input(0));
    const int64_t axis = node->Int("axis", 1);
    if (axis == -1 || (dims && axis + 1 == std::ssize(*dims))) continue;
    call.Warn("Other nodes were written for opset ", written_for, " or older. If ", Locate(*node),
              " was too, it spanned all axes from ", axis, " on, and now spans one.");
  }
}

void RunAdaptNodes(Call& call) {
  Model& model = call.model();
  ShapesInCalls shapes(model);
  int64_t oldest = LatestOpset();
  for (Node* node : call.Has("nodes") ? call.GetNodes("nodes") : model.AllNodes()) {
    if (node->removed() || (!call.Has("nodes") && SchemaOf(*node) == nullptr && IsRuntimeExtension(*node))) continue;
    Transaction transaction(model.journal());
    try {
      if (const int64_t opset = Adapt(call, *node, shapes); opset > 0) oldest = std::min(oldest, opset);
      transaction.Commit();
    } catch (const Error& error) {
      const std::string message = Text("Cannot adapt ", Locate(*node), ". ", error.what());
      if (call.Has("nodes") || error.code() == Code::kIo) Refuse(error.code(), message);
      call.Warn(message);
    }
  }
  WarnOfNewMeanings(call, oldest, shapes);
}

const Registration kAdaptNodes({
    .name = "adaptNodes",
    .group = "Model",
    .help = "Rewrites nodes that were written for another opset than the model's.",
    .parameters = {Optional("nodes", Kind::kNodes, "The nodes; by default all that break their schema."),
                   ScopeParameter()},
    .run = RunAdaptNodes,
    .details =
        "An attribute that became an input is moved there, and the reverse. Any other node is converted from the "
        "nearest opset in which it is well-formed. The model's opset stays.",
});

}  // namespace
}  // namespace onnxsmith
