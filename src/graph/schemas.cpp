#include "graph/schemas.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <string>

#include "graph/graph.h"

namespace onnx {
#define SCHEMA(domain, version, name)                               \
  class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name); \
  template <>                                                       \
  OpSchema GetOpSchema<ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name)>();
#include "schema_list.inc"
#undef SCHEMA
}  // namespace onnx

namespace onnxsmith {
namespace {

enum class SchemaFamily { kOnnx, kOnnxML, kOnnxPreview };

struct SchemaEntry {
  const char* op_type;
  SchemaFamily family;
  int version;
  onnx::OpSchema (*build)();
};

constexpr SchemaEntry kSchemaEntries[] = {
// NOLINT(modernize-avoid-c-arrays): the list is generated.
#define SCHEMA(domain, version, name)       \
  {#name, SchemaFamily::k##domain, version, \
   onnx::GetOpSchema<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name)>},
#include "schema_list.inc"
#undef SCHEMA
};

class LazyRegistry final : public onnx::ISchemaRegistry {
 public:
  LazyRegistry() {
    for (const SchemaEntry& entry : kSchemaEntries) slots_[entry.op_type][-entry.version].entry = &entry;
  }

  const onnx::OpSchema* GetSchema(const std::string& key, int version, const std::string& domain) const override {
    return Find(key, domain, version);
  }

  const onnx::OpSchema* Find(std::string_view op_type, std::string_view domain, int64_t opset) const {
    const auto versions = slots_.find(op_type);
    if (versions == slots_.end() || opset < 1) return nullptr;
    const auto newest = versions->second.lower_bound(-opset);
    if (newest == versions->second.end()) return nullptr;
    const Slot& slot = newest->second;
    if ((slot.entry->family == SchemaFamily::kOnnx) != IsDefaultDomain(domain)) return nullptr;
    if (!slot.schema) {
      slot.schema = std::make_unique<onnx::OpSchema>(slot.entry->build());
      slot.schema->Finalize();
    }
    return IsDefaultDomain(domain) || slot.schema->domain() == domain ? slot.schema.get() : nullptr;
  }

  std::vector<const onnx::OpSchema*> AllAt(std::string_view domain, int64_t opset) const {
    std::vector<const onnx::OpSchema*> schemas;
    for (const auto& entry : slots_) {
      const onnx::OpSchema* schema = Find(entry.first, domain, opset);
      if (schema != nullptr && !schema->Deprecated()) schemas.push_back(schema);
    }
    return schemas;
  }

  int64_t NextVersion(std::string_view op_type, int64_t opset) const {
    const auto versions = slots_.find(op_type);
    if (versions == slots_.end()) return 0;
    const auto in_force = versions->second.lower_bound(-opset);
    return in_force == versions->second.begin() ? 0 : -std::prev(in_force)->first;
  }

 private:
  struct Slot {
    const SchemaEntry* entry = nullptr;
    mutable std::unique_ptr<onnx::OpSchema> schema;
  };

  // No two domains share an operator's name. Versions are negated, so the newest comes first.
  std::map<std::string_view, std::map<int64_t, Slot>> slots_;
};

const LazyRegistry& TheRegistry() {
  thread_local const LazyRegistry registry;
  return registry;
}

}  // namespace

const onnx::ISchemaRegistry& LazySchemas() { return TheRegistry(); }

const onnx::OpSchema* FindSchema(std::string_view op_type, std::string_view domain, int64_t opset) {
  return TheRegistry().Find(op_type, domain, opset);
}

const onnx::OpSchema* SchemaOf(const Node& node) {
  return FindSchema(node.op_type(), node.domain(), node.graph().Opset(node.domain()));
}

std::vector<const onnx::OpSchema*> SchemasAt(std::string_view domain, int64_t opset) {
  return TheRegistry().AllAt(domain, opset);
}

int64_t NextSchemaVersion(std::string_view op_type, int64_t opset) { return TheRegistry().NextVersion(op_type, opset); }

int64_t LatestOpset(std::string_view domain) {
  const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  const auto range = ranges.find(std::string(IsDefaultDomain(domain) ? "" : domain));
  return range == ranges.end() ? 0 : range->second.second;
}

int64_t IrVersionForOpset(int64_t opset) {
  // The first opset of IR 4, 5, 6, ...
  constexpr std::array<int64_t, 11> kFirstOpsets = {9, 10, 11, 12, 15, 19, 21, 23, 24, 25, 28};
  return 3 + (std::upper_bound(kFirstOpsets.begin(), kFirstOpsets.end(), opset) - kFirstOpsets.begin());
}

}  // namespace onnxsmith
