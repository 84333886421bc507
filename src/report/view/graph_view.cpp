// The scene of one graph, in columns. Shapes are a query of their own, so that the picture need not wait for them.
#include <algorithm>
#include <set>

#include "analysis/shapes.h"
#include "operation/selection.h"
#include "report/layout/blocks.h"
#include "report/layout/scene.h"
#include "report/view/view_support.h"

namespace onnxsmith {
namespace {

// A graph of up to this many cards can be taken in whole, and reads best without frames.
constexpr size_t kLargestFlatGraph = 30;
constexpr size_t kCardsShownAtFirst = 22;

// Opens the largest groups, a whole size class at a time so that like blocks look alike.
std::vector<bool> OpenAtFirst(const std::vector<Group>& groups) {
  std::vector<bool> open(groups.size());
  open[0] = true;
  size_t shown = groups[0].members.size();
  while (true) {
    std::vector<size_t> closed;
    size_t largest = 0;
    for (size_t index = 1; index < groups.size(); ++index) {
      if (open[index] || !open[groups[index].parent]) continue;
      closed.push_back(index);
      largest = std::max(largest, groups[index].nodes.size());
    }
    std::erase_if(closed, [&](size_t index) { return 2 * groups[index].nodes.size() < largest; });
    for (const size_t index : closed) shown += groups[index].members.size() - 1;
    const bool hides_most = 2 * largest > groups[0].nodes.size();
    if (closed.empty() || (shown > kCardsShownAtFirst && !hides_most)) return open;
    for (const size_t index : closed) open[index] = true;
  }
}

std::vector<bool> OpenGroups(const Call& call, const std::vector<Group>& groups) {
  std::vector<bool> open = OpenAtFirst(groups);
  const std::vector<std::string> listed = call.Strings("open");
  const std::set<std::string> keys(listed.begin(), listed.end());
  const std::vector<Node*> revealed_nodes = ViewedNodes(call, "reveal");
  const std::set<Node*> revealed(revealed_nodes.begin(), revealed_nodes.end());
  for (size_t index = 1; index < groups.size(); ++index) {
    const std::vector<Node*>& nodes = groups[index].nodes;
    if (call.Has("open")) open[index] = keys.contains(groups[index].key);
    const auto is_revealed = [&](Node* node) { return revealed.contains(node); };
    if (call.Boolean("openAll") || (!revealed.empty() && std::any_of(nodes.begin(), nodes.end(), is_revealed))) {
      open[index] = true;
    }
  }
  return open;
}

EarlierPlaces EarlierPlacesOf(const Call& call) {
  const std::vector<std::string> keys = call.Strings("earlierKeys");
  const std::vector<int64_t> places = call.Integers("earlierPlaces");
  EarlierPlaces earlier;
  for (size_t index = 0; index < std::min(keys.size(), places.size()); ++index) {
    earlier.emplace(keys[index], static_cast<int>(places[index]));
  }
  return earlier;
}

template <typename Number>
Json ColumnOf(const std::vector<Number>& numbers) {
  return TypedArray(std::is_same_v<Number, float> ? kFloat32 : kInt32,
                    {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)});
}

void AddItemColumns(const Scene& scene, Json& result) {
  std::vector<float> boxes;
  std::vector<int32_t> facts;
  Json texts = Json::array();
  std::vector<int32_t> row_graphs;
  Json row_texts = Json::array();
  for (const auto& [card, corner, parent] : scene.items) {
    boxes.insert(boxes.end(), {corner.x, corner.y, card.width, card.height});
    facts.insert(facts.end(), {static_cast<int32_t>(card.kind), static_cast<int32_t>(card.family), parent,
                               card.node != nullptr ? static_cast<int32_t>(card.node->id()) : -1,
                               static_cast<int32_t>(card.rows.size())});
    texts.push_back(card.title);
    texts.push_back(card.node != nullptr ? card.node->name()
                                         : (card.value != nullptr ? card.value->name() : card.group_key));
    for (const CardRow& row : card.rows) {
      row_texts.push_back(row.label);
      row_texts.push_back(row.text);
      row_texts.push_back(row.constant != nullptr ? row.constant->name() : "");
      row_graphs.push_back(row.graph != nullptr ? static_cast<int32_t>(row.graph->id()) : -1);
    }
  }
  result["itemBoxes"] = ColumnOf(boxes);
  result["itemFacts"] = ColumnOf(facts);
  result["itemTexts"] = std::move(texts);
  result["rowGraphs"] = ColumnOf(row_graphs);
  result["rowTexts"] = std::move(row_texts);
  result["itemOfNode"] = ColumnOf(scene.item_of_node);
}

void AddEdgeColumns(const Scene& scene, Json& result) {
  Json names = Json::array();
  std::vector<int32_t> sources;
  std::vector<float> starts;
  for (const Scene::Edge& edge : scene.edges) {
    names.push_back(edge.value->name());
    sources.push_back(edge.source);
    starts.insert(starts.end(), {edge.start.x, edge.start.y});
  }
  std::vector<int32_t> facts;
  std::vector<float> points;
  for (const Scene::Wire& wire : scene.wires) {
    facts.insert(facts.end(), {wire.edge, wire.target, wire.input, static_cast<int32_t>(wire.stub),
                               static_cast<int32_t>(wire.points.size())});
    for (const layout::Point point : wire.points) points.insert(points.end(), {point.x, point.y});
  }
  result["edgeNames"] = std::move(names);
  result["edgeSources"] = ColumnOf(sources);
  result["edgeStarts"] = ColumnOf(starts);
  result["wireFacts"] = ColumnOf(facts);
  result["wirePoints"] = ColumnOf(points);
}

std::string GraphTitle(const Graph& graph) {
  if (graph.owner() == nullptr) return graph.is_function() ? graph.name() : "Main graph";
  for (const Attribute& attribute : graph.owner()->attributes()) {
    if (std::count(attribute.graphs.begin(), attribute.graphs.end(), &graph) > 0) {
      return Text(graph.owner()->op_type(), " · ", attribute.name());
    }
  }
  return graph.name();
}

Json PathTo(const Graph& graph) {
  std::vector<const Graph*> graphs;
  for (const Graph* step = &graph; step != nullptr; step = step->parent()) graphs.push_back(step);
  if (!graphs.back()->is_main()) graphs.push_back(&graph.model().graph());
  Json path = Json::array();
  for (auto step = graphs.rbegin(); step != graphs.rend(); ++step) {
    path.push_back(Json::object({{"graph", (*step)->id()}, {"title", GraphTitle(**step)}}));
  }
  return path;
}

void AddStyle(Json& result) {
  using namespace card_metrics;
  for (const FamilyTraits& family : AllFamilies()) {
    result["families"].push_back(Json::object({{"name", family.name}, {"color", family.color}}));
  }
  result["metrics"] = Json::object({{"titleHeight", kTitleHeight},
                                    {"rowHeight", kRowHeight},
                                    {"rowsPadding", kRowsPadding},
                                    {"sidePadding", kSidePadding},
                                    {"titleFont", kTitleFont},
                                    {"rowFont", kRowFont}});
}

void GraphView(Call& call) {
  const Graph& graph = ViewedGraph(call);
  const std::vector<Node*> nodes = DrawnNodes(graph);
  std::vector<Group> groups = GroupIntoBlocks(nodes);
  Json& result = call.result();
  result["hasGroups"] = groups.size() > 1;
  const bool grouped = call.Has("grouped") ? call.Boolean("grouped") : nodes.size() > kLargestFlatGraph;
  if (!grouped) groups = Ungrouped(nodes);
  const std::vector<bool> open = OpenGroups(call, groups);
  const Scene scene = BuildScene(graph, groups, open, Direction::kDown, EarlierPlacesOf(call));

  result["graph"] = graph.id();
  result["scope"] = ReferenceTo(graph);
  result["path"] = PathTo(graph);
  result["grouped"] = grouped;
  result["open"] = Json::array();
  for (size_t index = 1; index < groups.size(); ++index) {
    if (open[index]) result["open"].push_back(groups[index].key);
  }
  result["width"] = scene.width;
  result["height"] = scene.height;
  AddStyle(result);
  AddItemColumns(scene, result);
  AddEdgeColumns(scene, result);
}

void EdgeLabels(Call& call) {
  const Graph& graph = ViewedGraph(call);
  Shapes shapes(call.model());
  Json labels = Json::array();
  for (const std::string& name : call.Strings("names")) {
    const Value* value = graph.Resolve(name);
    labels.push_back(value != nullptr ? ShapeLabel(shapes.TypeOf(*value)) : "");
  }
  call.result()["labels"] = std::move(labels);
}

const Registration kGraphView(
    ViewQuery("graphView", "Lay out a graph for the page.",
              {GraphIdParameter(),
               Optional("grouped", Kind::kBoolean,
                        "Group by name scope and by repeated blocks; by default only a large graph is."),
               Optional("open", Kind::kStrings, "The keys of the open groups; by default the outer ones."),
               Optional("openAll", Kind::kBoolean, "Open every group.", "false"),
               Optional("reveal", Kind::kIntegers, "Open the groups around the nodes of these ids too."),
               Optional("earlierKeys", Kind::kStrings, "The last picture's cards, which should move little."),
               Optional("earlierPlaces", Kind::kIntegers, "The x of each one's centre.")},
              GraphView));

const Registration kEdgeLabels(ViewQuery("edgeLabels", "The shapes of values, as their edges show them.",
                                         {GraphIdParameter(), Required("names", Kind::kStrings, "The values.")},
                                         EdgeLabels));

}  // namespace
}  // namespace onnxsmith
