#include "compose/region.h"

#include <algorithm>
#include <unordered_set>

#include "graph/sorting.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

void SortByRank(std::vector<Value*>& values, const std::vector<uint32_t>& rank) {
  std::sort(values.begin(), values.end(),
            [&](Value* left, Value* right) { return rank[left->id()] < rank[right->id()]; });
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

void RequireListedOnce(std::span<Value* const> values, std::string_view role) {
  std::unordered_set<const Value*> seen;
  for (const Value* value : values) {
    if (!seen.insert(value).second) {
      Refuse(Code::kBadArgument, Quoted(value->name()), " is listed twice among the ", role, ".");
    }
    if (value->graph().Root().is_function()) {
      Refuse(Code::kUnsupported, Quoted(value->name()), " lies in ", Describe(value->graph().Root()),
             ", which has no values of its own until it is called. Run inlineFunctions first.");
    }
  }
}

}  // namespace

// An outer scope ranks before the scopes in it, which may read its values.
RegionTracer::RegionTracer(const Model& model)
    : node_rank_(model.node_id_limit()),
      value_rank_(model.value_id_limit()),
      initializer_rank_(model.value_id_limit()) {
  uint32_t next = 0;
  const auto rank = [&](const Value* value) {
    if (value != nullptr && value_rank_[value->id()] == 0) value_rank_[value->id()] = ++next;
  };
  for (const Graph* graph : GraphsWithin(model.graph())) {
    for (const Port& input : graph->inputs()) rank(input.value);
    for (const Value* initializer : graph->Initializers()) {
      rank(initializer);
      initializer_rank_[initializer->id()] = ++next;
    }
    for (const Node* node : TopologicalOrder(*graph)) {
      node_rank_[node->id()] = ++next;
      for (const Value* output : node->outputs()) rank(output);
    }
  }
}

Region RegionTracer::Trace(std::vector<Value*> outputs, const ValueTest& stops) const {
  RequireListedOnce(outputs, "outputs");
  Region region;
  std::unordered_set<const void*> seen;
  std::vector<Value*> pending = outputs;
  region.outputs = std::move(outputs);
  while (!pending.empty()) {
    Value* value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    // An input with a default keeps it: that is how models of IR 3 list every weight.
    const bool has_default = value->is_initializer() && value->is_input();
    if (!has_default && (value->is_input() || stops(*value))) {
      region.inputs.push_back(value);
    } else if (value->is_initializer()) {
      region.initializers.push_back(value);
    } else if (value->producer() == nullptr) {
      Refuse(Code::kBadModel, Quoted(value->name()), " is read, but nothing in the model defines it.");
    } else if (seen.insert(value->producer()).second) {
      region.nodes.push_back(value->producer());
      for (Value* read : value->producer()->Reads()) pending.push_back(read);
    }
  }
  std::sort(region.nodes.begin(), region.nodes.end(),
            [&](Node* left, Node* right) { return node_rank_[left->id()] < node_rank_[right->id()]; });
  Sort(region.inputs);
  SortByRank(region.initializers, initializer_rank_);
  return region;
}

Region RegionTracer::Between(std::span<Value* const> inputs, std::vector<Value*> outputs) const {
  RequireListedOnce(inputs, "inputs");
  const std::unordered_set<const Value*> listed(inputs.begin(), inputs.end());
  const auto is_listed = [&](const Value& value) { return listed.contains(&value); };
  Region region = Trace(std::move(outputs), is_listed);
  std::erase_if(region.inputs, [&](const Value* input) { return is_listed(*input); });
  if (!region.inputs.empty()) {
    Refuse(Code::kBadArgument, "The outputs also depend on ", QuotedList(NamesOfValues(region.inputs)),
           ", which the inputs do not list. Add ", region.inputs.size() == 1 ? "it" : "them",
           ", or a value on the way from there.");
  }
  for (Value* input : inputs) {
    if (!input->is_initializer() || !input->is_input()) region.inputs.push_back(input);
  }
  return region;
}

void RegionTracer::Sort(std::vector<Value*>& values) const { SortByRank(values, value_rank_); }

std::vector<Value*> DistinctOutputs(const Graph& graph) {
  std::vector<Value*> outputs;
  std::unordered_set<const Value*> seen;
  for (const Port& port : graph.outputs()) {
    if (seen.insert(port.value).second) outputs.push_back(port.value);
  }
  return outputs;
}

std::vector<std::string> NamesOfValues(std::span<Value* const> values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Value* value : values) names.push_back(value->name());
  return names;
}

}  // namespace onnxsmith
