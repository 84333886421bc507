// The text fields of ONNX's messages, which must be UTF-8. Each visitor takes what the graph keeps of one message.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <string>
#include <string_view>

namespace onnxsmith {

bool IsUtf8(std::string_view text);

// Runtimes and other fields refer to a name. Any other text is only for people.
using TextVisitor = std::function<void(const std::string& text, bool is_name)>;

void VisitText(const onnx::ModelProto& header, const TextVisitor& visit);
void VisitText(const onnx::GraphProto& header, const TextVisitor& visit);
void VisitText(const onnx::FunctionProto& header, const TextVisitor& visit);
void VisitText(const onnx::NodeProto& header, const TextVisitor& visit);
void VisitText(const onnx::AttributeProto& attribute, const TextVisitor& visit);
// Not its name, which is the value's.
void VisitText(const onnx::ValueInfoProto& info, const TextVisitor& visit);

}  // namespace onnxsmith
