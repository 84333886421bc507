#include "analysis/shapes/inference.h"

#include <algorithm>
#include <unordered_map>

#include "analysis/basics.h"
#include "analysis/shapes/rules.h"
#include "support/error.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

// An operator's own rule, or else the one that its traits call for.
decltype(ShapeRule::infer) FindShapeRule(const Node& node) {
  static const auto kRules = [] {
    std::unordered_map<std::string_view, const ShapeRule*> rules;
    for (const auto table : {ElementwiseRules(), ReshapingRules(), IndexingRules(), LayerRules(), RuntimeRules()}) {
      for (const ShapeRule& rule : table)
        for (const std::string_view name : Words(rule.operators)) rules[name] = &rule;
    }
    return rules;
  }();
  const auto found = kRules.find(OperatorName(node));
  if (found != kRules.end()) return found->second->infer;
  if (HasTrait(node, trait::kBroadcasts)) return InferArithmetic;
  if (HasTrait(node, trait::kReduces)) return InferReduce;
  if (HasTrait(node, trait::kProduct)) return InferProduct;
  if (HasTrait(node, trait::kConvolves) && HasTrait(node, trait::kSlides)) return InferConv;
  if (HasTrait(node, trait::kRecurrent)) return InferRecurrent;
  return HasTrait(node, trait::kKeepsShape) && !HasTrait(node, trait::kRetypes) && node.outputs().size() == 1
             ? InferSameShape
             : nullptr;
}

// Whether the run-time arithmetic of this type gives what ours gave.
bool FitsElementType(const Dim& element, ElementType type) {
  if (type == kInt64 || type == kBool) return true;
  const auto number = element.constant();
  if (type == kFloat32 || type == kFloat64) return !number || (*number <= (1 << 24) && *number >= -(1 << 24));
  if (!IsInteger(type)) return false;
  if (!number) return type == kInt32;
  const int bits = std::min(TraitsOf(type).bits, 62);
  if (TraitsOf(type).kind == ElementClass::kUnsigned) return *number >= 0 && *number < (int64_t{1} << bits);
  return *number >= -(int64_t{1} << (bits - 1)) && *number < (int64_t{1} << (bits - 1));
}

// Keeps the promises that Fact makes, whatever a malformed node led a rule to.
void TidyResult(Fact& fact, std::string& conflict) {
  if (fact.dims && fact.dims->size() > limits::kRank) fact.dims.reset();
  for (size_t axis = 0; fact.dims && axis < fact.dims->size(); ++axis) {
    Dim& dim = (*fact.dims)[axis];
    dim = dim.AtLeast(0);
    if (dim.constant().value_or(0) >= 0) continue;
    if (conflict.empty()) conflict = Text("axis ", axis, " of its result would have size ", dim.ToString());
    dim = Dim::Unknown();
  }
  if (!fact.contents) return;
  const auto fits = [&fact](const Dim& element) { return FitsElementType(element, fact.type); };
  if (TracedCount(fact.dims) != fact.contents->size() ||
      !std::all_of(fact.contents->begin(), fact.contents->end(), fits)) {
    fact.contents.reset();
  }
}

}  // namespace

Inference::Inference(const Node& node, std::vector<const Fact*> inputs, const AttributeBindings* bindings)
    : Operands(node), inputs_(std::move(inputs)), bindings_(bindings) {}

void Inference::Run() {
  outputs.assign(node().outputs().size(), Fact());
  requirements.clear();
  conflict.clear();
  if (OperatorOf(node()) == nullptr || (bindings_ == nullptr && node().HasAttributeReference())) return;
  try {
    if (const auto infer = FindShapeRule(node())) {
      for (Fact& output : outputs) output.type = HasTrait(node(), trait::kGivesBool) ? kBool : In(0).type;
      infer(*this);
    } else {
      InferWithOnnx(*this);
    }
  } catch (const Error& error) {
    if (error.code() != Code::kShapeMismatch) throw;
    conflict = error.what();
    for (Fact& output : outputs) output = Fact{.type = output.type};
  }
  for (Fact& output : outputs) TidyResult(output, conflict);
}

const Fact& Inference::In(size_t index) const {
  static const Fact kNothing;
  return index < inputs_.size() && inputs_[index] != nullptr ? *inputs_[index] : kNothing;
}

const Dims* Inference::DimsIn(size_t index, size_t rank) const {
  const Dims* dims = DimsIn(index);
  if (dims != nullptr && dims->size() < rank) {
    Refuse(Code::kShapeMismatch, "input ", index, " has rank ", dims->size(), " and needs at least ", rank);
  }
  return dims;
}

const Attribute* Inference::FindAttribute(std::string_view name) const {
  const Attribute* attribute = node().attribute(name);
  if (attribute == nullptr || !attribute->is_reference()) return attribute;
  if (bindings_ == nullptr) return nullptr;
  const auto bound = bindings_->find(attribute->proto.ref_attr_name());
  return bound == bindings_->end() ? nullptr : bound->second;
}

bool Inference::Has(size_t index) const {
  return (index < inputs_.size() && inputs_[index] != nullptr) || overrides_.contains(index);
}

std::optional<Tensor> Inference::ConstantAt(size_t index) const {
  const std::optional<Tensor>& constant = In(index).constant;
  return constant && constant->readable() && !overrides_.contains(index) ? constant : std::nullopt;
}

std::optional<Dims> Inference::ListAt(size_t index) const {
  if (const auto given = overrides_.find(index); given != overrides_.end()) return given->second;
  if (In(index).contents) return In(index).contents;
  // The sizes of a Split may be too many for contents.
  if (auto constant = Operands::ListAt(index)) return constant;
  const auto count = TracedCount(In(index).dims);
  if (!count) return std::nullopt;
  Dims elements(*count);
  std::generate(elements.begin(), elements.end(), Dim::UnknownNumber);
  return elements;
}

bool Inference::Expect(bool condition, std::string_view otherwise) const {
  ExpectThat(condition, otherwise);
  return true;
}

std::optional<std::vector<size_t>> Inference::Ranks() const {
  std::vector<size_t> ranks;
  for (size_t i = 0; i < input_count(); ++i) {
    if (DimsIn(i) == nullptr) return std::nullopt;
    ranks.push_back(DimsIn(i)->size());
  }
  return ranks;
}

void Inference::Require(Requirement requirement) {
  if (requirement.left.constant() && requirement.right.constant() && conflict.empty()) {
    conflict = Text("sizes ", requirement.left.ToString(), " and ", requirement.right.ToString(), " must be equal");
  }
  requirements.push_back(std::move(requirement));
}

Dim Inference::Unify(const Dim& left, const Dim& right) {
  if (left == right) return left;
  Require({left, right});
  if (left.constant()) return left;
  const bool simpler = right.symbol() && !left.symbol();
  return right.constant() || simpler || (right.is_expressible() && !left.is_expressible()) ? right : left;
}

Dims Inference::BroadcastDims(const Dims& left, const Dims& right) {
  Dims result(std::max(left.size(), right.size()), 1);
  std::copy_backward(left.begin(), left.end(), result.end());
  for (size_t i = 0; i < right.size(); ++i) {
    Dim& dim = result[result.size() - right.size() + i];
    if (dim == right[i]) continue;
    if (dim != 1 && right[i] != 1) Require({dim, right[i], true});
    dim = Broadcast(dim, right[i]);
  }
  return result;
}

size_t NormalAxis(int64_t axis, size_t rank) {
  const std::optional<size_t> index = AxisWithin(axis, rank);
  if (!index) Refuse(Code::kShapeMismatch, "there is no axis ", axis, " at rank ", rank);
  return *index;
}

void ExpectThat(bool condition, std::string_view otherwise) {
  if (!condition) Refuse(Code::kShapeMismatch, otherwise);
}

Dims UnknownDims(size_t rank) {
  Dims dims(rank);
  std::generate(dims.begin(), dims.end(), Dim::Unknown);
  return dims;
}

void FillContents(Fact& result, const std::function<Dim(const Shape&)>& element) {
  const auto count = TracedCount(result.dims);
  const auto shape = result.dims && count ? ConstantsOf(*result.dims) : std::nullopt;
  if (!count || !shape) return;
  Dims contents;
  Shape position(shape->size(), 0);
  while (contents.size() < *count) {
    contents.push_back(element(position));
    for (size_t axis = position.size(); axis-- > 0;) {
      if (++position[axis] != (*shape)[axis]) break;
      position[axis] = 0;
    }
  }
  result.contents = std::move(contents);
}

Dim ElementAt(const Fact& fact, const Shape& position) {
  if (!fact.contents || !fact.dims || fact.dims->size() > position.size()) return Dim::UnknownNumber();
  int64_t flat = 0;
  const size_t skipped = position.size() - fact.dims->size();
  for (size_t axis = 0; axis < fact.dims->size(); ++axis) {
    const int64_t size = (*fact.dims)[axis].constant().value_or(0);
    const int64_t index = size == 1 ? 0 : position[skipped + axis];
    if (index < 0 || index >= size) return Dim::UnknownNumber();
    flat = flat * size + index;
  }
  return (*fact.contents)[static_cast<size_t>(flat)];
}

Dim AsSize(const Dim& element) { return element.constant() || element.HasFormOfSize() ? element : Dim::Unknown(); }

}  // namespace onnxsmith
