// Before: a model with nodes that a target does not run. After: one with the same results, in nodes that it does.
// Refused: a node for which no chain of rules was found, unless `partial` is set.
#include <algorithm>

#include "analysis/basics.h"
#include "edits/common/call_expansion.h"
#include "edits/common/listed_initializers.h"
#include "edits/common/parameters.h"
#include "edits/common/target_parameters.h"
#include "edits/lower/lowerer.h"
#include "edits/lower/max_rank.h"
#include "edits/lower/narrow_integers.h"
#include "edits/model/convert_opset.h"
#include "edits/model/inline_functions.h"
#include "edits/simplify/simplify.h"
#include "graph/sorting.h"
#include "operation/operation.h"
#include "support/limits.h"
#include "support/progress.h"

namespace onnxsmith::lower {
namespace {

// Tidying may bring back what the target lacks, and inlining shows the rules more.
constexpr int kMostRounds = 3;
constexpr int64_t kOldestOpset = 7;
constexpr size_t kMostCausesListed = 8;

// Nodes of one operator that stay.
struct Leftover {
  size_t count = 0;
  std::string first;
  std::string advice;
};

class Lowering {
 public:
  explicit Lowering(Call& call) : call_(&call), model_(&call.model()), target_(TargetOf(call)) {
    if (call.Has("maxRank") && call.Integer("maxRank") < 1) Refuse(Code::kBadArgument, "maxRank must be at least 1.");
    max_rank_ = call.Has("maxRank") ? static_cast<size_t>(std::min<int64_t>(call.Integer("maxRank"), limits::kRank))
                : target_           ? target_->max_rank
                                    : 0;
    if (!target_ && max_rank_ == 0 && !call.Boolean("int32"))
      Refuse(Code::kBadArgument, "Say what to lower to: `target`, `allowOps`, `allow`, `maxRank` or `int32`.");
  }

  void Run() {
    for (Graph* graph : model_->AllGraphs()) SortNodes(*graph);
    if (target_ && target_->newest_opset != 0 && model_->graph().Opset() > target_->newest_opset)
      Convert(target_->newest_opset);
    if (target_ && target_->sheet() != nullptr) TryAnotherOpset();
    if (call_->Boolean("int32") || !Fits()) Rewrite();
    Report();
  }

 private:
  void Rewrite() {
    const HiddenDefaults hidden(OverridableInitializers(*model_));
    if (call_->Boolean("int32")) Narrow();
    if (!Fits()) {
      Tidy();
      for (int round = 1; LowerOnce() && round < kMostRounds; ++round) Tidy();
    }
    hidden.Restore();
  }

  std::string ObjectionTo(const Node& node, Shapes& shapes) const {
    return target_ ? target_->ObjectionTo(node, shapes) : "";
  }

  std::string RankObjectionTo(const Node& node, Shapes& shapes) const {
    for (const Value* output : node.outputs()) {
      const size_t rank = output != nullptr && max_rank_ != 0 ? shapes.DimsOf(*output).value_or(Dims()).size() : 0;
      if (rank > max_rank_) return Text("it makes ", Quoted(output->name()), ", which has ", rank, " axes");
    }
    return {};
  }

  // The body of a function that the target has as a whole is not judged.
  std::vector<Node*> JudgedNodes() const {
    std::vector<Node*> nodes = NodesWithin(model_->graph());
    std::set<const Graph*> entered;
    for (size_t index = 0; index < nodes.size() && !model_->functions().empty(); ++index) {
      Graph* function = model_->FunctionCalledBy(*nodes[index]);
      if (function == nullptr || (target_ && target_->HasOperatorOf(*nodes[index])) || !entered.insert(function).second)
        continue;
      const std::vector<Node*> body = NodesWithin(*function);
      nodes.insert(nodes.end(), body.begin(), body.end());
    }
    return nodes;
  }

  bool Fits() const {
    Shapes shapes(*model_, Shapes::Trust::kElementTypes);
    return std::ranges::all_of(JudgedNodes(), [&](const Node* node) {
      return RankObjectionTo(*node, shapes).empty() && ObjectionTo(*node, shapes).empty();
    });
  }

  void Convert(int64_t version) {
    const int64_t before = model_->graph().Opset();
    for (const std::string& warning : ConvertOpset(*model_, version)) call_->Warn(warning);
    call_->Note("Converted from opset ", before, " to ", version, ".");
  }

  // Gives how many nodes the target does not run, and counts the opsets in which it would.
  size_t CountObjections(std::map<int64_t, size_t>& votes) const {
    Shapes shapes(*model_, Shapes::Trust::kElementTypes);
    size_t count = 0;
    for (const Node* node : JudgedNodes()) {
      const auto objection = target_->Judge(*node, shapes);
      if (!objection) continue;
      ++count;
      if (objection->fix.is_object() && objection->fix["op"] == "convertOpset")
        ++votes[objection->fix["version"].get<int64_t>()];
    }
    return count;
  }

  // A target's kernels cover only some versions of each operator, and to keep an operator beats spelling it out.
  void TryAnotherOpset() {
    std::map<int64_t, size_t> votes;
    size_t fewest = CountObjections(votes);
    int64_t best = 0;
    for (const auto& [version, count] : std::map(votes)) {
      const Transaction trial(model_->journal());
      try {
        ConvertOpset(*model_, version);
      } catch (const Error& error) {
        if (error.code() != Code::kUnsupported) throw;
        continue;
      }
      if (const size_t left = CountObjections(votes); left < fewest) std::tie(fewest, best) = std::pair(left, version);
    }
    if (best != 0) Convert(best);
  }

  // The passes that only take nodes away, or make none but those that the target has.
  void Tidy() const {
    SimplifyOptions options{.only = {"unused", "constants", "duplicates", "identities", "fold", "branches", "casts",
                                     "transposes", "subexpressions"}};
    const auto has = [&](std::string_view op_type) { return !target_ || target_->HasOperator(op_type); };
    if (has("Reshape")) options.only.emplace_back("reshapes");
    if (has("Reshape") && has("Gather")) options.only.emplace_back("shapes");
    Simplify(*model_, options);
  }

  // Folding constants first shows more values to fit, but is not worth it for nothing.
  void Narrow() {
    Transaction transaction(model_->journal());
    Tidy();
    const size_t count = NarrowIntegers(*model_);
    if (count == 0) return;
    Tidy();
    transaction.Commit();
    call_->Note("Made ", Counted(count, "node"), " work in int32.");
  }

  // Gives whether it changed anything.
  bool LowerOnce() {
    bool changed = false;
    Lowerer lowerer(
        *model_, [this](const Node& node, Shapes& shapes) { return ObjectionTo(node, shapes); },
        call_->Boolean("approximate"));
    std::vector<Node*> stuck;
    const std::vector<Node*> nodes = JudgedNodes();
    for (size_t index = 0; index < nodes.size(); ++index) {
      if (index % 2048 == 2047)
        ReportProgress("Lowering", static_cast<double>(index), static_cast<double>(nodes.size()));
      Node& node = *nodes[index];
      if (node.removed() || lowerer.ObjectionTo(node).empty()) continue;
      if (lowerer.Lower(node)) {
        changed = true;
      } else {
        stuck.push_back(&node);
      }
    }
    for (const Applied& applied : lowerer.applied()) ++applied_[{applied.op_type, applied.rule, applied.error}];
    advice_.clear();
    std::vector<Graph*> functions;
    for (Node* node : stuck) {
      if (node->removed()) continue;
      if (!advice_.contains(node->op_type())) advice_[node->op_type()] = AdviceOn(*node, lowerer);
      // A call shows the types, shapes and attributes that its function alone does not.
      Graph* function = &node->graph().Root();
      if (function->is_function() && std::ranges::count(functions, function) == 0) functions.push_back(function);
    }
    if (!functions.empty()) {
      call_->Note("Inlined ", Counted(InlineFunctions(*model_, functions), "call"),
                  " of functions that could not be lowered as they were.");
      changed = true;
    }
    const size_t folded = max_rank_ != 0 ? LimitRank(*model_, max_rank_) : 0;
    if (folded > 0) call_->Note("Made ", Counted(folded, "node"), " work on at most ", max_rank_, " axes.");
    return changed || folded > 0;
  }

  std::string AdviceOn(Node& node, Lowerer& lowerer) const {
    if (lowerer.CouldApproximate(node)) return " Set approximate to allow an approximation.";
    // Its type or form is at fault, and the objection says so.
    if (target_->HasOperatorOf(node)) return "";
    if (node.graph().Opset() < kOldestOpset)
      return Text(" The rules need opset ", kOldestOpset, ": run convertOpset first.");
    const std::set<std::string> ends = lowerer.DeadEndsOf(node.op_type());
    if (ends.empty()) return " No rule spells it out.";
    return Text(" Its rules need ", Join(std::vector(ends.begin(), ends.end()), " or "), " too.");
  }

  std::map<std::string, Leftover> Leftovers() {
    std::map<std::string, Leftover> left;
    Shapes shapes(*model_, Shapes::Trust::kElementTypes);
    for (const Node* node : JudgedNodes()) {
      const std::string lack = ObjectionTo(*node, shapes);
      const std::string objection = lack.empty() ? RankObjectionTo(*node, shapes) : lack;
      if (objection.empty()) continue;
      Leftover& leftover = left[node->op_type()];
      if (leftover.count++ > 0) continue;
      leftover.first =
          Text(Describe(*node), InScope(node->graph()), ": ", objection, objection.ends_with('.') ? "" : ".");
      if (!lack.empty()) leftover.advice = advice_[node->op_type()];
    }
    return left;
  }

  void Report() {
    std::vector<std::string> causes;
    Json& left = call_->result()["left"] = Json::array();
    for (const auto& [op_type, leftover] : Leftovers()) {
      const std::string reason =
          Text(Counted(leftover.count, Printable(op_type) + " node"), ", such as ", leftover.first, leftover.advice);
      left.push_back(Json::object({{"opType", op_type}, {"count", leftover.count}, {"reason", reason}}));
      if (causes.size() < kMostCausesListed) causes.push_back(reason);
    }
    if (left.size() > causes.size())
      causes.push_back(Text("Nodes of ", Counted(left.size() - causes.size(), "more operator"), "."));
    if (!causes.empty() && !call_->Boolean("partial"))
      Refuse(Code::kUnsupported, "These cannot be lowered:\n  ", Join(causes, "\n  "),
             "\nSet partial to lower the rest.");
    for (const std::string& cause : causes) call_->Warn("Not lowered: ", cause);
    Json& rewrites = call_->result()["rewrites"] = Json::array();
    std::map<std::string, size_t> counts;
    for (const auto& [kind, count] : applied_) {
      const auto& [op_type, rule, error] = kind;
      rewrites.push_back(Json::object({{"opType", op_type}, {"rule", rule}, {"count", count}, {"error", error}}));
      counts[op_type] += count;
      if (error > 0)
        call_->Warn("Approximated ", Counted(count, op_type + " node"), " (", rule, "). Each result is off by at most ",
                    error, ".");
    }
    std::vector<std::string> items;
    for (const auto& [op_type, count] : counts) items.push_back(Text(count, ' ', op_type));
    if (!items.empty()) call_->Note("Spelled out ", Join(items), ".");
  }

  Call* call_;
  Model* model_;
  std::optional<Target> target_;
  size_t max_rank_;
  std::map<std::tuple<std::string, std::string_view, double>, size_t> applied_;
  std::map<std::string, std::string> advice_;
};

void RunLower(Call& call) {
  const FrozenInputs frozen(call.model());
  const size_t nodes = call.model().AllNodes().size();
  Lowering(call).Run();
  if (const size_t now = call.model().AllNodes().size(); now != nodes)
    call.Note("Went from ", Counted(nodes, "node"), " to ", now, ".");
  frozen.Report(call);
}

const Registration kLower({
    .name = "lower",
    .group = "Rewrites",
    .help = "Rewrites what a target lacks into what it has, keeping the results.",
    .parameters = Concatenated(
        {TargetParameters(),
         {Optional("maxRank", Kind::kInteger, "The most axes that a value may have; by default the target's limit."),
          Optional("int32", Kind::kBoolean, "Compute and index in int32 where int64 values provably fit.", "false"),
          Optional("approximate", Kind::kBoolean,
                   "Allow approximations, such as Tanh for Erf, where nothing exact serves.", "false"),
          Optional("partial", Kind::kBoolean, "Lower what can be, and only warn of the rest.", "false")}}),
    .run = RunLower,
    .result = "LowerResult",
    .details =
        "Works in subgraphs and functions too. A model that already fits stays as it is; any other is also tidied, "
        "so that constants are folded and no Transposes or Reshapes cancel.",
});

}  // namespace
}  // namespace onnxsmith::lower
