// Each domain gets the newest version at which a member uses it. Standard operators are converted; those of other
// domains must mean the same at that version.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/basics.h"
#include "analysis/shapes.h"
#include "compose/merge/ensemble.h"
#include "edits/model/convert_opset.h"
#include "graph/schemas.h"

namespace onnxsmith {
namespace {

using Versions = std::map<std::string, int64_t>;

// Exporters import domains that they never use, and a local function's domain has a version in name only.
Versions UsedVersions(const Model& model) {
  Versions used;
  for (const Node* node : model.AllNodes()) {
    const std::string domain = UsualDomain(node->domain());
    if (used.contains(domain) || model.FunctionCalledBy(*node) != nullptr) continue;
    const int64_t imported = model.graph().Opset(domain);
    used[domain] = imported != 0 ? imported : node->graph().Opset(domain);
  }
  return used;
}

void RequireSameMeaning(const Member& member, const std::string& domain, int64_t from, int64_t to) {
  for (const Node* node : member.model->AllNodes()) {
    if (node->domain() != domain || member.model->FunctionCalledBy(*node) != nullptr) continue;
    const onnx::OpSchema* before = SchemaOf(*node);
    const onnx::OpSchema* after = FindSchema(node->op_type(), domain, to);
    if (before != nullptr && after != nullptr && before->since_version() == after->since_version()) continue;
    Refuse(Code::kUnsupported, "The models use ", Quoted(domain), " at versions ", from, " and ", to, ", and ",
           Describe(*node), " of ", member.label, " is not known to mean the same at both.");
  }
}

void BringToVersion(Call& call, Member& member, const std::string& domain, int64_t from, int64_t to) {
  if (!domain.empty()) {
    RequireSameMeaning(member, domain, from, to);
    return;
  }
  try {
    for (const std::string& warning : ConvertOpset(*member.model, to)) call.Warn(warning);
  } catch (const Error& error) {
    Refuse(error.code(), "Cannot bring ", member.label, " from opset ", from, " to ", to, ". ", error.what());
  }
  RefreshStaleShapes(*member.model);
  call.Note("Converted ", member.label, " from opset ", from, " to ", to, ".");
}

void ImportOpsets(const Ensemble& ensemble, const Versions& targets, onnx::ModelProto& header) {
  header.clear_opset_import();
  std::map<std::string, onnx::OperatorSetIdProto*> imports;
  for (const Member& member : ensemble.members) {
    for (const onnx::OperatorSetIdProto& opset : member.model->header().opset_import()) {
      const std::string domain = UsualDomain(opset.domain());
      onnx::OperatorSetIdProto*& own = imports[domain];
      if (own == nullptr) *(own = header.add_opset_import()) = opset;
      const auto target = targets.find(domain);
      const bool decided = target != targets.end() && target->second != 0;
      own->set_version(decided ? target->second : std::max(own->version(), opset.version()));
    }
  }
}

void GatherMetadata(const Ensemble& ensemble, onnx::ModelProto& header) {
  std::map<std::string, std::string> metadata;
  std::set<std::string> configurations;
  header.clear_metadata_props();
  header.clear_configuration();
  for (const Member& member : ensemble.members) {
    for (const onnx::StringStringEntryProto& entry : member.model->header().metadata_props()) {
      const auto [kept, is_new] = metadata.emplace(entry.key(), entry.value());
      if (is_new) *header.add_metadata_props() = entry;
      if (kept->second == entry.value()) continue;
      ensemble.call.Warn("The metadata ", Quoted(entry.key()), " stays ", Quoted(kept->second), ", though ",
                         member.label, " has ", Quoted(entry.value()), ".");
    }
    for (const auto& configuration : member.model->header().configuration()) {
      if (configurations.insert(configuration.name()).second) *header.add_configuration() = configuration;
    }
  }
}

}  // namespace

onnx::ModelProto AlignVersions(Ensemble& ensemble) {
  std::vector<Versions> used;
  Versions targets;
  for (const Member& member : ensemble.members) {
    used.push_back(UsedVersions(*member.model));
    for (const auto& [domain, version] : used.back()) targets[domain] = std::max(targets[domain], version);
  }
  if (ensemble.call.Has("opset")) targets[""] = ensemble.call.Integer("opset");

  int64_t ir_version = 0;
  for (size_t index = 0; index < used.size(); ++index) {
    Member& member = ensemble.members[index];
    for (const auto& [domain, version] : used[index]) {
      if (version != 0 && version != targets[domain]) {
        BringToVersion(ensemble.call, member, domain, version, targets[domain]);
      }
    }
    ir_version = std::max(ir_version, member.model->ir_version());
  }
  onnx::ModelProto header = ensemble.members.front().model->header();
  header.set_ir_version(ir_version);
  ImportOpsets(ensemble, targets, header);
  GatherMetadata(ensemble, header);
  return header;
}

}  // namespace onnxsmith
