// Before: float32 weights and arithmetic. After: float16, with Casts at the inputs and outputs of every scope and
// around the nodes that float16_plan.h keeps in float32. Refused: weights that cannot be read, and training
// information.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "edits/common/listed_initializers.h"
#include "edits/common/unused.h"
#include "edits/precision/halving.h"
#include "graph/schemas.h"
#include "graph/sorting.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

struct ReasonText {
  std::string_view code;
  std::string_view sentence;
};

// In the order of KeepReason.
constexpr ReasonText kReasonTexts[] = {
    {"asked", "as asked"},
    {"measuredLarge", "since the samples gave values near or beyond float16's limit of 65,504"},
    {"measuredSmall", "since the samples gave only values that are too small for float16"},
    {"sensitive", "since the operator sums many numbers, is steep, rounds or ranks"},
    {"wholeNumbers", "for arithmetic on sizes, positions or other integers"},
    {"large", "since a mask, a power, a sum or a large constant may pass float16's limit"},
    {"small", "since float16 would lose an epsilon or a tiny scale"},
    {"delicate", "on the way to a divisor, a logarithm, a power, a phase or a rounding"},
    {"loopState", "for the state of a loop, which may add up"},
    {"quantized", "so that runtimes still find their integer kernels"},
    {"runtimeFault", "since ONNX Runtime's optimizer can crash on this Transpose in float16"},
    {"unsupported", "since no float16 form of the operator is known"},
};

std::vector<std::string> OperatorNames(const Call& call, std::string_view argument) {
  std::vector<std::string> names = call.Strings(argument);
  for (const std::string& name : names) {
    if (FindSchema(name, "", LatestOpset()) != nullptr) continue;
    std::set<std::string> used;
    for (const Node* node : call.model().AllNodes()) used.insert(node->op_type());
    if (used.contains(name)) continue;
    Refuse(Code::kNotFound, "There is no operator ", Quoted(name), ".",
           Suggestion(name, std::vector(used.begin(), used.end())));
  }
  return names;
}

MeasuredRanges GivenRanges(const Call& call) {
  MeasuredRanges ranges;
  if (!call.Has("ranges")) return ranges;
  const Json& given = call.Argument("ranges");
  const auto refuse = [] {
    Refuse(Code::kBadArgument, "'ranges' must map each value's name to [min, max, smallest magnitude].");
  };
  if (!given.is_object()) refuse();
  for (const auto& [name, range] : given.items()) {
    if (!range.is_array() || range.size() < 2 || range.size() > 3) refuse();
    // JSON has no infinity.
    const double low = range[0].is_number() ? range[0].get<double>() : -INFINITY;
    const double high = range[1].is_number() ? range[1].get<double>() : INFINITY;
    const double smallest = range.size() > 2 && range[2].is_number() ? range[2].get<double>() : 0;
    ranges[name] = {std::max(-low, high), smallest, low < 0};
  }
  return ranges;
}

void ReportKept(Call& call, const std::vector<KeptNode>& kept) {
  constexpr size_t kMostNamed = 2;
  std::map<KeepReason, std::vector<const Node*>> by_reason;
  Json rows = Json::array();
  for (const auto& [node, reason] : kept) {
    by_reason[reason].push_back(node);
    Json& row = rows.emplace_back();
    row["name"] = node->name();
    row["opType"] = node->op_type();
    row["output"] = node->output() != nullptr ? node->output()->name() : "";
    row["reason"] = kReasonTexts[static_cast<size_t>(reason)].code;
  }
  call.result()["kept"] = std::move(rows);
  for (const auto& [reason, nodes] : by_reason) {
    std::vector<std::string> named;
    for (size_t i = 0; i < std::min(nodes.size(), kMostNamed); ++i) named.push_back(Describe(*nodes[i]));
    call.Note("Kept ", Counted(nodes.size(), "node"), " in float32 ",
              kReasonTexts[static_cast<size_t>(reason)].sentence, ": ", Join(named),
              nodes.size() > kMostNamed ? Text(" and ", nodes.size() - kMostNamed, " more.") : ".");
  }
}

void RunConvertToFloat16(Call& call) {
  Model& model = call.model();
  RefuseTrainingModel(model);
  const std::vector<Node*> keep = call.GetNodes("keepNodes");
  const Float16Options options{
      OperatorNames(call, "keepOps"), OperatorNames(call, "convertOps"), {keep.begin(), keep.end()}, GivenRanges(call)};
  for (Graph* graph : model.AllGraphs()) SortNodes(*graph);
  const Float16Plan plan = PlanFloat16(model, options);
  const bool halves_ports = call.String("ioType") == "float16";
  if ((!plan.halved.empty() || !plan.stored_halved.empty() || halves_ports) && model.graph().Opset() < 7) {
    Refuse(Code::kUnsupported, "The model needs opset 7 or later: run convertOpset first.");
  }
  const FrozenInputs frozen(model);
  const uint64_t saved_bytes = HalveNodes(plan);
  call.result()["converted"] = plan.halved.size();
  call.result()["savedBytes"] = saved_bytes;
  if (!plan.halved.empty() || saved_bytes > 0) {
    call.Note("Converted ", Counted(plan.halved.size(), "node"), " to float16, saving ", Counted(saved_bytes, "byte"),
              " of weights.");
  }
  ReportKept(call, plan.kept);
  frozen.Report(call);
  if (halves_ports) {
    const std::vector<std::string> left = HalvePorts(model, plan);
    call.Note("Made the inputs and outputs float16.");
    if (!left.empty()) call.Warn("Float16 may not hold ", QuotedList(left), ", so the type there is still float32.");
  }
  const auto calls_function = [&model](const KeptNode& each) { return model.FunctionCalledBy(*each.node) != nullptr; };
  if (const auto caller = std::find_if(plan.kept.begin(), plan.kept.end(), calls_function); caller != plan.kept.end()) {
    call.Warn("Local functions stay in float32, beginning with ", Describe(*caller->node),
              ": run inlineFunctions first to convert them.");
  }
}

const Registration kConvertToFloat16({
    .name = "convertToFloat16",
    .group = "Model",
    .help = "Converts float32 weights and arithmetic to float16, but for what float16 cannot hold.",
    .parameters = {Optional("keepOps", Kind::kStrings, "Further operators to keep in float32."),
                   Optional("keepNodes", Kind::kNodes, "Nodes to keep in float32."),
                   Optional("convertOps", Kind::kStrings, "Sensitive operators to convert all the same."),
                   {.name = "ioType",
                    .kind = Kind::kChoice,
                    .help = "The type of the inputs and outputs that are float32 now.",
                    .fallback = "\"float32\"",
                    .choices = {"float32", "float16"}},
                   {.name = "ranges",
                    .kind = Kind::kJson,
                    .help = "For each value, [min, max, smallest magnitude other than 0], as measured on samples.",
                    .type = "Float16Ranges"}},
    .run = RunConvertToFloat16,
    .result = "Float16Result",
    .details = "Sensitive operators (Softmax, normalizations, sums, Exp, Log, Pow and others) stay in float32, as does "
               "whatever carries a mask, an epsilon, a power, a long sum or a position. The report says which nodes "
               "stay and why. Only samples show activations that grow beyond 65,504 for other reasons.",
});

}  // namespace
}  // namespace onnxsmith
