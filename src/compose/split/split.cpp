// Before: one model. After: parts that compute the same when run in order; values keep their names, and each part has
// its own copy of the constants that it reads. Refused: a cut whose type or rank is unknown, an empty part.
#include <algorithm>
#include <set>
#include <unordered_set>

#include "compose/region_export.h"
#include "compose/split/balance.h"
#include "compose/split/cut_at.h"
#include "compose/split/follow_plan.h"
#include "graph/tensor_masks.h"
#include "io/save_plan.h"
#include "operation/operation.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

// Decides the parts, and writes the result that a split and its preview share.
class Splitter {
 public:
  explicit Splitter(Call& call) : call_(call) {
    RequireOneWay();
    OpenQuarries();
    if (call.Has("plan")) {
      CutByPlan();
    } else {
      CutIntoStages();
    }
    for (const Part& part : parts_) NoteUntyped(*part.quarry, part.region);
    call.result()["manifest"] = SplitManifest(call.model(), parts_);
  }

  void Preview() {
    Json node_ids = Json::array();
    for (const Part& part : parts_) {
      Json ids = Json::array();
      if (&part.quarry->model == &call_.model()) {
        for (const Node* node : part.region.nodes) ids.push_back(node->id());
      }
      node_ids.push_back(std::move(ids));
    }
    whole().tracer.Sort(untyped_);
    call_.result()["nodeIds"] = std::move(node_ids);
    call_.result()["untyped"] = NamesOfValues(untyped_);
  }

  void Produce() {
    for (size_t index = 0; index < parts_.size(); ++index) {
      ReportProgress("Splitting", static_cast<double>(index), static_cast<double>(parts_.size()));
      const Part& part = parts_[index];
      TensorMasks masks(TensorMasks::Mode::kAll);
      onnx::ModelProto proto =
          ExportRegion(part.quarry->model, part.region, part.quarry->boundary, part.name, masks.Writer());
      std::unique_ptr<Model> model = ImportModel(std::move(proto), masks.Reader());
      if (call_.Has("maxSize")) RequireWithinSize(part, *model);
      call_.Produce(part.file, std::move(model));
    }
    if (call_.model().header().training_info_size() > 0) call_.Warn("The parts have no training information.");
  }

 private:
  Quarry& whole() const { return *quarries_.at(""); }

  uint64_t MaxSize() const { return ParseFileSize(call_.String("maxSize")); }

  // The cuts were chosen by an estimate. With external data a part is at its largest.
  void RequireWithinSize(const Part& part, const Model& model) const {
    uint64_t size = 0;
    for (const PlannedFile& file :
         PlanSave(model, {.form = SaveForm::kExternal, .data_name = "", .model_name = part.file}))
      size += file.size();
    if (size <= MaxSize()) return;
    Refuse(Code::kLimit, Quoted(part.file), " would have ", size, " bytes, more than was estimated. Ask for ",
           size - MaxSize(), " bytes less, or use 'parts'.");
  }

  void RequireOneWay() const {
    int ways = 0;
    for (const char* way : {"at", "parts", "maxSize", "plan"}) ways += call_.Has(way) ? 1 : 0;
    if (ways != 1)
      Refuse(Code::kBadArgument, "Say where to split with exactly one of 'at', 'parts', 'maxSize' and 'plan'.");
    for (const auto& [option, way] : {std::pair("together", "at"), {"by", "parts"}, {"only", "plan"}}) {
      const bool given = call_.Has(option) && call_.Argument(option) != Json(false);
      if (given && !call_.Has(way)) Refuse(Code::kBadArgument, "'", option, "' goes only with '", way, "'.");
    }
    if (call_.Boolean("relay") && call_.Has("plan")) {
      Refuse(Code::kBadArgument, "'relay' does not go with 'plan', which lists each part's outputs itself.");
    }
  }

  void OpenQuarries() {
    std::vector<Model*> models{&call_.model()};
    sources_ = call_.GetModels("sources");
    for (const std::unique_ptr<Model>& source : sources_) models.push_back(source.get());
    const GivenTypes types = ReadGivenTypes(call_, models);
    for (size_t index = 0; index < models.size(); ++index) {
      const std::string name = index == 0 ? "" : call_.Argument("sources")[index - 1]["name"].get<std::string>();
      quarries_.emplace(name, std::make_unique<Quarry>(*models[index], types));
    }
  }

  void CutIntoStages() {
    const Flow flow(call_.model(), whole().tracer);
    const Stages stages = call_.Has("at")      ? StagesAt(flow, call_.GetValues("at"), call_.Boolean("together"))
                          : call_.Has("parts") ? Balanced(flow)
                                               : StagesWithin(flow, MaxSize(), whole().boundary);
    for (Region& region : RegionsOfStages(flow, stages, whole().tracer, call_.Boolean("relay"))) {
      const std::string name = Text("part-", parts_.size() + 1);
      parts_.push_back({name, name + ".onnx", &whole(), std::move(region)});
    }
    if (flow.dead_node_count() > 0) {
      call_.Warn("The parts leave out ", Counted(flow.dead_node_count(), "node"), " on which no output depends.");
    }
  }

  Stages Balanced(const Flow& flow) {
    const int64_t count = call_.Integer("parts");
    if (count < 1) Refuse(Code::kBadArgument, "'parts' must be at least 1, not ", count, ".");
    if (static_cast<uint64_t>(count) > flow.nodes().size()) {
      Refuse(Code::kBadArgument, "The model has only ", Counted(flow.nodes().size(), "node"),
             " to share out, constants aside, so it cannot make ", Counted(count, "part"), ".");
    }
    const Measure measure = call_.Has("by") && call_.String("by") == "cost" ? Measure::kCost : Measure::kWeights;
    Balance balance = BalanceStages(flow, static_cast<size_t>(count), measure, whole().boundary);
    if (balance.better_if_typed) {
      for (const Region& region : RegionsOfStages(flow, *balance.better_if_typed, whole().tracer, false)) {
        NoteUntyped(whole(), region);
      }
      whole().tracer.Sort(untyped_);
    }
    if (!untyped_.empty()) {
      call_.Warn("The parts would be more even if 'types' gave the type and rank of ",
                 QuotedList(NamesOfValues(untyped_)), ".");
    }
    return std::move(balance.stages);
  }

  void CutByPlan() {
    const std::vector<PlannedPart> plan = ReadPlan(call_.Argument("plan"));
    for (const PlannedPart& part : plan) {
      if (quarries_.contains(part.source)) continue;
      Refuse(Code::kNotFound, "Part ", Quoted(part.name), " is cut from ", Quoted(part.source),
             ", which is not among the 'sources'.");
    }
    parts_ = FollowPlan(plan, quarries_);
    if (call_.Has("only")) {
      KeepOnlyNamedParts(call_.Strings("only"));
    } else {
      WarnOfGaps();
    }
  }

  void KeepOnlyNamedParts(const std::vector<std::string>& wanted) {
    if (wanted.empty()) Refuse(Code::kBadArgument, "'only' lists no part.");
    std::vector<std::string> names;
    for (const Part& part : parts_) names.push_back(part.name);
    for (const std::string& name : wanted) {
      if (std::find(names.begin(), names.end(), name) != names.end()) continue;
      Refuse(Code::kNotFound, "The plan has no part ", Quoted(name), ".", Suggestion(name, names));
    }
    std::erase_if(parts_, [&](const Part& part) { return std::count(wanted.begin(), wanted.end(), part.name) == 0; });
    if (parts_.size() == 1) parts_.front().in_chain = true;
  }

  void WarnOfGaps() {
    std::unordered_set<std::string> known;
    for (const Part& part : parts_) {
      if (!part.in_chain) continue;
      for (const Value* input : part.region.inputs) {
        if (input->is_input() || known.contains(input->name())) continue;
        call_.Warn("No part gives ", Quoted(input->name()), ", which part ", Quoted(part.name), " reads.");
      }
      for (const Value* output : part.region.outputs) known.insert(output->name());
    }
    for (const Port& output : call_.model().graph().outputs()) {
      const std::string& name = output.value->name();
      if (!known.contains(name)) call_.Warn("No part gives the model's output ", Quoted(name), ".");
    }
  }

  // Only the model being split can have a trial run.
  void NoteUntyped(Quarry& quarry, const Region& region) {
    if (&quarry != &whole()) return;
    for (Value* value : quarry.boundary.Untyped(region)) untyped_.push_back(value);
  }

  Call& call_;
  std::vector<std::unique_ptr<Model>> sources_;
  Quarries quarries_;
  std::vector<Part> parts_;
  std::vector<Value*> untyped_;
};

std::vector<Parameter> SplitParameters() {
  return {
      Optional("at", Kind::kValues, "End a part at each of these values. Values side by side end the same part."),
      Optional("together", Kind::kBoolean, "Take all values of 'at' as one cut, which gives two parts.", "false"),
      Optional("parts", Kind::kInteger, "Make this many parts of about equal weight, cut where little data crosses."),
      {.name = "by",
       .kind = Kind::kChoice,
       .help = "What 'parts' balances: bytes of weights (the default), or the cost of running.",
       .choices = {"weights", "cost"}},
      {.name = "maxSize",
       .kind = Kind::kString,
       .help = "Make the fewest parts whose files have at most this size, such as 500MB.",
       .type = "number | string"},
      {.name = "plan", .kind = Kind::kAnything, .help = "A split plan, or its text.", .type = "SplitPlan | string"},
      Optional("only", Kind::kStrings, "Make only these parts of the plan."),
      Optional("sources", Kind::kModels, "The other models that the plan names as sources."),
      Optional("relay", Kind::kBoolean, "Pass a value that skips a part through that part.", "false"),
      TypesParameter(),
  };
}

const Registration kSplit({
    .name = "split",
    .kind = OperationKind::kProducer,
    .group = "Composing",
    .help = "Cuts the model into parts that run one after another.",
    .parameters = SplitParameters(),
    .run = [](Call& call) { Splitter(call).Produce(); },
    .details = "Values keep their names, and each part gets its own copy of the constants that it reads. A cut whose "
               "type or rank is unknown is refused.",
});

const Registration kPreviewSplit({
    .name = "previewSplit",
    .kind = OperationKind::kQuery,
    .help = "Says which nodes a split would put in which part.",
    .parameters = SplitParameters(),
    .run = [](Call& call) { Splitter(call).Preview(); },
    .internal = true,
});

const Registration kPlanSources({
    .name = "planSources",
    .kind = OperationKind::kQuery,
    .help = "Lists the source models that a split plan names.",
    .parameters = {Required("plan", Kind::kAnything, "A split plan, or its text.")},
    .run =
        [](Call& call) {
          std::set<std::string> sources;
          for (const PlannedPart& part : ReadPlan(call.Argument("plan"))) sources.insert(part.source);
          sources.erase("");
          call.result()["sources"] = std::vector<std::string>(sources.begin(), sources.end());
        },
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
