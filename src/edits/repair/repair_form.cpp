// Before: the model breaks a rule of form on which no result depends. After: text is UTF-8, graphs have names and
// attributes types, nothing is listed twice, and each subgraph makes its own outputs under names of its own.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/model_text.h"
#include "analysis/signature.h"
#include "edits/common/node_builder.h"
#include "edits/common/ports.h"
#include "graph/attribute_type.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

// Names that differ stay different, since stray bytes become escapes such as \xe9. Other text keeps its line breaks.
std::string AsUtf8(const std::string& text, bool is_name) {
  return is_name ? Printable(text) : ParseJson(DumpJson(text), Code::kInternal, "text").get<std::string>();
}

class FormMender {
 public:
  explicit FormMender(Call& call) : call_(call), model_(call.model()) {}

  void Run() {
    if (auto header = WithUtf8(model_.header())) model_.SetHeader(std::move(*header));
    DropRepeatedMetadata();
    DropRepeatedInputs();
    for (Graph* graph : model_.AllGraphs()) {
      MendHeader(*graph);
      for (Node* node : graph->Nodes()) MendNode(*node);
      for (Value* value : graph->Values()) MendValue(*value);
      MendPorts(*graph);
    }
    if (respelt_ > 0) call_.Note("Respelt ", Counted(respelt_, "text"), " that was not UTF-8.");
  }

 private:
  // Nothing if it is sound.
  template <typename Message>
  std::optional<Message> WithUtf8(const Message& message) {
    bool is_sound = true;
    VisitText(message, [&is_sound](const std::string& text, bool) { is_sound = is_sound && IsUtf8(text); });
    if (is_sound) return std::nullopt;
    Message copy = message;
    VisitText(copy, [this](const std::string& text, bool is_name) {
      if (IsUtf8(text)) return;
      const_cast<std::string&>(text) = AsUtf8(text, is_name);  // A field of the copy.
      ++respelt_;
    });
    return copy;
  }

  void DropRepeatedMetadata() {
    onnx::ModelProto header = model_.header();
    header.clear_metadata_props();
    std::set<std::pair<std::string, std::string>> seen;
    for (const onnx::StringStringEntryProto& entry : model_.header().metadata_props()) {
      if (seen.emplace(entry.key(), entry.value()).second) {
        *header.add_metadata_props() = entry;
      } else {
        call_.Note("Removed a repeat of the metadata entry ", Quoted(entry.key()), ".");
      }
    }
    if (header.metadata_props_size() < model_.header().metadata_props_size()) model_.SetHeader(std::move(header));
  }

  void DropRepeatedInputs() {
    Graph& main = model_.graph();
    std::map<Id, std::string> types;
    std::vector<size_t> kept;
    for (size_t index = 0; index < main.inputs().size(); ++index) {
      const Port& port = main.inputs()[index];
      const auto [first, is_new] = types.emplace(port.value->id(), TypeText(port.info->type()));
      if (is_new || (first->second != TypeText(port.info->type()) && !call_.Boolean("keepFirstInput"))) {
        kept.push_back(index);
      } else {
        call_.Note("Removed a second entry of the input ", Quoted(port.value->name()), ".");
      }
    }
    if (kept.size() < main.inputs().size()) RearrangePorts(main, Side::kInput, kept);
  }

  void MendHeader(Graph& graph) {
    if (graph.is_function()) {
      if (auto header = WithUtf8(graph.function_header())) graph.SetFunctionHeader(std::move(*header));
      return;
    }
    if (auto header = WithUtf8(graph.header())) graph.SetHeader(std::move(*header));
    if (!graph.name().empty()) return;
    onnx::GraphProto header = graph.header();
    header.set_name(graph.is_main() ? "main" : Text("graph_", graph.id()));
    graph.SetHeader(std::move(header));
    call_.Note("Named ", Describe(graph), " ", Quoted(graph.name()), ".");
  }

  void MendNode(Node& node) {
    if (auto header = WithUtf8(node.header())) node.SetHeader(std::move(*header));
    for (Attribute attribute : std::vector(node.attributes())) {
      const std::string name = attribute.name();
      const auto type = ConsistentTypeOf(attribute.proto);
      std::optional<onnx::AttributeProto> mended = WithUtf8(attribute.proto);
      if (!attribute.proto.has_type() && model_.ir_version() > 1 && type && type != onnx::AttributeProto::UNDEFINED) {
        if (!mended) mended = attribute.proto;
        mended->set_type(*type);
        call_.Note("Gave the attribute ", Quoted(name), " of ", Locate(node), " its type.");
      }
      // Removing an attribute dismantles its subgraphs.
      if (!mended || (mended->name() != name && !attribute.graphs.empty())) continue;
      if (mended->name() != name) node.RemoveAttribute(name);
      attribute.proto = std::move(*mended);
      node.SetAttribute(std::move(attribute));
    }
  }

  void MendValue(Value& value) {
    if (value.recorded_info() != nullptr) {
      if (auto info = WithUtf8(*value.recorded_info())) value.SetRecordedInfo(std::move(info));
    }
    const std::string name = value.name();
    if (IsUtf8(name) && !RedefinesOuterValue(value) && !IsSupersededConstant(value)) return;
    value.Rename(model_.FreshValueName(IsUtf8(name) ? name : AsUtf8(name, true)));
    call_.Note("Renamed ", Quoted(name), " of ", Describe(value.graph()), " to ", Quoted(value.name()), ".");
  }

  void MendPorts(Graph& graph) {
    for (size_t index = 0; index < graph.inputs().size(); ++index) {
      const Port port = graph.inputs()[index];
      if (auto info = WithUtf8(*port.info)) graph.SetInput(index, Port(*port.value, std::move(*info)));
    }
    std::set<Id> seen;
    for (size_t index = 0; index < graph.outputs().size(); ++index) {
      const Port port = graph.outputs()[index];
      Value* value = port.value;
      const bool is_repeat = !seen.insert(value->id()).second && graph.is_function();
      if (value->is_defined() && (&value->graph() != &graph || is_repeat)) {
        value = &NodeBuilder(graph, nullptr, value->name()).Add("Identity", {value});
        call_.Note("An Identity node now passes ", Quoted(port.value->name()), " out of ", Describe(graph), ".");
      }
      const auto info = WithUtf8(*port.info);
      if (info || value != port.value) graph.SetOutput(index, Port(*value, info.value_or(*port.info)));
    }
  }

  Call& call_;
  Model& model_;
  uint64_t respelt_ = 0;
};

const Registration kRepairForm({
    .name = "repairForm",
    .group = "Model",
    .help = "Mends breaches of form on which no result depends, such as text that is not UTF-8.",
    .parameters = {Optional("keepFirstInput", Kind::kBoolean,
                            "Of an input that is listed with several types, keep the first entry.", "false")},
    .run = [](Call& call) { FormMender(call).Run(); },
    .details = "Stray bytes in a name become escapes. Graphs get names and attributes types, repeated inputs and "
               "metadata entries go, and each subgraph makes its own outputs under names of its own.",
});

}  // namespace
}  // namespace onnxsmith
