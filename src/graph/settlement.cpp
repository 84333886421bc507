#include "graph/settlement.h"

#include <algorithm>

#include "graph/sorting.h"
#include "support/error.h"

namespace onnxsmith {

void Settlement::Begin(Model& model) {
  model.touched_values_.clear();
  model.last_value_suffix_.clear();
  model.last_node_suffix_.clear();
}

void Settlement::CheckReader(const Value& value, const Graph& reader) {
  if (!value.graph().Encloses(reader)) {
    Refuse(Code::kBadArgument, "The value ", Quoted(value.name()), " belongs to ", Describe(value.graph()), ", so ",
           Describe(reader), " cannot read it.");
  }
  Model& model = reader.model();
  for (const Graph* scope = &reader; scope != &value.graph(); scope = scope->parent()) {
    if (Value* hiding = model.FindIn(*scope, value.name())) hiding->Rename(model.FreshValueName(value.name()));
  }
}

void Settlement::Finish(Model& model) {
  std::vector<Value*> touched = std::move(model.touched_values_);
  std::sort(touched.begin(), touched.end(),
            [](const Value* left, const Value* right) { return left->id() < right->id(); });
  touched.erase(std::unique(touched.begin(), touched.end()), touched.end());

  std::map<Id, Graph*> unsorted;
  for (Value* value : touched) {
    value->SetListed(value->is_linked());
    if (value->is_read() && !value->is_defined()) {
      const std::string reader = value->uses().empty() ? Text("it is an output of ", Describe(*value->output_of_[0]))
                                                       : Text(Describe(*value->uses().begin()->node), " reads it");
      Refuse(Code::kValueInUse, "Nothing would make the value ", Quoted(value->name()), ", but ", reader, ".");
    }
    const auto check = [&](const Graph& reader, Node* node) {
      CheckReader(*value, reader);
      const Node* holder = node != nullptr ? value->graph().AncestorOf(*node) : nullptr;
      if (holder != nullptr && value->producer() != nullptr && !value->producer()->IsBefore(*holder)) {
        unsorted[value->graph().id()] = &value->graph();
      }
    };
    for (const Use& use : value->uses()) check(use.node->graph(), use.node);
    for (const Graph* graph : value->output_of_) check(*graph, graph->owner());
  }
  for (const auto& entry : unsorted) SortNodes(*entry.second);
  model.touched_values_.clear();
}

}  // namespace onnxsmith
