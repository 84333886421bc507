#include "analysis/targets/fit.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "analysis/signature.h"
#include "analysis/targets/sheet.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

// Chains of calls multiply. Past this many nodes seen in calls, a function is judged once more at most.
constexpr size_t kMostNodesInCalls = 200000;

class FitFinder {
 public:
  FitFinder(const Target& target, Shapes& plain) : target_(&target), plain_(&plain) {}

  // Whether the node runs, with all that it holds or calls.
  bool Runs(const Node& node, Shapes& shapes, int depth) {
    bool runs = true;
    if (std::optional<Objection> objection = target_->Judge(node, shapes)) {
      runs = false;
      TargetFit::Cause& cause = causes_[objection->reason];
      cause.objection = std::move(*objection);
      if (blamed_.insert(&node).second) cause.nodes.push_back(&node);
    }
    for (const Graph* subgraph : node.Subgraphs()) runs = AllRun(*subgraph, shapes, depth) && runs;
    const Graph* function = node.model().FunctionCalledBy(node);
    return (function == nullptr || target_->HasOperatorOf(node) || CallRuns(node, *function, shapes, depth)) && runs;
  }

  std::vector<TargetFit::Cause> TakeCauses() {
    std::vector<TargetFit::Cause> causes;
    for (auto& entry : causes_) {
      if (!entry.second.nodes.empty()) causes.push_back(std::move(entry.second));
    }
    return causes;
  }

 private:
  bool AllRun(const Graph& graph, Shapes& shapes, int depth) {
    bool run = true;
    for (const Node* node = graph.first_node(); node != nullptr; node = node->next())
      run = Runs(*node, shapes, depth) && run;
    return run;
  }

  bool CallRuns(const Node& call, const Graph& function, Shapes& shapes, int depth) {
    if (depth > limits::kSubgraphDepth * 8) return true;
    if (target_->sheet() != nullptr && depth < limits::kSubgraphDepth && nodes_in_calls_ < kMostNodesInCalls) {
      nodes_in_calls_ += function.node_count() + 1;
      Shapes inside(shapes, call);
      return AllRun(function, inside, depth + 1);
    }
    if (!verdicts_.try_emplace(&function, true).second) return verdicts_[&function];
    const bool runs = AllRun(function, *plain_, depth + 1);
    return verdicts_[&function] = runs;
  }

  const Target* target_;
  Shapes* plain_;
  std::map<std::string, TargetFit::Cause> causes_;
  std::unordered_set<const Node*> blamed_;
  std::unordered_map<const Graph*, bool> verdicts_;
  size_t nodes_in_calls_ = 0;
};

void AddVersionCauses(const Model& model, const TargetSheet& sheet, std::vector<TargetFit::Cause>& causes) {
  const int64_t opset = model.graph().Opset();
  const int64_t fitting =
      std::clamp(opset, sheet.oldest_opset, sheet.newest_opset != 0 ? sheet.newest_opset : INT64_MAX);
  Json fix = Json::object({{"op", "convertOpset"}, {"version", fitting}});
  std::string reason;
  if (opset != 0 && opset != fitting) {
    reason = Text("the model has opset ", opset, ", and the target's ", opset < fitting ? "oldest" : "newest", " is ",
                  fitting);
  } else if (sheet.newest_ir_version != 0 && model.ir_version() > sheet.newest_ir_version) {
    reason =
        Text("the model has IR version ", model.ir_version(), ", and the target's newest is ", sheet.newest_ir_version);
    fix["irVersion"] = sheet.newest_ir_version;
  }
  if (!reason.empty())
    causes.insert(causes.begin(), {.objection = {"TARGET_OPSET", std::move(reason), std::move(fix)}});
}

void AddPortCauses(const Graph& graph, Shapes& shapes, const TargetSheet& sheet,
                   std::vector<TargetFit::Cause>& causes) {
  std::vector<Value*> ports = graph.FedInputs();
  for (const Port& port : graph.outputs()) ports.push_back(port.value);
  for (const ElementType type : sheet.lacking_port_types) {
    const auto port = std::ranges::find(ports, type, [&](const Value* value) { return shapes.ElementTypeOf(*value); });
    if (port == ports.end()) continue;
    std::string reason = Text("the target takes no model with an input or an output of type ", NameOf(type),
                              ", such as ", Quoted((*port)->name()));
    causes.insert(causes.begin(), {.objection = {"TARGET_TYPE", std::move(reason), Json()}});
  }
}

enum class Place { kTarget, kElsewhere, kAside };

// A node joins the earliest partition that it can: the last that it depends on or, after a detour, the next.
size_t CountPartitions(const std::vector<Node*>& nodes, const std::unordered_map<const Node*, Place>& places) {
  struct State {
    size_t waiting = 0;
    size_t earliest = 1;
    std::vector<const Node*> readers;
  };
  std::unordered_map<const Node*, State> states;
  std::vector<const Node*> ready;
  for (const Node* node : nodes) {
    for (const Value* read : node->Reads()) {
      if (read->producer() == nullptr) continue;
      states[read->producer()].readers.push_back(node);
      ++states[node].waiting;
    }
    if (states[node].waiting == 0) ready.push_back(node);
  }
  // For each node, the last partition that it depends on or lies in; 0 for none.
  std::unordered_map<const Node*, size_t> behind;
  size_t count = 0;
  while (!ready.empty()) {
    const Node* node = ready.back();
    ready.pop_back();
    const Place place = places.at(node);
    const size_t earliest = states[node].earliest;
    const size_t last = place == Place::kTarget ? earliest : behind[node];
    count = std::max(count, last);
    for (const Node* reader : states[node].readers) {
      State& state = states[reader];
      behind[reader] = std::max(behind[reader], last);
      state.earliest = std::max(state.earliest, place == Place::kElsewhere ? last + 1 : earliest);
      if (--state.waiting == 0) ready.push_back(reader);
    }
  }
  return count;
}

}  // namespace

TargetFit FitOf(const Model& model, Shapes& shapes, const Target& target) {
  FitFinder finder(target, shapes);
  const std::vector<Node*> nodes = model.graph().Nodes();
  const bool sets_aside = target.sheet() != nullptr && target.sheet()->falls_back;
  std::unordered_map<const Node*, Place> places;
  for (const Node* node : nodes) {
    const bool is_aside = node->Is("Constant") || (sets_aside && IsSideWork(*node, shapes));
    places[node] = !finder.Runs(*node, shapes, 0) ? Place::kElsewhere : is_aside ? Place::kAside : Place::kTarget;
  }
  TargetFit fit = {finder.TakeCauses(), CountPartitions(nodes, places)};
  if (target.sheet() == nullptr) return fit;
  AddPortCauses(model.graph(), shapes, *target.sheet(), fit.causes);
  AddVersionCauses(model, *target.sheet(), fit.causes);
  return fit;
}

std::vector<Problem> ProblemsOf(const TargetFit& fit) {
  std::vector<Problem> problems;
  for (const auto& [objection, nodes] : fit.causes) {
    Problem& problem =
        problems.emplace_back(Problem{.code = objection.code, .message = Text('T', objection.reason.substr(1), '.')});
    if (!objection.fix.is_null())
      problem.choices = Json::array({Json::object({{"label", "Try to rewrite the model"}, {"step", objection.fix}})});
    if (nodes.empty()) continue;
    problem.node = nodes[0];
    problem.message += Text(objection.code == "OPERATOR_NOT_ALLOWED" ? " It is used by " : " This concerns ",
                            Locate(*nodes[0]), nodes.size() > 1 ? Text(" and ", nodes.size() - 1, " more") : "", ".");
  }
  return problems;
}

}  // namespace onnxsmith
