// Reading a constant: whole or in part as a typed array, or streamed as JSON or a .npy file.
#include <algorithm>

#include "edits/common/given_tensor.h"
#include "edits/common/parameters.h"
#include "edits/constants/named_constant.h"
#include "edits/constants/quantized_weight.h"
#include "support/limits.h"
#include "support/progress.h"
#include "tensor/npy.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kPrintedElements = 8192;

Tensor FlatPart(const Tensor& tensor, int64_t first, int64_t most) {
  if (first < 0 || most < 0) Refuse(Code::kBadArgument, "'first' and 'count' cannot be negative.");
  const uint64_t start = std::min<uint64_t>(first, tensor.element_count());
  const uint64_t count = std::min<uint64_t>(most, tensor.element_count() - start);
  if (count > limits::kHeldBytes / 16) Refuse(Code::kLimit, "Ask for fewer elements at a time.");
  const Shape shape = {static_cast<int64_t>(count)};
  if (tensor.type() == kString) {
    const std::vector<std::string> strings = tensor.Strings();
    return Tensor::FromStrings(shape, std::span(strings).subspan(start, count));
  }
  const int bits = TraitsOf(tensor.type()).bits;
  if (bits < 8) return Tensor::FromDoubles(tensor.type(), shape, tensor.Doubles(start, count));
  const ByteRange data = tensor.Data();
  return Tensor::FromRange(tensor.type(), shape, {data.source, data.offset + start * (bits / 8), count * (bits / 8)});
}

Tensor RequestedConstant(const Call& call) {
  const Value& value = call.GetValue("name");
  Tensor tensor = call.Boolean("dequantize") ? DequantizedWeight(value) : RequireReadableConstant(value);
  if (!call.Has("first") && !call.Has("count")) return tensor;
  return FlatPart(tensor, call.Has("first") ? call.Integer("first") : 0,
                  call.Has("count") ? call.Integer("count") : INT64_MAX);
}

void RunGetConstant(Call& call) { call.result() = TensorData(RequestedConstant(call)); }

// How many lists end just before the element at `index`, which is as many as start there.
size_t ListsStartingAt(const Shape& shape, uint64_t index) {
  size_t lists = 0;
  for (auto size = shape.rbegin(); size != shape.rend() && index % *size == 0; ++size, ++lists) index /= *size;
  return lists;
}

void WriteNestedJson(const Call& call, const Tensor& tensor) {
  if (tensor.element_count() == 0) return call.Write("[]\n");
  // Strings are held, and reading a part of them costs as much as reading all.
  const uint64_t step = tensor.type() == kString ? tensor.element_count() : kPrintedElements;
  for (uint64_t first = 0; first < tensor.element_count(); first += step) {
    std::string text;
    uint64_t index = first;
    for (const Json& element : ElementsToJson(tensor, first, std::min(step, tensor.element_count() - first))) {
      const size_t lists = ListsStartingAt(tensor.shape(), index);
      if (index++ > 0) text.append(lists, ']') += ',';
      text.append(lists, '[') += DumpJson(element);
    }
    call.Write(text);
    ReportProgress("Writing values", static_cast<double>(index), static_cast<double>(tensor.element_count()));
  }
  call.Write(std::string(tensor.rank(), ']') + '\n');
}

void RunExportConstant(Call& call) {
  const Tensor tensor = RequestedConstant(call);
  if (call.String("format") == "json") return WriteNestedJson(call, tensor);
  WriteNpy(tensor, [&call](std::string_view bytes) { call.Write(bytes); });
}

void RunReadNpy(Call& call) { call.result() = TensorData(ReadNpy(call.GetFile("file"))); }

void RunNpyHeader(Call& call) {
  call.result()["header"] = TypedArray(kUint8, NpyHeader(call.Type("dtype"), GivenShape(call).value_or(Shape())));
}

std::vector<Parameter> ConstantRequestParameters() {
  return {
      Positional(Required("name", Kind::kValue, "The initializer, or the output of the Constant node.")),
      Optional("dequantize", Kind::kBoolean, "Apply the scale and zero point of a quantized weight.", "false"),
      Optional("first", Kind::kInteger, "Read a flat part, from this element on."),
      Optional("count", Kind::kInteger, "Read a flat part of at most this many elements."),
      ScopeParameter(),
  };
}

const Registration kGetConstant({
    .name = "getConstant",
    .kind = OperationKind::kQuery,
    .group = "Constants",
    .help = "Reads the values of an initializer or a Constant node.",
    .parameters = ConstantRequestParameters(),
    .run = RunGetConstant,
    .result = "TensorData",
    .details = "A sparse constant is given dense. With dequantize, name the quantized weight or the result of its "
               "DequantizeLinear; the values come as float32.",
});

const Registration kExportConstant({
    .name = "exportConstant",
    .kind = OperationKind::kQuery,
    .group = "Constants",
    .help = "Streams the values of a constant.",
    .parameters = Concatenated({
        ConstantRequestParameters(),
        {WithChoices(Required("format", Kind::kChoice, "The form to write."), {"json", "npy"})},
    }),
    .run = RunExportConstant,
    .internal = true,
});

const Registration kReadNpy({
    .name = "readNpy",
    .kind = OperationKind::kUtility,
    .group = "Constants",
    .help = "Reads a .npy file.",
    .parameters = {Required("file", Kind::kFile, "The file.")},
    .run = RunReadNpy,
    .result = "TensorData",
    .internal = true,
});

const Registration kNpyHeader({
    .name = "npyHeader",
    .kind = OperationKind::kUtility,
    .group = "Constants",
    .help = "Makes the bytes that precede an array's own in a .npy file, as 'header'.",
    .parameters = {Required("dtype", Kind::kElementType, "Its type."), Required("shape", Kind::kDims, "Its shape.")},
    .run = RunNpyHeader,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
