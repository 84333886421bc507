// Before: Gather(table, Add(ArgMax(x), 1)) in int64. After: the ArgMax is cast, and the rest is int32.
// A value fits if a bound on its magnitude follows from constants, narrower types and fixed sizes.
#include "edits/lower/narrow_integers.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analysis/shapes.h"
#include "analysis/signature.h"
#include "edits/common/listed_initializers.h"
#include "edits/common/node_builder.h"
#include "edits/common/wiring.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "operators/traits.h"
#include "tensor/transforms.h"

namespace onnxsmith::lower {
namespace {

constexpr double kUnbounded = INFINITY;
// Only a value that was int32 has this bound, by its lowest number. It may be moved and compared, but not negated.
constexpr double kAnyInt32 = -static_cast<double>(INT32_MIN);

double BoundOfTensor(const Tensor& tensor) {
  constexpr uint64_t kPiece = 65536;
  if (!tensor.readable()) return kUnbounded;
  double bound = 0;
  for (uint64_t first = 0; first < tensor.element_count() && bound <= INT32_MAX; first += kPiece) {
    for (const double number : tensor.Doubles(first, std::min(kPiece, tensor.element_count() - first)))
      bound = std::max(bound, std::abs(number));
  }
  return bound <= INT32_MAX ? bound : kUnbounded;
}

class Narrowing {
 public:
  explicit Narrowing(Model& model) : shapes_(model, Shapes::Trust::kElementTypes) {}

  size_t Run(const std::vector<Node*>& nodes) {
    // Types are asked for before any node changes.
    for (const Node* node : nodes) shapes_.ConflictOf(*node);
    size_t count = 0;
    for (Node* node : nodes) {
      const Operator* row = OperatorOf(*node);
      if (row == nullptr || KnownSchemaOf(*node) == nullptr || node->HasAttributeReference()) continue;
      if (node->input(0) == nullptr || node->output() == nullptr) continue;
      NoteIndices(*node);
      const bool narrowed_indices = row->family == Family::kIndexing && NarrowInputs(*node, SlotsOf(*node, "Tind"));
      if ((node->Is("Cast") ? NarrowCast(*node) : NarrowData(*node)) || narrowed_indices) ++count;
    }
    RemoveIfUnread(std::move(spent_));
    return count;
  }

 private:
  bool IsWide(const Value* value) { return value != nullptr && shapes_.ElementTypeOf(*value) == kInt64; }

  double BoundOf(const Value& value) {
    const auto [entry, is_new] = bounds_.try_emplace(&value, kUnbounded);
    if (const auto constant = is_new && !MayBeFed(value) ? ConstantOf(&value) : std::nullopt)
      entry->second = BoundOfTensor(*constant);
    return entry->second;
  }

  double CountOf(const Value& value) {
    const std::optional<Shape> shape = shapes_.StaticShapeOf(value);
    return shape ? static_cast<double>(ElementCount(*shape)) : kUnbounded;
  }

  // These give places in their input, and only in int64.
  void NoteIndices(const Node& node) {
    const bool searches = HasTrait(node, trait::kGivesPlaces);
    if (!searches && !node.Is("NonZero")) return;
    const auto length = DimAt(shapes_.DimsOf(*node.input(0)), node.Int("axis", OperatorOf(node)->axis));
    const double bound =
        searches && length && length->constant() ? static_cast<double>(*length->constant()) : CountOf(*node.input(0));
    if (bound <= INT32_MAX) bounds_[node.outputs().back()] = bound;
  }

  // The inputs under that type constraint, if they are int64 and may be int32.
  std::vector<size_t> SlotsOf(const Node& node, const std::string& constraint) {
    std::vector<size_t> slots;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      const FormalParameter* formal = FormalAt(SchemaOf(node)->inputs(), index);
      if (node.input(index) == nullptr || formal == nullptr || formal->GetTypeStr() != constraint) continue;
      if (!IsWide(node.input(index)) || !AllowsType(*formal, kInt32)) return {};
      slots.push_back(index);
    }
    return slots;
  }

  // Of the result, or for a comparison of its inputs.
  double BoundOfResult(const Node& node, const std::vector<size_t>& slots) {
    const std::string_view name = OperatorName(node);
    const double first = BoundOf(*node.input(slots.front()));
    const double last = BoundOf(*node.input(slots.back()));
    double largest = 0;
    for (const size_t slot : slots) largest = std::max(largest, BoundOf(*node.input(slot)));
    // ONNX Runtime has no Trilu for int32.
    const bool moves =
        HasTrait(node, trait::kMoves) && node.outputs().size() < 3 && name != "Trilu" && name != "Unique";
    if (moves || name == "Split" || HasTrait(node, trait::kGivesBool)) return largest;
    if (name == "Where" || name == "Min" || name == "Max" || name == "Clip") return largest;
    double bound = kUnbounded;
    if (name == "Add" || name == "Sub") bound = first + last;
    if (name == "Mul") bound = first * last;
    if (name == "Neg" || name == "Abs" || name == "Div" || name == "Mod") bound = largest;
    if (name == "CumSum" || name == "ReduceSum") bound = first * CountOf(*node.input(0));
    // Its length is worked out from the difference of two inputs.
    if (name == "Range") bound = 2 * largest;
    return bound <= INT32_MAX ? bound : kUnbounded;
  }

  Value& TwinOf(Value& value) {
    Value*& twin = twins_[&value];
    if (twin != nullptr) return *twin;
    Node* producer = value.producer();
    NodeBuilder builder(value.graph(), producer != nullptr ? producer->next() : value.graph().first_node(),
                        value.name());
    const std::optional<Tensor> constant = ConstantOf(&value);
    return *(twin =
                 constant ? &builder.Constant("int32", CastTensor(*constant, kInt32)) : &builder.Cast(value, kInt32));
  }

  bool NarrowInputs(Node& node, const std::vector<size_t>& slots) {
    if (slots.empty() ||
        std::ranges::any_of(slots, [&](size_t slot) { return BoundOf(*node.input(slot)) > kAnyInt32; }))
      return false;
    for (const size_t slot : slots) {
      spent_.push_back(node.input(slot));
      node.SetInput(slot, &TwinOf(*node.input(slot)));
    }
    return true;
  }

  // The node makes a twin, and a Cast the old value for as long as something reads that.
  void NarrowOutput(Node& node, size_t index, double bound) {
    Value& wide = *node.output(index);
    Value& twin = node.graph().NewValue(wide.name() + "_int32");
    node.SetOutput(index, &twin);
    HandOver(NodeBuilder(node.graph(), node.next(), StemOf(node)).Cast(twin, kInt64), wide);
    twins_[&wide] = &twin;
    bounds_[&wide] = bound;
    spent_.push_back(&wide);
  }

  bool NarrowData(Node& node) {
    const onnx::OpSchema& schema = *SchemaOf(node);
    const std::string& constraint =
        (HasTrait(node, trait::kGivesBool) ? schema.inputs() : schema.outputs())[0].GetTypeStr();
    const std::vector<size_t> slots = SlotsOf(node, constraint);
    const double bound = slots.empty() ? kUnbounded : BoundOfResult(node, slots);
    if (bound > kAnyInt32 || !NarrowInputs(node, slots)) return false;
    for (size_t index = 0; index < node.outputs().size(); ++index) {
      const FormalParameter* formal = FormalAt(schema.outputs(), index);
      if (node.output(index) != nullptr && formal != nullptr && formal->GetTypeStr() == constraint)
        NarrowOutput(node, index, bound);
    }
    return true;
  }

  bool NarrowCast(Node& cast) {
    Value& source = *cast.input(0);
    if (IsWide(&source) && !IsWide(cast.output())) return twins_.contains(&source) && NarrowInputs(cast, {0});
    const ElementTraits& from = TraitsOf(shapes_.ElementTypeOf(source));
    const bool is_narrow = from.type == kBool || from.type == kInt32 || (IsInteger(from.type) && from.bits < 32);
    if (!IsWide(cast.output()) || !is_narrow) return false;
    const double bound = from.type == kBool ? 1 : std::min(std::ldexp(1.0, from.bits), kAnyInt32);
    // The Cast stays for the readers that need int64.
    bounds_[cast.output()] = bound;
    Value& twin = from.type == kInt32 ? source : NodeBuilder(cast).Cast(source, kInt32);
    twins_[cast.output()] = &twin;
    spent_.insert(spent_.end(), {cast.output(), &twin});
    return false;
  }

  Shapes shapes_;
  std::unordered_map<const Value*, double> bounds_;
  std::unordered_map<const Value*, Value*> twins_;
  std::vector<Value*> spent_;
};

}  // namespace

size_t NarrowIntegers(Model& model) { return model.graph().Opset() < 9 ? 0 : Narrowing(model).Run(model.AllNodes()); }

}  // namespace onnxsmith::lower
