#include "io/skim.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "io/nested_fields.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/read_ahead.h"
#include "support/wire.h"

namespace onnxsmith {
namespace {

using google::protobuf::MessageLite;

bool IsPayloadField(int number) {
  using Proto = onnx::TensorProto;
  return number == Proto::kRawDataFieldNumber || number == Proto::kFloatDataFieldNumber ||
         number == Proto::kDoubleDataFieldNumber || number == Proto::kInt32DataFieldNumber ||
         number == Proto::kInt64DataFieldNumber || number == Proto::kUint64DataFieldNumber;
}

// Runs of small fields go to protobuf's parser whole. Only a large field that can hold a tensor is entered.
class Skimmer {
 public:
  Skimmer(SourcePtr source, std::string_view name)
      : source_(std::move(source)), name_(name), window_(source_, "Reading the graph") {}

  SkimmedModel Skim() {
    SkimMessage(MessageKind::kModel, skimmed_.proto, 0, source_->size(), 0);
    return std::move(skimmed_);
  }

 private:
  [[noreturn]] void RefuseDamaged(uint64_t offset) const {
    Refuse(Code::kBadModel, Quoted(name_), " is damaged or is not an ONNX model: the data near byte ", offset,
           " is malformed.");
  }

  FieldHead FieldAt(uint64_t offset, uint64_t end, bool outermost) {
    const auto available = static_cast<size_t>(std::min<uint64_t>(kLongestFieldHead, end - offset));
    const std::optional<FieldHead> head = PeekField(window_.Peek(offset, available));
    if (head && head->size() <= end - offset) return *head;
    // Every writer puts ir_version first, so this much was a model.
    const bool ends_early = outermost && (head || available < kLongestFieldHead) && window_.Peek(0, 1) == "\x08";
    if (!ends_early) RefuseDamaged(offset);
    const std::string promised = head ? Text(", but its content needs at least ", offset + head->size()) : "";
    Refuse(Code::kBadModel, Quoted(name_), " is truncated: it has ", Counted(end, "byte"), promised,
           ". Download or copy it again.");
  }

  void Merge(MessageLite& message, std::string_view bytes, uint64_t offset) const {
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                  static_cast<int>(bytes.size()));
    // Enough for any small field, so that deep subgraphs are refused later, by name.
    stream.SetRecursionLimit(kSmallTensorBytes / 2);
    if (!message.MergePartialFromCodedStream(&stream) || !stream.ConsumedEntireMessage()) RefuseDamaged(offset);
  }

  // Data given in several fields must be joined, so it cannot be left in the file.
  bool HasOnePayloadField(uint64_t offset, uint64_t end) {
    int count = 0;
    while (offset < end && count < 2) {
      const FieldHead head = FieldAt(offset, end, false);
      count += IsPayloadField(head.number) ? 1 : 0;
      offset += head.size();
    }
    return count == 1;
  }

  void Count(MessageKind parent, const FieldHead& head) {
    held_bytes_ += head.size();
    if (held_bytes_ > limits::kGraphBytes) {
      Refuse(Code::kLimit, Quoted(name_), " holds over ", limits::kGraphBytes >> 20,
             " MiB besides its numeric tensors.");
    }
    const NestedField* nested = FindNestedField(parent, head.number);
    if (nested != nullptr && nested->kind == MessageKind::kNode && ++node_count_ > limits::kNodes) {
      Refuse(Code::kLimit, Quoted(name_), " has more than ", limits::kNodes, " nodes.");
    }
  }

  void SkimMessage(MessageKind kind, MessageLite& message, uint64_t offset, uint64_t end, int graph_depth) {
    if (graph_depth > limits::kSubgraphDepth + 1) {
      Refuse(Code::kLimit, "Subgraphs in ", Quoted(name_), " nest more than ", limits::kSubgraphDepth, " deep.");
    }
    const bool skips_payload = kind == MessageKind::kTensor && HasOnePayloadField(offset, end);
    std::string run;
    const auto flush = [&] {
      Merge(message, run, offset - run.size());
      run.clear();
    };
    while (offset < end) {
      const FieldHead head = FieldAt(offset, end, kind == MessageKind::kModel);
      const uint64_t start = offset + head.head_size;
      const bool large = head.delimited && head.payload_size > kSmallTensorBytes;
      const NestedField* nested = large ? FindNestedField(kind, head.number) : nullptr;
      if (nested != nullptr) {
        flush();
        const int depth = graph_depth + (nested->kind == MessageKind::kGraph ? 1 : 0);
        SkimMessage(nested->kind, *nested->open(message), start, start + head.payload_size, depth);
      } else if (large && skips_payload && IsPayloadField(head.number)) {
        skimmed_.payloads[&static_cast<onnx::TensorProto&>(message)] = {head.number,
                                                                        {source_, start, head.payload_size}};
      } else {
        Count(kind, head);
        run += window_.Peek(offset, static_cast<size_t>(head.size()));
      }
      offset += head.size();
      if (run.size() >= ReadAhead::kCheapBytes || offset == end) flush();
    }
  }

  SourcePtr source_;
  std::string_view name_;
  ReadAhead window_;
  SkimmedModel skimmed_;
  uint64_t held_bytes_ = 0;
  uint64_t node_count_ = 0;
};

}  // namespace

SkimmedModel SkimModel(const SourcePtr& source, std::string_view name) { return Skimmer(source, name).Skim(); }

}  // namespace onnxsmith
