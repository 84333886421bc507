#include "operation/call.h"

#include <algorithm>
#include <set>
#include <utility>

#include "graph/tensor_masks.h"
#include "operation/operation.h"
#include "operation/selection.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

// "a,b" is two names, unless something is really called that.
std::vector<std::string> SplitAtCommas(std::string_view text) {
  std::vector<std::string> names;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    names.emplace_back(Trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return names;
}

}  // namespace

Call::Call(const Operation& operation, Json arguments, Model* model, const Surroundings& surroundings)
    : arguments_(std::move(arguments)), model_(model), surroundings_(&surroundings) {
  for (const Parameter& parameter : operation.parameters) {
    if (parameter.fallback.empty() || Has(parameter.name)) continue;
    arguments_[std::string(parameter.name)] = ParseJson(parameter.fallback, Code::kInternal, "a default");
  }
}

bool Call::Has(std::string_view name) const { return arguments_.contains(name); }

const Json& Call::Argument(std::string_view name) const {
  const auto entry = arguments_.find(name);
  if (entry == arguments_.end()) Refuse(Code::kBadArgument, "The argument '", name, "' is needed here.");
  return *entry;
}

bool Call::Boolean(std::string_view name) const { return Argument(name).get<bool>(); }
int64_t Call::Integer(std::string_view name) const { return Argument(name).get<int64_t>(); }
double Call::Number(std::string_view name) const { return AsNumber(Argument(name)).value_or(0); }
std::string Call::String(std::string_view name) const { return Argument(name).get<std::string>(); }
ElementType Call::Type(std::string_view name) const { return ParseElementType(String(name)); }

std::vector<int64_t> Call::Integers(std::string_view name) const {
  return Has(name) ? Argument(name).get<std::vector<int64_t>>() : std::vector<int64_t>();
}

std::vector<std::string> Call::Strings(std::string_view name) const {
  return Has(name) ? Argument(name).get<std::vector<std::string>>() : std::vector<std::string>();
}

Graph* Call::GivenScope() const { return Has("scope") ? &FindScope(*model_, Argument("scope")) : nullptr; }
Graph& Call::ScopeOrMain() const { return Has("scope") ? *GivenScope() : model_->graph(); }
Value& Call::GetValue(std::string_view name) const { return FindValue(*model_, String(name), GivenScope()); }
Node& Call::GetNode(std::string_view name) const { return FindNode(*model_, Argument(name), GivenScope()); }

std::vector<Value*> Call::GetValues(std::string_view name) const {
  const Graph* scope = GivenScope();
  std::vector<Value*> values;
  for (const std::string& item : Strings(name)) {
    for (const std::string& one : model_->ValuesNamed(item, 1).empty() ? SplitAtCommas(item) : std::vector{item}) {
      values.push_back(&FindValue(*model_, one, scope));
    }
  }
  return values;
}

std::vector<Node*> Call::GetNodes(std::string_view name) const {
  std::vector<Node*> nodes;
  if (!Has(name)) return nodes;
  const Graph* scope = GivenScope();
  std::set<Id> seen;
  for (const Json& reference : Argument(name)) {
    const bool is_list = reference.is_string() && model_->NodesNamed(reference.get<std::string>(), 1).empty();
    for (const Json& one : is_list ? Json(SplitAtCommas(reference.get<std::string>())) : Json::array({reference})) {
      for (Node* node : FindNodes(*model_, one, scope)) {
        if (seen.insert(node->id()).second) nodes.push_back(node);
      }
    }
  }
  return nodes;
}

SourcePtr Call::GetFile(std::string_view name) const {
  const auto& file_name = Argument(name)["name"].get_ref<const std::string&>();
  const auto file = surroundings_->files.find(file_name);
  if (file == surroundings_->files.end()) Refuse(Code::kNotFound, "The file ", Quoted(file_name), " was not provided.");
  return file->second;
}

std::unique_ptr<Model> Call::AttachedModel(const Json& reference) const {
  const auto& model_name = reference["name"].get_ref<const std::string&>();
  const auto model = surroundings_->models.find(model_name);
  if (model == surroundings_->models.end())
    Refuse(Code::kNotFound, "The model ", Quoted(model_name), " was not provided.");
  return CloneModel(*model->second);
}

std::unique_ptr<Model> Call::GetModel(std::string_view name) const { return AttachedModel(Argument(name)); }

std::vector<std::unique_ptr<Model>> Call::GetModels(std::string_view name) const {
  std::vector<std::unique_ptr<Model>> models;
  if (!Has(name)) return models;
  for (const Json& reference : Argument(name)) models.push_back(AttachedModel(reference));
  return models;
}

void Call::Write(std::string_view bytes) const {
  if (!surroundings_->write)
    Refuse(Code::kBadArgument, "This operation writes a file, and was given nowhere to write.");
  surroundings_->write(bytes);
}

void Call::Produce(std::string name, std::unique_ptr<Model> model) {
  produced_.push_back({std::move(name), std::move(model)});
}

Json TypedArray(ElementType type, std::string_view bytes) {
  return Json::binary(std::vector<uint8_t>(bytes.begin(), bytes.end()), static_cast<uint64_t>(type));
}

Json TensorData(const Tensor& tensor) {
  Json data = Json::object();
  data["dtype"] = NameOf(tensor.type());
  data["shape"] = tensor.shape();
  data["data"] = tensor.type() == kString ? Json(tensor.Strings()) : TypedArray(tensor.type(), tensor.Bytes());
  return data;
}

}  // namespace onnxsmith
