#include "tensorflow/read_graph.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "io/foreign_files.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/read_ahead.h"
#include "support/wire.h"
#include "tensor/tensor.h"

namespace onnxsmith::tensorflow {
namespace {

constexpr std::string_view kHowToFreeze =
    " Load it in TensorFlow, freeze it with convert_variables_to_constants_v2 (in TensorFlow 1, freeze_graph), and "
    "convert the .pb file that results.";

[[noreturn]] void RefuseMalformedGraph() {
  Refuse(Code::kBadModel, "The file is not a TensorFlow GraphDef, or it is cut short or damaged.");
}

class GraphSkimmer {
 public:
  explicit GraphSkimmer(const SourcePtr& file) : window_(file, "Reading the graph") {}

  std::string_view Start() { return window_.Peek(0, 512); }

  FieldHead HeadAt(uint64_t offset, uint64_t end) {
    const std::optional<FieldHead> head = PeekField(window_.Peek(offset, kLongestFieldHead));
    if (!head || head->size() > end - offset) RefuseMalformedGraph();
    return *head;
  }

  // The message in that range, with a reference in place of each large tensor_content.
  std::string Skim(uint64_t offset, uint64_t end, size_t depth) {
    // The fields that lead there: node, attr, value, tensor, tensor_content.
    constexpr std::array<int, 5> kPath = {1, 5, 2, 8, 4};
    std::string kept;
    uint64_t nodes = 0;
    while (offset < end) {
      const FieldHead head = HeadAt(offset, end);
      const bool on_path = head.delimited && head.number == kPath[depth];
      if (depth == 0 && on_path && ++nodes > limits::kNodes) {
        Refuse(Code::kLimit, "The graph has more than ", limits::kNodes, " nodes.");
      }
      if (!on_path || head.payload_size <= kSmallTensorBytes) {
        kept_bytes_ += head.size();
        if (kept_bytes_ > limits::kGraphBytes) {
          Refuse(Code::kLimit, "Without its weights the graph is over ", limits::kGraphBytes >> 20, " MiB.");
        }
        kept += window_.Peek(offset, static_cast<size_t>(head.size()));
      } else if (depth + 1 < kPath.size()) {
        const std::string inner = Skim(offset + head.head_size, offset + head.size(), depth + 1);
        kept += FieldPrefix(head.number, inner.size()) + inner;
      } else {
        TensorProto reference;
        reference.set_content_offset(offset + head.head_size);
        reference.set_content_length(head.payload_size);
        kept += reference.SerializeAsString();
      }
      offset += head.size();
    }
    return kept;
  }

 private:
  ReadAhead window_;
  uint64_t kept_bytes_ = 0;
};

void RefuseOtherFormats(GraphSkimmer& skimmer, uint64_t size) {
  const std::string_view start = skimmer.Start();
  if (start.starts_with("\x89HDF") || start.starts_with("PK\x03\x04")) {
    Refuse(Code::kUnsupported, "The file is a Keras model or an archive, not a frozen graph.", kHowToFreeze);
  }
  if (start.find("TFL3") == 4) {
    Refuse(Code::kUnsupported, "The file is a TensorFlow Lite model. Convert the frozen graph that it was made from.");
  }
  if (start.starts_with("node {") || start.starts_with("saved_model_schema_version")) {
    Refuse(Code::kUnsupported, "The file is in protobuf's text format. Write the frozen graph with as_text=False.");
  }
  if (const std::string_view other = DescribeForeignFile(start); !other.empty()) {
    Refuse(Code::kBadModel, "The file is ", other, ".");
  }
  // These two start with a version number, where a GraphDef has a node. A SavedModel has only fields 1 and 2.
  if (!start.starts_with('\x08')) return;
  for (uint64_t offset = 0; offset < size;) {
    const FieldHead head = skimmer.HeadAt(offset, size);
    if (head.number == 7) Refuse(Code::kBadModel, "The file is an ONNX model already.");
    offset += head.size();
  }
  Refuse(Code::kUnsupported, "The file is a SavedModel, whose weights lie in its variables folder, not a frozen graph.",
         kHowToFreeze);
}

}  // namespace

GraphDef ReadGraphDef(const SourcePtr& file) {
  GraphSkimmer skimmer(file);
  RefuseOtherFormats(skimmer, file->size());
  GraphDef graph;
  const bool parsed = graph.ParseFromString(skimmer.Skim(0, file->size(), 0));
  // A MetaGraphDef's description reads as a first node whose operator is a list of messages.
  if (graph.node_size() == 1 && graph.node(0).op().starts_with('\n')) {
    Refuse(Code::kUnsupported, "The file is a checkpoint's .meta graph, not a frozen graph.", kHowToFreeze);
  }
  const auto is_blank = [](const NodeDef& node) { return node.name().empty() || node.op().empty(); };
  if (!parsed || graph.node().empty() || std::any_of(graph.node().begin(), graph.node().end(), is_blank)) {
    RefuseMalformedGraph();
  }
  return graph;
}

}  // namespace onnxsmith::tensorflow
