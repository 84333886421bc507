// The operator counts and costs of `info`.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/dim_param.h"
#include "report/model_info.h"

namespace onnxsmith {
namespace {

struct OperatorTotal {
  size_t count = 0;
  NodeCost cost;
};

using OperatorTotals = std::map<std::pair<std::string_view, std::string_view>, OperatorTotal>;

OperatorTotal& TotalFor(OperatorTotals& totals, const Node& node) {
  return totals[{IsDefaultDomain(node.domain()) ? std::string_view() : node.domain(), node.op_type()}];
}

void AddCostFields(const NodeCost& cost, Json& row) {
  row["parameters"] = cost.parameters;
  row["macs"] = cost.macs;
  row["activationBytes"] = cost.activation_bytes;
  row["complete"] = cost.complete;
}

void Accumulate(NodeCost& total, const NodeCost& cost) {
  total.parameters = AddCounts(total.parameters, cost.parameters);
  total.macs = AddCounts(total.macs, cost.macs);
  total.activation_bytes = AddCounts(total.activation_bytes, cost.activation_bytes);
  total.complete = total.complete && cost.complete;
}

Json NodeCostRow(const Node& node, const NodeCost& cost) {
  Json row;
  row["id"] = node.id();
  row["name"] = node.name();
  row["opType"] = node.op_type();
  row["output"] = node.output() != nullptr ? node.output()->name() : "";
  AddCostFields(cost, row);
  return row;
}

Json AssumedSymbols(const Graph& graph, Shapes& shapes, const SymbolSizes& given) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const Value* input : graph.FedInputs()) {
    for (const Dim& dim : shapes.DimsOf(*input).value_or(Dims())) {
      for (const std::string& name : dim.Symbols()) {
        if (seen.insert(name).second) names.push_back(name);
      }
    }
  }
  for (const auto& [name, size] : given) {
    if (!seen.contains(name))
      Refuse(Code::kNotFound, "No input has the symbol ", Quoted(name), ".", Suggestion(name, names));
  }
  const auto given_size = [&given](const std::string& name) { return given.contains(name) ? given.at(name) : 1; };
  const auto size_of_part = [&](const std::string& name) {
    return seen.contains(name) ? std::optional<Dim>(given_size(name)) : std::nullopt;
  };
  Json rows = Json::array();
  for (const std::string& name : names) {
    // A decoder's mask has a symbol such as "past + length", which follows from the others.
    const auto derived = given.contains(name) ? std::nullopt : ParseDimParam(name).Substitute(size_of_part).constant();
    rows.push_back(Json::object({{"name", name}, {"size", derived >= 0 ? *derived : given_size(name)}}));
  }
  return rows;
}

Json DescribeCosts(const Model& model, Shapes& shapes, const InfoOptions& options, OperatorTotals& totals) {
  const Graph& graph = model.graph();
  Json symbols = AssumedSymbols(graph, shapes, options.symbols);
  SymbolSizes assumed;
  for (const Json& symbol : symbols) assumed[symbol["name"].get<std::string>()] = symbol["size"].get<int64_t>();
  Json rows = Json::array();
  std::vector<bool> counted(model.value_id_limit());
  NodeCost all;
  size_t incomplete = 0;
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    NodeCost cost = CostOf(*node, shapes, assumed);
    if (options.per_node) rows.push_back(NodeCostRow(*node, cost));
    for (const Value* value : node->Reads()) {
      const std::optional<Tensor> shared = counted[value->id()] ? StoredParameters(*value) : std::nullopt;
      if (shared) cost.parameters -= std::min(cost.parameters, shared->element_count());
      counted[value->id()] = true;
    }
    Accumulate(TotalFor(totals, *node).cost, cost);
    Accumulate(all, cost);
    if (!cost.complete) ++incomplete;
  }
  Json costs;
  costs["macs"] = all.macs;
  costs["activationBytes"] = all.activation_bytes;
  costs["peakActivationBytes"] = PeakActivationBytes(graph, shapes, assumed);
  costs["incompleteNodes"] = incomplete;
  costs["symbols"] = std::move(symbols);
  if (options.per_node) costs["nodes"] = std::move(rows);
  return costs;
}

}  // namespace

void DescribeOperators(const Model& model, Shapes& shapes, const InfoOptions& options, Json& info) {
  OperatorTotals totals;
  for (const Node* node : model.AllNodes()) ++TotalFor(totals, *node).count;
  if (options.costs) info["costs"] = DescribeCosts(model, shapes, options, totals);
  std::multimap<size_t, const OperatorTotals::value_type*, std::greater<>> by_count;
  for (const auto& entry : totals) by_count.emplace(entry.second.count, &entry);
  Json rows = Json::array();
  for (const auto& [count, entry] : by_count) {
    Json& row = rows.emplace_back();
    row["opType"] = entry->first.second;
    row["domain"] = entry->first.first;
    row["count"] = count;
    if (options.costs) AddCostFields(entry->second.cost, row);
  }
  info["operators"] = std::move(rows);
}

}  // namespace onnxsmith
