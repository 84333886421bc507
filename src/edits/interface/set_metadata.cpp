// After: the doc string or metadata of the model, a graph, a function, a node or a value is changed, and nothing else.
// Refused: removing a key that is not there.
#include <algorithm>
#include <functional>

#include "analysis/basics.h"
#include "analysis/shapes.h"
#include "edits/common/parameters.h"

namespace onnxsmith {
namespace {

using MetadataEntries = google::protobuf::RepeatedPtrField<onnx::StringStringEntryProto>;
using DescriptionEdit = std::function<void(std::string& doc_string, MetadataEntries& metadata)>;

template <typename Message>
Message WithDescription(Message message, const DescriptionEdit& edit) {
  std::string doc_string = message.doc_string();
  edit(doc_string, *message.mutable_metadata_props());
  if (doc_string == message.doc_string()) return message;
  doc_string.empty() ? message.clear_doc_string() : message.set_doc_string(doc_string);
  return message;
}

// An input or an output is described in its port; any other value in value_info.
void DescribeValue(Value& value, const DescriptionEdit& edit) {
  Graph& graph = value.graph();
  if (!graph.is_function()) {
    if (value.is_input()) {
      const size_t index = InputIndex(value);
      return graph.SetInput(index, Port(value, WithDescription(*graph.inputs()[index].info, edit)));
    }
    for (size_t index = 0; index < graph.outputs().size(); ++index) {
      const Port& port = graph.outputs()[index];
      if (port.value == &value) return graph.SetOutput(index, Port(value, WithDescription(*port.info, edit)));
    }
  }
  if (value.recorded_info() == nullptr) value.RecordType(Shapes(graph.model()).TypeOf(value));
  value.SetRecordedInfo(WithDescription(*value.recorded_info(), edit));
}

// Returns what was edited, for the report.
std::string EditDescription(Call& call, const DescriptionEdit& edit) {
  if (call.Has("node") && call.Has("value")) OneOf(call, {"node", "value"});
  if (call.Has("node")) {
    Node& node = call.GetNode("node");
    node.SetHeader(WithDescription(node.header(), edit));
    return Describe(node);
  }
  if (call.Has("value")) {
    Value& value = call.GetValue("value");
    DescribeValue(value, edit);
    return Quoted(value.name());
  }
  Graph* graph = call.GivenScope();
  if (graph == nullptr) {
    call.model().SetHeader(WithDescription(call.model().header(), edit));
    return "the model";
  }
  if (graph->is_function()) {
    graph->SetFunctionHeader(WithDescription(graph->function_header(), edit));
  } else {
    graph->SetHeader(WithDescription(graph->header(), edit));
  }
  return Describe(*graph);
}

void ChangeEntries(const Call& call, MetadataEntries& metadata) {
  const auto find = [&metadata](const std::string& key) {
    return std::find_if(metadata.begin(), metadata.end(), [&key](const auto& entry) { return entry.key() == key; });
  };
  for (const std::string& key : call.Strings("remove")) {
    if (find(key) == metadata.end()) Refuse(Code::kNotFound, "There is no metadata entry ", Quoted(key), " to remove.");
    while (find(key) != metadata.end()) metadata.erase(find(key));
  }
  if (!call.Has("entries")) return;
  for (const auto& item : call.Argument("entries").items()) {
    const auto found = find(item.key());
    onnx::StringStringEntryProto& entry = found != metadata.end() ? *found : *metadata.Add();
    entry.set_key(item.key());
    entry.set_value(item.value().get<std::string>());
  }
}

void RunSetMetadata(Call& call) {
  if (!call.Has("entries") && !call.Has("remove")) Refuse(Code::kBadArgument, "Give 'entries', 'remove' or both.");
  const std::string target =
      EditDescription(call, [&call](std::string&, MetadataEntries& metadata) { ChangeEntries(call, metadata); });
  call.Note("Changed the metadata of ", target, ".");
}

void RunSetDocString(Call& call) {
  const std::string target =
      EditDescription(call, [&call](std::string& text, MetadataEntries&) { text = call.String("text"); });
  call.Note("Changed the doc string of ", target, ".");
}

void RunSetModelInfo(Call& call) {
  Model& model = call.model();
  onnx::ModelProto header = model.header();
  if (call.Has("producerName")) header.set_producer_name(call.String("producerName"));
  if (call.Has("producerVersion")) header.set_producer_version(call.String("producerVersion"));
  if (call.Has("domain")) header.set_domain(call.String("domain"));
  if (call.Has("modelVersion")) header.set_model_version(call.Integer("modelVersion"));
  model.SetHeader(std::move(header));
  if (call.Has("graphName")) {
    if (call.String("graphName").empty()) Refuse(Code::kBadArgument, "A graph's name cannot be empty.");
    onnx::GraphProto graph = model.graph().header();
    graph.set_name(call.String("graphName"));
    model.graph().SetHeader(std::move(graph));
  }
  for (const char* field : {"producerName", "producerVersion", "domain", "modelVersion", "graphName"}) {
    if (call.Has(field)) call.Note("Set ", field, " to ", Printable(DumpJson(call.Argument(field))), ".");
  }
}

std::vector<Parameter> DescribedThingParameters() {
  return {
      Optional("node", Kind::kNode, "Edit this node's, not the model's."),
      Optional("value", Kind::kValue, "Edit this value's, not the model's."),
      Optional("scope", Kind::kScope, "Edit this graph's or function's; or where the node or value lies."),
  };
}

const Registration kSetMetadata({
    .name = "setMetadata",
    .group = "Inputs and outputs",
    .help = "Adds, changes or removes metadata entries of the model, a graph, a node or a value.",
    .parameters = Concatenated({
        {
            Optional("entries", Kind::kStringMap, "The entries to add or change."),
            Optional("remove", Kind::kStrings, "The keys to remove."),
        },
        DescribedThingParameters(),
    }),
    .run = RunSetMetadata,
});

const Registration kSetDocString({
    .name = "setDocString",
    .group = "Inputs and outputs",
    .help = "Sets the doc string of the model, a graph, a node or a value.",
    .parameters = Concatenated({{Required("text", Kind::kString, "The text; empty removes it.")},
                                DescribedThingParameters()}),
    .run = RunSetDocString,
});

const Registration kSetModelInfo({
    .name = "setModelInfo",
    .group = "Inputs and outputs",
    .help = "Sets the model's producer, domain, version or graph name.",
    .parameters =
        {
            Optional("producerName", Kind::kString, "The tool that made the model."),
            Optional("producerVersion", Kind::kString, "That tool's version."),
            Optional("domain", Kind::kString, "The model's namespace, such as com.example."),
            Optional("modelVersion", Kind::kInteger, "The model's own version."),
            Optional("graphName", Kind::kString, "The name of the main graph."),
        },
    .run = RunSetModelInfo,
});

}  // namespace
}  // namespace onnxsmith
