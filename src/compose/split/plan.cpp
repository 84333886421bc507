#include "compose/split/plan.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr int kPlanDepth = 32;
constexpr size_t kFileNameBytes = 200;

void RequireKnownKeys(const Json& object, const std::vector<std::string>& known, const std::string& where) {
  for (const auto& entry : object.items()) {
    if (std::find(known.begin(), known.end(), entry.key()) != known.end()) continue;
    Refuse(Code::kBadRecipe, where, " has the unknown key ", Quoted(entry.key()), ".", Suggestion(entry.key(), known),
           " Its keys are ", QuotedList(known), ".");
  }
}

// Null counts as absent.
const Json* PlanField(const Json& object, const char* key) {
  const auto field = object.find(key);
  return field == object.end() || field->is_null() ? nullptr : &*field;
}

std::string PlanText(const Json& part, const char* key, const std::string& where) {
  const Json* field = PlanField(part, key);
  if (field == nullptr) return "";
  if (!field->is_string()) Refuse(Code::kBadRecipe, where, ": '", key, "' must be text.");
  return std::string(Trim(field->get_ref<const std::string&>()));
}

std::optional<std::vector<std::string>> PlanNames(const Json& part, const char* key, const std::string& where) {
  const Json* field = PlanField(part, key);
  if (field == nullptr) return std::nullopt;
  std::vector<std::string> names;
  for (const Json& name : field->is_array() ? *field : Json::array({*field})) {
    // PyTorch numbers its values, and people leave the quotes off numbers.
    if (!name.is_string() && !name.is_number_integer()) {
      Refuse(Code::kBadRecipe, where, ": '", key, "' must be a list of value names.");
    }
    names.push_back(name.is_string() ? name.get<std::string>() : DumpJson(name));
  }
  return names;
}

bool IsWindowsDevice(const std::string& file) {
  const std::string stem = Lowercase(file.substr(0, file.find('.')));
  if (stem == "con" || stem == "prn" || stem == "aux" || stem == "nul") return true;
  return stem.size() == 4 && (stem.starts_with("com") || stem.starts_with("lpt")) && stem[3] >= '0' && stem[3] <= '9';
}

// A plan may come from anyone, and must work on every system.
std::string PlainFileName(const std::string& name, const std::string& where) {
  std::string file = Lowercase(name).ends_with(".onnx") ? name : name + ".onnx";
  const bool plain = file.find_first_of("/\\:*?\"<>|") == std::string::npos && Printable(file) == file &&
                     file.front() != '.' && file.front() != '-' && file.size() <= kFileNameBytes &&
                     !IsWindowsDevice(file);
  if (!plain) {
    Refuse(Code::kBadRecipe, where, " would be written to ", Quoted(file),
           ", which is not a plain file name on every system. Give it another 'name', or a 'file'.");
  }
  return file;
}

PlannedPart ReadPlannedPart(const Json& entry, size_t index) {
  std::string where = Text("Part ", index + 1, " of the plan");
  if (!entry.is_object()) Refuse(Code::kBadRecipe, where, " must be an object with a 'name' and 'outputs'.");
  RequireKnownKeys(entry, {"name", "inputs", "outputs", "parent", "source", "file"}, where);
  PlannedPart part;
  part.name = PlanText(entry, "name", where);
  if (part.name.empty()) part.name = Text("part-", index + 1);
  where = Text("Part ", Quoted(part.name));
  const std::string file = PlanText(entry, "file", where);
  part.file = PlainFileName(file.empty() ? part.name : file, where);
  part.source = PlanText(entry, "source", where);
  part.inputs = PlanNames(entry, "inputs", where);
  part.outputs = PlanNames(entry, "outputs", where).value_or(std::vector<std::string>());
  if (part.outputs.empty()) Refuse(Code::kBadRecipe, where, " lists no 'outputs'.");
  return part;
}

const Json& PartListOf(const Json& plan) {
  if (!plan.is_object()) Refuse(Code::kBadRecipe, "A split plan has the form {\"version\": 1, \"parts\": [...]}.");
  if (plan.contains("format")) {
    Refuse(Code::kBadRecipe, "This is the record of a split, not a plan. Pass it to merge or verify.");
  }
  RequireKnownKeys(plan, {"version", "parts", "$schema"}, "The plan");
  const Json* version = PlanField(plan, "version");
  if (version == nullptr) Refuse(Code::kBadRecipe, "The plan has no 'version'. Add \"version\": 1.");
  if (AsInteger(*version) != 1) {
    Refuse(Code::kBadRecipe, "The plan has version ", Printable(DumpJson(*version)), ", and only version 1 is known.");
  }
  const Json* parts = PlanField(plan, "parts");
  if (parts == nullptr || !parts->is_array() || parts->empty()) {
    Refuse(Code::kBadRecipe, "The plan needs 'parts': a list of at least one part.");
  }
  return *parts;
}

void LinkParents(const Json& entries, std::vector<PlannedPart>& parts) {
  std::unordered_map<std::string, size_t> index_of;
  std::unordered_set<std::string> files;
  std::vector<std::string> names;
  for (const PlannedPart& part : parts) {
    if (!index_of.emplace(part.name, names.size()).second) {
      Refuse(Code::kBadRecipe, "The plan has two parts named ", Quoted(part.name), ".");
    }
    // Some file systems ignore case.
    if (!files.insert(Lowercase(part.file)).second) {
      Refuse(Code::kBadRecipe, "Two parts of the plan would be written to ", Quoted(part.file), ".");
    }
    names.push_back(part.name);
  }
  for (size_t index = 0; index < parts.size(); ++index) {
    const std::string where = Text("Part ", Quoted(parts[index].name));
    const std::string parent = PlanText(entries[index], "parent", where);
    if (parent.empty()) continue;
    if (!index_of.contains(parent)) {
      Refuse(Code::kBadRecipe, where, " has the parent ", Quoted(parent), ", which is no part of the plan.",
             Suggestion(parent, names));
    }
    if (!parts[index].source.empty()) Refuse(Code::kBadRecipe, where, " may have a 'parent' or a 'source', not both.");
    parts[index].parent = index_of[parent];
  }
}

void InheritSources(std::vector<PlannedPart>& parts) {
  for (PlannedPart& part : parts) {
    const PlannedPart* root = &part;
    for (int depth = 0; root->parent; ++depth) {
      root = &parts[*root->parent];
      if (root == &part) Refuse(Code::kBadRecipe, "Part ", Quoted(part.name), " is among its own parents.");
      if (depth == kPlanDepth) {
        Refuse(Code::kBadRecipe, "The parents of part ", Quoted(part.name), " form a loop or nest over ", kPlanDepth,
               " deep.");
      }
    }
    part.source = root->source;
  }
}

}  // namespace

std::vector<PlannedPart> ReadPlan(const Json& plan) {
  const Json parsed =
      plan.is_string() ? ParseJson(plan.get_ref<const std::string&>(), Code::kBadRecipe, "the split plan") : plan;
  const Json& entries = PartListOf(parsed);
  std::vector<PlannedPart> parts;
  for (const Json& entry : entries) parts.push_back(ReadPlannedPart(entry, parts.size()));
  LinkParents(entries, parts);
  InheritSources(parts);
  return parts;
}

}  // namespace onnxsmith
