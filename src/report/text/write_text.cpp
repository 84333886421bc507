// The query `writeText`, behind `convert` and exportText: the whole model in a text form, streamed.
#include "io/text/onnx_writer.h"
#include "io/text/protobuf_writers.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

void RunWriteText(Call& call) {
  constexpr int64_t kWidestIndent = 16;
  const std::string format = call.String("format");
  const int64_t indent = call.Integer("indent");
  if (indent < 0 || indent > kWidestIndent)
    Refuse(Code::kBadArgument, "indent must be from 0 to ", kWidestIndent, ", not ", indent, ".");
  const Skeleton skeleton = ExportSkeleton(call.model());
  TextSink sink([&](std::string_view bytes) { call.Write(bytes); });
  size_t unknown_fields = 0;
  if (format == "onnxtxt") {
    WriteOnnxText(skeleton, sink);
  } else if (format == "txtpb") {
    unknown_fields = WriteProtobufText(skeleton.proto.SerializeAsString(), kModelProtoTable, skeleton.marked, sink);
  } else {
    unknown_fields = WriteProtobufJson(skeleton.proto.SerializeAsString(), kModelProtoTable, skeleton.marked,
                                       static_cast<size_t>(indent), sink);
    sink << "\n";
  }
  sink.Flush();
  for (const std::string& reason : skeleton.missing_data) call.Warn("Wrote references in place of data: ", reason, ".");
  if (unknown_fields > 0) call.Warn("Left out ", Counted(unknown_fields, "field"), " that ONNX 1.24 does not define.");
}

const Registration kWriteText({
    .name = "writeText",
    .kind = OperationKind::kQuery,
    .group = "Formats",
    .help = "Writes the model as protobuf JSON, ONNX text or protobuf text.",
    .parameters = {{.name = "format",
                    .kind = Kind::kChoice,
                    .help = "The form, by its extension.",
                    .required = true,
                    .choices = {"json", "onnxtxt", "txtpb"}},
                   Optional("indent", Kind::kInteger, "Spaces for each level of JSON; 0 gives one line.", "2")},
    .run = RunWriteText,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
