// A valid model is of little use if no runtime loads it. These are the opsets in which the CPU provider of ONNX Runtime
// 1.32 lacks a kernel that it has in others.
#include "edits/model/opset/conversion.h"

namespace onnxsmith::opset {
namespace {

struct Gap {
  std::string_view op_type;
  ElementType type;  // Of the first input; kUndefined for all.
  int first;
  int last;
};

constexpr int kEver = 1000;

constexpr Gap kGaps[] = {
    {"Clip", kFloat64, 1, 11},
    {"DepthToSpace", kInt8, 1, 10},
    {"DepthToSpace", kUint8, 1, 10},
    {"GlobalLpPool", kUndefined, 22, kEver},
    {"GridSample", kFloat64, 16, 19},
    {"Max", kFloat64, 1, 7},
    {"MaxPool", kFloat64, 1, 7},
    {"MaxRoiPool", kUndefined, 22, kEver},
    {"Min", kFloat64, 1, 7},
    {"Multinomial", kUndefined, 22, kEver},
    {"RandomNormal", kUndefined, 22, kEver},
    {"RandomNormalLike", kUndefined, 22, kEver},
    {"RandomUniform", kUndefined, 22, kEver},
    {"RandomUniformLike", kUndefined, 22, kEver},
    {"RoiAlign", kUndefined, 22, kEver},
    {"Swish", kUndefined, 25, kEver},
};

}  // namespace

void WarnOfMissingKernel(const Conversion& c) {
  for (const Gap& gap : kGaps) {
    const auto has = [&](int64_t opset) { return opset < gap.first || opset > gap.last; };
    if (!c.node().Is(gap.op_type) || has(c.target()) || !has(c.source())) continue;
    if (gap.type != kUndefined && c.InputType(0) != gap.type) continue;
    c.Warn(Text("ONNX Runtime 1.32 has no ", gap.op_type, gap.type != kUndefined ? Text(" for ", NameOf(gap.type)) : "",
                " in opset ", c.target(), "; it has in opset ", gap.last == kEver ? gap.first - 1 : gap.last + 1, "."));
  }
}

}  // namespace onnxsmith::opset
