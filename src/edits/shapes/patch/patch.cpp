#include "edits/shapes/patch/patch.h"

#include <algorithm>

#include "edits/common/listed_initializers.h"
#include "graph/constants.h"
#include "graph/schemas.h"
#include "support/error.h"

namespace onnxsmith::tracing {
namespace {

void SetListInput(Builder& builder, size_t index, const ListPatch& list, const Dims& entries) {
  Node& node = builder.node();
  const auto numbers = ConstantsOf(entries);
  if (list.scalar) {
    const ElementType type = list.type == kUndefined ? kInt64 : list.type;
    return builder.Replace(index, builder.Folded(builder.Typed(builder.Size(entries.front()), kInt64, type)));
  }
  if (numbers && ConstantOf(node.input(index))) {
    SetConstantInput(node, index, Tensor::Int64List(*numbers));
  } else {
    builder.Replace(index, builder.List(entries, node.input(index), list.before, true));
  }
  // The lists of a Slice may be int32, and must all have one type.
  for (size_t other = 1; node.Is("Slice") && other < node.inputs().size(); ++other) {
    const auto tensor = ConstantOf(node.input(other));
    if (tensor && tensor->type() == kInt32) SetConstantInput(node, other, Tensor::Int64List(tensor->Ints()));
  }
}

void RewriteList(Builder& builder, const Patch& patch, size_t index, Report& report) {
  const Variables& sizes = builder.sizes();
  const ListPatch& list = patch.lists.at(index);
  Node& node = builder.node();
  Dims entries = sizes.New(list.after);
  if (node.Is("Reshape") && patch.result_dims && !ConstantsOf(entries)) {
    if (const auto target =
            ConstantTarget(sizes.New(patch.data_dims.value_or(Dims())), sizes.New(*patch.result_dims))) {
      entries = *target;
      if (std::count(entries.begin(), entries.end(), Dim(0)) > 0) node.RemoveAttribute("allowzero");
    }
  }
  if (entries == list.before && !sizes.AnyVaries(list.before)) return;
  const onnx::OpSchema* schema = SchemaOf(node);
  if (schema != nullptr && schema->attributes().contains(list.name)) {
    const auto numbers = ConstantsOf(entries);
    if (!numbers) builder.RefuseOldOpset(Text("its ", list.name, " as an input"));
    const bool single = schema->attributes().at(list.name).type == onnx::AttributeProto::INT;
    node.SetAttribute(single ? IntAttribute(list.name, numbers->front()) : IntsAttribute(list.name, *numbers));
  } else {
    SetListInput(builder, index, list, entries);
  }
  Dims before;
  for (const Dim& entry : list.before) before.push_back(sizes.Old(entry));
  report.notes.push_back(Text("Set the ", list.name, " of ", Describe(node), " to ", DimsText(entries),
                              before.empty() ? "" : Text(" (was ", DimsText(before), ")"), "."));
}

}  // namespace

void ApplyPatches(Model& model, const Variables& sizes, const std::vector<Patch>& patches, Report& report) {
  Builder builder(model, sizes);
  for (const Patch& patch : patches) {
    Node& node = *patch.node;
    const std::string subject = Describe(node);
    const std::vector<Value*> before = node.inputs();
    std::vector<size_t> readers;
    for (const Value* input : before) readers.push_back(input != nullptr ? input->uses().size() : 0);
    builder.MoveTo(node);
    if (node.output() != nullptr) node.output()->MarkStale();
    if (!patch.op_type.empty()) {
      builder.ReplaceOperator(patch.op_type);
      report.notes.push_back(Text("Turned ", subject, " into ", patch.op_type, "."));
    }
    for (const Edit& edit : patch.edits) {
      edit.apply(builder);
      report.notes.push_back(edit.note);
    }
    for (const auto& entry : patch.lists) RewriteList(builder, patch, entry.first, report);
    for (size_t i = 0; i < before.size(); ++i) {
      if (before[i] != nullptr && MayBeFed(*before[i]) && before[i]->uses().size() < readers[i])
        report.built_in.push_back(before[i]);
    }
  }
  builder.Finish();
}

}  // namespace onnxsmith::tracing
