#include "analysis/shapes.h"

#include <algorithm>

#include "analysis/shapes/declarations.h"
#include "analysis/shapes/frame.h"

namespace onnxsmith {

Shapes::Shapes(const Model& model, Trust trust) : frame_(std::make_unique<Frame>(model, trust == Trust::kSizes)) {}
Shapes::Shapes(Shapes& caller, const Node& call) : frame_(caller.frame_->EnterCall(call)) {}
Shapes::~Shapes() = default;

onnx::TypeProto Shapes::TypeOf(const Value& value) { return TypeOfFact(frame_->Of(value)); }

ElementType Shapes::ElementTypeOf(const Value& value) { return frame_->Of(value).type; }

std::optional<Dims> Shapes::DimsOf(const Value& value) { return frame_->Of(value).dims; }

std::optional<Shape> Shapes::StaticShapeOf(const Value& value) {
  const auto& dims = frame_->Of(value).dims;
  return dims ? ConstantsOf(*dims) : std::nullopt;
}

std::optional<Dims> Shapes::ContentsOf(const Value& value) {
  const Fact& fact = frame_->Of(value);
  if (!fact.contents || IsFloat(fact.type)) return std::nullopt;
  return std::all_of(fact.contents->begin(), fact.contents->end(), IsTraced) ? fact.contents : std::nullopt;
}

std::string Shapes::ConflictOf(const Node& node) { return frame_->ConflictOf(node); }

void RefreshStaleShapes(Model& model) {
  if (!model.stale_values().empty()) ReviseDeclarations(model, Revision::kStale);
}

}  // namespace onnxsmith
