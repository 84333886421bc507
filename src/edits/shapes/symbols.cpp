#include "edits/shapes/symbols.h"

#include <algorithm>
#include <set>

#include "analysis/shapes/declarations.h"

namespace onnxsmith {
namespace {

void ForEachDeclaredDim(onnx::TypeProto& type, const std::function<void(onnx::TensorShapeProto::Dimension&)>& visit) {
  onnx::TypeProto* inner = &type;
  while (inner->has_sequence_type() || inner->has_optional_type() || inner->has_map_type()) {
    if (inner->has_map_type()) {
      if (!inner->map_type().has_value_type()) return;
      inner = inner->mutable_map_type()->mutable_value_type();
    } else {
      if (!inner->sequence_type().has_elem_type() && !inner->optional_type().has_elem_type()) return;
      inner = inner->has_sequence_type() ? inner->mutable_sequence_type()->mutable_elem_type()
                                         : inner->mutable_optional_type()->mutable_elem_type();
    }
  }
  if (!inner->tensor_type().has_shape() && !inner->sparse_tensor_type().has_shape()) return;
  auto* shape = inner->has_tensor_type() ? inner->mutable_tensor_type()->mutable_shape()
                                         : inner->mutable_sparse_tensor_type()->mutable_shape();
  for (auto& dim : *shape->mutable_dim()) visit(dim);
}

struct SymbolList {
  std::vector<std::string> names;
  std::set<std::string> known;

  void AddFrom(onnx::TypeProto type) {
    ForEachDeclaredDim(type, [this](const auto& dim) {
      if (!dim.dim_param().empty() && known.insert(dim.dim_param()).second) names.push_back(dim.dim_param());
    });
  }
};

}  // namespace

std::vector<std::string> InputSymbols(const Graph& graph) {
  SymbolList list;
  for (const Port& port : graph.inputs()) list.AddFrom(port.info->type());
  return list.names;
}

std::vector<std::string> AllSymbols(Model& model) {
  SymbolList list;
  for (Graph* graph : model.AllGraphs()) {
    ChangeDeclarations(*graph, [&list](Value&, Declaration, onnx::TypeProto& type) { list.AddFrom(type); });
  }
  return list.names;
}

void SubstituteSymbols(Model& model, const SymbolValues& values) {
  const auto value_of = [&values](const std::string& name) {
    const auto found = values.find(name);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  };
  const auto substitute = [&](onnx::TensorShapeProto::Dimension& dim) {
    if (dim.dim_param().empty()) return;
    if (const auto whole = value_of(dim.dim_param())) return WriteDim(*whole, dim);
    const Dim expression = ParseDimParam(dim.dim_param());
    if (const Dim replaced = expression.Substitute(value_of); replaced != expression) WriteDim(replaced, dim);
  };
  for (Graph* graph : model.AllGraphs()) {
    ChangeDeclarations(*graph,
                       [&](Value&, Declaration, onnx::TypeProto& type) { ForEachDeclaredDim(type, substitute); });
  }
}

}  // namespace onnxsmith
