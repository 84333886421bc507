// Before: any model. After: one with the same interface and results, in which no chosen pass finds more to do.
// Refused: a cycle, or training information.
//
// A sweep visits nodes in running order and tries every rule and step on each, so they see inputs that are already
// simple, and one sweep does nearly all the work. Sweeps repeat until one changes nothing.
#include "edits/simplify/simplify.h"

#include <algorithm>
#include <unordered_map>

#include "edits/common/listed_initializers.h"
#include "edits/common/unused.h"
#include "edits/simplify/census.h"
#include "edits/simplify/declared_sizes.h"
#include "edits/simplify/pass.h"
#include "graph/sorting.h"
#include "operation/operation.h"
#include "rules/simplifications.h"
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
  static const std::vector<Pass> passes = {
      UnusedPass(), FunctionsPass(),  ConstantsPass(),     DuplicatesPass(), IdentitiesPass(), FoldPass(),
      ShapesPass(), BranchesPass(),   SequencesPass(),     {"casts"},        ReshapesPass(),   TransposesPass(),
      SlicesPass(), WindowsPass(),    BroadcastsPass(),    {"activations"},  {"layerNorm"},    ConvPass(),
      GemmPass(),   ArithmeticPass(), SubexpressionsPass()};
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
      : model_(&model), rewriter_(model, options, growth_budget), unlisted_(model.graph()) {
    newest_opset_ = model.graph().Opset();
    for (const Graph* function : model.functions()) newest_opset_ = std::max(newest_opset_, function->Opset());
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
    const uint64_t original = model_->revision();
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
    // From IR 4 they would invite the user to feed a weight that folding has since built into others.
    if (model_->ir_version() < 4) unlisted_.Relist();
    if (const auto shapes = std::ranges::find(counts_, "shapes", &PassCount::pass); shapes != counts_.end())
      shapes->rewrites += AdoptInputSymbols(model_->graph(), rewriter_.shapes());
    if (model_->revision() != original) MarkContradictedDeclarations(*model_, rewriter_.shapes());
    return counts_;
  }

 private:
  // A rule or a step.
  struct Rewrite {
    const rules::Rule* rule;
    const Step* step;
    size_t pass;
  };

  // `row` is null for the nodes that are not plain.
  const std::vector<Rewrite>& RewritesFor(const Operator* row) {
    const auto [entry, is_new] = rewrites_.try_emplace(row);
    for (size_t pass = 0; is_new && pass < passes_.size(); ++pass) {
      for (const rules::RuleSet& set : rules::Simplifications()) {
        if (row == nullptr || set.pass != passes_[pass]->name) continue;
        for (const rules::Rule& rule : set.rules) {
          if (rule.since <= newest_opset_ && rules::CanEndIn(rule, row->name))
            entry->second.push_back({&rule, nullptr, pass});
        }
      }
      for (const Step& step : passes_[pass]->steps) {
        const bool is_meant =
            row != nullptr && ((row->traits & step.traits) != 0 || std::ranges::count(step.operators, row->name) > 0);
        if (is_meant || (step.operators.empty() && step.traits == 0)) entry->second.push_back({nullptr, &step, pass});
      }
    }
    return entry->second;
  }

  bool ApplyRule(const rules::Rule& rule, Node& node) {
    const auto match = rules::Find(rule, node, rewriter_.shapes());
    if (!match) return false;
    for (Node* added : rules::Replace(*match)) rewriter_.Revisit(*added);
    return true;
  }

  bool RewriteOnce(Node& node, int64_t opset) {
    for (const auto [rule, step, pass] : RewritesFor(IsPlain(node) ? OperatorOf(node) : nullptr)) {
      if (rule != nullptr ? !ApplyRule(*rule, node) : opset < step->since_opset || !step->apply(node, rewriter_))
        continue;
      ++counts_[pass].rewrites;
      unlisted_.UnlistNew();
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
        if (!RewriteOnce(node, opset)) break;
      }
      const std::vector<Node*> revisits = rewriter_.TakeRevisits();
      pending.insert(pending.end(), revisits.rbegin(), revisits.rend());
      if (node.removed()) continue;
      for (Graph* subgraph : node.Subgraphs()) Sweep(*subgraph);
    }
  }

  Model* model_;
  Rewriter rewriter_;
  UnlistedInitializers unlisted_;
  std::vector<const Pass*> passes_;
  std::vector<PassCount> counts_;
  std::unordered_map<const Operator*, std::vector<Rewrite>> rewrites_;
  int64_t newest_opset_ = 0;
  uint64_t visits_ = 0;
};

void RunSimplify(Call& call) {
  Model& model = call.model();
  SimplifyOptions options{call.Strings("passes"), call.Strings("skip"), std::nullopt, call.Boolean("dequantize")};
  if (call.Has("maxGrowth")) {
    options.max_growth = call.Integer("maxGrowth");
    if (options.max_growth < 0) Refuse(Code::kBadArgument, "maxGrowth is a number of bytes, and cannot be negative.");
  }
  if (call.Has("overridable")) options.keep_overridable = call.String("overridable") == "keep";
  const Census before = TakeCensus(model);
  const FrozenInputs frozen(model);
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
  frozen.Report(call, options.keep_overridable ? "" : " To keep them, set overridable to keep.");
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
            {.name = "overridable",
             .kind = Kind::kChoice,
             .help =
                 "Whether initializers that are also inputs stay inputs; by default they do, unless most are listed.",
             .choices = {"keep", "freeze"}},
        },
    .run = RunSimplify,
    .result = "SimplifyResult",
    .details = "The passes repeat until none finds more to do, in subgraphs and functions too. Dynamic dimensions stay "
               "dynamic, quantize and dequantize pairs stay, and random operators are neither folded nor merged.",
});

}  // namespace
}  // namespace simplify

std::vector<PassCount> Simplify(Model& model, const SimplifyOptions& options) {
  RefuseTrainingModel(model);
  for (Graph* graph : model.AllGraphs()) SortNodes(*graph);
  const auto weights = static_cast<int64_t>(simplify::TensorBytes(model));
  const int64_t budget = options.max_growth.value_or(simplify::kBaseGrowthBytes + weights / 10);
  const HiddenDefaults hidden(!options.keep_overridable   ? OverridableInitializers(model)
                              : *options.keep_overridable ? model.graph().Initializers()
                                                          : std::vector<Value*>());
  std::vector<PassCount> counts = simplify::Sweeper(model, options, std::min(budget, int64_t{1} << 60)).Run();
  hidden.Restore();
  return counts;
}

}  // namespace onnxsmith
