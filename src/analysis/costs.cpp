#include "analysis/costs.h"

#include <unordered_map>

#include "analysis/costs/sizes.h"
#include "graph/constants.h"

namespace onnxsmith {
namespace {

uint64_t ToCount(double number) {
  return number < static_cast<double>(kLargestCount) ? static_cast<uint64_t>(number) : kLargestCount;
}

uint64_t ParameterCount(const Value* value) {
  const std::optional<Tensor> tensor = value != nullptr ? StoredParameters(*value) : std::nullopt;
  return tensor ? tensor->element_count() : 0;
}

uint64_t ParametersWithin(Graph& body) {
  uint64_t count = 0;
  for (const Graph* graph : GraphsWithin(body)) {
    for (const Value* value : graph->Values()) count = AddCounts(count, ParameterCount(value));
  }
  return count;
}

class MacCounter {
 public:
  explicit MacCounter(const SymbolSizes& symbols) : symbols_(&symbols) {}

  double Count(const Node& node, Shapes& shapes) {
    Sizes sizes(shapes, *symbols_);
    const Graph* function = node.model().FunctionCalledBy(node);
    double macs = function != nullptr ? CountCall(node, *function, shapes) : MacsOf(node, sizes);
    double in_bodies = 0;
    for (const Graph* body : node.Subgraphs()) {
      const double in_body = Count(*body, shapes);
      in_bodies = node.Is("If") ? std::max(in_bodies, in_body) : in_bodies + in_body;
    }
    if (in_bodies > 0) macs += in_bodies * TripCount(node, shapes, sizes);
    complete_ = complete_ && sizes.complete();
    return std::min(macs, static_cast<double>(kLargestCount));
  }

  bool complete() const { return complete_; }

 private:
  double Count(const Graph& graph, Shapes& shapes) {
    double macs = 0;
    for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) macs += Count(*node, shapes);
    return macs;
  }

  // The limits stop functions that recurse, or that multiply their calls at every level.
  double CountCall(const Node& call, const Graph& function, Shapes& shapes) {
    constexpr int kDeepestCall = 32;
    constexpr size_t kMostCalledNodes = 200'000;
    called_nodes_ += function.node_count();
    if (call_depth_ == kDeepestCall) called_nodes_ += kMostCalledNodes;
    if (called_nodes_ > kMostCalledNodes) {
      complete_ = false;
      return 0;
    }
    Shapes inside(shapes, call);
    ++call_depth_;
    const double macs = Count(function, inside);
    --call_depth_;
    return macs;
  }

  static double TripCount(const Node& node, Shapes& shapes, Sizes& sizes) {
    // A while loop is exported with an enormous limit.
    constexpr double kLikelyUnbounded = 1e9;
    if (node.Is("If")) return 1;
    if (node.Is("Loop") && node.input(0) != nullptr) {
      const std::optional<Dims> limit = shapes.ContentsOf(*node.input(0));
      const double trips = limit && limit->size() == 1 ? sizes.Of(limit->front()) : sizes.Unknown();
      return trips < kLikelyUnbounded ? trips : sizes.Unknown();
    }
    if (!node.Is("Scan") || node.inputs().empty()) return sizes.Unknown();
    const Value* scanned = node.inputs().back();
    if (node.graph().Opset() < 9) return sizes.Axis(scanned, 0) * sizes.Axis(scanned, 1);
    const std::vector<int64_t> axes = node.Ints("scan_input_axes").value_or(Shape());
    return sizes.Axis(scanned, axes.empty() ? 0 : axes.back());
  }

  const SymbolSizes* symbols_;
  bool complete_ = true;
  int call_depth_ = 0;
  size_t called_nodes_ = 0;
};

}  // namespace

std::optional<Tensor> StoredParameters(const Value& value) {
  if (value.sparse_initializer()) return value.sparse_initializer()->values;
  if (value.initializer()) return value.initializer();
  const Node* producer = value.producer();
  const Attribute* sparse =
      producer != nullptr && producer->Is("Constant") ? producer->attribute("sparse_value") : nullptr;
  return sparse != nullptr && !sparse->sparse_tensors.empty() ? sparse->sparse_tensors[0].values : ConstantOf(&value);
}

NodeCost CostOf(const Node& node, Shapes& shapes, const SymbolSizes& symbols) {
  NodeCost cost;
  if (node.Is("Constant")) return cost;
  for (const Value* value : node.Reads()) cost.parameters = AddCounts(cost.parameters, ParameterCount(value));
  for (Graph* body : node.Subgraphs()) cost.parameters = AddCounts(cost.parameters, ParametersWithin(*body));
  MacCounter counter(symbols);
  cost.macs = ToCount(counter.Count(node, shapes));
  Sizes sizes(shapes, symbols);
  for (const Value* output : node.outputs()) {
    if (output != nullptr) cost.activation_bytes = AddCounts(cost.activation_bytes, ToCount(sizes.Bytes(*output)));
  }
  cost.complete = counter.complete() && sizes.complete();
  return cost;
}

uint64_t PeakActivationBytes(const Graph& graph, Shapes& shapes, const SymbolSizes& symbols) {
  std::unordered_map<const Value*, size_t> reads_left;
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    for (const Value* value : node->Reads()) ++reads_left[value];
  }
  Sizes sizes(shapes, symbols);
  std::unordered_map<const Value*, double> held;
  double live = 0;
  const auto hold = [&](const Value* value) {
    if (value != nullptr) live += held[value] = sizes.Bytes(*value);
  };
  const auto release_if_done = [&](const Value* value) {
    if (value != nullptr && reads_left[value] == 0 && !value->is_output()) live -= std::exchange(held[value], 0);
  };
  for (const Value* input : graph.FedInputs()) hold(input);
  double peak = live;
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    if (node->Is("Constant")) continue;
    for (const Value* output : node->outputs()) hold(output);
    peak = std::max(peak, live);
    for (const Value* value : node->Reads()) {
      --reads_left[value];
      release_if_done(value);
    }
    for (const Value* output : node->outputs()) release_if_done(output);
  }
  return ToCount(peak);
}

}  // namespace onnxsmith
