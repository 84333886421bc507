// Before: the open model. After: its merge with a second one, as an edit that can be undone and recorded in a recipe.
// Refused: whatever merge refuses.
#include "analysis/shapes.h"
#include "compose/merge/merge.h"
#include "graph/tensor_masks.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

void RunJoin(Call& call) {
  RefreshStaleShapes(call.model());
  const std::string position = call.String("position");
  std::vector<Member> members;
  members.push_back({.model = CloneModel(call.model()), .label = "this model"});
  members.push_back({.model = call.GetModel("model"), .label = "the joined model"});
  call.Note("Joined a model of ", Counted(members.back().graph().node_count(), "node"), " ", position, " this one.");
  if (position == "before") std::swap(members.front(), members.back());
  const std::unique_ptr<Model> merged = MergeMembers(call, std::move(members), position == "beside");

  TensorMasks masks(TensorMasks::Mode::kAll);
  onnx::ModelProto proto = ExportModel(*merged, masks.Writer());
  ReplaceModel(call.model(), std::move(proto), masks.Reader());
}

const Registration kJoin({
    .name = "join",
    .group = "Composing",
    .help = "Merges a second model into this one: before it, after it or beside it.",
    .parameters = WithMergeParameters({
        Required("model", Kind::kModel, "The second model."),
        {.name = "position",
         .kind = Kind::kChoice,
         .help = "Where the second model goes.",
         .fallback = "\"after\"",
         .choices = {"after", "before", "beside"}},
    }),
    .run = RunJoin,
    .details =
        "Unconnected inputs of the same name and type become one. Names in the result's interface survive, and "
        "inner names give way in every scope. The older opset is converted to the newer. Connected types that do "
        "not fit are refused.",
});

}  // namespace
}  // namespace onnxsmith
