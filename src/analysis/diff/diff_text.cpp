#include "analysis/basics.h"
#include "analysis/diff/differences.h"
#include "graph/constants.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

// A prefix renames everything, and a list of it would bury what matters.
constexpr size_t kRenamingsShown = 10;
constexpr size_t kFactBytesShown = 200;

struct Section {
  void Add(std::string_view change, std::string_view line) {
    if (change == "renamed" && ++renamings > kRenamingsShown) return;
    const char mark = change == "added" ? '+' : change == "removed" ? '-' : change == "renamed" ? '=' : '~';
    lines += Text("  ", mark, " ", line, "\n");
  }

  std::string Finish(std::string_view title) const {
    if (lines.empty()) return "";
    const size_t hidden = renamings > kRenamingsShown ? renamings - kRenamingsShown : 0;
    return Text(title, "\n", lines, hidden > 0 ? Text("  = and ", hidden, " more that differ only in name\n") : "",
                "\n");
  }

  std::string lines;
  size_t renamings = 0;
};

std::string FactText(const std::string& fact) {
  if (fact.empty()) return "''";
  return fact.size() > kFactBytesShown ? Printable(fact.substr(0, kFactBytesShown)) + "..." : Printable(fact);
}

std::string FieldsText(const std::vector<FieldChange>& changes, std::string_view title) {
  Section section;
  for (const FieldChange& change : changes) {
    std::vector<std::string> sides;
    if (change.before) sides.push_back(FactText(*change.before));
    if (change.after) sides.push_back(FactText(*change.after));
    section.Add(ChangeName(change), Text(Printable(change.field), ": ", Join(sides, " -> ")));
  }
  return section.Finish(title);
}

std::string NodesText(const std::vector<NodeChange>& changes) {
  Section section;
  for (const NodeChange& change : changes) {
    const bool paired = change.before != nullptr && change.after != nullptr;
    if (paired && change.details.empty() && change.renamings.empty()) continue;  // Its weights are listed.
    const Node& node = change.before != nullptr ? *change.before : *change.after;
    std::string line = Describe(node) + InScope(node.graph());
    for (const std::string& detail : change.details) line += "\n      " + detail;
    for (const std::string& renaming : change.renamings) line += "\n      " + renaming;
    section.Add(paired && change.details.empty() ? "renamed" : ChangeName(change), line);
  }
  return section.Finish("Nodes");
}

std::string WeightsText(const std::vector<WeightChange>& changes) {
  Section section;
  for (const WeightChange& change : changes) {
    const Value& value = change.before != nullptr ? *change.before : *change.after;
    std::string line = Quoted(value.name());
    if (change.after != nullptr && change.after->name() != value.name()) line += " -> " + Quoted(change.after->name());
    line += InScope(value.graph());
    if (change.difference) {
      line += ": " + Printable(change.difference->summary);
    } else if (const std::optional<Tensor> tensor = ConstantOf(&value)) {
      line += ": " + TypeText(TypeOfTensor(*tensor));
    }
    section.Add(ChangeName(change), line);
  }
  return section.Finish("Weights");
}

template <typename Change>
void AddTotals(const std::vector<Change>& changes, std::string_view title, std::vector<std::string>& totals) {
  std::vector<std::string> counts;
  for (const std::string_view kind : {"added", "removed", "changed", "renamed"}) {
    size_t count = 0;
    for (const Change& change : changes) count += ChangeName(change) == kind ? 1 : 0;
    if (count > 0) counts.push_back(Text(count, " ", kind));
  }
  if (!counts.empty()) totals.push_back(Text(title, ": ", Join(counts), "."));
}

}  // namespace

std::string DifferencesAsText(const Differences& differences) {
  if (differences.empty()) return "The models do not differ.\n";
  std::vector<std::string> totals;
  AddTotals(differences.metadata, "Metadata", totals);
  AddTotals(differences.interface, "Interface", totals);
  AddTotals(differences.nodes, "Nodes", totals);
  AddTotals(differences.weights, "Weights", totals);
  return Text(FieldsText(differences.metadata, "Metadata"), FieldsText(differences.interface, "Interface"),
              NodesText(differences.nodes), WeightsText(differences.weights), Join(totals, " "),
              DifferOnlyInNames(differences) ? " Only names differ.\n" : "\n");
}

}  // namespace onnxsmith
