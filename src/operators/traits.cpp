#include "operators/traits.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "graph/model.h"
#include "graph/schemas.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

struct IndexedRow {
  const Operator* row;
  int64_t last_opset;  // The row holds up to this version of its domain.
};

int64_t LastOpsetOf(const Operator& row) {
  if (row.reviewed == 0) return INT64_MAX;
  const std::string_view op_type = row.name.substr(row.name.find(':') + 1);
  const int64_t unreviewed = NextSchemaVersion(op_type, row.reviewed);
  if (unreviewed != 0) return unreviewed - 1;
  // An opset that ONNX has not defined yet may change any operator.
  const std::string_view prefix = row.name.substr(0, row.name.size() - op_type.size());
  return LatestOpset(prefix == "ml:" ? "ai.onnx.ml" : prefix.substr(0, prefix.size() - 1));
}

const IndexedRow* FindRow(std::string_view op_type, std::string_view domain) {
  static const auto kIndex = [] {
    std::unordered_map<std::string_view, IndexedRow> index;
    for (const Operator& row : AllOperators()) index[row.name] = {&row, LastOpsetOf(row)};
    return index;
  }();
  const bool standard = IsDefaultDomain(domain);
  // Only the table may use the short forms.
  if (domain == "ms" || domain == "ml" || op_type.find(':') != std::string_view::npos) return nullptr;
  const std::string_view prefix = domain == "com.microsoft" ? "ms" : domain == "ai.onnx.ml" ? "ml" : domain;
  const auto found = standard ? kIndex.find(op_type) : kIndex.find(Text(prefix, ':', op_type));
  return found == kIndex.end() ? nullptr : &found->second;
}

// `choice` is a value, perhaps followed by ">=N" or "<N".
bool HoldsAt(std::string_view choice, int64_t opset) {
  const size_t mark = choice.find_first_of("<>");
  if (mark == std::string_view::npos) return true;
  const bool since = choice[mark] == '>';
  int bound = 0;
  std::from_chars(choice.data() + mark + (since ? 2 : 1), choice.data() + choice.size(), bound);
  return since ? opset >= bound : opset < bound;
}

}  // namespace

const Operator* FindOperator(std::string_view op_type, std::string_view domain) {
  const IndexedRow* found = FindRow(op_type, domain);
  return found != nullptr ? found->row : nullptr;
}

const Operator* OperatorOf(const Node& node) {
  const IndexedRow* found = FindRow(node.op_type(), node.domain());
  if (found == nullptr || node.graph().Opset(node.domain()) > found->last_opset) return nullptr;
  // Models define functions under ONNX Runtime's names, for runtimes that lack them.
  return found->row->reviewed > 0 || node.model().FunctionCalledBy(node) == nullptr ? found->row : nullptr;
}

std::string_view OperatorName(const Node& node) {
  const Operator* row = OperatorOf(node);
  return row != nullptr ? row->name : "";
}

bool HasTrait(const Node& node, trait::Set traits) {
  if ((traits & trait::kKeepsShape) != 0) traits |= trait::kUnary;
  if ((traits & trait::kPassesRange) != 0) traits |= trait::kMoves;
  if ((traits & trait::kMoves) != 0) traits |= trait::kReshapes;
  const Operator* row = OperatorOf(node);
  return row != nullptr && (row->traits & traits) != 0;
}

std::vector<std::string_view> ChoicesOf(const Node& node, std::string_view attribute) {
  const Operator* row = OperatorOf(node);
  if (row == nullptr) return {};
  if (attribute == "auto_pad" && (row->traits & trait::kSlides) != 0)
    return {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"};
  if (attribute == "keepdims" && (row->traits & trait::kReduces) != 0) return {"0", "1"};
  std::vector<std::string_view> legal;
  for (const std::string_view entry : Words(row->choices)) {
    if (entry.substr(0, entry.find('=')) != attribute) continue;
    for (const std::string_view choice : Words(entry.substr(attribute.size() + 1), '|')) {
      if (HoldsAt(choice, node.graph().Opset(node.domain())))
        legal.push_back(choice.substr(0, choice.find_first_of("<>")));
    }
  }
  return legal;
}

std::vector<std::string_view> Words(std::string_view list, char separator) {
  std::vector<std::string_view> words;
  while (!list.empty()) {
    words.push_back(list.substr(0, list.find(separator)));
    list.remove_prefix(std::min(words.back().size() + 1, list.size()));
  }
  return words;
}

}  // namespace onnxsmith
