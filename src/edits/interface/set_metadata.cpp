// After: the doc string or metadata of the model, a graph, a function, a node or a value is changed, and nothing else.
// Refused: removing a key that is not there.
#include <algorithm>
#include <functional>
#include <utility>

#include "analysis/shapes.h"
#include "edits/common/parameters.h"
#include "graph/port_lists.h"
#include "operation/alias.h"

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

// Stores the edited message only if it differs, so that an edit which changes nothing leaves no trace.
template <typename Message, typename Store>
void Update(const Message& old, Message edited, const Store& store) {
  if (edited.SerializeAsString() != old.SerializeAsString()) store(std::move(edited));
}

template <typename Message, typename Store>
void Redescribe(const Message& old, const DescriptionEdit& edit, const Store& store) {
  Update(old, WithDescription(old, edit), store);
}

// An input or an output is described in its port; any other value in value_info.
void DescribeValue(Value& value, const DescriptionEdit& edit) {
  Graph& graph = value.graph();
  for (const Side side : {Side::kInput, Side::kOutput}) {
    for (size_t index = 0; !graph.is_function() && index < PortsOn(graph, side).size(); ++index) {
      if (PortsOn(graph, side)[index].value != &value) continue;
      return Redescribe(*PortsOn(graph, side)[index].info, edit, [&](onnx::ValueInfoProto info) {
        const Port port(value, std::move(info));
        side == Side::kInput ? graph.SetInput(index, port) : graph.SetOutput(index, port);
      });
    }
  }
  const bool is_new = value.recorded_info() == nullptr;
  Redescribe(is_new ? onnx::ValueInfoProto() : *value.recorded_info(), edit, [&](onnx::ValueInfoProto info) {
    if (is_new) *info.mutable_type() = Shapes(graph.model()).TypeOf(value);
    value.SetRecordedInfo(std::move(info));
  });
}

// `what` names the edited field in the report.
void EditDescription(Call& call, std::string_view what, const DescriptionEdit& edit) {
  Model& model = call.model();
  uint64_t revision = model.revision();
  const auto report = [&](const std::string& target) {
    if (std::exchange(revision, model.revision()) != model.revision())
      call.Note("Changed the ", what, " of ", target, ".");
  };
  if (call.Has("node") && call.Has("value")) OneOf(call, {"node", "value"});
  if (call.Has("node")) {
    for (Node* node : SelectedNodes(call, "node")) {
      Redescribe(node->header(), edit, [node](onnx::NodeProto header) { node->SetHeader(std::move(header)); });
      report(Describe(*node));
    }
  } else if (call.Has("value")) {
    DescribeValue(call.GetValue("value"), edit);
    report(Quoted(call.String("value")));
  } else if (Graph* graph = call.GivenScope(); graph == nullptr) {
    Redescribe(model.header(), edit, [&model](onnx::ModelProto header) { model.SetHeader(std::move(header)); });
    report("the model");
  } else if (graph->is_function()) {
    Redescribe(graph->function_header(), edit,
               [graph](onnx::FunctionProto header) { graph->SetFunctionHeader(std::move(header)); });
    report(Describe(*graph));
  } else {
    Redescribe(graph->header(), edit, [graph](onnx::GraphProto header) { graph->SetHeader(std::move(header)); });
    report(Describe(*graph));
  }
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
    for (int index = metadata.size() - 1; &metadata[index] != &entry; --index) {
      if (metadata[index].key() == item.key()) metadata.DeleteSubrange(index, 1);
    }
  }
}

void RunSetMetadata(Call& call) {
  if (!call.Has("entries") && !call.Has("remove")) Refuse(Code::kBadArgument, "Give 'entries', 'remove' or both.");
  EditDescription(call, "metadata",
                  [&call](std::string&, MetadataEntries& metadata) { ChangeEntries(call, metadata); });
}

void RunSetDocString(Call& call) {
  EditDescription(call, "doc string", [&call](std::string& text, MetadataEntries&) { text = call.String("text"); });
}

void RunSetModelInfo(Call& call) {
  Model& model = call.model();
  const uint64_t revision = model.revision();
  onnx::ModelProto header = model.header();
  if (call.Has("producerName")) header.set_producer_name(call.String("producerName"));
  if (call.Has("producerVersion")) header.set_producer_version(call.String("producerVersion"));
  if (call.Has("domain")) header.set_domain(call.String("domain"));
  if (call.Has("modelVersion")) header.set_model_version(call.Integer("modelVersion"));
  Update(model.header(), std::move(header), [&model](onnx::ModelProto edited) { model.SetHeader(std::move(edited)); });
  if (call.Has("graphName") && (call.String("graphName").empty() || call.String("graphName") != model.graph().name())) {
    if (call.String("graphName").empty()) Refuse(Code::kBadArgument, "A graph's name cannot be empty.");
    onnx::GraphProto graph = model.graph().header();
    graph.set_name(call.String("graphName"));
    model.graph().SetHeader(std::move(graph));
  }
  if (model.revision() == revision) return;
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
    .parameters = Concatenated({{AlsoNamed("docString",
                                           Required("text", Kind::kString, "The text; empty removes it."))},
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
