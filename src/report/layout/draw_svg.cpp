// The graph as an SVG picture that stands alone: no script, no font and no link in it.
#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "analysis/shapes.h"
#include "operation/operation.h"
#include "report/layout/blocks.h"
#include "report/layout/scene.h"

namespace onnxsmith {
namespace {

constexpr float kSvgMargin = 24;
constexpr float kLabelFont = 10;
constexpr float kLabelGap = 6;
constexpr size_t kSvgPieceBytes = size_t{1} << 16;

// Attributes and no style sheet, since many programs that show SVG drop the sheet, and the labels' looks with it.
constexpr std::string_view kSvgOpening =
    R"(<marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5.5" markerHeight="5.5" orient="auto">
<path d="M0 0L6 3L0 6z" fill="#8892a6"/></marker>
<rect width="100%" height="100%" fill="#fff"/>
<g font-family="Inter,system-ui,'Segoe UI',Helvetica,Arial,sans-serif" fill="#1c2230")";

struct Label {
  std::string text;
  float left;
  float middle;
  float width;
};

std::string XmlText(std::string_view name) {
  const std::string printable = Printable(name);
  std::string text;
  for (size_t at = 0; at < printable.size(); ++at) {
    const std::string_view rest = std::string_view(printable).substr(at);
    // XML has no way to write U+FFFE or U+FFFF.
    if (rest.starts_with("\xEF\xBF\xBE") || rest.starts_with("\xEF\xBF\xBF")) {
      text += "\xEF\xBF\xBD";
      at += 2;
    } else if (rest[0] == '<' || rest[0] == '>' || rest[0] == '&') {
      text += Text("&#", static_cast<int>(rest[0]), ";");
    } else {
      text += rest[0];
    }
  }
  return text;
}

double Tenths(float length) { return std::round(static_cast<double>(length) * 10) / 10; }

class SvgWriter {
 public:
  SvgWriter(const Call& call, Direction direction) : call_(call), direction_(direction), shapes_(call.model()) {}

  void Write(const Scene& scene) {
    const std::vector<Label> labels = LabelsOf(scene);
    float left = 0;
    float right = scene.width;
    for (const Label& label : labels) {
      left = std::min(left, label.left);
      right = std::max(right, label.left + label.width);
    }
    const double width = std::ceil(right - left + 2 * kSvgMargin);
    const double height = std::ceil(scene.height + 2 * kSvgMargin);
    Add(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", width, R"(" height=")", height, R"(" viewBox="0 0 )",
        width, " ", height, "\">\n", kSvgOpening, " transform=\"translate(", Pair(kSvgMargin - left, kSvgMargin),
        ")\" font-size=\"", Tenths(card_metrics::kRowFont), "\">\n");
    for (const Scene::Item& item : scene.items) {
      if (item.card.kind == CardKind::kOpenGroup) AddItem(item);
    }
    Add(R"(<g fill="none" stroke="#8892a6" stroke-width="1.2">)", "\n");
    for (const Scene::Wire& wire : scene.wires) AddWire(wire, *scene.edges[wire.edge].value);
    Add("</g>\n");
    for (const Scene::Item& item : scene.items) {
      if (item.card.kind != CardKind::kOpenGroup) AddItem(item);
    }
    Add(R"(<g fill="#667085" font-size=")", Tenths(kLabelFont), "\">\n");
    for (const Label& label : labels) AddText(R"(class="shape")", label.left, label.middle, label.text);
    Add("</g>\n</g>\n</svg>\n");
    call_.Write(pending_);
  }

 private:
  template <typename... Pieces>
  void Add(const Pieces&... pieces) {
    pending_ += Text(pieces...);
    if (pending_.size() >= kSvgPieceBytes) call_.Write(std::exchange(pending_, {}));
  }

  static std::string Pair(float x, float y) { return Text(Tenths(x), " ", Tenths(y)); }

  // Not every viewer can centre a line of text on its height.
  void AddText(std::string_view style, float x, float middle, std::string_view text) {
    constexpr float kBaselineDrop = 3.8F;
    Add("<text ", style, " x=\"", Tenths(x), "\" y=\"", Tenths(middle + kBaselineDrop), "\">", XmlText(text),
        "</text>");
  }

  void AddWire(const Scene::Wire& wire, const Value& value) {
    std::string path = "M" + Pair(wire.points[0].x, wire.points[0].y);
    for (size_t index = 1; index < wire.points.size(); ++index) {
      const layout::Point from = wire.points[index - 1];
      const layout::Point to = wire.points[index];
      const layout::Point middle = {(from.x + to.x) / 2, (from.y + to.y) / 2};
      if (Tenths(from.x) == Tenths(to.x) || Tenths(from.y) == Tenths(to.y)) {
        path += "L";
      } else if (IsHorizontal(direction_)) {
        path += Text("C", Pair(middle.x, from.y), " ", Pair(middle.x, to.y), " ");
      } else {
        path += Text("C", Pair(from.x, middle.y), " ", Pair(to.x, middle.y), " ");
      }
      path += Pair(to.x, to.y);
    }
    Add(R"(<path class="wire" )", wire.target >= 0 ? R"svg(marker-end="url(#arrow)" )svg" : "", "d=\"", path,
        "\"><title>", XmlText(value.name()), "</title></path>\n");
  }

  // One for each card, with the shapes of its results, and one for each wire that is not drawn to its source.
  std::vector<Label> LabelsOf(const Scene& scene) {
    std::vector<std::vector<std::string>> shapes(scene.items.size());
    std::vector<layout::Point> starts(scene.items.size());
    std::vector<bool> seen(scene.edges.size());
    std::vector<Label> labels;
    for (const Scene::Wire& wire : scene.wires) {
      const Scene::Edge& edge = scene.edges[wire.edge];
      if (wire.stub) {
        const std::string& name = edge.value->name();
        labels.push_back({name, wire.points[0].x + kLabelGap, wire.points[0].y, EstimatedWidth(name, kLabelFont)});
      }
      if (seen[wire.edge]) continue;
      seen[wire.edge] = true;
      std::string shape = ShapeLabel(shapes_.TypeOf(*edge.value));
      std::vector<std::string>& listed = shapes[edge.source];
      if (listed.empty() || edge.start.x > starts[edge.source].x) starts[edge.source] = edge.start;
      if (shape.empty() || listed.size() > 2 || std::count(listed.begin(), listed.end(), shape) > 0) continue;
      listed.push_back(listed.size() < 2 ? std::move(shape) : "…");
    }
    const size_t first_shape = labels.size();
    for (size_t item = 0; item < shapes.size(); ++item) {
      if (shapes[item].empty()) continue;
      std::string text = Join(shapes[item]);
      const float width = EstimatedWidth(text, kLabelFont);
      const float left = starts[item].x + (direction_ == Direction::kLeft ? -kLabelGap - width : kLabelGap);
      labels.push_back(
          {std::move(text), left, starts[item].y + (direction_ == Direction::kDown ? 10.0F : -9.0F), width});
    }
    Stagger(std::span(labels).subspan(first_shape));
    return labels;
  }

  // A label that would lie on its left neighbour moves a line further from its card.
  void Stagger(std::span<Label> labels) const {
    std::sort(labels.begin(), labels.end(),
              [](const Label& a, const Label& b) { return std::pair(a.middle, a.left) < std::pair(b.middle, b.left); });
    const Label* last = nullptr;
    for (Label& label : labels) {
      if (last != nullptr && last->middle == label.middle && last->left + last->width > label.left) {
        label.middle += direction_ == Direction::kDown ? kLabelFont + 1 : -kLabelFont - 1;
      } else {
        last = &label;
      }
    }
  }

  void AddBox(std::string_view style, float width, float height, float radius) {
    Add("<rect ", style, " width=\"", Tenths(width), "\" height=\"", Tenths(height), "\" rx=\"", Tenths(radius),
        "\"/>");
  }

  void AddItem(const Scene::Item& item) {
    using namespace card_metrics;
    const Card& card = item.card;
    const std::string_view color = TraitsOf(card.family).color;
    const bool is_group = card.node == nullptr && card.value == nullptr;
    const std::string_view kind = is_group ? "group" : "value";
    const std::string& name = card.value != nullptr ? card.value->name() : card.title;
    Add("<g class=\"", card.node != nullptr ? "node" : kind, "\" transform=\"translate(",
        Pair(item.corner.x, item.corner.y), ")\"><title>", XmlText(card.node != nullptr ? card.node->name() : name),
        "</title>");
    if (!card.rows.empty()) AddBox(Text(R"(fill="#fff" stroke=")", color, "\""), card.width, card.height, 6);
    if (card.node != nullptr) AddBox(Text("fill=\"", color, "\""), card.width, kTitleHeight, 6);
    if (card.kind == CardKind::kOpenGroup) {
      AddBox(R"(fill="#8892a6" fill-opacity="0.08" stroke="#d9dde5")", card.width, card.height, 9);
    } else if (card.value != nullptr) {
      AddBox(Text(R"(fill="#eef1f6" stroke="#8892a6")",
                  card.kind == CardKind::kSource ? R"( stroke-dasharray="4 3")" : ""),
             card.width, card.height, card.height / 2);
    }
    AddText(Text(R"(font-weight="600" font-size=")", Tenths(kTitleFont), is_group ? "\"" : R"(" text-anchor="middle")",
                 card.node != nullptr ? R"( fill="#fff")" : ""),
            is_group ? kSidePadding : card.width / 2, kTitleHeight / 2, card.title);
    float y = kTitleHeight + kRowsPadding + kRowHeight / 2;
    for (const CardRow& row : card.rows) {
      AddText(R"(fill="#667085")", kSidePadding, y, row.label);
      AddText(R"(text-anchor="end")", card.width - kSidePadding, y, row.text);
      y += kRowHeight;
    }
    Add("</g>\n");
  }

  const Call& call_;
  Direction direction_;
  Shapes shapes_;
  std::string pending_;
};

Direction ParseDirection(std::string_view rankdir) {
  if (rankdir == "BT") return Direction::kUp;
  if (rankdir == "LR") return Direction::kRight;
  return rankdir == "RL" ? Direction::kLeft : Direction::kDown;
}

void DrawSvg(Call& call) {
  const Graph& graph = call.ScopeOrMain();
  const Direction direction = ParseDirection(call.String("rankdir"));
  const std::vector<Node*> nodes = DrawnNodes(graph);
  const std::vector<Group> groups = call.Boolean("grouped") ? GroupIntoBlocks(nodes) : Ungrouped(nodes);
  const std::vector<std::string> listed = call.Strings("open");
  const std::set<std::string> keys(listed.begin(), listed.end());
  std::vector<bool> open = {true};
  for (const Group& group : std::span(groups).subspan(1)) open.push_back(keys.contains(group.key));
  SvgWriter(call, direction).Write(BuildScene(graph, groups, open, direction));
}

const Registration kDrawSvg({
    .name = "drawSvg",
    .kind = OperationKind::kQuery,
    .group = "Formats",
    .help = "Draw the graph as an SVG picture.",
    .parameters = {{.name = "rankdir",
                    .kind = Kind::kChoice,
                    .help = "The direction that data flows in.",
                    .fallback = "\"TB\"",
                    .choices = {"TB", "BT", "LR", "RL"}},
                   Optional("grouped", Kind::kBoolean, "Draw groups of nodes, as the editor does.", "false"),
                   Optional("open", Kind::kStrings, "The keys of the groups that show their members."),
                   Optional("scope", Kind::kScope, "The subgraph or function to draw, in place of the main graph.")},
    .run = DrawSvg,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
