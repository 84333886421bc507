#include "edits/processing/steps.h"

#include <algorithm>

#include "edits/common/ports.h"
#include "edits/model/convert_opset.h"
#include "graph/types.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

constexpr int64_t kLongestSide = 1 << 16;

std::vector<std::string> NamesOfAll(const std::vector<Value*>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Value* value : values) names.push_back(value->name());
  return names;
}

bool IsFloatOfRank(const Value& value, size_t rank, Shapes& shapes) {
  const std::optional<Dims> dims = shapes.DimsOf(value);
  return dims && IsFloat(shapes.ElementTypeOf(value)) && (rank == 0 ? !dims->empty() : dims->size() == rank);
}

Value& ChoosePort(const Call& call, Side side, std::string_view argument, std::string_view usual, size_t rank) {
  const Graph& main = call.model().graph();
  Shapes shapes(call.model());
  const std::string_view kind = side == Side::kInput ? "input" : "output";
  const std::string wanted = Text("float ", kind, rank == 0 ? " of known rank" : Text(" of ", rank, " axes"));
  if (call.Has(argument)) {
    Value& value = *PortsOn(main, side)[FindPort(main, side, call.String(argument))].value;
    if (IsFloatOfRank(value, rank, shapes) && !value.is_initializer()) return value;
    Refuse(Code::kTypeMismatch, Quoted(value.name()), " is ", TypeText(shapes.TypeOf(value)), ", and no ", wanted, ".");
  }
  std::vector<Value*> fitting;
  for (const Port& port : PortsOn(main, side)) {
    if (port.value->is_initializer() || !IsFloatOfRank(*port.value, rank, shapes)) continue;
    if (!usual.empty() && port.value->name() == usual) return *port.value;
    fitting.push_back(port.value);
  }
  if (fitting.empty()) Refuse(Code::kNotFound, "The model has no ", wanted, ".");
  if (fitting.size() > 1) {
    Refuse(Code::kAmbiguous, "Say in '", argument, "' which is meant: ", QuotedList(NamesOfAll(fitting)), ".");
  }
  return *fitting.front();
}

void FreeName(Model& model, const std::string& name) {
  for (Value* holder : model.ValuesNamed(name)) {
    if (holder->graph().Root().is_function()) continue;
    if (holder->graph().is_main() && (holder->is_output() || (holder->is_input() && !holder->is_initializer()))) {
      Refuse(Code::kNameTaken, "The model already has an ", holder->is_output() ? "output" : "input", " named ",
             Quoted(name), ". Rename that first.");
    }
    holder->Rename(model.FreshValueName(name + "_inner"));
  }
}

}  // namespace

void RaiseOpsetTo(Call& call, int64_t least) {
  const int64_t opset = call.model().graph().Opset();
  if (opset >= least) return;
  if (opset == 0) return call.model().SetOpset("", least);
  for (const std::string& warning : ConvertOpset(call.model(), least)) call.Warn(warning);
  call.Note("Converted the model from opset ", opset, " to ", least, ", which the new nodes need.");
}

Value& StepBuilder::Floats(std::string_view role, const Shape& shape, const std::vector<double>& numbers) {
  return Constant(role, Tensor::FromDoubles(kFloat32, shape, numbers));
}

Value& StepBuilder::Ints(std::string_view role, const std::vector<int64_t>& numbers) {
  return Constant(role, Tensor::Int64List(numbers));
}

Value& StepBuilder::Gather(Value& data, int64_t axis, const std::vector<int64_t>& indices) {
  return Add("Gather", {&data, &Ints("indices", indices)}, {IntAttribute("axis", axis)});
}

Value& StepBuilder::Pick(Value& data, int64_t axis, int64_t index) {
  Value& place = Constant("index", Tensor::Scalar(kInt64, static_cast<double>(index)));
  return Add("Gather", {&data, &place}, {IntAttribute("axis", axis)});
}

Value& StepBuilder::Convert(Value& data, ElementType from, ElementType to) {
  return from == to ? data : Cast(data, to);
}

std::pair<Value*, Value*> StepBuilder::TopK(Value& data, Value& count) {
  Value& greatest = Add("TopK", {&data, &count});
  Node& node = *nodes().back();
  node.SetOutput(1, &graph().NewValue(node.name() + "_output_1"));
  return {&greatest, node.output(1)};
}

std::string FloatOutput::Text() const { return onnxsmith::Text(Quoted(value->name()), " has shape ", DimsText(dims)); }

FloatOutput ChooseOutput(Call& call, std::string_view name, std::string_view usual, size_t rank) {
  // An earlier step of a recipe may have changed what the output carries.
  RefreshStaleShapes(call.model());
  Value& value = ChoosePort(call, Side::kOutput, name, usual, rank);
  Shapes shapes(call.model());
  return {&value, shapes.ElementTypeOf(value), shapes.DimsOf(value).value_or(Dims()), DimsToJson(shapes.TypeOf(value))};
}

FloatOutput ChooseTokenOutput(Call& call, std::string_view usual) {
  FloatOutput output = ChooseOutput(call, "output", usual, 3);
  const auto names_batch = [](const Dim& dim) { return Lowercase(dim.symbol().value_or("")).starts_with("batch"); };
  const auto is_swapped = [&, swapped = Dims{output.dims[1], output.dims[0]}](const Value* input) {
    return input->name() == "input_ids" && Shapes(call.model()).DimsOf(*input) == swapped;
  };
  const bool has_tokens_first =
      names_batch(output.dims[1]) || std::ranges::any_of(call.model().graph().FedInputs(), is_swapped);
  if (has_tokens_first && output.dims[0] != output.dims[1] && !names_batch(output.dims[0])) {
    Refuse(Code::kShapeMismatch, output.Text(), ", with the tokens before the batch. Transpose it first.");
  }
  return output;
}

Value& ChooseImageInput(const Call& call) { return ChoosePort(call, Side::kInput, "input", "", 4); }

void ReplaceOutputs(Call& call, const std::vector<Value*>& replaced, const std::vector<NewOutput>& outputs) {
  Graph& main = call.model().graph();
  const std::string old_names = QuotedList(NamesOfAll(replaced));
  for (const Value* value : replaced) RemoveFromOutputs(main, *value);
  std::vector<std::string> added;
  for (const NewOutput& output : outputs) {
    FreeName(call.model(), output.name);
    output.value->Rename(output.name);
    const onnx::TypeProto type = TensorTypeFromDims(output.type, output.dims);
    main.InsertOutput(added.size(), Port(*output.value, type));
    added.push_back(Text(Quoted(output.name), " (", TypeText(type), ")"));
  }
  call.Note("Replaced the output ", old_names, " with ", Join(added), ".");
}

Shape GivenImageSize(const Call& call) {
  std::vector<int64_t> size;
  for (const Json& side : call.Argument("size")) size.push_back(side.is_number_integer() ? side.get<int64_t>() : 0);
  const auto fits = [](int64_t side) { return side > 0 && side <= kLongestSide; };
  if (size.empty() || size.size() > 2 || !std::ranges::all_of(size, fits)) {
    Refuse(Code::kBadArgument, "'size' is a height and a width from 1 to ", kLongestSide, ", or one number for both.");
  }
  return {size.front(), size.back()};
}

}  // namespace onnxsmith
