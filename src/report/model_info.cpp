#include "report/model_info.h"

#include <map>

#include "analysis/problems.h"
#include "graph/proto_export.h"
#include "graph/types.h"
#include "io/encoded_tensor.h"
#include "support/progress.h"
#include "support/wire.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

std::string_view KindOfType(const onnx::TypeProto& type) {
  if (type.has_tensor_type()) return "tensor";
  if (type.has_sparse_tensor_type()) return "sparseTensor";
  if (type.has_sequence_type()) return "sequence";
  if (type.has_map_type()) return "map";
  if (type.has_optional_type()) return "optional";
  return type.has_opaque_type() ? "opaque" : "none";
}

Json ValueRow(const onnx::ValueInfoProto& value) {
  const ElementType element = ElementTypeOf(value.type());
  Json row;
  row["name"] = value.name();
  row["kind"] = KindOfType(value.type());
  row["dtype"] = element == kUndefined ? Json() : Json(NameOf(element));
  row["shape"] = DimsToJson(value.type());
  row["type"] = TypeText(value.type());
  row["sizeInFile"] = value.ByteSizeLong();
  return row;
}

Json PortRows(const std::vector<Port>& ports, bool (*wanted)(const Value& value)) {
  Json rows = Json::array();
  for (const Port& port : ports) {
    if (wanted(*port.value)) rows.push_back(ValueRow(ExportPort(port)));
  }
  return rows;
}

void DescribeHeader(const Model& model, Json& info) {
  const onnx::ModelProto& header = model.header();
  info["graphName"] = model.graph().name();
  info["irVersion"] = header.ir_version();
  info["producerName"] = header.producer_name();
  info["producerVersion"] = header.producer_version();
  info["domain"] = header.domain();
  info["modelVersion"] = header.model_version();
  info["docString"] = header.doc_string();
  Json metadata = Json::array();
  for (const onnx::StringStringEntryProto& entry : header.metadata_props()) {
    metadata.push_back(Json::object({{"key", entry.key()}, {"value", entry.value()}}));
  }
  info["metadata"] = std::move(metadata);
  info["opsets"] = OpsetsToJson(model);
}

void DescribeScopes(const Model& model, Json& info) {
  const std::vector<Graph*> graphs = model.AllGraphs();
  size_t nodes = 0;
  for (const Graph* graph : graphs) nodes += graph->node_count();
  info["nodeCount"] = model.graph().node_count();
  info["totalNodeCount"] = nodes;
  info["subgraphCount"] = graphs.size() - model.functions().size() - 1;
  Json functions = Json::array();
  for (const Graph* function : model.functions()) {
    Json& row = functions.emplace_back();
    row["name"] = function->name();
    row["domain"] = function->function_header().domain();
    row["nodeCount"] = function->node_count();
  }
  info["functions"] = std::move(functions);
}

void DescribeParameters(const Model& model, Json& info) {
  struct Total {
    uint64_t tensors = 0;
    uint64_t parameters = 0;
    uint64_t bytes = 0;
  };
  std::map<std::pair<bool, std::string_view>, Total> totals;
  Total all;
  for (const Graph* graph : model.AllGraphs()) {
    for (const Value* value : graph->Values()) {
      const std::optional<Tensor> tensor = StoredParameters(*value);
      if (!tensor) continue;
      for (Total* total : {&all, &totals[{!value->is_initializer(), NameOf(tensor->type())}]}) {
        *total = {total->tensors + 1, AddCounts(total->parameters, tensor->element_count()),
                  AddCounts(total->bytes, tensor->byte_size())};
      }
    }
  }
  Json rows = Json::array();
  for (const auto& [kind, total] : totals) {
    Json& row = rows.emplace_back();
    row["dtype"] = kind.second;
    row["source"] = kind.first ? "constant" : "initializer";
    row["tensors"] = total.tensors;
    row["parameters"] = total.parameters;
    row["bytes"] = total.bytes;
  }
  info["parameterCount"] = all.parameters;
  info["parameterBytes"] = all.bytes;
  info["parameterTotals"] = std::move(rows);
}

// Varints show a wrong count only when they are read. One such tensor must not hide the rest of the model.
void AddStatistics(const Tensor& tensor, uint64_t dense_count, Json& row) {
  if (!HasStatistics(tensor.type()) || !tensor.readable() || dense_count < tensor.element_count()) return;
  try {
    row["statistics"] = SummaryToJson(Summarize(tensor, dense_count - tensor.element_count()), tensor.type());
  } catch (const Error& error) {
    if (error.code() != Code::kBadModel) throw;
  }
}

// The header has an empty message for each part that is present.
uint64_t SparseEntrySize(const SparseTensor& sparse, const std::string& name) {
  const auto growth = [](uint64_t size) { return FieldPrefix(1, size).size() + size - FieldPrefix(1, 0).size(); };
  return sparse.header.ByteSizeLong() + growth(EncodeAsStored(sparse.values, &name).size()) +
         growth(EncodeAsStored(sparse.indices, nullptr).size());
}

Json InitializerRow(const Value& value, const Tensor& stored, bool statistics) {
  constexpr uint64_t kMostListed = 4;
  const SparseTensor* sparse = value.sparse_initializer().get();
  const Shape shape = sparse != nullptr ? sparse->shape() : stored.shape();
  const uint64_t count = ElementCount(shape);
  Json row;
  row["name"] = value.name();
  row["dtype"] = NameOf(stored.type());
  row["shape"] = shape;
  row["elementCount"] = std::min(count, kLargestCount);
  row["byteSize"] = AddCounts(stored.byte_size(), sparse != nullptr ? sparse->indices.byte_size() : 0);
  row["sizeInFile"] =
      sparse != nullptr ? SparseEntrySize(*sparse, value.name()) : EncodeAsStored(stored, &value.name()).size();
  if (stored.data_file() != nullptr) row["dataFile"] = stored.data_file()->location;
  if (sparse == nullptr && count <= kMostListed && stored.byte_size() <= kSmallTensorBytes && stored.readable()) {
    row["values"] = ElementsToJson(stored, 0, static_cast<size_t>(count));
  }
  if (statistics) AddStatistics(stored, count, row);
  return row;
}

void DescribeInitializers(const Graph& graph, bool statistics, Json& info) {
  std::vector<std::pair<const Value*, Tensor>> initializers;
  double total = 0;
  for (const Value* value : graph.Initializers()) {
    if (std::optional<Tensor> stored = StoredParameters(*value)) initializers.emplace_back(value, std::move(*stored));
    total += static_cast<double>(initializers.back().second.byte_size());
  }
  Json dense = Json::array();
  Json sparse = Json::array();
  double done = 0;
  for (const auto& [value, stored] : initializers) {
    if (statistics && stored.byte_size() > kSmallTensorBytes) ReportProgress("Reading weights", done, total);
    (value->initializer() ? dense : sparse).push_back(InitializerRow(*value, stored, statistics));
    done += static_cast<double>(stored.byte_size());
  }
  info["initializers"] = std::move(dense);
  info["sparseInitializers"] = std::move(sparse);
}

class SymbolTable {
 public:
  // Each row is a ValueRow.
  void Add(const Json& rows, bool lists_uses) {
    for (const Json& row : rows) {
      const Json& shape = row["shape"];
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (!shape[axis].is_string()) continue;
        const auto [place, is_new] = places_.emplace(shape[axis].get<std::string>(), rows_.size());
        if (is_new) rows_.push_back(Json::object({{"name", shape[axis]}, {"uses", Json::array()}}));
        if (lists_uses) rows_[place->second]["uses"].push_back(Json::object({{"value", row["name"]}, {"axis", axis}}));
      }
    }
  }

  Json Take() { return std::move(rows_); }

 private:
  std::map<std::string, size_t> places_;
  Json rows_ = Json::array();
};

}  // namespace

Json OpsetsToJson(const Model& model) {
  Json opsets = Json::array();
  for (const onnx::OperatorSetIdProto& opset : model.header().opset_import()) {
    opsets.push_back(Json::object({{"domain", opset.domain()}, {"version", opset.version()}}));
  }
  return opsets;
}

Json SummaryToJson(const Summary& summary, ElementType type) {
  const auto extreme = [&](double number) { return IsFloat(type) ? ShortestDecimal(type, number) : number; };
  Json json;
  json["min"] = summary.finite > 0 ? Json(extreme(summary.min)) : Json();
  json["mean"] = summary.finite > 0 ? Json(summary.mean()) : Json();
  json["max"] = summary.finite > 0 ? Json(extreme(summary.max)) : Json();
  json["nans"] = summary.nans;
  json["infinities"] = summary.infinities;
  return json;
}

Json DescribeModel(const Model& model, const InfoOptions& options) {
  const Graph& graph = model.graph();
  Json info = Json::object();
  // Growing an object copies all that it holds.
  info.get_ref<Json::object_t&>().reserve(32);
  DescribeHeader(model, info);
  DescribeScopes(model, info);
  DescribeParameters(model, info);
  info["inputs"] = PortRows(graph.inputs(), [](const Value& value) { return !value.is_initializer(); });
  info["outputs"] = PortRows(graph.outputs(), [](const Value&) { return true; });
  info["inputsWithInitializer"] = PortRows(graph.inputs(), [](const Value& value) { return value.is_initializer(); });
  Json value_infos = Json::array();
  for (const onnx::ValueInfoProto& value : graph.ValueInfos()) value_infos.push_back(ValueRow(value));
  SymbolTable symbols;
  symbols.Add(info["inputs"], true);
  symbols.Add(info["outputs"], true);
  symbols.Add(value_infos, false);
  info["valueInfos"] = std::move(value_infos);
  info["symbols"] = symbols.Take();
  Shapes shapes(model);
  DescribeOperators(model, shapes, options, info);
  DescribeInitializers(graph, options.statistics, info);
  info["problems"] = ProblemsToJson(FindProblems(model, shapes));
  return info;
}

}  // namespace onnxsmith
