#include "edits/simplify/declared_sizes.h"

#include <set>
#include <string>

#include "analysis/basics.h"

namespace onnxsmith::simplify {

size_t AdoptInputSymbols(Graph& main, Shapes& shapes) {
  std::set<std::string> symbols;
  for (const Port& input : main.inputs()) {
    for (const auto& dim : input.info->type().tensor_type().shape().dim()) symbols.insert(dim.dim_param());
  }
  size_t adopted = 0;
  for (size_t index = 0; index < main.outputs().size(); ++index) {
    const Port& port = main.outputs()[index];
    const auto dims = shapes.DimsOf(*port.value);
    if (!dims || std::ssize(*dims) != port.info->type().tensor_type().shape().dim_size()) continue;
    onnx::ValueInfoProto info = *port.info;
    const size_t before = adopted;
    for (size_t axis = 0; axis < dims->size(); ++axis) {
      auto& dim = *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(static_cast<int>(axis));
      const std::string symbol = (*dims)[axis].symbol().value_or("");
      if (symbol.empty() || dim.dim_param().empty() || symbols.contains(dim.dim_param()) || !symbols.contains(symbol))
        continue;
      dim.set_dim_param(symbol);
      ++adopted;
    }
    if (adopted > before) main.SetOutput(index, Port(*port.value, std::move(info)));
  }
  return adopted;
}

void MarkContradictedDeclarations(const Model& model, Shapes& shapes) {
  for (const Graph* graph : model.AllGraphs()) {
    for (Value* value : graph->Values()) {
      const onnx::TypeProto* type = value->is_input() ? nullptr : value->DeclaredType();
      const auto dims = type != nullptr && type->tensor_type().has_shape() ? shapes.DimsOf(*value) : std::nullopt;
      if (!dims) continue;
      const auto& declared = type->tensor_type().shape().dim();
      bool agrees = declared.size() == std::ssize(*dims);
      for (int axis = 0; agrees && axis < declared.size(); ++axis) {
        const auto size = (*dims)[static_cast<size_t>(axis)].constant();
        agrees = !size || !IsFixedSize(declared[axis]) || declared[axis].dim_value() == size;
      }
      if (!agrees) value->MarkStale();
    }
  }
}

}  // namespace onnxsmith::simplify
