#include "io/text_formats.h"

#include <onnx/defs/parser.h>

#include "support/error.h"

namespace onnxsmith {

std::optional<onnx::ModelProto> ReadTextModel(const SourcePtr& source, std::string_view name, std::string_view start) {
  if (start.starts_with('\x08')) return std::nullopt;
  if (!Lowercase(name).ends_with(".onnxtxt") && !Trim(start).starts_with('<')) return std::nullopt;
  const std::string text = WholeOf(source).ReadAll();
  onnx::ModelProto proto;
  const onnx::Common::Status status = onnx::OnnxParser::Parse(proto, text.c_str());
  if (!status.IsOK())
    Refuse(Code::kBadModel, "Cannot read ", Quoted(name), " as ONNX text: ", Printable(status.ErrorMessage()));
  return proto;
}

}  // namespace onnxsmith
