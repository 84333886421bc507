#include "edits/common/shapes_in_calls.h"

#include "analysis/signature.h"
#include "graph/types.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

// Chains of calls multiply. Past this many, a function is seen without its callers.
constexpr size_t kMostViews = 1024;

void KeepCommonType(onnx::TypeProto& type, const onnx::TypeProto& other) {
  if (!type.has_tensor_type() || ElementTypeOf(type) != ElementTypeOf(other)) {
    if (TypeText(type) != TypeText(other)) type.Clear();
    return;
  }
  onnx::TypeProto::Tensor& tensor = *type.mutable_tensor_type();
  const auto& dims = other.tensor_type().shape().dim();
  if (!other.tensor_type().has_shape() || tensor.shape().dim_size() != dims.size()) return tensor.clear_shape();
  for (int axis = 0; axis < dims.size(); ++axis) {
    auto& dim = *tensor.mutable_shape()->mutable_dim(axis);
    if (dim.SerializeAsString() != dims[axis].SerializeAsString()) dim.Clear();
  }
}

}  // namespace

const std::vector<Shapes*>& ShapesInCalls::ViewsOf(const Graph& graph, int depth) {
  const Graph& root = graph.Root();
  // The plain view stands in while the others are made, so that functions which call themselves end here.
  const auto [entry, is_new] = views_.try_emplace(root.id(), std::vector<Shapes*>{&outside_});
  if (!is_new || !root.is_function() || depth > limits::kSubgraphDepth) return entry->second;
  if (!calls_) {
    calls_.emplace();
    for (const Node* node : model_.AllNodes()) {
      if (const Graph* function = model_.FunctionCalledBy(*node)) calls_->emplace(function->id(), node);
    }
  }
  std::vector<Shapes*> views;
  for (auto [call, end] = calls_->equal_range(root.id()); call != end; ++call) {
    for (Shapes* caller : ViewsOf(call->second->graph(), depth + 1)) {
      if (views.size() == kMostViews) return entry->second;
      views.push_back(inside_.emplace_back(std::make_unique<Shapes>(*caller, *call->second)).get());
    }
  }
  if (!views.empty()) entry->second = std::move(views);
  return entry->second;
}

onnx::TypeProto ShapesInCalls::TypeOf(const Value& value) {
  const std::vector<Shapes*>& views = ViewsOf(value.graph());
  onnx::TypeProto type = views[0]->TypeOf(value);
  for (size_t index = 1; index < views.size(); ++index) KeepCommonType(type, views[index]->TypeOf(value));
  return type;
}

ElementType ShapesInCalls::ElementTypeOf(const Value& value) { return onnxsmith::ElementTypeOf(TypeOf(value)); }

std::optional<Dims> ShapesInCalls::DimsOf(const Value& value) {
  const std::vector<Shapes*>& views = ViewsOf(value.graph());
  std::optional<Dims> dims = views[0]->DimsOf(value);
  for (size_t index = 1; dims && index < views.size(); ++index) {
    const std::optional<Dims> other = views[index]->DimsOf(value);
    if (!other || other->size() != dims->size()) return std::nullopt;
    for (size_t axis = 0; axis < dims->size(); ++axis) {
      if ((*dims)[axis] != (*other)[axis]) (*dims)[axis] = Dim::Unknown();
    }
  }
  return dims;
}

std::optional<Shape> ShapesInCalls::StaticShapeOf(const Value& value) {
  const std::vector<Shapes*>& views = ViewsOf(value.graph());
  std::optional<Shape> shape = views[0]->StaticShapeOf(value);
  for (Shapes* view : views) {
    if (view->StaticShapeOf(value) != shape) return std::nullopt;
  }
  return shape;
}

std::string ShapesInCalls::TypeConflictOf(const Node& node) {
  for (Shapes* view : ViewsOf(node.graph())) {
    std::string conflict = TypeConflict(node, [view](const Value& value) { return view->ElementTypeOf(value); });
    if (!conflict.empty()) return conflict;
  }
  return {};
}

std::string ShapesInCalls::ConflictOf(const Node& node) {
  for (Shapes* view : ViewsOf(node.graph())) {
    if (std::string conflict = view->ConflictOf(node); !conflict.empty()) return conflict;
  }
  return {};
}

}  // namespace onnxsmith
