// Reductions, running sums and searches for the largest elements.

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

Operand MapReduction(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  Ints axes = b.RequireInts(node.Plain(1), "list of axes");
  if (const auto dims = KnownDims(b, x)) axes = CheckedAxes(axes, std::ssize(*dims));
  // To ONNX no axes mean all of them.
  if (axes.empty()) return node.detail == "ReduceL2" ? Formula(b, "Abs(x)", {x}) : x;
  const Ints stored = StoredAxes(x, axes);
  const int keep = BoolAttr(node.def, "keep_dims") ? 1 : 0;
  const bool logical = b.TypeOf(x.value) == kBool;
  Value* data = logical ? b.Cast(x.value, kInt32) : x.value;
  Value* y = node.detail == "ReduceSum" ? b.Op(node.detail, {data, b.List(stored)}, {{"keepdims", keep}})
                                        : b.Op(node.detail, {data}, {{"axes", stored}, {"keepdims", keep}});
  // Not a Cast: over no elements the result is the largest or the smallest integer.
  if (logical) y = b.Op("Greater", {y, b.ScalarLike(y, 0)});
  return {y, keep != 0 ? x.order : OrderWithout(x, axes)};
}

Operand MapArgExtreme(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  const int64_t axis = b.RequireInt(node.Plain(1), "axis");
  Value* y = b.Op(node.def.op(), {x.value}, {{"axis", StoredAxis(x, axis)}, {"keepdims", 0}});
  return {b.Cast(y, TypeAttr(node.def, "output_type", kInt64)), OrderWithout(x, {axis})};
}

Operand MapCumsum(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  Value* axis = b.Reshape(b.Single(StoredAxis(x, b.RequireInt(node.Plain(1), "axis"))), {});
  return {b.Op("CumSum", {x.value, axis},
               {{"exclusive", BoolAttr(node.def, "exclusive") ? 1 : 0},
                {"reverse", BoolAttr(node.def, "reverse") ? 1 : 0}}),
          x.order};
}

Operand MapTopK(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  Value* count = node.def.op() == "TopK" ? b.Single(IntAttr(node.def, "k")) : b.Pick(node.Plain(1), {0});
  const Values found = b.Op("TopK", {x.value, count}, {{"axis", StoredAxis(x, -1)}}, 2);
  return node.Outputs({{found[0], x.order}, {b.Cast(found[1], TypeAttr(node.def, "index_type", kInt32)), x.order}});
}

Operand MapL2Loss(Builder& b, Site& node) {
  return Formula(b, "Div(x,2)", {b.Op("ReduceSumSquare", {node.input(0).value}, {{"keepdims", 0}})});
}

constexpr Mapping kReductions[] = {
    {"Sum", MapReduction, "ReduceSum"},
    {"Mean", MapReduction, "ReduceMean"},
    {"Prod", MapReduction, "ReduceProd"},
    {"Any Max", MapReduction, "ReduceMax"},
    {"All Min", MapReduction, "ReduceMin"},
    {"EuclideanNorm", MapReduction, "ReduceL2"},
    {"ArgMax ArgMin", MapArgExtreme},
    {"Cumsum", MapCumsum},
    {"TopK TopKV2", MapTopK},
    {"L2Loss", MapL2Loss},
};

}  // namespace

std::span<const Mapping> ReductionMappings() { return kReductions; }

}  // namespace onnxsmith::tensorflow
