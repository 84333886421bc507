// Steps in which indices, axes, shapes or outputs changed their meaning.
#include <algorithm>

#include "analysis/basics.h"
#include "edits/model/opset/conversion.h"
#include "graph/types.h"

namespace onnxsmith::opset {
namespace {

bool HasNegative(const IntList& list) {
  return std::any_of(list.begin(), list.end(), [](int64_t number) { return number < 0; });
}

IntList FromFront(IntList list, int64_t size) {
  for (int64_t& number : list) number += number < 0 ? size : 0;
  return list;
}

Value& CastTo(const Conversion& c, Value* value, ElementType type) {
  return c.AddBefore({"Cast", {value}, {IntAttribute("to", type)}});
}

void RequireUnreadMask(const Conversion& c) {
  const Value* mask = c.node().output(1);
  c.Require(mask == nullptr || !mask->is_read(), "its mask has another type there");
  if (mask != nullptr) c.subject().SetOutputs({c.node().output()});
}

void IndexFromFront(const Conversion& c) {
  const std::optional<Tensor> indices = c.ConstantAt(1);
  if (!indices || !HasNegative(indices->Ints())) return;
  const int64_t axis = c.Int("axis", 0);
  if (const auto size = c.InputSize(0, axis))
    return c.SetConstant(1, "indices",
                         Tensor::FromInts(indices->type(), indices->shape(), FromFront(indices->Ints(), *size)));
  IntList from_end;
  for (const int64_t index : indices->Ints()) from_end.push_back(index < 0 ? 1 : 0);
  Value& place = c.Constant("axis", Tensor::FromInts(kInt64, {}, FromFront({axis}, axis < 0 ? c.InputRank(0) : 0)));
  Value& size = c.AddBefore({"Gather", {&c.AddBefore({"Shape", {c.node().input(0)}}), &place}});
  Value& shift =
      c.AddBefore({"Mul", {&size, &c.Constant("from_end", Tensor::FromInts(kInt64, indices->shape(), from_end))}});
  Value& given = c.Constant("indices", Tensor::FromInts(kInt64, indices->shape(), indices->Ints()));
  c.SetInput(1, &c.AddBefore({"Add", {&given, &shift}}));
}

void ScatterUp(const Conversion& c) { c.subject().SetOpType("ScatterElements"); }

void ScatterDown(const Conversion& c) {
  IndexFromFront(c);
  c.subject().SetOpType("Scatter");
}

void SliceAxesFromFront(const Conversion& c) {
  const std::optional<Dims> list = c.Has(3) ? c.ListAt(3) : std::nullopt;
  const auto axes = list ? ConstantsOf(*list) : std::nullopt;
  if (!axes || !HasNegative(*axes)) return;
  c.SetConstant(3, "axes", Tensor::FromInts(c.KnownType(3), {std::ssize(*axes)}, FromFront(*axes, c.InputRank(0))));
}

bool MayHaveNegativeClass(const Conversion& c) {
  const std::optional<Tensor> indices = c.ConstantAt(0);
  return indices ? HasNegative(indices->Ints()) : TraitsOf(c.InputType(0)).kind != ElementClass::kUnsigned;
}

// In opset 9 ONNX gives a negative index no class. To force that would change what ONNX Runtime gave for the model.
void OneHotUp(const Conversion& c) {
  if (MayHaveNegativeClass(c))
    c.Warn("a negative index now counts from the last class, as ONNX Runtime has it in every opset.");
}

void OneHotDown(const Conversion& c) {
  if (const int64_t axis = c.Int("axis", -1); axis < -1) c.Set(IntAttribute("axis", axis + c.InputRank(0) + 1));
  if (!MayHaveNegativeClass(c)) return;
  Value& indices = CastTo(c, c.node().input(0), kInt64);
  Value& depth = c.AddBefore({"Reshape", {&CastTo(c, c.node().input(1), kInt64), &c.ListConstant("scalar", {})}});
  Value& zero = c.Constant("zero", Tensor::Scalar(kInt64, 0));
  const auto if_negative = [&](Value& index, Value& other) {
    return &c.AddBefore({"Where", {&c.AddBefore({"Less", {&index, &zero}}), &other, &index}});
  };
  // What is still negative has no class, and must not be counted from the end again.
  Value* shifted = if_negative(*if_negative(indices, c.AddBefore({"Add", {&indices, &depth}})), depth);
  // ONNX Runtime has kernels only for some types of indices.
  const bool casts_back = c.InputType(0) != kInt64 && TraitsOf(c.InputType(0)).bits >= 32;
  c.SetInput(0, casts_back ? &CastTo(c, shifted, c.InputType(0)) : shifted);
}

void RequireAlikeBranches(const Conversion& c) {
  const std::vector<Graph*> branches = c.node().Subgraphs();
  if (branches.size() != 2 || branches[0]->outputs().size() != branches[1]->outputs().size()) return;
  for (size_t index = 0; index < branches[0]->outputs().size(); ++index) {
    const std::optional<Dims>& first = c.FactsOf(branches[0]->outputs()[index].value).dims;
    const std::optional<Dims>& second = c.FactsOf(branches[1]->outputs()[index].value).dims;
    const auto may_agree = [](const Dim& one, const Dim& other) { return (one - other).constant().value_or(0) == 0; };
    c.Require(!first || !second || std::equal(first->begin(), first->end(), second->begin(), second->end(), may_agree),
              "its branches must give equal shapes before opset 11");
  }
}

void RequireScanAxesFromFront(const Conversion& c) {
  c.Require(!HasNegative(c.Ints("scan_input_axes")) && !HasNegative(c.Ints("scan_output_axes")),
            "it has no negative axes before opset 11");
}

// ONNX Runtime needs the rank of what the body gives, and before opset 14 ONNX infers none for a computed Reshape.
void DeclareBodyRanks(const Conversion& c) {
  for (Graph* body : c.node().Subgraphs()) {
    for (size_t index = 0; index < body->outputs().size(); ++index) {
      const Port port = body->outputs()[index];
      const Job::Facts& known = c.FactsOf(port.value);
      if (port.info->type().tensor_type().has_shape() || !known.dims || known.element_type == kUndefined) continue;
      onnx::ValueInfoProto info = *port.info;
      *info.mutable_type() = TensorTypeFromDims(known.element_type, Json(known.dims->size(), Json()));
      body->SetOutput(index, Port(*port.value, std::move(info)));
    }
  }
}

// A sorted result is one of those that an unsorted TopK may give.
void DropSorted(const Conversion& c) { c.Drop("sorted"); }

// Before opset 14, a 0 in the target copies the input's size on that axis, so that size must be 0 too.
void DropAllowZero(const Conversion& c) {
  if (c.Int("allowzero", 0) == 0) return;
  c.Drop("allowzero");
  if (const auto& dims = c.InputDims(0); dims && Product(*dims).constant() > 0) return;
  if (const std::optional<Dims> target = c.ListAt(1)) {
    bool copies_alike = true;
    IntList sizes;
    for (const Dim& size : *target) {
      const int64_t fixed = size.constant().value_or(0);
      copies_alike = copies_alike && (fixed != 0 || DimAt(c.InputDims(0), std::ssize(sizes)) == size);
      sizes.push_back(fixed > 0 ? fixed : -1);
    }
    if (copies_alike) return;
    if (std::count(sizes.begin(), sizes.end(), -1) == 1) return c.SetInput(1, &c.ListConstant("shape", sizes));
  }
  const auto rank = c.InputSize(1, 0);
  c.Require(rank && *rank < 64, "before opset 14, a 0 in its target copies a size");
  if (*rank == 0) return;
  // A column of all elements, repeated once along each axis, or not at all where the target is 0.
  IntList column(static_cast<size_t>(*rank), 1);
  column[0] = -1;
  Value& flat = c.AddBefore({"Reshape", {c.node().input(0), &c.ListConstant("column", column)}});
  c.SetInput(0, &c.AddBefore({"Tile", {&flat, &CastTo(c, &CastTo(c, c.node().input(1), kBool), kInt64)}}));
}

// ONNX's own body has the comparison the wrong way round.
void BernoulliToUniform(const Conversion& c) {
  const ElementType drawn = c.KnownType(0) == kFloat64 ? kFloat64 : kFloat32;
  const int64_t type = c.Int("dtype", c.InputType(0));
  Value* chance = c.InputType(0) == drawn ? c.node().input(0) : &CastTo(c, c.node().input(0), drawn);
  c.SetInput(0, chance);
  c.AddAfter({"Less", {chance}});
  c.AddAfter({"Cast", {}, {IntAttribute("to", type)}});
  c.subject().SetOpType("RandomUniformLike");
  c.Set(IntAttribute("dtype", drawn));
  c.Warn("a 1 is now drawn with the given probability, as ONNX defines it. ONNX Runtime drew a 0 with it.");
}

}  // namespace

void NormalizeNegativeAxes(const Conversion& c) {
  // OneHot's default is -1 in every version.
  if (c.target() >= 11 || c.node().Is("OneHot")) return;
  if (const int64_t axis = c.Int("axis", 0); axis < 0) c.Set(IntAttribute("axis", axis + c.InputRank(0)));
  const IntList axes = c.Ints("axes");
  if (!HasNegative(axes)) return;
  c.Set(IntsAttribute("axes", FromFront(axes, c.InputRank(0) + (c.node().Is("Unsqueeze") ? std::ssize(axes) : 0))));
}

std::vector<Step> MeaningSteps() {
  return {
      {{"Dropout"}, 10, RequireUnreadMask, RequireUnreadMask},
      {{"Gather"}, 11, nullptr, IndexFromFront},
      {{"If"}, 11, nullptr, RequireAlikeBranches},
      {{"OneHot"}, 11, OneHotUp, OneHotDown},
      {{"Scan"}, 11, nullptr, RequireScanAxesFromFront},
      {{"Scatter", "ScatterElements"}, 11, ScatterUp, ScatterDown},
      {{"Slice"}, 11, nullptr, SliceAxesFromFront},
      {{"TopK"}, 11, nullptr, DropSorted},
      {{"Reshape"}, 14, nullptr, DropAllowZero},
      {{"Scan"}, 14, nullptr, DeclareBodyRanks},
      {{"Bernoulli"}, 15, nullptr, BernoulliToUniform},
  };
}

}  // namespace onnxsmith::opset
