#include "io/text_formats.h"

#include <algorithm>

#include "graph/message_tensors.h"
#include "io/text/json_reader.h"
#include "io/text/json_skim.h"
#include "io/text/onnx_reader.h"
#include "io/text/onnx_scanner.h"
#include "io/text/skeleton.h"
#include "support/error.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// No binary model starts with one of these marks, and none is free of control bytes.
bool LooksLikeText(std::string_view start) {
  const auto is_control = [](char byte) { return byte >= 0 && byte < ' ' && (byte < '\t' || byte > '\r'); };
  return start.find_first_of("<#{") == 0 || std::none_of(start.begin(), start.end(), is_control);
}

// It starts with `field:` or `field {`.
bool LooksLikeProtobufText(std::string_view start) {
  OnnxScanner scanner(start);
  if (scanner.PeekWord().empty()) return false;
  scanner.TakeWord("");
  return scanner.Peek() == ':' || scanner.Peek() == '{';
}

SkimmedModel ReadJsonModel(const SourcePtr& source) {
  const SkimmedJson json = SkimJson(source);
  SkimmedModel model;
  MergeProtobufJson(json.text, kModelProtoTable, json.payloads.size(), model.proto);
  // Turns the marks that the JSON reader left on tensors into the entries that the binary reader makes.
  ForEachTensorMessage(model.proto, [&](onnx::TensorProto& tensor, TensorHome home) {
    std::string_view unknown_fields = tensor.unknown_fields();
    const std::optional<size_t> index = TakePayloadMark(unknown_fields, json.payloads.size());
    if (!index) return;
    tensor.mutable_unknown_fields()->resize(unknown_fields.size());
    if (home == TensorHome::kHeader) {
      tensor.set_raw_data(json.payloads[*index].ReadAll());
    } else {
      model.payloads[&tensor] = {onnx::TensorProto::kRawDataFieldNumber, json.payloads[*index]};
    }
  });
  return model;
}

}  // namespace

std::optional<SkimmedModel> ReadTextModel(const SourcePtr& source, std::string_view name, std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    Refuse(Code::kBadModel, Quoted(name), " is saved as UTF-16. Save it as UTF-8.");
  }
  start = WithoutByteOrderMark(start);
  if (!LooksLikeText(start)) return std::nullopt;
  if (Trim(start).empty() && source->size() <= start.size() + 3)
    Refuse(Code::kBadModel, Quoted(name), " is empty but for white space.");
  if (Trim(start).find_first_of("{[/") == 0 || Lowercase(name).ends_with(".json")) return ReadJsonModel(source);
  if (LooksLikeProtobufText(start)) {
    Refuse(Code::kUnsupported, Quoted(name),
           " looks like protobuf text, which is not read. Use .onnx, .json or .onnxtxt.");
  }
  // ONNX text opens with its header, a comment, or a graph's signature.
  const bool is_onnx_text = Trim(start).find_first_of("<#") == 0 || start.find('(') != std::string_view::npos;
  if (!is_onnx_text && !Lowercase(name).ends_with(".onnxtxt")) {
    Refuse(Code::kBadModel, Quoted(name), " is not an ONNX model. It holds the text ", Quoted(start.substr(0, 60)),
           ".");
  }
  if (source->size() > limits::kHeldBytes) {
    Refuse(Code::kLimit, Quoted(name), " has over ", limits::kHeldBytes, " bytes, the limit for ONNX text.");
  }
  return SkimmedModel{ReadOnnxText(WithoutByteOrderMark(WholeOf(source).ReadAll())), {}};
}

}  // namespace onnxsmith
