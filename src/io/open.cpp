#include "io/open.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "graph/message_tensors.h"
#include "graph/proto_import.h"
#include "io/foreign_files.h"
#include "io/skim.h"
#include "io/text_formats.h"
#include "support/error.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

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

struct ParsedFile {
  SkimmedModel skimmed;
  bool is_text = false;
};

ParsedFile ReadModelFile(const SourcePtr& source, std::string_view name) {
  const std::string start = ByteRange{source, 0, std::min<uint64_t>(source->size(), 512)}.ReadAll();
  if (const std::string_view foreign = DescribeForeignFile(start); !foreign.empty()) {
    Refuse(Code::kBadModel, Quoted(name), " is ", foreign, ".");
  }
  std::optional<SkimmedModel> text = ReadTextModel(source, name, start);
  ParsedFile read = {text ? std::move(*text) : SkimModel(source, name), text.has_value()};
  RequireGraph(read.skimmed.proto, name, read.is_text ? "" : start);
  return read;
}

std::set<std::string> LocationsIn(onnx::ModelProto& proto) {
  std::set<std::string> locations;
  ForEachTensorMessage(proto, [&](const onnx::TensorProto& tensor, TensorHome /*home*/) {
    if (IsExternal(tensor)) locations.insert(LocationOf(tensor));
  });
  return locations;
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
  ParsedFile read = ReadModelFile(source, name);
  OpenedModel opened;
  if (!read.is_text) opened.original = source;
  std::map<std::string, std::shared_ptr<DataFile>> files;
  for (const std::string& location : LocationsIn(read.skimmed.proto)) {
    files[location] = UnboundDataFile(location);
    if (StaysInFolder(location)) opened.data_files.push_back(files[location]);
  }
  opened.has_external_data = !files.empty();
  opened.model = ImportModel(std::move(read.skimmed.proto), [&](onnx::TensorProto& proto) {
    if (auto payload = read.skimmed.payloads.extract(&proto))
      return Tensor(std::move(proto), std::move(payload.mapped()));
    if (!IsExternal(proto)) return ReadHeldTensor(proto);
    const std::shared_ptr<DataFile> file = files.at(LocationOf(proto));
    return Tensor(std::move(proto), file);
  });
  return opened;
}

void EmbedHeaderTensors(const OpenedModel& opened) {
  if (opened.data_files.empty()) return;
  std::map<std::string, std::shared_ptr<DataFile>> files;
  for (const std::shared_ptr<DataFile>& file : opened.data_files) files[file->location] = file;
  uint64_t embedded_bytes = 0;
  EditHeaderTensors(*opened.model, [&](onnx::TensorProto& proto) {
    const auto file = files.find(LocationOf(proto));
    if (!IsExternal(proto) || file == files.end()) return;
    const Tensor tensor(proto, file->second);
    if (!tensor.readable()) return;
    embedded_bytes += tensor.byte_size();
    if (embedded_bytes > limits::kGraphBytes) {
      Refuse(Code::kLimit, "The tensors in the model's training_info and its functions' attribute defaults take over ",
             limits::kGraphBytes >> 20, " MiB.");
    }
    proto = tensor.ToHeldProto();
  });
}

std::vector<std::string> DataFilesNamedIn(const SourcePtr& source, std::string_view name) {
  ParsedFile read = ReadModelFile(source, name);
  const std::set<std::string> locations = LocationsIn(read.skimmed.proto);
  return {locations.begin(), locations.end()};
}

}  // namespace onnxsmith
