// The queries `info` and `infoMarkdown`: the same facts as an object and as tables.
#include "operation/operation.h"
#include "report/model_info.h"

namespace onnxsmith {
namespace {

std::vector<Parameter> InfoParameters() {
  return {
      Optional("statistics", Kind::kBoolean, "Read the weights for their minimum, mean and maximum.", "true"),
      Optional("costs", Kind::kBoolean, "Count multiply-accumulates and activation sizes.", "true"),
      Optional("perNode", Kind::kBoolean, "List the costs of each node too.", "false"),
      Optional("symbols", Kind::kDimMap,
               "The sizes at which costs are counted; a symbol that is left out counts as 1."),
  };
}

Json InfoFor(const Call& call) {
  InfoOptions options;
  options.statistics = call.Boolean("statistics");
  options.per_node = call.Boolean("perNode");
  options.costs = call.Boolean("costs") || options.per_node;
  if (call.Has("symbols")) {
    for (const auto& [symbol, size] : call.Argument("symbols").items()) {
      if (!size.is_number_integer() || size.get<int64_t>() < 0) {
        Refuse(Code::kBadValue, "Costs need a size for ", Quoted(symbol), ", not ", Printable(DumpJson(size)), ".");
      }
      options.symbols[symbol] = size.get<int64_t>();
    }
  }
  return DescribeModel(call.model(), options);
}

const Registration kInfo({
    .name = "info",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Describes the model: its inputs, outputs, weights, operators, costs and problems.",
    .parameters = InfoParameters(),
    .run = [](Call& call) { call.result() = InfoFor(call); },
    .result = "ModelInfo",
    .details = "Only the statistics read weights. Parameters are the elements of initializers and Constant nodes in "
               "every scope.",
});

const Registration kInfoMarkdown({
    .name = "infoMarkdown",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Describes the model in Markdown tables: OnnxSharp's, then the rest of info.",
    .parameters = InfoParameters(),
    .run = [](Call& call) { call.result()["text"] = InfoMarkdown(call.model(), InfoFor(call)); },
    .result = "InfoMarkdown",
});

}  // namespace
}  // namespace onnxsmith
