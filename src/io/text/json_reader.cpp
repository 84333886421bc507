// Turns the JSON parser's events into protobuf's wire format, which the generated classes then read.
#include "io/text/json_reader.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "io/text/float_text.h"
#include "io/text/skeleton.h"
#include "support/base64.h"
#include "support/digits.h"
#include "support/json.h"
#include "support/limits.h"
#include "support/wire.h"

namespace onnxsmith {
namespace {

// A subgraph lies three messages below its parent, and types nest a little further.
constexpr size_t kDeepestMessage = 3 * limits::kSubgraphDepth + 32;

template <typename Integer>
std::optional<Integer> ParseWholeNumber(std::string_view text) {
  if (const std::optional<Integer> number = ParseDigits<Integer>(text)) return number;
  // 8.0 and 1e3 are whole too, as far as a double is exact.
  const double real = ParseFloatText(text).value_or(0.5);
  if (real != std::trunc(real) || std::abs(real) > 0x1p53) return std::nullopt;
  if (!std::in_range<Integer>(static_cast<int64_t>(real))) return std::nullopt;
  return static_cast<Integer>(real);
}

std::optional<uint64_t> FloatBits(const FieldEntry& field, double number) {
  if (field.type == FieldType::kDouble) return std::bit_cast<uint64_t>(number);
  const std::optional<float> narrow = NarrowToFloat(number);
  return narrow ? std::optional<uint64_t>(std::bit_cast<uint32_t>(*narrow)) : std::nullopt;
}

std::optional<uint64_t> NumberBits(const FieldEntry& field, std::string_view text) {
  if (field.fixed_bytes() > 0) {
    const std::optional<double> number = ParseFloatText(text);
    return number ? FloatBits(field, *number) : std::nullopt;
  }
  if (field.type == FieldType::kUint64) return ParseWholeNumber<uint64_t>(text);
  if (field.type == FieldType::kInt64) return ParseWholeNumber<int64_t>(text);
  const std::optional<int32_t> number = ParseWholeNumber<int32_t>(text);
  for (const EnumEntry& entry : field.enum_entries) {
    if (entry.name == text || entry.number == number) return entry.number;
  }
  return field.type == FieldType::kEnum ? std::nullopt : number;
}

std::string WhatFieldHolds(const FieldEntry& field) {
  static constexpr std::array<std::string_view, 9> kKinds = {"a 32-bit integer",
                                                             "a 64-bit integer",
                                                             "an unsigned 64-bit integer",
                                                             "a number that fits float32",
                                                             "a number",
                                                             "one of ",
                                                             "a string",
                                                             "Base64",
                                                             "an object"};
  std::vector<std::string> names;
  for (const EnumEntry& entry : field.enum_entries) names.emplace_back(entry.name);
  return Text(kKinds.at(static_cast<size_t>(field.type)), Join(names));
}

class WireBuilder final : public nlohmann::json_sax<Json> {
 public:
  WireBuilder(const MessageTable& table, size_t payload_count) : root_(&table), payload_count_(payload_count) {}

  const std::string& encoded() const { return encoded_; }

  bool start_object(size_t /*count*/) override {
    const MessageTable* table = frames_.empty() ? root_ : NextValue("an object").message;
    if (table == nullptr) FailValue("an object");
    if (frames_.size() >= kDeepestMessage) {
      Refuse(Code::kLimit, "The JSON nests too deeply: subgraphs may nest ", limits::kSubgraphDepth, " deep.");
    }
    frames_.emplace_back().table = table;
    return true;
  }

  bool end_object() override {
    std::string message = std::move(frames_.back().encoded);
    if (const std::optional<size_t> payload = frames_.back().payload) message += PayloadMark(*payload);
    frames_.pop_back();
    if (frames_.empty()) {
      encoded_ = std::move(message);
    } else {
      AddDelimited(message);
    }
    return true;
  }

  bool key(std::string& name) override {
    Frame& frame = frames_.back();
    frame.field = nullptr;
    for (const FieldEntry& field : frame.table->fields) {
      if (field.json_name == name || field.name == name) frame.field = &field;
    }
    if (frame.field == nullptr) FailKey(name);
    if (std::find(frame.seen.begin(), frame.seen.end(), frame.field) != frame.seen.end()) Fail("is given twice.");
    frame.seen.push_back(frame.field);
    return true;
  }

  bool start_array(size_t /*count*/) override {
    if (frames_.empty() || frames_.back().in_list || !frames_.back().field->repeated) {
      NextValue("a list");
      FailValue("a list");
    }
    frames_.back().in_list = true;
    frames_.back().list_size = 0;
    return true;
  }

  bool end_array() override {
    frames_.back().in_list = false;
    return true;
  }

  bool null() override {
    if (!frames_.empty() && !frames_.back().in_list) return true;
    NextValue("null");
    FailValue("null");
  }

  bool boolean(bool value) override {
    NextValue(value ? "true" : "false");
    FailValue(value ? "true" : "false");
  }

  bool number_unsigned(uint64_t number) override { return AddBareNumber(std::to_string(number)); }
  // Only numbers with a minus sign come here.
  bool number_integer(int64_t number) override { return AddBareNumber(number == 0 ? "-0" : std::to_string(number)); }
  bool number_float(double /*number*/, const std::string& text) override { return AddBareNumber(text); }

  bool string(std::string& text) override {
    const FieldEntry& field = NextValue("a string");
    if (field.is_number()) {
      AddNumber(field, text);
    } else if (field.type == FieldType::kString) {
      AddDelimited(text);
    } else if (field.type == FieldType::kBytes) {
      AddBytes(field, text);
    } else {
      FailValue(Quoted(text.substr(0, 60)));
    }
    return true;
  }

  bool binary(Json::binary_t& /*bytes*/) override { return false; }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view message = error.what();
    const bool cut_off = message.find("end of input") != std::string_view::npos ||
                         message.find("missing closing quote") != std::string_view::npos;
    Refuse(Code::kBadModel, "The JSON is ", cut_off && !frames_.empty() ? "truncated" : "malformed", ": ",
           Printable(message.substr(message.find("] ") + 2, 200)));
  }

 private:
  struct Frame {
    const MessageTable* table = nullptr;
    const FieldEntry* field = nullptr;  // That of the latest key.
    bool in_list = false;
    size_t list_size = 0;
    std::vector<const FieldEntry*> seen;
    std::vector<const FieldEntry*> chosen;  // Members of oneofs that have a value.
    std::optional<size_t> payload;
    std::string encoded;
  };

  [[noreturn]] void Fail(const std::string& complaint) const {
    std::vector<std::string> path;
    for (const Frame& frame : frames_) {
      if (frame.field == nullptr) continue;
      path.emplace_back(frame.field->json_name);
      if (frame.in_list) path.back() += Text('[', frame.list_size - 1, ']');
    }
    Refuse(Code::kBadModel, "The JSON is not an ONNX model: ", path.empty() ? "it" : Join(path, "."), " ", complaint);
  }

  [[noreturn]] void FailValue(std::string_view found) const {
    Fail(Text("should be ", WhatFieldHolds(*frames_.back().field), ", not ", found, "."));
  }

  [[noreturn]] void FailKey(const std::string& name) const {
    std::vector<std::string> known;
    for (const FieldEntry& field : frames_.back().table->fields) known.emplace_back(field.json_name);
    Fail(Text("has the key ", Quoted(name), ", which is no field of ", frames_.back().table->name, ".",
              Suggestion(name, known)));
  }

  const FieldEntry& NextValue(std::string_view found) {
    if (frames_.empty()) Fail(Text("should be an object, not ", found, "."));
    Frame& frame = frames_.back();
    const FieldEntry& field = *frame.field;
    if (field.repeated && !frame.in_list) Fail(Text("should be a list, not ", found, "."));
    ++frame.list_size;
    if (field.oneof == 0) return field;
    for (const FieldEntry* other : frame.chosen) {
      if (other->oneof == field.oneof) Fail(Text("cannot be given together with ", other->json_name, "."));
    }
    frame.chosen.push_back(&field);
    return field;
  }

  bool AddBareNumber(const std::string& text) {
    const FieldEntry& field = NextValue(text);
    if (!field.is_number()) FailValue(text.substr(0, 60));
    AddNumber(field, text);
    return true;
  }

  void AddNumber(const FieldEntry& field, const std::string& text) {
    using Wire = google::protobuf::internal::WireFormatLite;
    const std::optional<uint64_t> bits = NumberBits(field, text);
    if (!bits) FailValue(Quoted(text.substr(0, 60)));
    std::array<uint8_t, kLongestFieldHead> bytes{};
    const uint8_t* end = field.fixed_bytes() == 0 ? Wire::WriteUInt64ToArray(field.number, *bits, bytes.data())
                         : field.fixed_bytes() == 8
                             ? Wire::WriteFixed64ToArray(field.number, *bits, bytes.data())
                             : Wire::WriteFixed32ToArray(field.number, static_cast<uint32_t>(*bits), bytes.data());
    frames_.back().encoded.append(reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(end - bytes.data()));
  }

  void AddBytes(const FieldEntry& field, const std::string& text) {
    const bool refers = field.name == "raw_data" && text.starts_with('#');
    const uint64_t index = refers ? ParseWholeNumber<uint64_t>(text.substr(1)).value_or(UINT64_MAX) : UINT64_MAX;
    if (index < payload_count_) {
      frames_.back().payload = static_cast<size_t>(index);
      return;
    }
    try {
      AddDelimited(DecodeBase64(text));
    } catch (const Error&) {
      FailValue(Quoted(text.substr(0, 60)));
    }
  }

  void AddDelimited(std::string_view bytes) {
    Frame& frame = frames_.back();
    frame.encoded += FieldPrefix(frame.field->number, bytes.size());
    frame.encoded += bytes;
  }

  const MessageTable* root_;
  size_t payload_count_;
  std::vector<Frame> frames_;
  std::string encoded_;
};

}  // namespace

void MergeProtobufJson(std::string_view text, const MessageTable& table, size_t payload_count,
                       google::protobuf::MessageLite& message) {
  WireBuilder builder(table, payload_count);
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  const std::string& encoded = builder.encoded();
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(encoded.data()),
                                               static_cast<int>(encoded.size()));
  input.SetRecursionLimit(kDeepestMessage);
  if (!message.MergeFromCodedStream(&input)) Refuse(Code::kLimit, "The JSON holds more than a model can.");
}

}  // namespace onnxsmith
