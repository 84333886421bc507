// Before: initializers of equal type, shape and bytes, in one scope or in a scope and one that it encloses.
// After: their readers share the first. With `transposed`, a matrix whose transpose is stored too becomes a Transpose
// of that. Those that are outputs, that an annotation names or that the user may override stay. Refused: entries of one
// name that differ, and a model with training information, whose equal weights may come to differ.

#include <array>

#include "edits/common/listed_initializers.h"
#include "edits/common/node_builder.h"
#include "edits/common/unused.h"
#include "edits/simplify/constant_pool.h"
#include "edits/simplify/transposed_twins.h"
#include "graph/constants.h"
#include "operation/operation.h"
#include "support/progress.h"
#include "tensor/compare.h"

namespace onnxsmith {
namespace {

// Runtimes disagree on which of them counts.
void RefuseDifferentEntriesOfOneName(const Graph& graph) {
  std::map<std::string_view, const Value*> first_entries;
  for (const Value* value : graph.Initializers()) {
    const auto [entry, is_new] = first_entries.insert({value->name(), value});
    if (is_new) continue;
    const auto first = ConstantOf(entry->second);
    const auto repeat = ConstantOf(value);
    if (first && repeat && HaveSameContent(*first, *repeat)) continue;
    Refuse(Code::kAmbiguous, "Initializers named ", Quoted(value->name()), " in ", Describe(graph),
           " hold different data.");
  }
}

struct DedupeResult {
  size_t removed = 0;
  uint64_t bytes = 0;
  std::vector<std::string> transposed;
  std::vector<std::string> unlisted;
};

DedupeResult DedupeInitializers(Model& model, bool transposed) {
  DedupeResult result;
  ConstantPool pool;
  std::vector<bool> overridable(model.value_id_limit());
  for (const Value* value : OverridableInitializers(model)) overridable[value->id()] = true;
  std::vector<bool> listed(model.value_id_limit());
  for (const Port& input : model.graph().inputs()) listed[input.value->id()] = model.ir_version() >= 4;
  // To feed one of these would now change what the others' readers see too.
  std::vector<bool> shared(model.value_id_limit());
  const UnlistedInitializers unlisted(model.graph());
  const auto replace = [&](Value& value, const Value& kept, Value& replacement) {
    ++result.removed;
    if (const auto tensor = ConstantOf(&value)) result.bytes += tensor->byte_size();
    for (const Value* merged : std::array<const Value*, 2>{&kept, &value}) {
      if (listed[merged->id()] && !shared[merged->id()]) result.unlisted.push_back(merged->name());
      shared[merged->id()] = true;
    }
    value.RedirectUses(replacement);
    RemoveConstant(value);
  };
  std::vector<Value*> distinct;
  for (const Graph* graph : model.AllGraphs()) {
    const auto annotated = AnnotationParameters(*graph);
    const std::vector<Value*> initializers = graph->Initializers();
    for (size_t i = 0; i < initializers.size(); ++i) {
      if (i % 256 == 255)
        ReportProgress("Comparing weights", static_cast<double>(i), static_cast<double>(initializers.size()));
      Value& value = *initializers[i];
      if (overridable[value.id()]) continue;
      Value* first = pool.Intern(value);
      if (value.is_output() || annotated.contains(value.name())) continue;
      if (first != nullptr) {
        replace(value, *first, *first);
      } else if (transposed && value.is_read() && (graph->is_main() || !value.is_input())) {
        distinct.push_back(&value);
      }
    }
  }
  for (const auto& [kept, dropped] : FindTransposedTwins(distinct)) {
    result.transposed.push_back(Text(Quoted(dropped->name()), " is now a Transpose of ", Quoted(kept->name()), "."));
    NodeBuilder builder(dropped->graph(), dropped->graph().first_node(), dropped->name());
    replace(*dropped, *kept, builder.Transpose(*kept, {1, 0}));
  }
  shared.resize(model.value_id_limit());
  unlisted.Relist(shared);
  return result;
}

void RunDedupeInitializers(Call& call) {
  RefuseTrainingModel(call.model());
  for (const Graph* graph : call.model().AllGraphs()) RefuseDifferentEntriesOfOneName(*graph);
  const DedupeResult result = DedupeInitializers(call.model(), call.Boolean("transposed"));
  if (result.removed == 0) return;
  call.Note("Removed ", Counted(result.removed, "duplicate initializer"), " (", Counted(result.bytes, "byte"), ").");
  for (const std::string& change : result.transposed) call.Note(change);
  if (!result.unlisted.empty())
    call.Warn("These were also inputs, and can no longer be fed: ", QuotedList(result.unlisted), ".");
}

const Registration kDedupeInitializers({
    .name = "dedupeInitializers",
    .group = "Simplifying",
    .help = "Merges initializers of equal type, shape and bytes.",
    .parameters = {Optional("transposed", Kind::kBoolean,
                            "Also store a matrix and its transpose once, as a tied embedding table is.", "false")},
    .run = RunDedupeInitializers,
    .details =
        "The first of each set stays, and repeated entries of one name become one. A weight is read in full only "
        "if a sample of it matches another's.",
});

}  // namespace

}  // namespace onnxsmith
