#include "compose/split/follow_plan.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "operation/selection.h"

namespace onnxsmith {
namespace {

using Names = std::unordered_set<std::string>;

class PlanFollower {
 public:
  PlanFollower(const std::vector<PlannedPart>& plan, const Quarries& quarries)
      : plan_(plan), quarries_(quarries), parts_(plan.size()), children_(plan.size() + 1) {
    for (size_t index = 0; index < plan.size(); ++index) {
      children_[plan[index].parent.value_or(plan.size())].push_back(index);
    }
  }

  std::vector<Part> Follow() {
    CutFamily(children_.back(), nullptr);
    std::vector<Part> ordered;
    std::vector<size_t> chain;
    Chain(children_.back(), chain);
    for (const size_t index : chain) parts_[index].in_chain = true;
    ordered.reserve(parts_.size());
    for (const size_t index : chain) ordered.push_back(parts_[index]);
    for (Part& part : parts_) {
      if (!part.in_chain) ordered.push_back(std::move(part));
    }
    return ordered;
  }

 private:
  // A part that lists no inputs starts at its siblings' outputs and its parent's inputs.
  void CutFamily(const std::vector<size_t>& siblings, const Part* parent) {
    Names starts;
    for (const size_t index : siblings) starts.insert(plan_[index].outputs.begin(), plan_[index].outputs.end());
    for (const size_t index : siblings) {
      try {
        parts_[index] = CutPart(plan_[index], starts, parent);
      } catch (const Error& error) {
        Refuse(error.code(), "Part ", Quoted(plan_[index].name), ": ", error.what());
      }
      CutFamily(children_[index], &parts_[index]);
    }
  }

  Part CutPart(const PlannedPart& planned, const Names& starts, const Part* parent) const {
    Quarry& quarry = *quarries_.at(planned.source);
    std::vector<Value*> outputs = ValuesOfPlan(quarry.model, planned.outputs);
    Part part{planned.name, planned.file, &quarry, {}, false};
    if (planned.inputs) {
      part.region = quarry.tracer.Between(ValuesOfPlan(quarry.model, *planned.inputs), std::move(outputs));
    } else {
      const Names own(planned.outputs.begin(), planned.outputs.end());
      std::unordered_set<const Value*> inherited;
      if (parent != nullptr) inherited.insert(parent->region.inputs.begin(), parent->region.inputs.end());
      part.region = quarry.tracer.Trace(std::move(outputs), [&](const Value& value) {
        return inherited.contains(&value) || (starts.contains(value.name()) && !own.contains(value.name()));
      });
    }
    if (parent != nullptr) RequireWithin(part.region, *parent);
    return part;
  }

  static std::vector<Value*> ValuesOfPlan(const Model& model, const std::vector<std::string>& names) {
    std::vector<Value*> values;
    for (const std::string& name : names) {
      values.push_back(&FindValue(model, name));
      if (values.back()->graph().is_main()) continue;
      Refuse(Code::kUnsupported, Quoted(name), " lies inside ", Describe(values.back()->graph()),
             ". Use extract to take a piece from there.");
    }
    return values;
  }

  static void RequireWithin(const Region& region, const Part& parent) {
    const std::unordered_set<const Node*> allowed(parent.region.nodes.begin(), parent.region.nodes.end());
    for (const Node* node : region.nodes) {
      if (allowed.contains(node)) continue;
      Refuse(Code::kBadRecipe, "It needs ", Describe(*node), ", which is not in its parent ", Quoted(parent.name), ".");
    }
  }

  // Whether the children, given the parent's inputs, give all its outputs.
  bool ChildrenStandIn(size_t parent) const {
    std::unordered_set<const Value*> known(parts_[parent].region.inputs.begin(), parts_[parent].region.inputs.end());
    for (const size_t child : children_[parent]) {
      known.insert(parts_[child].region.outputs.begin(), parts_[child].region.outputs.end());
    }
    const auto all_known = [&](const std::vector<Value*>& values) {
      return std::all_of(values.begin(), values.end(), [&](const Value* value) { return known.contains(value); });
    };
    for (const size_t child : children_[parent]) {
      if (!all_known(parts_[child].region.inputs)) return false;
    }
    return !children_[parent].empty() && all_known(parts_[parent].region.outputs);
  }

  void Chain(const std::vector<size_t>& siblings, std::vector<size_t>& chain) const {
    for (const size_t index : InRunningOrder(siblings)) {
      if (ChildrenStandIn(index)) {
        Chain(children_[index], chain);
      } else {
        chain.push_back(index);
      }
    }
  }

  // Givers before readers, and otherwise as the plan lists them.
  std::vector<size_t> InRunningOrder(const std::vector<size_t>& siblings) const {
    std::unordered_map<std::string, size_t> giver;
    for (const size_t index : siblings) {
      const std::vector<Value*>& inputs = parts_[index].region.inputs;
      const std::unordered_set<const Value*> handed_on(inputs.begin(), inputs.end());
      for (const Value* output : parts_[index].region.outputs) {
        if (!handed_on.contains(output)) giver.emplace(output->name(), index);
      }
    }
    std::unordered_map<size_t, std::vector<size_t>> readers;
    std::unordered_map<size_t, size_t> waits;
    std::set<size_t> ready;
    for (const size_t index : siblings) {
      for (const Value* input : parts_[index].region.inputs) {
        if (!giver.contains(input->name())) continue;
        readers[giver[input->name()]].push_back(index);
        ++waits[index];
      }
      if (waits[index] == 0) ready.insert(index);
    }
    std::vector<size_t> order;
    while (!ready.empty()) {
      order.push_back(ready.extract(ready.begin()).value());
      for (const size_t reader : readers[order.back()]) {
        if (--waits[reader] == 0) ready.insert(reader);
      }
    }
    std::vector<std::string> stuck;
    for (const size_t index : siblings) {
      if (waits[index] > 0) stuck.push_back(parts_[index].name);
    }
    if (!stuck.empty()) Refuse(Code::kCycle, "The parts ", QuotedList(stuck), " wait for each other's outputs.");
    return order;
  }

  const std::vector<PlannedPart>& plan_;
  const Quarries& quarries_;
  std::vector<Part> parts_;
  std::vector<std::vector<size_t>> children_;  // Of each part; last come those without a parent.
};

}  // namespace

std::vector<Part> FollowPlan(const std::vector<PlannedPart>& plan, const Quarries& quarries) {
  return PlanFollower(plan, quarries).Follow();
}

}  // namespace onnxsmith
