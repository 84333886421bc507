// Steps in which an attribute became an input, or an input became optional. The operator's row says which attributes
// moved, and when; a Step of that version only prepares the node.
#include <algorithm>
#include <cmath>
#include <limits>

#include "edits/model/opset/conversion.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "graph/schemas.h"

namespace onnxsmith::opset {
namespace {

using Proto = onnx::AttributeProto;

bool FitsFloat32(double number) { return std::isnan(number) || static_cast<float>(number) == number; }

// Whether the caller's attribute has a default, or is one that no valid call leaves out.
bool IsAlwaysGiven(const Conversion& c, const Attribute& reference) {
  const Graph& function = c.node().graph().Root();
  const onnx::OpSchema* schema = SchemaOf(c.node());
  if (!function.is_function() || schema == nullptr) return false;
  const auto declared = schema->attributes().find(reference.name());
  const auto& defaults = function.function_header().attribute_proto();
  return (declared != schema->attributes().end() && declared->second.required) ||
         std::any_of(defaults.begin(), defaults.end(),
                     [&](const Proto& each) { return each.name() == reference.proto.ref_attr_name(); });
}

// Dropout's ratio has a type of its own; other numbers have that of the data.
Value& NumberInput(const Conversion& c, const Attribute& attribute) {
  const bool is_typed = c.node().Is("Dropout") || c.InputType(0) != kUndefined;
  if (!attribute.is_reference() && (is_typed || c.target() < 15)) {
    const ElementType type = c.node().Is("Dropout") ? kFloat32 : c.KnownType(0);
    return c.Constant(attribute.name(), Tensor::Scalar(type, attribute.proto.f()));
  }
  Attribute value = attribute;
  value.proto.set_name("value_float");
  Value& number = c.AddBefore({"Constant", {}, {std::move(value)}}, 12);
  if (c.node().Is("Dropout") || c.InputType(0) == kFloat32) return number;
  if (is_typed || c.target() < 15) return c.AddBefore({"Cast", {&number}, {IntAttribute("to", c.KnownType(0))}});
  return c.AddBefore({"CastLike", {&number, c.node().input(0)}}, 15);
}

// Null if the attribute says no more than an absent input.
Value* InputFor(const Conversion& c, const Attribute& attribute) {
  const Proto& proto = attribute.proto;
  const std::string& name = attribute.name();
  const bool is_number = proto.type() == Proto::FLOAT || proto.has_f();
  // A Constant node can take the caller's attribute from opset 12. Any other reference is refused here.
  const bool can_refer = c.target() >= 12 && (is_number || proto.type() == Proto::INTS) && IsAlwaysGiven(c, attribute);
  if (!can_refer) c.FindAttribute(name);
  if (is_number) return &NumberInput(c, attribute);
  if (attribute.is_reference()) {
    Attribute value = attribute;
    value.proto.set_name("value_ints");
    return &c.AddBefore({"Constant", {}, {std::move(value)}}, 12);
  }
  if (proto.floats_size() > 0) {
    const std::vector<double> numbers(proto.floats().begin(), proto.floats().end());
    return &c.Constant(name, Tensor::FromDoubles(kFloat32, {std::ssize(numbers)}, numbers));
  }
  if (proto.type() == Proto::INT || proto.has_i())
    return &c.Constant(name, Tensor::FromInts(kInt64, c.node().Is("TopK") ? Shape{1} : Shape(), IntList{proto.i()}));
  if (proto.ints().empty() && (name == "axes" || name == "split")) return nullptr;
  return &c.ListConstant(name, c.Ints(name));
}

void SetAttributeFromInput(const Conversion& c, const onnx::OpSchema::Attribute& declared, size_t index) {
  const std::string& name = declared.name;
  if (declared.type == Proto::INTS || declared.type == Proto::INT) {
    const IntList list = c.InputInts(index);
    if (declared.type == Proto::INT) {
      c.Require(list.size() == 1, Text("its ", name, " is not one number"));
      c.Set(IntAttribute(name, list[0]));
    } else if (!list.empty()) {
      c.Set(IntsAttribute(name, list));
    }
    return;
  }
  const std::vector<double> numbers = c.InputNumbers(index);
  c.Require(std::all_of(numbers.begin(), numbers.end(), FitsFloat32), Text("its ", name, " is a float32 there"));
  const std::vector<float> floats(numbers.begin(), numbers.end());
  c.Require(declared.type == Proto::FLOATS || floats.size() == 1, Text("its ", name, " is not one number"));
  c.Set(declared.type == Proto::FLOATS ? FloatsAttribute(name, floats) : FloatAttribute(name, floats[0]));
}

// With no axis to reduce, what is left of a reduction is what it does to each element.
void ReduceNoAxis(const Conversion& c) {
  const bool does_nothing = c.Int("noop_with_empty_axes", 0) != 0 && (!c.Has(1) || c.InputInts(1).empty());
  c.Drop("noop_with_empty_axes");
  if (!does_nothing) return;
  Node& node = c.subject();
  c.ClearInput(1);
  c.Drop("keepdims");
  if (node.Is("ReduceSumSquare")) node.SetInput(1, node.input(0));
  node.SetOpType(node.Is("ReduceSumSquare")                   ? "Mul"
                 : node.Is("ReduceL1") || node.Is("ReduceL2") ? "Abs"
                 : node.Is("ReduceLogSum")                    ? "Log"
                                                              : "Identity");
}

void DropSliceSteps(const Conversion& c) {
  if (c.Has(4)) {
    for (const int64_t step : c.InputInts(4)) c.Require(step == 1, "it has no steps before opset 10");
  }
  c.ClearInput(4);
}

// The old defaults are the limits of float32, which a float64 can pass.
void StateClipDefaults(const Conversion& c) {
  if (c.InputType(0) != kFloat64) return;
  c.Set(FloatAttribute("min", c.Float("min", std::numeric_limits<float>::lowest())));
  c.Set(FloatAttribute("max", c.Float("max", std::numeric_limits<float>::max())));
}

bool HasBoundsBeyondAttributes(const Conversion& c) {
  const auto fits = [&](size_t index) {
    if (!c.Has(index)) return c.InputType(0) != kFloat64;
    const std::optional<Tensor> bound = c.ConstantAt(index);
    return bound && bound->element_count() == 1 && FitsFloat32(bound->Doubles()[0]);
  };
  return !fits(1) || !fits(2);
}

// Before opset 12, ONNX Runtime has Max and Min for float64, and no Clip.
bool ClipsFloat64(const Conversion& c) { return c.InputType(0) == kFloat64; }

// The upper bound wins, but only newer opsets say so.
void UncrossClipBounds(const Conversion& c) {
  if (c.Has(1) && c.Has(2) && c.InputNumbers(1) > c.InputNumbers(2)) c.SetInput(1, c.node().input(2));
}

void DropIdlePadValue(const Conversion& c) {
  const Attribute* value = c.node().attribute("value");
  if (value != nullptr && !value->is_reference() && value->proto.f() == 0) c.Drop("value");
}

void SpreadPadAxes(const Conversion& c) {
  if (c.Has(3)) {
    const auto rank = static_cast<size_t>(c.InputRank(0));
    const size_t count = c.InputInts(3).size();
    const auto axes = c.Axes(rank);
    c.Require(axes && axes->size() == count, "an axis is repeated or out of range");
    SpreadOverAxes(c, 1, *axes, rank, 2, c.ListConstant("no_pads", IntList(2 * rank)));
  }
  c.ClearInput(3);
}

void RequireNoMask(const Conversion& c) {
  const Value* mask = c.node().output(1);
  c.Require(mask == nullptr || !mask->is_read(), "its mask is not defined in inference before opset 12");
}

void DropTrainingOperands(const Conversion& c) {
  RequireNoMask(c);
  if (c.Has(2)) c.Require(c.InputNumbers(2) == std::vector{0.0}, "it is in training mode");
  c.ClearInput(2);
  c.Drop("seed");
  // In inference the ratio has no effect.
  if (const auto ratio = c.ConstantAt(1); !ratio || ratio->type() == kFloat64) c.ClearInput(1);
}

void ConstantAsTensor(const Conversion& c) {
  const Node& node = c.node();
  if (node.attributes().size() != 1) return;
  const std::string name = node.attributes()[0].name();
  if (name == "value" || (name == "sparse_value" && c.version() >= 11) || !c.HasAttribute(name)) return;
  const auto tensor = ConstantOf(node.output());
  if (!tensor) return;
  c.Drop(name);
  c.Set(TensorAttribute("value", *tensor));
}

void CountSplitOutputs(const Conversion& c) {
  if (!c.Has(1)) c.Set(IntAttribute("num_outputs", std::ssize(c.node().outputs())));
}

Value& AxisSizeList(const Conversion& c, size_t index, int64_t axis) {
  Value& shape = c.AddBefore({"Shape", {c.node().input(index)}});
  return c.AddBefore({"Gather", {&shape, &c.ListConstant("axis", {axis})}});
}

// From opset 18 the last part may be shorter; before, the parts are equal unless they are listed.
void ListSplitSizes(const Conversion& c) {
  if (!c.HasAttribute("num_outputs")) return;
  c.Drop("num_outputs");
  const int64_t count = std::ssize(c.node().outputs());
  const int64_t axis = c.Int("axis", 0);
  const std::optional<Dim> size = DimAt(c.InputDims(0), axis);
  if (count < 2 || (size && DivideExactly(*size, count))) return;
  if (size && size->constant()) {
    IntList sizes(static_cast<size_t>(count), *size->constant() / count + 1);
    sizes.back() = *size->constant() - sizes[0] * (count - 1);
    return c.SetInput(1, &c.ListConstant("split", sizes));
  }
  c.Require(c.target() >= 13, "the size of the axis that it splits is not known");
  Value& whole = AxisSizeList(c, 0, axis);
  Value& others = c.ListConstant("others", {count - 1});
  Value& part = c.AddBefore({"Div", {&c.AddBefore({"Add", {&whole, &others}}), &c.ListConstant("count", {count})}});
  std::vector<Value*> sizes(static_cast<size_t>(count), &part);
  sizes.back() = &c.AddBefore({"Sub", {&whole, &c.AddBefore({"Mul", {&part, &others}})}});
  c.SetInput(1, &c.AddBefore({"Concat", sizes, {IntAttribute("axis", 0)}}));
}

void SliceTheShape(const Conversion& c) {
  const int64_t start = c.Int("start", 0);
  const int64_t end = c.Int("end", INT64_MAX);
  c.Drop("start");
  c.Drop("end");
  if (start == 0 && end == INT64_MAX) return;
  c.AddAfter({"Slice", {&c.ListConstant("start", {start}), &c.ListConstant("end", {end})}});
}

void StateOldDftAxis(const Conversion& c) { c.Set(IntAttribute("axis", c.Int("axis", 1))); }

void StateNewDftAxis(const Conversion& c) {
  if (!c.Has(2)) c.Set(IntAttribute("axis", -2));
}

}  // namespace

void MoveOperandsToInputs(const Conversion& c) {
  size_t index = 0;
  for (const std::string_view name : Words(FindOperator(c.node().op_type())->operands)) {
    ++index;
    const Attribute* attribute = c.node().attribute(name);
    if (attribute == nullptr) continue;
    if (Value* input = InputFor(c, *attribute)) c.SetInput(index, input);
    c.subject().RemoveAttribute(name);
  }
}

void MoveOperandsToAttributes(const Conversion& c) {
  const onnx::OpSchema* older = FindSchema(c.node().op_type(), "", c.version());
  size_t index = 0;
  for (const std::string_view name : Words(FindOperator(c.node().op_type())->operands)) {
    ++index;
    const auto declared = older->attributes().find(std::string(name));
    if (declared == older->attributes().end()) continue;
    if (c.Has(index)) SetAttributeFromInput(c, declared->second, index);
    c.ClearInput(index);
  }
}

void SpreadOverAxes(const Conversion& c, size_t index, std::span<const size_t> axes, size_t rank, size_t runs,
                    Value& defaults) {
  const auto length = c.InputSize(index, 0);
  c.Require(!length || *length == static_cast<int64_t>(runs) * std::ssize(axes), "its inputs do not match its axes");
  // Places in the defaults followed by the input.
  IntList places;
  for (size_t place = 0; place < runs * rank; ++place) {
    const auto listed = static_cast<size_t>(std::find(axes.begin(), axes.end(), place % rank) - axes.begin());
    places.push_back(listed == axes.size() ? place : runs * rank + place / rank * axes.size() + listed);
  }
  const std::optional<Tensor> fixed = ConstantOf(&defaults);
  std::optional<Tensor> given = c.ConstantAt(index);
  if (const auto list = c.ListAt(index); !given && list && ConstantsOf(*list))
    given = Tensor::Int64List(*ConstantsOf(*list));
  if (!fixed || !given || given->element_count() != runs * axes.size()) {
    Value& both = c.AddBefore({"Concat", {&defaults, c.node().input(index)}, {IntAttribute("axis", 0)}});
    return c.SetInput(index, &c.AddBefore({"Gather", {&both, &c.ListConstant("places", places)}}));
  }
  std::vector<double> both = fixed->Doubles();
  for (const double number : given->Doubles()) both.push_back(number);
  std::vector<double> spread;
  for (const int64_t place : places) spread.push_back(both[static_cast<size_t>(place)]);
  RemoveIfUnread({&defaults});
  c.SetConstant(index, "spread", Tensor::FromDoubles(given->type(), {std::ssize(spread)}, spread));
}

std::vector<Step> OperandSteps() {
  return {
      {{"Slice"}, 10, nullptr, DropSliceSteps},
      {{"Clip"}, 11, StateClipDefaults, UncrossClipBounds, HasBoundsBeyondAttributes},
      {{"Constant"}, 11, nullptr, ConstantAsTensor},
      {{"Pad"}, 11, DropIdlePadValue},
      {{"Clip"}, 12, nullptr, nullptr, ClipsFloat64},
      {{"Constant"}, 12, nullptr, ConstantAsTensor},
      {{"Dropout"}, 12, RequireNoMask, DropTrainingOperands},
      {{"ReduceSum"}, 13, nullptr, ReduceNoAxis},
      {{"Shape"}, 15, nullptr, SliceTheShape},
      {{"Pad"}, 18, nullptr, SpreadPadAxes},
      {{"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd",
        "ReduceSumSquare"},
       18,
       nullptr,
       ReduceNoAxis},
      {{"Split"}, 18, CountSplitOutputs, ListSplitSizes},
      {{"DFT"}, 20, StateOldDftAxis, StateNewDftAxis},
  };
}

}  // namespace onnxsmith::opset
