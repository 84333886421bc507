#include "io/text/protobuf_writers.h"

#include <google/protobuf/stubs/strutil.h>

#include <utility>

#include "io/text/message_walk.h"
#include "support/base64.h"
#include "support/json.h"

namespace onnxsmith {
namespace {

class JsonPrinter final : public MessageVisitor {
 public:
  JsonPrinter(size_t indent, TextSink& sink) : indent_(indent), sink_(&sink) {}

  void Open(std::string_view bracket) {
    *sink_ << bracket;
    ++depth_;
    empty_ = true;
  }

  void Close(std::string_view bracket) {
    --depth_;
    if (!empty_) BreakLine();
    *sink_ << bracket;
    empty_ = false;
  }

  void BeginField(const FieldEntry& field) override {
    BeginMember();
    *sink_ << "\"" << field.json_name << (indent_ > 0 ? "\": " : "\":");
    if (field.repeated) Open("[");
  }

  void EndField(const FieldEntry& field) override {
    if (field.repeated) Close("]");
  }

  void BeginMessage(const FieldEntry& field) override {
    if (field.repeated) BeginMember();
    Open("{");
  }

  void EndMessage() override { Close("}"); }

  void Number(const FieldEntry& field, uint64_t bits) override {
    if (field.repeated) BeginMember();
    std::string text = NumberText(field, bits);
    if (text == "nan") text = "NaN";
    if (text.ends_with("inf")) text.replace(text.size() - 3, 3, "Infinity");
    const bool is_word = text.back() > '9';
    const bool is_wide = field.type == FieldType::kInt64 || field.type == FieldType::kUint64;
    const std::string_view quote = is_word || is_wide ? "\"" : "";
    *sink_ << quote << text << quote;
  }

  void Bytes(const FieldEntry& field, std::string_view piece, bool first, bool last) override {
    if (first && field.repeated) BeginMember();
    if (field.type == FieldType::kBytes) {
      *sink_ << (first ? "\"" : "") << EncodeBase64(piece) << (last ? "\"" : "");
      return;
    }
    std::string quoted;
    try {
      quoted = Json(piece).dump(-1, ' ', /*ensure_ascii=*/true);
    } catch (const Json::exception&) {
      Refuse(Code::kUnsupported, "JSON cannot hold the ", field.name, " ", Quoted(piece), ", which is not UTF-8.");
    }
    *sink_ << quoted;
  }

 private:
  void BreakLine() {
    if (indent_ > 0) sink_->NewLine(depth_ * indent_);
  }

  void BeginMember() {
    if (!std::exchange(empty_, false)) *sink_ << ",";
    BreakLine();
  }

  size_t indent_;
  TextSink* sink_;
  size_t depth_ = 0;
  bool empty_ = true;  // Whether the innermost object or array has no member yet.
};

class ProtobufTextPrinter final : public MessageVisitor {
 public:
  explicit ProtobufTextPrinter(TextSink& sink) : sink_(&sink) {}

  void BeginMessage(const FieldEntry& field) override {
    *sink_ << indent_ << field.name << " {\n";
    indent_ += "  ";
  }

  void EndMessage() override {
    indent_.resize(indent_.size() - 2);
    *sink_ << indent_ << "}\n";
  }

  void Number(const FieldEntry& field, uint64_t bits) override {
    *sink_ << indent_ << field.name << ": " << NumberText(field, bits) << "\n";
  }

  void Bytes(const FieldEntry& field, std::string_view piece, bool first, bool last) override {
    if (first) *sink_ << indent_ << field.name << ": \"";
    *sink_ << google::protobuf::CEscape(std::string(piece));
    if (last) *sink_ << "\"\n";
  }

 private:
  TextSink* sink_;
  std::string indent_;
};

}  // namespace

size_t WriteProtobufJson(std::string_view encoded, const MessageTable& table, std::span<const Tensor> marked,
                         size_t indent, TextSink& sink) {
  JsonPrinter printer(indent, sink);
  printer.Open("{");
  const size_t unknown_fields = WalkMessage(encoded, table, marked, printer);
  printer.Close("}");
  return unknown_fields;
}

size_t WriteProtobufText(std::string_view encoded, const MessageTable& table, std::span<const Tensor> marked,
                         TextSink& sink) {
  ProtobufTextPrinter printer(sink);
  return WalkMessage(encoded, table, marked, printer);
}

}  // namespace onnxsmith
