#include "report/layout/cards.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "graph/constants.h"
#include "graph/schemas.h"
#include "graph/types.h"
#include "operators/runtime_slots.h"
#include "support/text.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr size_t kLongestCardText = 34;
constexpr size_t kMostCardRows = 8;
constexpr uint64_t kMostListedElements = 6;
constexpr float kNarrowestCard = 64;
constexpr double kLargestWholeFloat = 1 << 24;

bool StartsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

// Keeps the end, which is where names differ.
std::string Abbreviated(std::string_view name) {
  std::string text = Printable(name);
  size_t characters = 0;
  for (size_t at = text.size(); at-- > 1;) {
    if (StartsCharacter(text[at]) && ++characters == kLongestCardText) return "…" + text.substr(at);
  }
  return text;
}

Card Measured(Card card) {
  using namespace card_metrics;
  const bool is_group = card.kind == CardKind::kClosedGroup || card.kind == CardKind::kOpenGroup;
  float width = EstimatedWidth(card.title, kTitleFont) + (is_group ? 22.0F : 4.0F);
  for (const CardRow& row : card.rows) {
    width = std::max(width, EstimatedWidth(row.label, kRowFont) + EstimatedWidth(row.text, kRowFont) + 12);
  }
  // Coarse steps, so that a small edit seldom changes a size.
  card.width = std::max(kNarrowestCard, std::ceil((width + 2 * kSidePadding) / 8) * 8);
  card.height = kTitleHeight;
  if (!card.rows.empty()) card.height += kRowHeight * static_cast<float>(card.rows.size()) + 2 * kRowsPadding;
  return card;
}

std::string ElementLabel(ElementType type, const Json& element) {
  // How a Slice says "to the end".
  if (element == INT64_MAX) return "max";
  if (!IsFloat(type) || !element.is_number())
    return element.is_string() ? element.get<std::string>() : DumpJson(element);
  char digits[32];
  const auto number = element.get<double>();
  const bool is_exact_integer = number == std::trunc(number) && std::abs(number) <= kLargestWholeFloat;
  std::snprintf(digits, sizeof digits, "%.*g", is_exact_integer ? 8 : 4, number);
  return digits;
}

// Exporters call a size that they could not work out "unk__123", "Reshapeoutput_dim_0" or "p2o.DynamicDimension.4".
bool IsMadeUp(std::string_view symbol) {
  const bool after_operator = !symbol.empty() && symbol[0] >= 'A' && symbol[0] <= 'Z';
  return symbol.empty() || symbol.find("unk__") != std::string_view::npos ||
         symbol.find("DynamicDimension") != std::string_view::npos ||
         (after_operator && symbol.find("_dim_") != std::string_view::npos);
}

// The few attributes that tell one node of a kind from the next.
void AddAttributeRows(const Node& node, std::vector<CardRow>& rows) {
  for (const Attribute& attribute : node.attributes()) {
    const std::string& name = attribute.name();
    const std::vector<int64_t> ints(attribute.proto.ints().begin(), attribute.proto.ints().end());
    if (attribute.is_reference() || ints.size() > kMostListedElements) continue;
    const bool all_ones = std::all_of(ints.begin(), ints.end(), [](int64_t size) { return size == 1; });
    if (name == "perm" || (name == "strides" && !all_ones) || (name == "kernel_shape" && node.inputs().size() == 1)) {
      rows.push_back({name, ListText(ints)});
    } else if (name.ends_with("num_heads") && attribute.proto.has_i()) {
      rows.push_back({Abbreviated(name), Text(attribute.proto.i())});
    } else if (name == "to" && HasTrait(node, trait::kRetypes)) {
      rows.push_back({name, std::string(NameOf(ToElementType(attribute.proto.i())))});
    }
  }
}

// The weightiest first.
std::vector<std::string> NotableOperators(const Group& group) {
  std::map<std::string_view, float> scores;
  for (const Node* node : group.nodes) {
    const float importance = TraitsOf(FamilyOf(*node)).importance;
    scores[node->op_type()] += importance * importance;
  }
  std::vector<std::string> names;
  while (names.size() < 3 && !scores.empty()) {
    const auto best = std::max_element(scores.begin(), scores.end(),
                                       [](const auto& a, const auto& b) { return a.second < b.second; });
    if (!names.empty() && Join(names).size() + best->first.size() > kLongestCardText - 6) break;
    names.emplace_back(best->first);
    scores.erase(best);
  }
  return names;
}

}  // namespace

float EstimatedWidth(std::string_view text, float font_size) {
  float ems = 0;
  for (const char byte : text) {
    if (!StartsCharacter(byte)) continue;
    if (static_cast<unsigned char>(byte) >= 0xE3 || byte == 'm' || byte == 'M' || byte == 'w' || byte == 'W') {
      ems += 0.95F;
    } else if (std::string_view("iljtfrI.,:;/[]() ").find(byte) != std::string_view::npos) {
      ems += 0.37F;
    } else {
      ems += byte >= 'A' && byte <= 'Z' ? 0.72F : 0.62F;
    }
  }
  return ems * font_size;
}

bool IsDrawnInsideReader(const Value& value) {
  if (value.is_initializer()) return true;
  return value.producer() != nullptr && value.producer()->Is("Constant") && !value.uses().empty() &&
         !value.is_output() && !value.producer()->HasAttributeReference();
}

Card NodeCard(const Node& node) {
  Card card;
  card.family = FamilyOf(node);
  card.title = Abbreviated(node.op_type());
  card.node = &node;
  size_t unlisted = 0;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const Value* input = node.input(index);
    if (input == nullptr || !IsDrawnInsideReader(*input)) continue;
    if (card.rows.size() == kMostCardRows) {
      ++unlisted;
      continue;
    }
    const std::optional<Tensor> tensor = ConstantOf(input);
    card.rows.push_back({SlotName(node, index, false), tensor ? Abbreviated(TensorLabel(*tensor)) : "?", input});
  }
  if (unlisted > 0) card.rows.push_back({Text("and ", unlisted, " more"), ""});
  AddAttributeRows(node, card.rows);
  for (const Attribute& attribute : node.attributes()) {
    for (const Graph* graph : attribute.graphs) {
      card.rows.push_back({Abbreviated(attribute.name()), Counted(graph->node_count(), "node") + " ›", nullptr, graph});
    }
  }
  if (const Graph* function = node.model().FunctionCalledBy(node)) {
    card.rows.push_back({"function", Counted(function->node_count(), "node") + " ›", nullptr, function});
  }
  return Measured(std::move(card));
}

Card ValueCard(CardKind kind, const Value& value, size_t others) {
  Card card;
  card.kind = kind;
  card.title = Abbreviated(value.name());
  if (others > 0) card.title += Text(" and ", others, " more");
  card.value = &value;
  return Measured(std::move(card));
}

Card GroupCard(const Group& group, bool open) {
  Card card;
  card.kind = open ? CardKind::kOpenGroup : CardKind::kClosedGroup;
  card.title = Abbreviated(group.title);
  card.group_key = group.key;
  if (!open) {
    const std::vector<std::string> operators = NotableOperators(group);
    const auto is_weightiest = [&operators](const Node* node) { return node->op_type() == operators[0]; };
    card.family = FamilyOf(**std::find_if(group.nodes.begin(), group.nodes.end(), is_weightiest));
    card.rows.push_back({Abbreviated(Join(operators)), Counted(group.nodes.size(), "node")});
  }
  return Measured(std::move(card));
}

std::string CardKey(const Card& card) {
  if (card.node != nullptr) return "node " + std::to_string(card.node->id());
  if (card.value == nullptr) return "group " + card.group_key;
  if (card.kind == CardKind::kSource) return "source " + card.value->name();
  return (card.kind == CardKind::kInput ? "input " : "output ") + card.value->name();
}

std::string ShapeLabel(const onnx::TypeProto& type) {
  if (type.value_case() == onnx::TypeProto::VALUE_NOT_SET) return "";
  if (!type.has_tensor_type()) return Abbreviated(TypeText(type));
  if (!type.tensor_type().has_shape()) return "";
  std::vector<std::string> sizes;
  for (const auto& dim : type.tensor_type().shape().dim()) {
    const std::string symbol = IsMadeUp(dim.dim_param()) ? "?" : Abbreviated(dim.dim_param());
    sizes.push_back(dim.has_dim_value() ? Text(dim.dim_value()) : symbol);
  }
  return sizes.empty() ? "scalar" : Join(sizes, "×");
}

std::string TensorLabel(const Tensor& tensor) {
  const uint64_t most = IsFloat(tensor.type()) ? 4 : kMostListedElements;
  const bool listed = tensor.rank() <= 1 && tensor.element_count() <= most && tensor.data_file() == nullptr &&
                      tensor.byte_size() <= kSmallTensorBytes && tensor.readable();
  if (!listed) return "⟨" + ShapeLabel(TypeOfTensor(tensor)) + "⟩";
  std::vector<std::string> elements;
  for (const Json& element : ElementsToJson(tensor, 0, static_cast<size_t>(tensor.element_count()))) {
    elements.push_back(ElementLabel(tensor.type(), element));
  }
  return tensor.rank() == 0 ? Join(elements) : "[" + Join(elements, ",") + "]";
}

std::string SlotName(const Node& node, size_t index, bool output) {
  const onnx::OpSchema* schema = SchemaOf(node);
  if (schema == nullptr) {
    const std::vector<std::string_view> names = RuntimeSlotNames(node, output);
    return index < names.size() ? std::string(names[index]) : Text(index);
  }
  const auto& formals = output ? schema->outputs() : schema->inputs();
  if (formals.empty()) return Text(index);
  const size_t formal = std::min(index, formals.size() - 1);
  if (formals[formal].GetOption() == onnx::OpSchema::Variadic) {
    return Text(formals[formal].GetName(), "[", index - formal, "]");
  }
  return formal == index ? formals[formal].GetName() : Text(index);
}

}  // namespace onnxsmith
