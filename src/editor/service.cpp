#include "editor/service.h"

#include <new>
#include <utility>

#include "editor/registry_json.h"

namespace onnxsmith {
namespace {

class HostSource final : public ByteSource {
 public:
  HostSource(const Host& host, int id, uint64_t size) : host_(&host), id_(id), size_(size) {}

  int id() const { return id_; }
  uint64_t size() const override { return size_; }
  void Read(uint64_t offset, std::span<char> out) const override { host_->read(id_, offset, out); }

 private:
  const Host* host_;
  int id_;
  uint64_t size_;
};

const std::string& TextField(const Json& object, std::string_view key) {
  return object.at(key).get_ref<const std::string&>();
}

// Recipes stay text up to here, since JavaScript would round their large integers.
Json RecipeIn(const Json& request) { return ParseJson(TextField(request, "recipe"), Code::kBadRecipe, "the recipe"); }

SaveOptions SaveOptionsIn(const Json& request) {
  static const std::map<std::string, SaveForm> kForms = {{"auto", SaveForm::kAuto},
                                                         {"single", SaveForm::kOneFile},
                                                         {"external", SaveForm::kExternal},
                                                         {"keep", SaveForm::kKeepData},
                                                         {"snapshot", SaveForm::kSnapshot}};
  const auto form = kForms.find(TextField(request, "form"));
  if (form == kForms.end()) {
    Refuse(Code::kBadArgument, Quoted(TextField(request, "form")),
           " is not a form to save in: use auto, single, external or keep.");
  }
  SaveOptions options = {.form = form->second,
                         .data_name = request.value("dataName", ""),
                         .model_name = request.value("modelName", ""),
                         .taken_names = request.value("takenNames", std::set<std::string>()),
                         .force = request.value("force", false)};
  if (request.contains("maxDataSize")) options.max_data_size = ParseFileSize(TextField(request, "maxDataSize"));
  return options;
}

// `own` says whether a save over that model may remove the file.
Json DescribeDataFiles(const SourcePtr& source, const std::string& name) {
  Json files = Json::array();
  for (const std::string& location : DataFilesNamedIn(source, name)) {
    files.push_back(Json::object({{"location", location}, {"own", IsOwnDataName(name, location)}}));
  }
  return files;
}

Json LocationsOf(const std::vector<std::shared_ptr<DataFile>>& files) {
  Json locations = Json::array();
  for (const std::shared_ptr<DataFile>& file : files) locations.push_back(file->location);
  return locations;
}

}  // namespace

Reply Service::Handle(std::string_view request_text) {
  try {
    const ProgressScope progress(host_.progress);
    return ValueReply(Dispatch(ParseJson(request_text, Code::kBadArgument, "the arguments")));
  } catch (const Error& error) {
    return ErrorReply(error.code(), error.what(), error.details());
  } catch (const std::bad_alloc&) {
    return ErrorReply(Code::kLimit, "This needs more memory than there is.");
  } catch (const std::exception& error) {
    return ErrorReply(Code::kInternal, "Unexpected failure: " + Printable(error.what()));
  }
}

Json Service::Dispatch(const Json& request) {
  const std::string& method = TextField(request, "method");
  if (method == "readComputed") {
    std::string bytes(request.at("length").get<size_t>(), '\0');
    computed_.at(request.at("index").get<size_t>()).Read(request.at("offset").get<uint64_t>(), bytes);
    return TypedArray(kUint8, bytes);
  }
  computed_.clear();
  if (method == "operations") return DescribeOperations();
  if (method == "open") return Open(request);
  if (method == "dataFilesOf") return DescribeDataFiles(SourceFor(request.at("source")), TextField(request, "name"));
  if (method == "attachmentsOf") return AttachmentsOf(ReadRecipe(RecipeIn(request)));
  if (method == "utility")
    return DescribeOutcome(RunUtility(TextField(request, "name"), request.at("args"), SurroundingsFor(request)));
  if (method == "query")
    return DescribeOutcome(editor().Query(TextField(request, "name"), request.at("args"), SurroundingsFor(request)));
  if (method == "apply") return editor().Apply(RecipeIn(request), SurroundingsFor(request));
  if (method == "undo") return editor().Undo();
  if (method == "redo") return editor().Redo();
  if (method == "recipe") return editor().Recipe();
  if (method == "history") return editor().History();
  if (method == "plan") return Plan(SaveOptionsIn(request));
  if (method == "newErrorCodes") return editor().CodesOfNewErrors();
  if (method == "checkEdits") {
    editor().RequireNoNewErrors();
  } else if (method == "bind") {
    BindData(editor().opened(), request.at("data"));
  } else {
    Refuse(Code::kInternal, "Unknown request ", Quoted(method), ".");
  }
  return nullptr;
}

Editor& Service::editor() const {
  if (!editor_) Refuse(Code::kInternal, "No model is open.");
  return *editor_;
}

Json Service::Open(const Json& request) {
  editor_ = std::make_unique<Editor>(OpenModel(SourceFor(request.at("source")), TextField(request, "name")),
                                     request.value("inheritedErrors", ErrorCodes()));
  return LocationsOf(editor_->data_files());
}

Json Service::Plan(const SaveOptions& options) {
  Json plan = DescribePlan(editor().PlanSave(options));
  if (options.form == SaveForm::kSnapshot) return plan;
  plan["warnings"] = editor().SaveWarnings();
  plan["missing"] = Json::array();
  for (const auto& [location, problem] : MissingDataFiles(*editor().opened().model))
    plan["missing"].push_back(location);
  return plan;
}

// One object for each file, so that tensors which share bytes can be recognised.
SourcePtr Service::SourceFor(const Json& source) {
  const int id = source.at("id").get<int>();
  SourcePtr& known = sources_[id];
  if (!known) known = std::make_shared<HostSource>(host_, id, source.at("size").get<uint64_t>());
  return known;
}

void Service::BindData(const OpenedModel& opened, const Json& data) {
  std::map<std::string, const Json*> by_location;
  for (const Json& entry : data) by_location[TextField(entry, "location")] = &entry;
  for (const std::shared_ptr<DataFile>& file : opened.data_files) {
    const auto found = by_location.find(file->location);
    if (found == by_location.end()) continue;
    const Json& entry = *found->second;
    if (entry.contains("source")) {
      file->source = SourceFor(entry["source"]);
    } else {
      file->problem = Text("the data file ", Quoted(file->location), " ", TextField(entry, "problem"));
    }
  }
  EmbedHeaderTensors(opened);
}

Surroundings Service::SurroundingsFor(const Json& request) {
  Surroundings surroundings = {.write = host_.write};
  for (const Json& file : request.at("files"))
    surroundings.files[TextField(file, "name")] = SourceFor(file.at("source"));
  for (const Json& model : request.at("models")) {
    // An attached model is a snapshot, whatever format its name suggests.
    OpenedModel opened = OpenModel(SourceFor(model.at("source")), "snapshot.onnx");
    BindData(opened, model.at("data"));
    surroundings.models[TextField(model, "name")] = std::move(opened.model);
  }
  return surroundings;
}

Json Service::DescribeOutcome(QueryResult outcome) {
  Json json = Json::object();
  json["result"] = std::move(outcome.result);
  json["warnings"] = outcome.warnings;
  json["produced"] = Json::array();
  for (ProducedModel& produced : outcome.produced) {
    Json model = Json::object({{"name", produced.name}});
    model["addedErrors"] = outcome.added_errors.at(json["produced"].size());
    model["plan"] = DescribePlan(PlanSave(*produced.model, {SaveForm::kSnapshot, "new.data"}));
    produced.model.reset();
    json["produced"].push_back(std::move(model));
  }
  return json;
}

// A piece is `[kind, id, offset, length]`. Short ones travel with the plan, which saves a call for each.
Json Service::DescribePlan(const std::vector<PlannedFile>& files) {
  constexpr uint64_t kShortBytes = 16 << 10;
  constexpr size_t kMostInlineBytes = 16 << 20;
  std::string inline_bytes;
  Json listed = Json::array();
  for (const PlannedFile& file : files) {
    Json pieces = Json::array();
    for (const ByteRange& range : file.ranges) {
      if (const auto* hosted = dynamic_cast<const HostSource*>(range.source.get())) {
        pieces.push_back(Json::array({"source", hosted->id(), range.offset, range.length}));
      } else if (range.length <= kShortBytes && inline_bytes.size() < kMostInlineBytes) {
        pieces.push_back(Json::array({"inline", 0, inline_bytes.size(), range.length}));
        inline_bytes += range.ReadAll();
      } else {
        pieces.push_back(Json::array({"computed", computed_.size(), 0, range.length}));
        computed_.push_back(range);
      }
    }
    listed.push_back(Json::object({{"name", file.name}, {"existing", file.existing}, {"size", file.size()}}));
    listed.back()["pieces"] = std::move(pieces);
  }
  Json plan = Json::object();
  plan["files"] = std::move(listed);
  plan["inline"] = TypedArray(kUint8, inline_bytes);
  return plan;
}

}  // namespace onnxsmith
