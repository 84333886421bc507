#include "report/targets/target_report.h"

#include "analysis/targets/fit.h"
#include "analysis/targets/sheet.h"
#include "edits/common/target_parameters.h"
#include "edits/lower/lowerer.h"

namespace onnxsmith {
namespace {

std::string SummaryOf(const TargetFit& fit, size_t unsupported, const TargetSheet* sheet) {
  std::string text = Text(sheet != nullptr ? sheet->title : "The listed operators", ": ");
  size_t faulty = 0;
  for (const auto& [objection, nodes] : fit.causes) faulty += objection.code == kTargetFault ? nodes.size() : 0;
  if (fit.causes.empty()) {
    text += "every node runs.";
  } else if (fit.causes[0].nodes.empty() || (sheet != nullptr && !sheet->falls_back)) {
    text += Text("the model will not load",
                 unsupported > 0 ? Text(", and ", Counted(unsupported, "node"), " cannot run") : "", ".");
  } else if (faulty > 0) {
    text += Text(Counted(faulty, "node"), " will fail or give wrong results",
                 unsupported > faulty ? Text(", and ", unsupported - faulty, " more will run on the CPU") : "", ".");
  } else {
    text += Text(Counted(unsupported, "node"), sheet != nullptr ? " will run on the CPU" : " cannot run",
                 ", and the rest falls into ", Counted(fit.partitions, "partition"), ".");
  }
  if (sheet != nullptr && !sheet->tried) text += " This follows its documents and sources, and was never run.";
  return text;
}

}  // namespace

void ReportTargetFit(Call& call, Shapes& shapes, std::vector<Problem>& problems) {
  const Target target = *TargetOf(call);
  TargetFit fit = FitOf(call.model(), shapes, target);
  Json causes = Json::array();
  size_t unsupported = 0;
  lower::Lowerer lowerer(call.model(), nullptr, false);
  for (auto& [objection, nodes] : fit.causes) {
    if (objection.fix == Json::object({{"op", "lower"}}) && !lowerer.HasWayFor(*nodes[0])) objection.fix = nullptr;
    for (const char* name : {"target", "allowOps", "allow"}) {
      if (objection.fix.is_object() && objection.fix["op"] == "lower" && call.Has(name))
        objection.fix[name] = call.Argument(name);
    }
    Json& cause = causes.emplace_back(Json::object({{"code", objection.code}, {"reason", objection.reason}}));
    cause["nodeIds"] = Json::array();
    for (const Node* node : nodes) cause["nodeIds"].push_back(node->id());
    if (!objection.fix.is_null()) cause["fix"] = objection.fix;
    unsupported += nodes.size();
  }
  for (Problem& problem : ProblemsOf(fit)) problems.push_back(std::move(problem));
  for (std::string& sentence : fit.causes.empty() ? std::vector<std::string>() : target.listed().Misspellings())
    problems.push_back({.severity = Severity::kWarning, .code = "MISSPELT_OPERATOR", .message = std::move(sentence)});
  Json& report = call.result()["target"] = Json::object();
  if (const TargetSheet* sheet = target.sheet())
    report = Json::object({{"title", sheet->title}, {"source", sheet->source}, {"tried", sheet->tried}});
  report["unsupportedCount"] = unsupported;
  report["partitions"] = fit.partitions;
  report["causes"] = std::move(causes);
  report["summary"] = SummaryOf(fit, unsupported, target.sheet());
}

}  // namespace onnxsmith
