// Steps in which an attribute became an input, or an input became optional.
#include <algorithm>

#include "edits/model/opset/conversion.h"
#include "graph/constants.h"

namespace onnxsmith::opset {
namespace {

// Whether the attribute that this one refers to has a default, or is one that no valid call leaves out.
bool IsAlwaysGiven(const Node& node, const Attribute& reference) {
  const Graph& function = node.graph().Root();
  const std::string& name = reference.proto.ref_attr_name();
  if (!function.is_function()) return false;
  const auto& defaults = function.function_header().attribute_proto();
  return std::any_of(defaults.begin(), defaults.end(), [&](const auto& each) { return each.name() == name; }) ||
         node.Is("Unsqueeze");
}

void ListToInput(const Conversion& c, std::string_view name, size_t index) {
  Node& node = c.node();
  if (const Attribute* list = node.attribute(name);
      list != nullptr && list->is_reference() && c.version() >= 12 && IsAlwaysGiven(node, *list)) {
    Attribute reference = *list;
    reference.proto.set_name("value_ints");
    node.SetInput(index, &c.AddBefore({"Constant", {}, {std::move(reference)}}));
    return node.RemoveAttribute(name);
  }
  if (!c.Has(name)) return;
  const Ints list = node.Ints(name).value_or(Ints());
  if (!list.empty() || (name != "axes" && name != "split")) c.SetConstant(index, name, Tensor::Int64List(list));
  c.Drop(name);
}

void InputToList(const Conversion& c, std::string_view name, size_t index) {
  if (c.node().input(index) != nullptr) {
    if (const Ints list = c.InputInts(index); !list.empty()) c.node().SetAttribute(IntsAttribute(name, list));
  }
  c.ClearInput(index);
}

void FloatToInput(const Conversion& c, std::string_view name, size_t index, ElementType type) {
  if (!c.Has(name)) return;
  c.Require(type != kUndefined, "the type of its input is not known");
  c.SetConstant(index, name, Tensor::Scalar(type, c.node().Float(name, 0)));
  c.Drop(name);
}

void InputToFloat(const Conversion& c, std::string_view name, size_t index) {
  if (c.node().input(index) != nullptr) {
    const std::vector<double> numbers = c.InputNumbers(index);
    c.Require(numbers.size() == 1, Text("its input ", index, " is not a scalar"));
    c.node().SetAttribute(FloatAttribute(name, static_cast<float>(numbers[0])));
  }
  c.ClearInput(index);
}

int64_t SingleInt(const Conversion& c, size_t index) {
  const Ints list = c.InputInts(index);
  c.Require(list.size() == 1, Text("its input ", index, " is not a scalar"));
  return list[0];
}

void AxesUp(const Conversion& c) { ListToInput(c, "axes", 1); }

void AxesDown(const Conversion& c) {
  Node& node = c.node();
  InputToList(c, "axes", 1);
  const bool does_nothing = c.Int("noop_with_empty_axes", 0) != 0 && !c.Has("axes");
  c.Drop("noop_with_empty_axes");
  if (!does_nothing) return;
  c.Require(node.Is("ReduceSum") || node.Is("ReduceMean") || node.Is("ReduceMax") || node.Is("ReduceMin") ||
                node.Is("ReduceProd"),
            "it reduces no axis");
  node.SetOpType("Identity");
  c.Drop("keepdims");
}

void SliceUp(const Conversion& c) {
  ListToInput(c, "starts", 1);
  ListToInput(c, "ends", 2);
  ListToInput(c, "axes", 3);
}

void SliceDown(const Conversion& c) {
  if (c.node().input(4) != nullptr) {
    for (const int64_t step : c.InputInts(4)) c.Require(step == 1, "it has no steps before opset 10");
  }
  c.ClearInput(4);
  InputToList(c, "axes", 3);
  InputToList(c, "ends", 2);
  InputToList(c, "starts", 1);
}

void TopKUp(const Conversion& c) {
  c.SetConstant(1, "k", Tensor::Int64List(Ints{c.Int("k", 0)}));
  c.Drop("k");
}

void TopKDown(const Conversion& c) {
  c.node().SetAttribute(IntAttribute("k", SingleInt(c, 1)));
  c.ClearInput(1);
}

void ClipUp(const Conversion& c) {
  FloatToInput(c, "min", 1, c.InputType(0));
  FloatToInput(c, "max", 2, c.InputType(0));
}

void ClipDown(const Conversion& c) {
  InputToFloat(c, "max", 2);
  InputToFloat(c, "min", 1);
  // The upper bound wins, but only newer opsets say so.
  if (c.Has("min") && c.Has("max") && c.node().Float("min", 0) > c.node().Float("max", 0)) {
    c.node().SetAttribute(FloatAttribute("min", c.node().Float("max", 0)));
  }
}

void PadUp(const Conversion& c) {
  ListToInput(c, "pads", 1);
  if (c.Has("value") && c.node().Float("value", 0) == 0) c.Drop("value");
  FloatToInput(c, "value", 2, c.InputType(0));
}

void PadDown(const Conversion& c) {
  InputToFloat(c, "value", 2);
  InputToList(c, "pads", 1);
}

void SpreadPadAxes(const Conversion& c) {
  if (c.node().input(3) != nullptr) {
    const Ints axes = c.InputInts(3);
    const Ints given = c.InputInts(1);
    const int64_t rank = c.InputRank(0);
    c.Require(given.size() == 2 * axes.size(), "its pads do not match its axes");
    Ints pads(2 * static_cast<size_t>(rank));
    for (size_t i = 0; i < axes.size(); ++i) {
      c.Require(axes[i] >= -rank && axes[i] < rank, "an axis is out of range");
      const auto axis = static_cast<size_t>((axes[i] + rank) % rank);
      pads[axis] = given[i];
      pads[axis + pads.size() / 2] = given[i + axes.size()];
    }
    c.SetConstant(1, "pads", Tensor::Int64List(pads));
  }
  c.ClearInput(3);
}

void AddZeroBias(const Conversion& c) {
  if (c.node().input(2) != nullptr) return;
  c.Require(c.InputType(0) != kUndefined, "the type of its input is not known");
  c.SetConstant(2, "bias", Tensor::FromDoubles(c.InputType(0), {1}, std::vector{0.0}));
}

void DropoutUp(const Conversion& c) { FloatToInput(c, "ratio", 1, kFloat32); }

void DropoutDown(const Conversion& c) {
  const Value* mask = c.node().output(1);
  c.Require(mask == nullptr || !mask->is_read(), "its mask is not defined in inference before opset 12");
  if (c.node().input(2) != nullptr) c.Require(c.InputNumbers(2) == std::vector{0.0}, "it is in training mode");
  c.ClearInput(2);
  // In inference the ratio has no effect.
  if (ConstantOf(c.node().input(1))) InputToFloat(c, "ratio", 1);
  c.ClearInput(1);
  c.Drop("seed");
}

void ConstantAsTensor(const Conversion& c) {
  Node& node = c.node();
  if (node.attributes().size() != 1) return;
  const std::string name = node.attributes()[0].name();
  if (name == "value" || (name == "sparse_value" && c.version() >= 11) || !c.Has(name)) return;
  const auto tensor = ConstantOf(node.output());
  if (!tensor) return;
  node.RemoveAttribute(name);
  node.SetAttribute(TensorAttribute("value", *tensor));
}

void CountSplitOutputs(const Conversion& c) {
  if (c.node().input(1) == nullptr) c.node().SetAttribute(IntAttribute("num_outputs", std::ssize(c.node().outputs())));
}

// From opset 18 the last part may be shorter; before, the parts are equal unless they are listed.
void ListSplitSizes(const Conversion& c) {
  if (!c.Has("num_outputs")) return;
  const int64_t count = std::ssize(c.node().outputs());
  const auto size = c.InputSize(0, c.Int("axis", 0));
  if (!size || count == 0) c.Fail("the size of the axis that it splits is not known");
  c.Drop("num_outputs");
  if (*size % count == 0) return;
  Ints sizes(static_cast<size_t>(count), *size / count + 1);
  sizes.back() = *size - sizes[0] * (count - 1);
  c.SetConstant(1, "split", Tensor::Int64List(sizes));
}

void SliceTheShape(const Conversion& c) {
  const int64_t start = c.Int("start", 0);
  const int64_t end = c.Int("end", INT64_MAX);
  c.Drop("start");
  c.Drop("end");
  if (start == 0 && end == INT64_MAX) return;
  c.AddAfter(
      {"Slice",
       {&c.Constant("start", Tensor::Int64List(Ints{start})), &c.Constant("end", Tensor::Int64List(Ints{end}))}});
}

void DftUp(const Conversion& c) {
  c.SetConstant(2, "axis", Tensor::FromInts(kInt64, {}, Ints{c.Int("axis", 1)}));
  c.Drop("axis");
}

void DftDown(const Conversion& c) {
  c.node().SetAttribute(IntAttribute("axis", c.node().input(2) != nullptr ? SingleInt(c, 2) : -2));
  c.ClearInput(2);
}

}  // namespace

std::vector<Step> OperandSteps() {
  return {
      {{"Reshape"}, 5, [](const Conversion& c) { ListToInput(c, "shape", 1); }},
      {{"Slice"}, 10, SliceUp, SliceDown},
      {{"TopK"}, 10, TopKUp, TopKDown},
      {{"Clip"}, 11, ClipUp, ClipDown},
      {{"Constant"}, 11, nullptr, ConstantAsTensor},
      {{"Gemm"}, 11, nullptr, AddZeroBias},
      {{"Pad"}, 11, PadUp, PadDown},
      {{"Constant"}, 12, nullptr, ConstantAsTensor},
      {{"Dropout"}, 12, DropoutUp, DropoutDown},
      {{"ReduceSum", "Squeeze", "Unsqueeze"}, 13, AxesUp, AxesDown},
      {{"Split"},
       13,
       [](const Conversion& c) { ListToInput(c, "split", 1); },
       [](const Conversion& c) { InputToList(c, "split", 1); }},
      {{"Shape"}, 15, nullptr, SliceTheShape},
      {{"Pad"}, 18, nullptr, SpreadPadAxes},
      {{"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd",
        "ReduceSumSquare"},
       18,
       AxesUp,
       AxesDown},
      {{"Split"}, 18, CountSplitOutputs, ListSplitSizes},
      {{"DFT"}, 20, DftUp, DftDown},
  };
}

}  // namespace onnxsmith::opset
