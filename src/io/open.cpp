#include "io/open.h"

#include <algorithm>
#include <map>
#include <utility>

#include "graph/proto_import.h"
#include "io/foreign_files.h"
#include "io/skim.h"
#include "io/text_formats.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

std::string LocationOf(const onnx::TensorProto& proto) {
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") return entry.value();
  }
  return "";
}

std::shared_ptr<DataFile> UnboundDataFile(const std::string& location) {
  const std::string_view reason = location.empty()          ? " has no name"
                                  : StaysInFolder(location) ? " is missing"
                                                            : " lies outside the model's folder, so it is not read";
  return std::make_shared<DataFile>(DataFile{location, nullptr, Text("the data file ", Quoted(location), reason)});
}

void RequireGraph(const onnx::ModelProto& proto, std::string_view name, std::string_view start) {
  // A GraphDef starts with a node, where a model has its IR version.
  const bool is_tensorflow = start.starts_with('\x0A') && !proto.has_ir_version();
  if (proto.has_graph() && !is_tensorflow) return;
  if (is_tensorflow || name.ends_with("saved_model.pb")) {
    Refuse(Code::kBadModel, Quoted(name),
           " is not an ONNX model. If it is a TensorFlow graph, convert it with from-tensorflow.");
  }
  Refuse(Code::kBadModel, Quoted(name), " has no graph: it is truncated, or is not an ONNX model.");
}

}  // namespace

bool StaysInFolder(std::string_view location) {
  std::string path = Text("/", location, "/");
  std::replace(path.begin(), path.end(), '\\', '/');
  const bool has_drive = location.size() > 1 && location[1] == ':';
  return !path.starts_with("//") && !has_drive && path.find("/../") == std::string::npos &&
         path.find('\0') == std::string::npos;
}

OpenedModel OpenModel(const SourcePtr& source, std::string_view name) {
  const std::string start = ByteRange{source, 0, std::min<uint64_t>(source->size(), 512)}.ReadAll();
  if (const std::string_view foreign = DescribeForeignFile(start); !foreign.empty()) {
    Refuse(Code::kBadModel, Quoted(name), " is ", foreign, ".");
  }
  OpenedModel opened;
  std::optional<SkimmedModel> text = ReadTextModel(source, name, start);
  SkimmedModel skimmed = text ? std::move(*text) : SkimModel(source, name);
  if (!text) opened.original = source;
  RequireGraph(skimmed.proto, name, text ? "" : start);

  std::map<std::string, std::shared_ptr<DataFile>> files;
  opened.model = ImportModel(std::move(skimmed.proto), [&](onnx::TensorProto& proto) {
    if (auto payload = skimmed.payloads.extract(&proto)) return Tensor(std::move(proto), std::move(payload.mapped()));
    if (proto.data_location() != onnx::TensorProto::EXTERNAL) return ReadHeldTensor(proto);
    const std::string location = LocationOf(proto);
    std::shared_ptr<DataFile>& file = files[location];
    if (!file) file = UnboundDataFile(location);
    return Tensor(std::move(proto), file);
  });
  opened.has_external_data = !files.empty();
  for (const auto& [location, file] : files) {
    if (StaysInFolder(location)) opened.data_files.push_back(file);
  }
  return opened;
}

}  // namespace onnxsmith
