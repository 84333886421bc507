// What is drawn for a node, a port or a group: a title and rows of text, and the size that holds them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "report/layout/families.h"
#include "report/layout/groups.h"

namespace onnxsmith {

// Both the SVG and the page draw with these.
namespace card_metrics {
inline constexpr float kTitleHeight = 26;
inline constexpr float kRowHeight = 17;
inline constexpr float kRowsPadding = 4;
inline constexpr float kSidePadding = 10;
inline constexpr float kTitleFont = 12;
inline constexpr float kRowFont = 10.5F;
}  // namespace card_metrics

// kSource is a value from an enclosing graph, a constant that is an output, or a name that nothing defines.
enum class CardKind : uint8_t { kNode, kInput, kOutput, kSource, kClosedGroup, kOpenGroup };

struct CardRow {
  std::string label;
  std::string text;
  const Value* constant = nullptr;
  const Graph* graph = nullptr;  // A subgraph or a function that the row leads to.
};

struct Card {
  CardKind kind = CardKind::kNode;
  Family family = Family::kOther;
  std::string title;
  std::vector<CardRow> rows;
  float width = 0;
  float height = 0;

  // What it stands for: one of these.
  const Node* node = nullptr;
  const Value* value = nullptr;
  std::string group_key;
};

// An estimate for a sans-serif face, since the core has no fonts.
float EstimatedWidth(std::string_view text, float font_size);

// Whether it is drawn as a row of its readers' cards, with no edge.
bool IsDrawnInsideReader(const Value& value);

Card NodeCard(const Node& node);
// It may stand for some `others` of its series too.
Card ValueCard(CardKind kind, const Value& value, size_t others);
// An open group's size is the least that shows its title.
Card GroupCard(const Group& group, bool open);

// The same in the next picture of its graph: "node 12", "input x", "group encoder/layer.0".
std::string CardKey(const Card& card);

// "N×3×224×224", "scalar", "sequence<…>"; empty if nothing is known. A symbol that an exporter made up is "?".
std::string ShapeLabel(const onnx::TypeProto& type);

// The values of a tiny tensor, else its shape.
std::string TensorLabel(const Tensor& tensor);

// The name of that input or output, else its number.
std::string SlotName(const Node& node, size_t index, bool output);

}  // namespace onnxsmith
