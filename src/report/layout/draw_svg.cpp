// The graph as an SVG picture that stands alone: no script, no font and no link in it.
#include <cmath>

#include "analysis/shapes.h"
#include "operation/operation.h"
#include "report/layout/scene.h"

namespace onnxsmith {
namespace {

constexpr float kSvgMargin = 24;
constexpr float kRoomForLabels = 120;
constexpr size_t kSvgPieceBytes = size_t{1} << 16;

constexpr std::string_view kSvgStyle = R"(<style>
text{font-family:Inter,system-ui,"Segoe UI",Helvetica,Arial,sans-serif;fill:#1c2230;dominant-baseline:central}
.title{font-weight:600;text-anchor:middle}.node .title{fill:#fff}.label{fill:#667085}.text{text-anchor:end}
.body{fill:#fff}.port{fill:#eef1f6;stroke:#8892a6}.source{stroke-dasharray:4 3}
.wire{fill:none;stroke:#8892a6;stroke-width:1.2}.end{marker-end:url(#arrow)}
.shape{font-size:10px;fill:#667085;stroke:#fff;stroke-width:3;stroke-linejoin:round;paint-order:stroke}
</style>
<marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5.5" markerHeight="5.5" orient="auto">
<path d="M0 0L6 3L0 6z" fill="#8892a6"/></marker>
)";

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
    const double width = std::ceil(scene.width + 2 * kSvgMargin + kRoomForLabels);
    const double height = std::ceil(scene.height + 2 * kSvgMargin);
    Add(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", width, R"(" height=")", height, R"(" viewBox="0 0 )",
        width, " ", height, "\">\n", kSvgStyle, R"(<rect width="100%" height="100%" fill="#fff"/>)",
        "\n<g transform=\"translate(", Tenths(kSvgMargin), " ", Tenths(kSvgMargin), ")\" font-size=\"",
        Tenths(card_metrics::kRowFont), "\">\n");
    for (const Scene::Wire& wire : scene.wires) AddWire(wire, *scene.edges[wire.edge].value);
    int last_labelled = -1;
    for (const Scene::Edge& edge : scene.edges) {
      // Labels of one node's outputs would lie on each other.
      if (std::exchange(last_labelled, edge.source) != edge.source) AddShape(edge);
    }
    for (const Scene::Item& item : scene.items) AddItem(item);
    Add("</g>\n</svg>\n");
    call_.Write(pending_);
  }

 private:
  template <typename... Pieces>
  void Add(const Pieces&... pieces) {
    pending_ += Text(pieces...);
    if (pending_.size() >= kSvgPieceBytes) call_.Write(std::exchange(pending_, {}));
  }

  static std::string Pair(float x, float y) { return Text(Tenths(x), " ", Tenths(y)); }

  void AddText(std::string_view style, float x, float y, std::string_view text) {
    Add("<text ", style, " x=\"", Tenths(x), "\" y=\"", Tenths(y), "\">", XmlText(text), "</text>");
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
    Add(R"(<path class="wire end" d=")", path, "\"><title>", XmlText(value.name()), "</title></path>\n");
    if (wire.stub) AddText(R"(class="shape")", wire.points[0].x + 4, wire.points[0].y, value.name());
  }

  void AddShape(const Scene::Edge& edge) {
    const std::string label = ShapeLabel(shapes_.TypeOf(*edge.value));
    if (label.empty()) return;
    const bool leftwards = direction_ == Direction::kLeft;
    AddText(leftwards ? R"(class="shape text")" : R"(class="shape")", edge.start.x + (leftwards ? -6.0F : 6.0F),
            edge.start.y + (direction_ == Direction::kDown ? 11.0F : -9.0F), label);
  }

  void AddBox(std::string_view style, float width, float height, float radius) {
    Add("<rect ", style, " width=\"", Tenths(width), "\" height=\"", Tenths(height), "\" rx=\"", Tenths(radius),
        "\"/>");
  }

  void AddItem(const Scene::Item& item) {
    using namespace card_metrics;
    const Card& card = item.card;
    Add("<g class=\"", card.node != nullptr ? "node" : "value", "\" transform=\"translate(",
        Pair(item.corner.x, item.corner.y), ")\"><title>",
        XmlText(card.node != nullptr ? card.node->name() : card.value->name()), "</title>");
    if (card.node != nullptr) {
      const std::string_view color = TraitsOf(card.family).color;
      if (!card.rows.empty()) AddBox(Text(R"(class="body" stroke=")", color, "\""), card.width, card.height, 6);
      AddBox(Text("fill=\"", color, "\""), card.width, kTitleHeight, 6);
    } else {
      AddBox(card.kind == CardKind::kSource ? R"(class="port source")" : R"(class="port")", card.width, card.height,
             card.height / 2);
    }
    AddText(Text(R"(class="title" font-size=")", Tenths(kTitleFont), "\""), card.width / 2, kTitleHeight / 2,
            card.title);
    float y = kTitleHeight + kRowsPadding + kRowHeight / 2;
    for (const CardRow& row : card.rows) {
      AddText(R"(class="label")", kSidePadding, y, row.label);
      AddText(R"(class="text")", card.width - kSidePadding, y, row.text);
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
  SvgWriter(call, direction).Write(BuildScene(graph, Ungrouped(DrawnNodes(graph)), {true}, direction));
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
                   Optional("scope", Kind::kScope, "The subgraph or function to draw, in place of the main graph.")},
    .run = DrawSvg,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
