#include "compose/split/flow.h"

#include <algorithm>
#include <unordered_set>

namespace onnxsmith {

Flow::Flow(const Model& model, const RegionTracer& tracer)
    : model_(model),
      constants_(model),
      outputs_(DistinctOutputs(model.graph())),
      reads_(model.node_id_limit()),
      member_(model.node_id_limit()) {
  const Region live = tracer.Trace(outputs_, [](const Value&) { return false; });
  dead_node_count_ = model.graph().node_count() - live.nodes.size();
  for (Node* node : live.nodes) {
    reads_[node->id()] = node->Reads();
    if (constants_.Contains(*node)) continue;
    member_[node->id()] = true;
    nodes_.push_back(node);
  }
}

Node* Flow::SourceOf(const Value& value) const {
  return value.producer() != nullptr && member_[value.producer()->id()] ? value.producer() : nullptr;
}

namespace {

// Each part gives the values that later parts read, then its share of the model's outputs.
std::vector<std::vector<Value*>> OutputsOfStages(const Flow& flow, const Stages& stages, bool relay) {
  std::vector<size_t> last_reader(flow.model().value_id_limit());
  for (const Node* node : flow.nodes()) {
    for (const Value* read : flow.ReadsOf(*node)) {
      last_reader[read->id()] = std::max(last_reader[read->id()], stages.of_node[node->id()]);
    }
  }
  std::vector<std::vector<Value*>> outputs(stages.count);
  for (const Node* node : flow.nodes()) {
    const size_t own = stages.of_node[node->id()];
    for (Value* value : node->outputs()) {
      if (value == nullptr || last_reader[value->id()] <= own) continue;
      const size_t end = relay ? last_reader[value->id()] : own + 1;
      for (size_t stage = own; stage < end; ++stage) outputs[stage].push_back(value);
    }
  }
  // The last part that reads an output of the model hands it on. So an output that no later part reads is an output of
  // the model, and merging needs no further record.
  for (Value* output : flow.outputs()) {
    const Node* source = flow.SourceOf(*output);
    const size_t own = source != nullptr ? stages.of_node[source->id()] : stages.count - 1;
    outputs[std::max(own, last_reader[output->id()])].push_back(output);
  }
  return outputs;
}

// The first part takes them, so that the parts together have the model's interface.
void AddUnreadInputs(const Model& model, const RegionTracer& tracer, std::vector<Region>& regions) {
  std::unordered_set<const Value*> read;
  for (const Region& region : regions) read.insert(region.inputs.begin(), region.inputs.end());
  for (Value* input : model.graph().FedInputs()) {
    if (!read.contains(input)) regions.front().inputs.push_back(input);
  }
  tracer.Sort(regions.front().inputs);
}

}  // namespace

std::vector<Region> RegionsOfStages(const Flow& flow, const Stages& stages, const RegionTracer& tracer, bool relay) {
  std::vector<Region> regions;
  for (std::vector<Value*>& outputs : OutputsOfStages(flow, stages, relay)) {
    const size_t stage = regions.size();
    regions.push_back(tracer.Trace(std::move(outputs), [&](const Value& value) {
      const Node* source = flow.SourceOf(value);
      return source != nullptr && stages.of_node[source->id()] != stage;
    }));
  }
  AddUnreadInputs(flow.model(), tracer, regions);
  return regions;
}

}  // namespace onnxsmith
