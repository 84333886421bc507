#include "editor/reply.h"

#include <cmath>
#include <utility>

#include "tensor/element_type.h"

namespace onnxsmith {
namespace {

bool IsBeyondDoubles(const Json& value) {
  constexpr int64_t kLargestSafe = (int64_t{1} << 53) - 1;
  if (value.is_number_unsigned()) return value.get<uint64_t>() > static_cast<uint64_t>(kLargestSafe);
  return value.is_number_integer() && (value.get<int64_t>() > kLargestSafe || value.get<int64_t>() < -kLargestSafe);
}

class PatchCollector {
 public:
  explicit PatchCollector(Reply& reply) : reply_(&reply) {}

  void Visit(Json& value) {
    if (value.is_structured()) {
      size_t index = 0;
      for (auto entry = value.begin(); entry != value.end(); ++entry) {
        path_.emplace_back(value.is_object() ? &entry.key() : nullptr, index++);
        Visit(*entry);
        path_.pop_back();
      }
    } else if (value.is_binary()) {
      Json::binary_t& bytes = value.get_binary();
      const std::string_view dtype = NameOf(ToElementType(static_cast<int64_t>(bytes.subtype())));
      reply_->buffers.push_back(std::move(bytes));
      Replace(value, Json::object({{"buffer", reply_->buffers.size() - 1}, {"dtype", dtype}}));
    } else if (IsBeyondDoubles(value)) {
      Replace(value, Json::object({{"bigint", value.dump()}}));
    } else if (value.is_number_float() && !std::isfinite(value.get<double>())) {
      const auto number = value.get<double>();
      Replace(value, Json::object({{"number", std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity"}}));
    }
  }

  Json TakePatches() { return std::move(patches_); }

 private:
  void Replace(Json& value, Json patch) {
    Json path = Json::array();
    for (const auto& [key, index] : path_) path.push_back(key != nullptr ? Json(*key) : Json(index));
    patch["path"] = std::move(path);
    patches_.push_back(std::move(patch));
    value = nullptr;
  }

  Reply* reply_;
  std::vector<std::pair<const std::string*, size_t>> path_;
  Json patches_ = Json::array();
};

}  // namespace

Reply ValueReply(Json value) {
  Reply reply;
  PatchCollector collector(reply);
  collector.Visit(value);
  reply.json = Text(R"({"value":)", DumpJson(value), R"(,"patches":)", DumpJson(collector.TakePatches()), "}");
  return reply;
}

Reply ErrorReply(Code code, std::string_view message, std::string_view details) {
  Json error = Json::object({{"code", CodeName(code)}, {"message", message}});
  if (!details.empty()) error["details"] = ParseJson(details, Code::kInternal, "an error's details");
  return {.json = DumpJson(Json::object({{"error", std::move(error)}}))};
}

}  // namespace onnxsmith
