// Before: places that look like the user's graph to find, in any scope. After: the user's other graph in each.
// Results may change. Refused: graphs that cannot be a rule, and a pattern that matches nowhere.
#include <algorithm>
#include <map>

#include "edits/common/parameters.h"
#include "edits/common/wiring.h"
#include "edits/patterns/pattern_file.h"
#include "graph/sorting.h"
#include "operation/operation.h"
#include "rules/rule.h"

namespace onnxsmith {
namespace {

constexpr size_t kMostNearMisses = 100;
constexpr size_t kMostNearMissWarnings = 5;

bool Mentions(const rules::Pattern& pattern, size_t term) {
  return std::ranges::any_of(pattern.nodes, [&](const rules::PatternNode& node) {
    return std::ranges::find(node.slots, term, &rules::Slot::term) != node.slots.end();
  });
}

rules::Rule RuleAt(const PatternFile& find, const PatternFile& with, int64_t opset) {
  with.RequireOperators(opset);
  rules::Sides sides;
  try {
    sides = rules::ReadSides(find.GraphAt(opset), with.GraphAt(opset));
  } catch (const rules::PatternError& error) {
    (error.place().in_find ? find : with).FailAt(error.details(), error.code(), error.what(), error.place().redefined);
  }
  sides.matches_opaque = true;
  for (size_t term = 0; term < sides.terms.size(); ++term) {
    if (!sides.terms[term].variable || Mentions(sides.find, term)) continue;
    const std::string name = "@" + sides.terms[term].name;
    with.FailAt(name, Code::kBadArgument,
                Text("The graph to put reads ", Quoted(name), ", which the graph to find lacks."));
  }
  return {.name = "pattern", .since = 1, .sides = std::make_shared<rules::Sides>(std::move(sides))};
}

class PatternReplacer {
 public:
  explicit PatternReplacer(Call& call)
      : call_(&call),
        shapes_(call.model()),
        first_new_node_(call.model().node_id_limit()),
        find_(call, "find"),
        with_(call, "with"),
        imports_(with_.Open()) {}

  void ReplaceIn(Graph& graph) {
    const auto [entry, is_new] = rules_.try_emplace(graph.Opset());
    if (is_new) entry->second = RuleAt(find_, with_, graph.Opset());
    const rules::Rule& rule = entry->second;
    SortNodes(graph);
    for (Node* node : graph.Nodes()) {
      if (node->removed() || !rules::CanEndIn(rule, node->op_type())) continue;
      const auto match = rules::Find(rule, *node, shapes_);
      if (!match) {
        Explain(rule, *node);
      } else if (std::ranges::none_of(match->nodes(),
                                      [&](const Node* each) { return each->id() >= first_new_node_; })) {
        Replace(*match);
      }
    }
  }

  // A function imports for itself.
  void ImportDomains(Graph& root) const {
    for (const Node* node : imports_->graph().Nodes()) {
      const std::string& domain = node->domain();
      const int64_t own = root.Opset(domain);
      if (!IsDefaultDomain(domain))
        ImportDomain(root, domain, own != 0 ? own : std::max<int64_t>(1, imports_->graph().Opset(domain)));
    }
  }

  void Report() {
    std::erase_if(misses_, [](const Miss& miss) { return miss.root->removed(); });
    std::ranges::stable_sort(misses_, std::greater(), &Miss::nodes_matched);
    const rules::Pattern& find = rules_.begin()->second.sides->find;
    if (matches_.empty()) {
      const std::string& last = find.ProducerOf(find.outputs[0])->op_type;
      Refuse(Code::kNotFound, "The pattern matches nowhere. ",
             misses_.empty() ? Text("There is no ", Printable(last), " node.") : "The nearest: " + misses_[0].text);
    }
    call_->Note("Replaced the pattern in ", Counted(matches_.size(), "place"), ".");
    call_->result()["matches"] = std::move(matches_);
    Json& near = call_->result()["nearMisses"] = Json::array();
    for (const Miss& miss : misses_) {
      if (2 * miss.nodes_matched <= find.nodes.size() || near.size() == kMostNearMisses) break;
      if (near.size() < kMostNearMissWarnings) call_->Warn("A near match stays: ", miss.text);
      near.push_back(Json::object({{"output", miss.output}, {"reason", miss.text}}));
    }
  }

 private:
  struct Miss {
    const Node* root;
    std::string output;
    size_t nodes_matched;
    std::string text;
  };

  void Explain(const rules::Rule& rule, Node& root) {
    rules::Mismatch why;
    rules::Find(rule, root, shapes_, &why);
    if (why.node == nullptr || root.output() == nullptr) return;
    // Part of a product is no near match of its own.
    if (!misses_.empty() && misses_.back().root->output() != nullptr &&
        misses_.back().root->output()->SoleConsumer() == &root && misses_.back().nodes_matched <= why.nodes_matched &&
        rules::ArithmeticOf(root.op_type())) {
      misses_.pop_back();
    }
    misses_.push_back(
        {&root, root.output()->name(), why.nodes_matched, Text(Describe(*why.node), " ", why.reason, ".")});
  }

  void Replace(const rules::Match& match) {
    Graph& root = match.root().graph().Root();
    const std::vector<Value*> results = match.Results();
    Json outputs = Json::array();
    // Whatever reads them may get another type or shape.
    std::vector<Value*> changed = results;
    for (const Value* result : results) {
      outputs.push_back(result->name());
      for (const Node* reader : result->Consumers())
        changed.insert(changed.end(), reader->outputs().begin(), reader->outputs().end());
    }
    matches_.push_back(Json::object({{"outputs", std::move(outputs)}, {"nodeCount", match.nodes().size()}}));
    rules::Replace(match);
    ImportDomains(root);
    for (Value* value : changed) {
      if (value != nullptr && value->is_defined()) value->MarkStale();
    }
  }

  Call* call_;
  Shapes shapes_;
  // What is put is not searched again.
  size_t first_new_node_;
  PatternFile find_;
  PatternFile with_;
  std::unique_ptr<Model> imports_;
  std::map<int64_t, rules::Rule> rules_;
  Json matches_ = Json::array();
  std::vector<Miss> misses_;
};

void RunReplacePattern(Call& call) {
  PatternReplacer replacer(call);
  replacer.ImportDomains(call.model().graph());
  const std::vector<Graph*> graphs =
      call.GivenScope() != nullptr ? GraphsWithin(*call.GivenScope()) : call.model().AllGraphs();
  for (Graph* graph : graphs) replacer.ReplaceIn(*graph);
  replacer.Report();
}

const Registration kReplacePattern({
    .name = "replacePattern",
    .group = "Nodes",
    .help = "Replaces a small graph by another, everywhere that it matches.",
    .parameters = {Required("find", Kind::kFile, "The graph to find, in ONNX text or as a model file."),
                   Required("with", Kind::kFile, "The graph to put. Inputs and outputs pair by position."),
                   ScopeParameter()},
    .run = RunReplacePattern,
    .result = "ReplacePatternResult",
    .details = "Works in subgraphs and functions too. Products and sums match in any order and grouping. A place stays "
               "if another node reads one of its inner values, and the report says why each near match stayed. The two "
               "graphs need not give the same results: use verify to see whether they do.",
});

}  // namespace
}  // namespace onnxsmith
