// The query that compares the open model with another. It changes neither.
#include "analysis/diff/differences.h"
#include "operation/operation.h"
#include "operation/selection.h"

namespace onnxsmith {
namespace {

// The other model is a copy with ids of its own. `ids` are those of the model that was copied, in the order of
// AllNodes().
std::vector<Id> OriginalIds(const Model& copy, const std::vector<int64_t>& ids) {
  const std::vector<Node*> nodes = copy.AllNodes();
  if (!ids.empty() && ids.size() != nodes.size())
    Refuse(Code::kSourceChanged, "The other model was edited during the comparison.");
  std::vector<Id> original(copy.node_id_limit());
  for (size_t place = 0; place < nodes.size(); ++place)
    original[nodes[place]->id()] = ids.empty() ? nodes[place]->id() : static_cast<Id>(ids[place]);
  return original;
}

Json NodeEntry(const Node& node, Id id) {
  Json entry = Json::object({{"id", id}, {"name", node.name()}, {"opType", node.op_type()}});
  entry["reference"] = ReferenceTo(node);
  return entry;
}

Json NodeChangesJson(const std::vector<NodeChange>& changes, const std::vector<Id>& ids_after) {
  Json list = Json::array();
  for (const NodeChange& change : changes) {
    Json entry = Json::object({{"change", ChangeName(change)}});
    if (change.before != nullptr) entry["a"] = NodeEntry(*change.before, change.before->id());
    if (change.after != nullptr) entry["b"] = NodeEntry(*change.after, ids_after[change.after->id()]);
    entry["details"] = change.details;
    for (const std::string& weight : change.weights)
      entry["details"].push_back(Text("weight ", Quoted(weight), " differs"));
    for (const std::string& renaming : change.renamings) entry["details"].push_back(renaming);
    list.push_back(std::move(entry));
  }
  return list;
}

Json WeightChangesJson(const std::vector<WeightChange>& changes) {
  Json list = Json::array();
  for (const WeightChange& change : changes) {
    Json entry = Json::object({{"change", ChangeName(change)}});
    if (change.before != nullptr) entry["a"] = change.before->name();
    if (change.after != nullptr) entry["b"] = change.after->name();
    if (const std::optional<TensorDifference>& difference = change.difference) {
      entry["summary"] = difference->summary;
      if (difference->differing) entry["differingElements"] = *difference->differing;
      if (difference->largest) entry["largestDifference"] = *difference->largest;
    }
    list.push_back(std::move(entry));
  }
  return list;
}

Json FieldChangesJson(const std::vector<FieldChange>& changes) {
  Json list = Json::array();
  for (const FieldChange& change : changes) {
    Json entry = Json::object({{"change", ChangeName(change)}, {"field", change.field}});
    if (change.before) entry["a"] = *change.before;
    if (change.after) entry["b"] = *change.after;
    list.push_back(std::move(entry));
  }
  return list;
}

void RunDiff(Call& call) {
  const std::unique_ptr<Model> other = call.GetModel("other");
  const Differences differences = CompareModels(call.model(), *other, call.Boolean("ignoreNames"));
  Json& result = call.result();
  result["equal"] = differences.empty();
  result["onlyNames"] = DifferOnlyInNames(differences);
  result["metadata"] = FieldChangesJson(differences.metadata);
  result["interface"] = FieldChangesJson(differences.interface);
  result["nodes"] = NodeChangesJson(differences.nodes, OriginalIds(*other, call.Integers("otherIds")));
  result["weights"] = WeightChangesJson(differences.weights);
  result["text"] = DifferencesAsText(differences);
}

void RunNodeIds(Call& call) {
  Json ids = Json::array();
  for (const Node* node : call.model().AllNodes()) ids.push_back(node->id());
  call.result()["ids"] = std::move(ids);
}

const Registration kDiff({
    .name = "diff",
    .kind = OperationKind::kQuery,
    .help = "Lists what differs from another model, in structure and weights.",
    .parameters = {Required("other", Kind::kModel, "The model to compare with."),
                   Optional("otherIds", Kind::kIntegers, "What nodeIds gives for that model."),
                   Optional("ignoreNames", Kind::kBoolean, "Let nodes, weights and inner values differ in name.",
                            "false")},
    .run = RunDiff,
    .internal = true,
});

const Registration kNodeIds({
    .name = "nodeIds",
    .kind = OperationKind::kQuery,
    .help = "Lists the ids of all nodes, graph by graph.",
    .run = RunNodeIds,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
