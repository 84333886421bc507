// Tracing into If, Loop and Scan. Their bodies are steps of the same walk; this file joins them to the node.
#include <algorithm>

#include "edits/shapes/trace/visit.h"

namespace onnxsmith::tracing {
namespace {

// Where a loop's carried values are among its inputs and its body's, and among the body's outputs.
struct LoopLayout {
  const Graph* body;
  size_t first_input;
  size_t first_output;
  size_t carried;
};

LoopLayout LayoutOfLoop(const Visit& visit) {
  const std::vector<Graph*> bodies = visit.node.Subgraphs();
  const auto count = static_cast<int64_t>(visit.inputs.size());
  const bool scan = visit.node.Is("Scan");
  const int64_t others = scan ? visit.node.Int("num_scan_inputs", 0) : 2;
  if (bodies.size() != 1 || bodies[0]->inputs().size() != visit.inputs.size() || others < 1 || others > count)
    visit.StopUntraceable();
  const LoopLayout layout = {bodies[0], scan ? 0U : 2U, scan ? 0U : 1U, static_cast<size_t>(count - others)};
  if (layout.body->outputs().size() < layout.first_output + std::max(layout.carried, visit.node.outputs().size()))
    visit.StopUntraceable();
  return layout;
}

bool IsReached(Trace& trace, const Node& node) {
  const std::vector<Value*> reads = node.Reads();
  if (std::any_of(reads.begin(), reads.end(), [&trace](const Value* value) { return trace.IsAffected(value); }))
    return true;
  return !trace.DemandsOn(node).empty() || (node.Is("Loop") && trace.IsDownstream(node.output()));
}

// `value` as it was, with the varying axes of `from`.
Traced WithAxesOf(const Visit& visit, const Value& value, const Traced& from) {
  if (from.lifted || !from.step.empty() || visit.sizes.AnyVaries(from.fact.contents)) visit.StopUntraceable();
  if (!from.FirstVaryingAxis()) return {};
  const Fact& original = visit.trace.Original(value);
  Traced result{.fact = {.type = original.type, .dims = original.dims}, .factors = from.factors};
  if (!result.fact.dims || result.fact.dims->size() != from.factors.size()) visit.StopUntraceable();
  for (size_t axis = 0; axis < from.factors.size(); ++axis) {
    if (!from.factors[axis].empty()) (*result.fact.dims)[axis] = Product(from.factors[axis]);
  }
  return result;
}

size_t ScanAxis(const Visit& visit, std::string_view attribute, size_t index, size_t rank) {
  const std::vector<int64_t> axes = visit.inference.Ints(attribute);
  return NormalAxis(index < axes.size() ? axes[index] : 0, rank);
}

// The factors of the number of iterations.
Dims FactorsOfTripCount(const Visit& visit, const LoopLayout& layout) {
  if (visit.node.Is("Loop")) return visit.sizes.TidyFactors(visit.inputs[0].fact.contents.value_or(Dims()));
  const Traced& scanned = visit.inputs[layout.carried];
  return scanned.factors.empty() ? Dims()
                                 : scanned.factors[ScanAxis(visit, "scan_input_axes", 0, scanned.factors.size())];
}

void LeaveIf(const Visit& visit) {
  for (size_t i = 0; i < visit.node.outputs().size(); ++i) {
    std::vector<Traced> results;
    for (const Graph* branch : visit.node.Subgraphs()) {
      if (MayRun(visit.trace, *branch) && i < branch->outputs().size())
        results.push_back(visit.trace.Of(branch->outputs()[i].value));
    }
    if (visit.node.output(i) == nullptr || results.empty()) continue;
    const bool alike = results.front().factors == results.back().factors;
    if (!alike && (results.front().FirstVaryingAxis() || results.back().FirstVaryingAxis()))
      visit.Stop("has branches that follow the size differently");
    if (results.size() > 1) WithAxesOf(visit, *visit.node.output(i), results.back());
    visit.trace.Set(*visit.node.output(i),
                    results.size() > 1 ? WithAxesOf(visit, *visit.node.output(i), results.front()) : results.front());
  }
}

void CheckCarried(Visit& visit, size_t index, const Traced& next) {
  const Traced& initial = visit.inputs[index];
  if (initial.factors == next.factors || (!initial.FirstVaryingAxis() && !next.FirstVaryingAxis())) return;
  for (size_t axis = 0; initial.factors.size() == next.factors.size() && axis < next.factors.size(); ++axis) {
    const Dims& wanted = next.factors[axis];
    if (!wanted.empty() && visit.DimsIn(index)[axis] == visit.sizes.Old(Product(wanted)))
      visit.Grow(index, {{axis, wanted}});
  }
  visit.Stop("carries a value that does not keep the size from one iteration to the next");
}

void LeaveLoop(Visit& visit) {
  const LoopLayout layout = LayoutOfLoop(visit);
  if (visit.node.Is("Loop") && visit.trace.Of(layout.body->outputs()[0].value).FirstVaryingAxis()) visit.StopMixing();
  for (size_t i = 0; i + layout.first_output < layout.body->outputs().size(); ++i) {
    Traced result = visit.trace.Of(layout.body->outputs()[layout.first_output + i].value);
    if (i < layout.carried) {
      CheckCarried(visit, layout.first_input + i, result);
    } else {
      const size_t axis = ScanAxis(visit, "scan_output_axes", i - layout.carried, result.factors.size() + 1);
      result.factors.insert(result.factors.begin() + static_cast<int>(axis), FactorsOfTripCount(visit, layout));
    }
    if (const Value* output = visit.node.output(i)) visit.trace.Set(*output, WithAxesOf(visit, *output, result));
  }
}

// A loop that ran once for each entry of an axis.
void FollowTripCount(Visit& visit) {
  const std::optional<Dims> written = visit.inference.In(0).contents;
  if (!visit.trace.role().entries_may_mix() || !written || written->size() != 1 || !written->front().constant()) return;
  Readings readings(visit, "trips", *written, Text("runs ", SizesText(*written), " times"));
  for (const Dim& size : visit.trace.SeenSizes()) {
    for (const Dim& count : {size, size - 1}) {
      if (visit.sizes.Old(count) == written->front()) readings.Follow({count});
    }
  }
  readings.Keep();
  visit.SetListIn(0, "trip count", readings.Pick(Doubt::kAsk));
}

void ForgetValues(Trace& trace, const std::vector<Value*>& values) {
  for (const Value* value : values) {
    if (value != nullptr) trace.Set(*value, {});
  }
}

}  // namespace

void EnterSubgraphs(Trace& trace, Node& node) {
  for (const Graph* body : node.Subgraphs()) ForgetValues(trace, body->FedInputs());
  if (!IsReached(trace, node)) return;
  Visit visit(trace, node);
  if (node.Is("Loop")) FollowTripCount(visit);
  const size_t controls = node.Is("If") ? 1 : node.Is("Loop") ? 2 : 0;
  for (size_t i = 0; i < std::min(controls, visit.inputs.size()); ++i) {
    if (visit.inputs[i].FirstVaryingAxis()) visit.Stop("takes one decision for all items");
    if (trace.IsAffected(node.input(i))) visit.Mix("computes with the number of items");
  }
  if (node.Is("If")) return;
  const LoopLayout layout = LayoutOfLoop(visit);
  for (size_t i = layout.first_input; i < visit.inputs.size(); ++i) {
    Traced given = visit.inputs[i];
    if (i >= layout.first_input + layout.carried && given.FirstVaryingAxis()) {
      const auto scanned = given.factors.begin() + static_cast<int>(ScanAxis(visit, "scan_input_axes",
                                                                             i - layout.carried, given.factors.size()));
      if (!scanned->empty()) visit.Mix();
      if (*scanned != FactorsOfTripCount(visit, layout)) visit.StopUntraceable();
      given.factors.erase(scanned);
    }
    const Value& formal = *layout.body->inputs()[i].value;
    trace.Set(formal, WithAxesOf(visit, formal, given));
  }
  trace.Record(std::move(visit.patch));
}

bool MayRun(Trace& trace, const Graph& branch) {
  const Node& node = *branch.owner();
  // A condition that the user may override decides nothing.
  if (node.input(0) != nullptr && node.input(0)->is_input() && node.input(0)->is_initializer()) return true;
  const auto condition = node.Is("If") ? trace.Of(node.input(0)).fact.contents : std::nullopt;
  if (condition != Dims{0} && condition != Dims{1}) return true;
  const Attribute* taken = node.attribute(condition == Dims{1} ? "then_branch" : "else_branch");
  return taken == nullptr || taken->graphs.empty() || taken->graphs.front() == &branch;
}

void LeaveSubgraphs(Trace& trace, Node& node) {
  if (!IsReached(trace, node)) return ForgetValues(trace, node.outputs());
  Visit visit(trace, node);
  if (node.Is("If")) return LeaveIf(visit);
  if (const auto trips = trace.PatchedList(node, 0)) visit.inputs[0].fact.contents = trips;
  LeaveLoop(visit);
}

}  // namespace onnxsmith::tracing
