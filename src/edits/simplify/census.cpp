#include "edits/simplify/census.h"

#include <algorithm>
#include <array>
#include <vector>

namespace onnxsmith::simplify {
namespace {

using TableRow = std::array<std::string, 4>;

TableRow CountRow(std::string label, uint64_t before, uint64_t after) {
  const std::string change = before == after  ? ""
                             : after > before ? Text("+", after - before)
                                              : Text("-", before - after);
  return {std::move(label), Text(before), Text(after), change};
}

std::string AlignedTable(const std::vector<TableRow>& rows, size_t first_total) {
  std::array<size_t, 4> widths = {};
  for (const TableRow& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  const std::string rule = std::string(widths[0] + widths[1] + widths[2] + widths[3] + 6, '-') + "\n";
  std::string text;
  for (size_t index = 0; index < rows.size(); ++index) {
    const TableRow& row = rows[index];
    if (index == 1 || index == first_total) text += rule;
    text += row[0] + std::string(widths[0] - row[0].size(), ' ');
    for (size_t column = 1; column < row.size() && !row[column].empty(); ++column) {
      text += std::string(widths[column] - row[column].size() + 2, ' ') + row[column];
    }
    text += '\n';
  }
  return text;
}

Json BeforeAndAfter(uint64_t before, uint64_t after) { return Json::object({{"before", before}, {"after", after}}); }

}  // namespace

uint64_t TensorBytes(const Model& model) {
  uint64_t bytes = 0;
  const auto add = [&](const Tensor& tensor) { bytes += tensor.readable() ? tensor.byte_size() : 0; };
  const auto add_sparse = [&](const SparseTensor& sparse) {
    add(sparse.values);
    add(sparse.indices);
  };
  for (const Graph* graph : model.AllGraphs()) {
    for (const Value* value : graph->Initializers()) {
      if (const auto& tensor = value->initializer()) add(*tensor);
      if (const auto& sparse = value->sparse_initializer()) add_sparse(*sparse);
    }
    for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      for (const Attribute& attribute : node->attributes()) {
        std::for_each(attribute.tensors.begin(), attribute.tensors.end(), add);
        std::for_each(attribute.sparse_tensors.begin(), attribute.sparse_tensors.end(), add_sparse);
      }
    }
  }
  return bytes;
}

Census TakeCensus(const Model& model) {
  Census census{.tensor_bytes = TensorBytes(model)};
  for (const Graph* graph : model.AllGraphs()) {
    census.nodes += graph->node_count();
    census.initializers += graph->Initializers().size();
    for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      ++census.operators[IsDefaultDomain(node->domain()) ? node->op_type() : node->domain() + "." + node->op_type()];
    }
  }
  return census;
}

void CompareCensuses(const Census& before, const Census& after, Json& result) {
  std::map<std::string, std::pair<uint64_t, uint64_t>> counts;
  for (const auto& [op_type, count] : before.operators) counts[op_type].first = count;
  for (const auto& [op_type, count] : after.operators) counts[op_type].second = count;
  std::vector<TableRow> rows = {{"Operator", "Before", "After", "Change"}};
  Json operators = Json::array();
  for (const auto& [op_type, count] : counts) {
    rows.push_back(CountRow(Printable(op_type).substr(0, 120), count.first, count.second));
    operators.push_back(Json::object({{"opType", op_type}, {"before", count.first}, {"after", count.second}}));
  }
  const size_t first_total = rows.size();
  rows.push_back(CountRow("Nodes", before.nodes, after.nodes));
  rows.push_back(CountRow("Initializers", before.initializers, after.initializers));
  rows.push_back(CountRow("Tensor bytes", before.tensor_bytes, after.tensor_bytes));
  result["operators"] = std::move(operators);
  result["nodes"] = BeforeAndAfter(before.nodes, after.nodes);
  result["initializers"] = BeforeAndAfter(before.initializers, after.initializers);
  result["tensorBytes"] = BeforeAndAfter(before.tensor_bytes, after.tensor_bytes);
  result["text"] = AlignedTable(rows, first_total);
}

}  // namespace onnxsmith::simplify
