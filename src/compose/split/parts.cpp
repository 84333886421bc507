#include "compose/split/parts.h"

#include <unordered_map>
#include <unordered_set>

#include "compose/split/scale.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

// For each value's name, the part that gave it last.
using Givers = std::unordered_map<std::string, const Part*>;

Json PortEntry(const onnx::ValueInfoProto& info) {
  return Json::object({{"name", info.name()}, {"type", TypeText(info.type())}});
}

Json PartEntry(const Part& part, const Givers& givers) {
  Json entry = Json::object({{"name", part.name}, {"file", part.file}});
  uint64_t bytes = 0;
  for (const Node* node : part.region.nodes) bytes += BytesHeldBy(*node);
  for (const Value* initializer : part.region.initializers) bytes += BytesStoredIn(*initializer);
  entry["nodeCount"] = part.region.nodes.size();
  entry["weightBytes"] = bytes;
  Json inputs = Json::array();
  for (const Value* input : part.region.inputs) {
    const auto giver = givers.find(input->name());
    inputs.push_back(PortEntry(part.quarry->boundary.AsInput(*input)));
    inputs.back()["from"] = giver == givers.end() ? Json() : Json(giver->second->name);
  }
  entry["inputs"] = std::move(inputs);
  Json outputs = Json::array();
  for (const Value* output : part.region.outputs) outputs.push_back(PortEntry(part.quarry->boundary.AsOutput(*output)));
  entry["outputs"] = std::move(outputs);
  return entry;
}

// Those of `ports` that `allowed` holds, in the model's order, then the rest of `names`.
Json InModelOrder(const std::vector<Port>& ports, const std::unordered_set<std::string>& allowed,
                  const std::vector<std::string>& names) {
  Json ordered = Json::array();
  std::unordered_set<std::string> seen;
  for (const Port& port : ports) {
    const std::string& name = port.value->name();
    if (allowed.contains(name) && seen.insert(name).second) ordered.push_back(name);
  }
  for (const std::string& name : names) {
    if (seen.insert(name).second) ordered.push_back(name);
  }
  return ordered;
}

}  // namespace

Json SplitManifest(const Model& whole, const std::vector<Part>& parts) {
  Json chain = Json::array();
  Json others = Json::array();
  Givers givers;
  std::vector<std::string> fed;
  std::vector<std::string> ends;
  std::unordered_set<std::string> unread;
  for (const Part& part : parts) {
    (part.in_chain ? chain : others).push_back(PartEntry(part, part.in_chain ? givers : Givers()));
    if (!part.in_chain) continue;
    for (const Value* input : part.region.inputs) {
      if (!givers.contains(input->name())) fed.push_back(input->name());
      unread.erase(input->name());
    }
    for (const Value* output : part.region.outputs) {
      givers[output->name()] = &part;
      unread.insert(output->name());
      ends.push_back(output->name());
    }
  }
  const std::unordered_set<std::string> given(ends.begin(), ends.end());
  std::erase_if(ends, [&](const std::string& name) { return !unread.contains(name); });

  Json manifest = Json::object({{"format", "onnxsmith-split"}, {"version", 1}, {"graph", whole.graph().name()}});
  manifest["inputs"] = InModelOrder(whole.graph().inputs(), {fed.begin(), fed.end()}, fed);
  manifest["outputs"] = InModelOrder(whole.graph().outputs(), given, ends);
  manifest["parts"] = std::move(chain);
  if (!others.empty()) manifest["otherParts"] = std::move(others);
  return manifest;
}

}  // namespace onnxsmith
