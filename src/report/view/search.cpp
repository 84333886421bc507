// Finds nodes and values by any words of their names, in every scope; and finds where to look for one.
#include <algorithm>
#include <map>
#include <set>

#include "operation/selection.h"
#include "report/layout/cards.h"
#include "report/layout/series.h"
#include "report/view/view_support.h"

namespace onnxsmith {
namespace {

constexpr size_t kMostSearchHits = 60;

struct SearchHit {
  int rank;  // Lower is better.
  const Node* node;
  const Value* value;
};

class Matcher {
 public:
  explicit Matcher(std::string_view text) : whole_(Lowercase(Trim(text))) {
    for (std::string_view rest = whole_; !rest.empty();) {
      const size_t end = std::min(rest.find(' '), rest.size());
      words_.emplace_back(rest.substr(0, end));
      rest = Trim(rest.substr(end));
    }
  }

  // Nothing unless every word occurs in one of the two.
  std::optional<int> Rank(std::string_view name, std::string_view op_type) const {
    const std::string text = Lowercase(name);
    const std::string type = Lowercase(op_type);
    for (const std::string& word : words_) {
      if (text.find(word) == std::string::npos && type.find(word) == std::string::npos) return std::nullopt;
    }
    if (whole_.empty() || text == whole_) return 0;
    if (type == whole_) return 1;
    return text.ends_with(whole_) || text.starts_with(whole_) ? 2 : 3;
  }

 private:
  std::string whole_;
  std::vector<std::string> words_;
};

std::string_view RoleOf(const Value& value) {
  if (IsDrawnInsideReader(value)) return "constant";
  if (value.is_input()) return "input";
  return value.is_output() ? "output" : "value";
}

Json HitDetails(const SearchHit& hit) {
  if (hit.node != nullptr) {
    Json details = NodeLink(*hit.node);
    details["kind"] = "node";
    details["reference"] = ReferenceTo(*hit.node);
    return details;
  }
  return Json::object({{"kind", RoleOf(*hit.value)}, {"graph", hit.value->graph().id()}, {"name", hit.value->name()}});
}

void Search(Call& call) {
  const Matcher matcher(call.String("text"));
  const std::string among = call.String("among");
  std::vector<SearchHit> hits;
  for (const Graph* graph : call.model().AllGraphs()) {
    for (const Node* node = among == "values" ? nullptr : graph->first_node(); node != nullptr; node = node->next()) {
      if (const auto rank = matcher.Rank(node->name(), node->op_type())) hits.push_back({*rank, node, nullptr});
    }
    if (among == "nodes") continue;
    for (const Value* value : graph->Values()) {
      if (const auto rank = matcher.Rank(value->name(), "")) hits.push_back({*rank, nullptr, value});
    }
  }
  std::stable_sort(hits.begin(), hits.end(), [](const SearchHit& a, const SearchHit& b) { return a.rank < b.rank; });
  call.result()["total"] = hits.size();
  call.result()["hits"] = Json::array();
  const auto first = static_cast<size_t>(std::clamp<int64_t>(call.Integer("first"), 0, std::ssize(hits)));
  for (size_t index = first; index < std::min(hits.size(), first + kMostSearchHits); ++index) {
    Json& details = call.result()["hits"].emplace_back(HitDetails(hits[index]));
    const Graph& graph = hits[index].node != nullptr ? hits[index].node->graph() : hits[index].value->graph();
    if (!graph.is_main()) details["place"] = Describe(graph);
  }
}

bool IsInSeries(const Value& input) {
  const auto inputs = input.graph().FedInputs();
  return std::ranges::any_of(SeriesAmong({inputs.begin(), inputs.end()}),
                             [&](const Series& series) { return std::ranges::count(series, &input) > 0; });
}

// The node whose card or edge shows the value: its producer, or else a reader.
const Node* NodeShowing(const Value& value) {
  if (value.producer() != nullptr && !IsDrawnInsideReader(value)) return value.producer();
  if (value.uses().empty()) return nullptr;
  Node* reader = value.uses().begin()->node;
  if (!value.is_input() || value.is_initializer()) return reader;
  return IsInSeries(value) ? value.graph().AncestorOf(*reader) : nullptr;
}

void Locate(Call& call) {
  const Value* value = nullptr;
  const Node* node = nullptr;
  if (call.Has("name")) {
    value = call.Has("graph") ? &ViewedValue(call) : &FindValue(call.model(), call.String("name"));
  } else if (const std::vector<Node*> nodes = ViewedNodes(call, "ids"); !nodes.empty()) {
    node = nodes[0];
    if (node->output() != nullptr && IsDrawnInsideReader(*node->output())) value = node->output();
  } else {
    Refuse(Code::kNotFound, "That node is no longer in the model.");
  }
  if (value != nullptr) node = NodeShowing(*value);
  call.result()["graph"] = node != nullptr ? node->graph().id() : value->graph().id();
  if (node != nullptr) call.result()["node"] = node->id();
}

void Makers(Call& call) {
  std::map<std::string_view, Id> makers;
  for (const Node* node : call.model().AllNodes()) {
    for (const Value* output : node->outputs()) {
      if (output != nullptr) makers.emplace(output->name(), node->id());
    }
  }
  Json& ids = call.result()["ids"] = Json::array();
  for (const std::string& name : call.Strings("names")) {
    const auto found = makers.find(name);
    ids.push_back(found != makers.end() ? Json(found->second) : Json());
  }
}

void NodesWith(Call& call) {
  const std::vector<std::string> listed = call.Strings("outputs");
  const std::set<std::string_view> outputs(listed.begin(), listed.end());
  Json& nodes = call.result()["nodes"] = Json::array();
  for (const Node* node : call.model().AllNodes()) {
    const bool makes_one = node->output() != nullptr && outputs.contains(node->output()->name());
    if (makes_one || (call.Has("opType") && node->op_type() == call.String("opType"))) nodes.push_back(NodeLink(*node));
  }
}

void ViewGraphs(Call& call) {
  for (const Graph* graph : call.model().AllGraphs()) {
    call.result()["graphs"].push_back(Json::object({{"graph", graph->id()},
                                                    {"scope", ReferenceTo(*graph)},
                                                    {"description", Describe(*graph)},
                                                    {"nodeCount", graph->node_count()}}));
  }
}

const Registration kMakers(ViewQuery("makers", "The ids of the nodes that make some values.",
                                     {Required("names", Kind::kStrings, "The values.")}, Makers));

const Registration kNodesWith(ViewQuery("nodesWith", "Links to some nodes, in every scope.",
                                        {Optional("opType", Kind::kString, "Those of this operator."),
                                         Optional("outputs", Kind::kStrings, "Those that make these values.")},
                                        NodesWith));

const Registration kViewGraphs(ViewQuery("viewGraphs", "Every graph of the model, with its id.", {}, ViewGraphs));

const Registration kSearch(ViewQuery("search", "Find nodes and values by words of their names.",
                                     {Optional("text", Kind::kString, "The words.", "\"\""),
                                      Optional("first", Kind::kInteger, "How many hits to skip.", "0"),
                                      {.name = "among",
                                       .kind = Kind::kChoice,
                                       .help = "What to look for.",
                                       .fallback = "\"all\"",
                                       .choices = {"all", "nodes", "values"}}},
                                     Search));

const Registration kLocate(ViewQuery("locate", "The graph and the card that show a value or a node.",
                                     {GraphIdParameter(), Optional("name", Kind::kString, "A value."),
                                      Optional("ids", Kind::kIntegers, "Or nodes' ids, of which the first counts.")},
                                     Locate));

}  // namespace
}  // namespace onnxsmith
