// Before: any model. After: one with the same interface and results, in which no chosen pass finds more to do.
// Refused: a cycle, or training information.
//
// A sweep visits nodes in running order and tries every rule on each, so a rule sees inputs that are already simple,
// and one sweep does nearly all the work. Sweeps repeat until one changes nothing.
#include "edits/simplify/simplify.h"

#include <algorithm>
#include <unordered_map>

#include "edits/common/ports.h"
#include "edits/common/unused.h"
#include "edits/simplify/census.h"
#include "edits/simplify/pass.h"
#include "graph/sorting.h"
#include "operation/operation.h"
#include "support/progress.h"

namespace onnxsmith {
namespace simplify {
namespace {

constexpr int64_t kBaseGrowthBytes = int64_t{64} << 10;
// Real models settle in two to four sweeps. These bounds keep a malformed one from making rules undo each other
// forever.
constexpr int kMostSweeps = 32;
constexpr int kMostRewritesOfOneNode = 64;

// Where two passes could act on a node, the earlier gives the better result.
const std::vector<Pass>& AllPasses() {
  static const std::vector<Pass> passes = {UnusedPass(),     FunctionsPass(),  ConstantsPass(),   DuplicatesPass(),
                                           IdentitiesPass(), FoldPass(),       ShapesPass(),      BranchesPass(),
                                           SequencesPass(),  CastsPass(),      ReshapesPass(),    TransposesPass(),
                                           SlicesPass(),     BroadcastsPass(), ActivationsPass(), LayerNormPass(),
                                           ConvPass(),       GemmPass(),       ArithmeticPass(),  SubexpressionsPass()};
  return passes;
}

std::vector<std::string_view> PassNames() {
  std::vector<std::string_view> names;
  for (const Pass& pass : AllPasses()) names.push_back(pass.name);
  return names;
}

class Sweeper {
 public:
  Sweeper(Model& model, const SimplifyOptions& options, int64_t growth_budget)
      : model_(&model), rewriter_(model, options, growth_budget) {
    const auto lists = [](const std::vector<std::string>& names, const Pass& pass) {
      return std::find(names.begin(), names.end(), pass.name) != names.end();
    };
    for (const Pass& pass : AllPasses()) {
      if (lists(options.skip, pass) || (!options.only.empty() && !lists(options.only, pass))) continue;
      passes_.push_back(&pass);
      counts_.push_back({pass.name});
    }
  }

  std::vector<PassCount> Run() {
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      const uint64_t revision = model_->revision();
      for (size_t pass = 0; pass < passes_.size(); ++pass) {
        if (passes_[pass]->on_model != nullptr) counts_[pass].rewrites += passes_[pass]->on_model(*model_);
      }
      rewriter_.BeginSweep();
      Sweep(model_->graph());
      for (Graph* function : std::vector(model_->functions())) Sweep(*function);
      if (model_->revision() == revision) break;
    }
    return counts_;
  }

 private:
  struct BoundRule {
    const Rule* rule;
    size_t pass;
  };

  const std::vector<BoundRule>& RulesFor(const std::string& op_type) {
    const auto [entry, is_new] = rules_.try_emplace(op_type);
    for (size_t pass = 0; is_new && pass < passes_.size(); ++pass) {
      for (const Rule& rule : passes_[pass]->rules) {
        const auto& names = rule.op_types;
        if (names.empty() || std::find(names.begin(), names.end(), op_type) != names.end()) {
          entry->second.push_back({&rule, pass});
        }
      }
    }
    return entry->second;
  }

  bool ApplyOneRule(Node& node, int64_t opset) {
    const bool plain = IsPlain(node);
    for (const auto [rule, pass] : RulesFor(node.op_type())) {
      if (opset < rule->since_opset || (!plain && !rule->op_types.empty()) || !rule->apply(node, rewriter_)) continue;
      ++counts_[pass].rewrites;
      return true;
    }
    return false;
  }

  void Sweep(Graph& graph) {
    const int64_t opset = graph.Opset();
    std::vector<Node*> pending = graph.Nodes();
    std::reverse(pending.begin(), pending.end());
    while (!pending.empty()) {
      Node& node = *pending.back();
      pending.pop_back();
      if (++visits_ % 4096 == 0) ReportProgress("Simplifying", static_cast<double>(visits_), 0);
      for (int tries = 0; tries < kMostRewritesOfOneNode && !node.removed(); ++tries) {
        if (!ApplyOneRule(node, opset)) break;
      }
      const std::vector<Node*> revisits = rewriter_.TakeRevisits();
      pending.insert(pending.end(), revisits.rbegin(), revisits.rend());
      if (node.removed()) continue;
      for (Graph* subgraph : node.Subgraphs()) Sweep(*subgraph);
    }
  }

  Model* model_;
  Rewriter rewriter_;
  std::vector<const Pass*> passes_;
  std::vector<PassCount> counts_;
  std::unordered_map<std::string, std::vector<BoundRule>> rules_;
  uint64_t visits_ = 0;
};

void RunSimplify(Call& call) {
  Model& model = call.model();
  SimplifyOptions options{call.Strings("passes"), call.Strings("skip"), std::nullopt, call.Boolean("dequantize")};
  if (call.Has("maxGrowth")) {
    options.max_growth = call.Integer("maxGrowth");
    if (options.max_growth < 0) Refuse(Code::kBadArgument, "maxGrowth is a number of bytes, and cannot be negative.");
  }
  const Census before = TakeCensus(model);
  const size_t inputs_before = model.graph().inputs().size();
  Json passes = Json::array();
  for (const PassCount& count : Simplify(model, options)) {
    passes.push_back(Json::object({{"name", count.pass}, {"rewrites", count.rewrites}}));
  }
  const Census after = TakeCensus(model);
  CompareCensuses(before, after, call.result());
  call.result()["passes"] = std::move(passes);
  if (before.operators != after.operators || before.initializers != after.initializers) {
    call.Note("Went from ", Counted(before.nodes, "node"), " and ", Counted(before.initializers, "initializer"), " to ",
              after.nodes, " and ", after.initializers, ".");
  }
  if (model.ir_version() >= 4 && model.graph().inputs().size() < inputs_before) {
    call.Note("Took ", Counted(inputs_before - model.graph().inputs().size(), "initializer"),
              " off the list of inputs.");
  }
}

const Registration kSimplify({
    .name = "simplify",
    .group = "Simplifying",
    .help = "Folds constants, removes needless nodes and fuses operators, keeping the results.",
    .parameters =
        {
            {.name = "passes", .kind = Kind::kChoices, .help = "Run only these passes.", .choices = PassNames()},
            {.name = "skip", .kind = Kind::kChoices, .help = "Passes to leave out.", .choices = PassNames()},
            Optional("maxGrowth", Kind::kInteger,
                     "Bytes that folding may add to the file; by default 64 KiB and a tenth of the weights."),
            Optional("dequantize", Kind::kBoolean, "Turn quantized weights into floats, within maxGrowth.", "false"),
        },
    .run = RunSimplify,
    .result = "SimplifyResult",
    .details = "The passes repeat until none finds more to do, in subgraphs and functions too. Dynamic dimensions stay "
               "dynamic, quantize and dequantize pairs stay, and random operators are neither folded nor merged. An "
               "initializer that is also listed as an input counts as a constant, and can no longer be fed.",
});

}  // namespace
}  // namespace simplify

std::vector<PassCount> Simplify(Model& model, const SimplifyOptions& options) {
  RefuseTrainingModel(model);
  for (Graph* graph : model.AllGraphs()) SortNodes(*graph);
  // Left there, they would invite the user to feed a weight that folding has since built into others.
  if (model.ir_version() >= 4) UnlistInitializers(model.graph());
  const auto weights = static_cast<int64_t>(simplify::TensorBytes(model));
  const int64_t budget = options.max_growth.value_or(simplify::kBaseGrowthBytes + weights / 10);
  return simplify::Sweeper(model, options, std::min(budget, int64_t{1} << 60)).Run();
}

}  // namespace onnxsmith
