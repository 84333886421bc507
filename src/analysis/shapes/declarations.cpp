#include "analysis/shapes/declarations.h"

#include <algorithm>

#include "analysis/shapes/frame.h"

namespace onnxsmith {
namespace {

bool IsUnset(const onnx::TypeProto& type) { return type.value_case() == onnx::TypeProto::VALUE_NOT_SET; }

void ReviseShape(onnx::TypeProto::Tensor& tensor, const Fact& fact, bool needs_rank, Revision revision) {
  if (!fact.dims) {
    if (!fact.stale || !tensor.has_shape()) return;
    for (auto& dim : *tensor.mutable_shape()->mutable_dim()) dim.clear_value();
    if (!needs_rank) tensor.clear_shape();
    return;
  }
  auto& dims = *tensor.mutable_shape()->mutable_dim();
  if (static_cast<size_t>(dims.size()) != fact.dims->size()) {
    dims.Clear();
    for (size_t axis = 0; axis < fact.dims->size(); ++axis) dims.Add();
  }
  for (int axis = 0; axis < dims.size(); ++axis) {
    const Dim& dim = (*fact.dims)[axis];
    const bool named = !dims[axis].dim_param().empty() && !(revision == Revision::kAdoptInputSymbols && dim.symbol());
    if (fact.stale || dim.constant() || (dim.is_expressible() && !named)) WriteDim(dim, dims[axis]);
  }
}

// A symbol that no input has only names a size, and stays true of whatever that size has become.
void KeepOwnSymbols(const std::set<std::string>& input_symbols, const onnx::TypeProto& declared, Fact& fact) {
  const auto& dims = declared.tensor_type().shape().dim();
  if (!fact.dims || fact.dims->size() != static_cast<size_t>(dims.size())) return;
  for (int axis = 0; axis < dims.size(); ++axis) {
    const std::string& name = dims[axis].dim_param();
    if (name.empty() || (*fact.dims)[axis].is_expressible()) continue;
    if (!input_symbols.contains(name)) (*fact.dims)[axis] = Dim::Symbol(name);
  }
}

// Denotations stay. A model's outputs must have a rank, so `needs_rank` keeps a stale one that cannot be inferred.
onnx::TypeProto RevisedType(const onnx::TypeProto& declared, const Fact& fact, bool needs_rank, Revision revision) {
  // A ZipMap's result has no sizes to go stale.
  const bool lists_maps = declared.sequence_type().elem_type().has_map_type();
  if (fact.container && lists_maps && fact.container->sequence_type().elem_type().has_map_type()) return declared;
  if (fact.container) return fact.stale || IsUnset(declared) ? *fact.container : declared;
  if (fact.type == kUndefined && !declared.has_tensor_type()) return declared;
  if (declared.has_sparse_tensor_type()) return declared;
  onnx::TypeProto type = declared;
  if (fact.type != kUndefined) type.mutable_tensor_type()->set_elem_type(fact.type);
  ReviseShape(*type.mutable_tensor_type(), fact, needs_rank, revision);
  return type;
}

}  // namespace

size_t ChangeDeclarations(Graph& graph, const std::function<void(Value&, Declaration, onnx::TypeProto&)>& change) {
  size_t count = 0;
  const auto changed = [&](Value& value, Declaration kind, const onnx::ValueInfoProto& info) {
    std::optional<onnx::ValueInfoProto> copy = info;
    change(value, kind, *copy->mutable_type());
    if (copy->type().SerializeAsString() == info.type().SerializeAsString()) return decltype(copy)();
    ++count;
    return copy;
  };
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Port port = graph.inputs()[i];
    if (graph.is_function()) continue;
    if (auto info = changed(*port.value, Declaration::kInput, *port.info)) graph.SetInput(i, Port(*port.value, *info));
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const Port port = graph.outputs()[i];
    if (graph.is_function()) continue;
    if (auto info = changed(*port.value, Declaration::kOutput, *port.info))
      graph.SetOutput(i, Port(*port.value, *info));
  }
  for (Value* value : graph.Values()) {
    if (value->recorded_info() == nullptr) continue;
    if (auto info = changed(*value, Declaration::kValueInfo, *value->recorded_info())) {
      value->SetRecordedInfo(IsUnset(info->type()) ? std::nullopt : std::move(info));
    }
  }
  return count;
}

std::set<const Graph*> ImpossibleBranches(const Model& model) {
  Frame frame(model);
  std::set<const Graph*> impossible;
  for (const Graph* graph : model.AllGraphs()) {
    const Node* owner = graph->owner();
    if (owner == nullptr) continue;
    bool fails = impossible.contains(graph->parent());
    if (!fails && owner->Is("If") && owner->input(0) != nullptr) {
      const auto& condition = frame.Of(*owner->input(0)).contents;
      const Attribute* skipped = owner->attribute(condition == Dims{1}   ? "else_branch"
                                                  : condition == Dims{0} ? "then_branch"
                                                                         : "");
      fails = skipped != nullptr && !skipped->graphs.empty() && skipped->graphs.front() == graph;
      for (const Node* node = graph->first_node(); node != nullptr && !fails; node = node->next())
        fails = !frame.ConflictOf(*node).empty();
    }
    if (fails) impossible.insert(graph);
  }
  return impossible;
}

DisputedSizes::DisputedSizes(const Model& model) {
  const std::vector<Node*> nodes = model.AllNodes();
  if (std::none_of(nodes.begin(), nodes.end(), [](const Node* node) { return OnnxMayAddWindow(*node); })) return;
  as_onnx_ = std::make_unique<Frame>(model, false);
  as_onnx_->PoolAsOnnxDoes();
}

DisputedSizes::~DisputedSizes() = default;

void DisputedSizes::Blank(const Value& value, onnx::TypeProto& type, const onnx::TypeProto* before) {
  if (as_onnx_ == nullptr || !type.tensor_type().has_shape()) return;
  const std::optional<Dims>& theirs = as_onnx_->Of(value).dims;
  auto& dims = *type.mutable_tensor_type()->mutable_shape()->mutable_dim();
  for (int axis = 0; theirs && theirs->size() == static_cast<size_t>(dims.size()) && axis < dims.size(); ++axis) {
    const std::optional<int64_t> size = (*theirs)[axis].constant();
    if (!size || !dims[axis].has_dim_value() || dims[axis].dim_value() == *size) continue;
    dims[axis].clear_value();
    if (before != nullptr && before->tensor_type().shape().dim_size() == dims.size())
      dims[axis] = before->tensor_type().shape().dim(axis);
    if (dims[axis].has_dim_value() && dims[axis].dim_value() != *size) dims[axis].clear_value();
  }
}

size_t ReviseDeclarations(Model& model, Revision revision) {
  const std::set<const Graph*> impossible = ImpossibleBranches(model);
  std::set<std::string> input_symbols;
  for (const Port& input : model.graph().inputs()) {
    for (const auto& dim : input.info->type().tensor_type().shape().dim()) input_symbols.insert(dim.dim_param());
  }
  Frame frame(model);
  DisputedSizes disputed(model);
  size_t count = 0;
  for (Graph* graph : model.AllGraphs()) {
    count += ChangeDeclarations(*graph, [&](Value& value, Declaration kind, onnx::TypeProto& type) {
      // The inputs of the model, and of a custom operator's subgraph, are where facts start.
      const Node* owner = graph->owner();
      if (kind == Declaration::kInput && (owner == nullptr || !IsDefaultDomain(owner->domain()))) return;
      Fact fact = frame.Of(value);
      if (impossible.contains(graph)) fact.dims.reset();
      if (revision == Revision::kStale && (!fact.stale || (IsUnset(type) && !graph->is_main()))) return;
      if (kind == Declaration::kValueInfo && fact.stale && fact.type == kUndefined && !fact.container)
        return type.Clear();
      const bool in_interface = kind == Declaration::kOutput && graph->is_main();
      if (in_interface) KeepOwnSymbols(input_symbols, type, fact);
      onnx::TypeProto revised = RevisedType(type, fact, in_interface, revision);
      disputed.Blank(value, revised, fact.stale ? nullptr : &type);
      type = std::move(revised);
    });
  }
  if (!model.stale_values().empty()) model.ClearStaleValues();
  return count;
}

}  // namespace onnxsmith
