#include "tensorflow/translation.h"

#include <utility>

#include "graph/schemas.h"
#include "graph/types.h"
#include "tensorflow/mapping.h"
#include "tensorflow/tensors.h"

namespace onnxsmith::tensorflow {
namespace {

std::unique_ptr<Model> EmptyConvertedModel() {
  auto model = std::make_unique<Model>();
  onnx::ModelProto header;
  header.set_producer_name("onnxsmith");
  header.set_ir_version(IrVersionForOpset(kDefaultOpset));
  model->SetHeader(std::move(header));
  model->SetOpset("", kDefaultOpset);
  onnx::GraphProto graph;
  graph.set_name("tensorflow");
  model->graph().SetHeader(std::move(graph));
  return model;
}

// A GraphDef does not record the types of outputs; each operator names an attribute that gives them.
ElementType DeclaredOutputType(const NodeDef& node, int port) {
  if (IsAmong(node.op(), "DecodeBmp DecodeGif DecodeJpeg")) return kUint8;
  for (const std::string_view name :
       {"dtype", "out_type", "output_type", "output_types", "component_types", "DstT", "Tout", "T"}) {
    const AttrValue& value = Attr(node, name);
    if (value.has_type()) return MapDataType(value.type());
    if (port < value.list().type_size()) return MapDataType(value.list().type(port));
  }
  return kUndefined;
}

}  // namespace

Translation::Translation(const FrozenGraph& graph, uint64_t fold_bytes)
    : graph_(&graph), model_(EmptyConvertedModel()), builder_(*model_, fold_bytes) {}

void Translation::Feed(const std::string& tensor, const onnx::TypeProto& type) {
  Graph& main = model_->graph();
  Value& value = main.NewValue(tensor);
  main.InsertInput(main.inputs().size(), Port(value, type));
  tensors_.emplace(tensor, &value);
}

void Translation::Convert(const NodeDef& node) {
  const auto first_new_value = static_cast<Id>(model_->value_id_limit());
  try {
    const Mapping* mapping = FindMapping(node.op());
    if (mapping == nullptr) Refuse(Code::kUnsupported, "Its operator is not supported.");
    builder_.SetStem(node.name());
    Site site{*this, node, mapping->detail, InputsOf(node), {}};
    Record(WithPort(node.name(), 0), mapping->convert(builder_, site), first_new_value);
    int port = 0;
    for (const Operand& output : site.later_outputs) Record(WithPort(node.name(), ++port), output, first_new_value);
  } catch (const Error& error) {
    Refuse(error.code(), "Cannot convert ", Describe(node), ". ", error.what());
  }
}

void Translation::Record(const std::string& tensor, Operand made, Id first_new_value) {
  if (tensors_.contains(tensor)) return;
  if (!made.value->is_initializer()) {
    if (auto constant = builder_.Known(made.value)) made.value = builder_.Constant(*std::move(constant));
  }
  if (made.value->id() >= first_new_value) {
    // Only a value that holds just what TensorFlow's does takes its name.
    if (made.order.empty()) made.value->Rename(tensor);
    const std::string_view node = TensorName(tensor).node;
    if (made.value->producer() != nullptr && model_->NodesNamed(node).empty()) made.value->producer()->SetName(node);
  }
  tensors_.emplace(tensor, std::move(made));
}

void Translation::Survey(const NodeDefs& roots) {
  for (const NodeDef* node : graph_->Ancestry(roots, {})) {
    if (FindMapping(node->op()) == nullptr) continue;
    try {
      for (const std::string& input : DataInputs(*node)) {
        if (tensors_.contains(input)) continue;
        const TensorFacts facts = DeclaredFacts(input);
        Feed(input, TensorTypeFromDims(facts.type, facts.shape ? Json(*facts.shape) : Json()));
      }
      Convert(*node);
    } catch (const Error& error) {
      if (error.code() == Code::kIo || error.code() == Code::kSourceChanged) throw;
    }
  }
}

const Operand* Translation::Find(const std::string& tensor) const {
  const auto found = tensors_.find(tensor);
  return found != tensors_.end() ? &found->second : nullptr;
}

const Operand& Translation::Get(const std::string& tensor) const {
  if (const Operand* found = Find(tensor)) return *found;
  const NodeDef& producer = graph_->Producer(tensor);
  if (TensorName(tensor).port == 0) Refuse(Code::kCycle, "The tensor ", Quoted(tensor), " depends on itself.");
  Refuse(Code::kNotFound, Describe(producer), " has no output ", TensorName(tensor).port, " that can be converted.");
}

std::vector<Operand> Translation::InputsOf(const NodeDef& node) const {
  std::vector<Operand> inputs;
  for (const std::string& input : DataInputs(node)) inputs.push_back(Get(input));
  return inputs;
}

const NodeDef* Translation::Feeder(const NodeDef* reader, std::string_view ops) const {
  if (reader == nullptr) return nullptr;
  const std::string input = DataInputs(*reader).at(0);
  const Value& value = *Get(input).value;
  const NodeDef& producer = graph_->Producer(input);
  return !(value.is_input() && value.name() == input) && IsAmong(producer.op(), ops) ? &producer : nullptr;
}

TensorFacts Translation::DeclaredFacts(const std::string& tensor) const {
  constexpr int kLastVersionWithoutScalarPlaceholders = 21;
  const NodeDef& node = graph_->Producer(tensor);
  const int port = TensorName(tensor).port;
  TensorFacts facts{DeclaredOutputType(node, port), std::nullopt};
  if (node.op().starts_with("Placeholder") && Attr(node, "shape").has_shape()) {
    facts.shape = ReadShape(Attr(node, "shape").shape());
    // Early graphs wrote an unknown shape as a scalar's.
    const bool early = graph_->def().versions().producer() <= kLastVersionWithoutScalarPlaceholders;
    if (early && node.op() == "Placeholder" && facts.shape == Shape()) facts.shape.reset();
  }
  for (const std::string_view name : {"_output_shapes", "output_shapes"}) {
    const AttrValue::List& recorded = Attr(node, name).list();
    if (!facts.shape && port < recorded.shape_size()) facts.shape = ReadShape(recorded.shape(port));
  }
  return facts;
}

TensorFacts Translation::FactsOf(const std::string& tensor) {
  TensorFacts facts = DeclaredFacts(tensor);
  const Operand* made = Find(tensor);
  if (made == nullptr || graph_->Producer(tensor).op().starts_with("Placeholder")) return facts;
  if (builder_.TypeOf(made->value) != kUndefined) facts.type = builder_.TypeOf(made->value);
  if (const std::optional<Dims> dims = KnownDims(builder_, *made)) {
    if (!facts.shape || facts.shape->size() != dims->size()) facts.shape = Shape(dims->size(), -1);
    for (size_t i = 0; i < dims->size(); ++i) (*facts.shape)[i] = (*dims)[i].constant().value_or((*facts.shape)[i]);
  }
  return facts;
}

}  // namespace onnxsmith::tensorflow
