// Before: the models of a merge, and the connections that it reported. After: copies that are wired the same way by
// their names alone, as a chain is, so that running them judges the merged model. It shares no step with the merge.
#include <map>
#include <set>

#include "operation/operation.h"

namespace onnxsmith {
namespace {

// An input or output of one of the models.
struct ChainPort {
  size_t model;
  std::string name;

  auto operator<=>(const ChainPort&) const = default;
  // A name that tells it from its namesakes.
  std::string OwnName() const { return Text(name, " of model ", model + 1); }
};

struct ChainLink {
  ChainPort output;
  ChainPort input;
};

class ChainWiring {
 public:
  explicit ChainWiring(const Call& call) : models_(call.GetModels("models")) {
    std::vector<std::string> prefixes = call.Strings("prefixes");
    prefixes.resize(models_.size());
    for (size_t index = 0; index < models_.size(); ++index) Prefix(*models_[index], prefixes[index]);
    for (const Json& connection : call.Argument("connections")) {
      const auto port = [&](const char* model, const char* name) {
        const auto index = connection.at(model).get<size_t>();
        return ChainPort{index, prefixes.at(index) + connection.at(name).get<std::string>()};
      };
      links_.push_back({port("from", "output"), port("to", "input")});
    }
  }

  std::vector<std::unique_ptr<Model>> Wire() {
    for (const ChainPort& output : ClashingOutputs()) Rename(output, output.OwnName());
    for (size_t index = 0; index < models_.size(); ++index) NameInputsAfterOutputs(index);
    return std::move(models_);
  }

 private:
  static void Prefix(Model& model, const std::string& prefix) {
    if (prefix.empty()) return;
    const Operation& operation = FindOperation("prefixNames");
    const Surroundings none;
    Call call(operation, Json::object({{"prefix", prefix}}), &model, none);
    operation.run(call);
  }

  Graph& GraphOf(size_t model) const { return models_[model]->graph(); }

  Value& ValueNamed(size_t model, const std::string& name) const {
    Value* value = GraphOf(model).Resolve(name);
    if (value == nullptr) Refuse(Code::kNotFound, "Model ", model + 1, " has no value ", Quoted(name), ".");
    return *value;
  }

  void Rename(const ChainPort& port, const std::string& name) {
    if (name != port.name) ValueNamed(port.model, port.name).Rename(name);
    new_names_[port] = name;
  }

  // The outputs that need a name of their own. Those of the merged model have the first claim to theirs.
  std::set<ChainPort> ClashingOutputs() const {
    std::set<ChainPort> fed;
    std::set<ChainPort> read;
    std::set<ChainPort> clashing;
    for (const auto& [output, input] : links_) {
      fed.insert(input);
      read.insert(output);
      if (output.name != input.name) clashing.insert(output);
    }
    std::set<std::string> taken;
    for (size_t index = 0; index < models_.size(); ++index) {
      for (const Value* input : GraphOf(index).FedInputs()) {
        if (!fed.contains({index, input->name()})) taken.insert(input->name());
      }
    }
    for (const bool is_read : {false, true}) {
      for (size_t index = 0; index < models_.size(); ++index) {
        std::set<const Value*> listed;
        for (const Port& port : GraphOf(index).outputs()) {
          const ChainPort output = {index, port.value->name()};
          if (read.contains(output) != is_read || !listed.insert(port.value).second) continue;
          // An input that is handed straight on has one name for both.
          if (port.value->is_input() && !port.value->is_initializer()) {
            clashing.erase(output);
          } else if (!taken.insert(output.name).second) {
            clashing.insert(output);
          }
        }
      }
    }
    return clashing;
  }

  void NameInputsAfterOutputs(size_t model) {
    std::set<std::string> received;
    for (const auto& [output, input] : links_) {
      if (input.model != model) continue;
      const auto renamed = new_names_.find(output);
      std::string name = renamed != new_names_.end() ? renamed->second : output.name;
      // Two inputs of one model cannot share a name, so the second gets a copy.
      if (!received.insert(name).second) name = AddCopy(ValueNamed(output.model, name), input.OwnName());
      Rename(input, name);
    }
  }

  static std::string AddCopy(Value& original, const std::string& name) {
    Graph& graph = original.graph();
    Value& copy = *graph.AddNode({.op_type = "Identity", .inputs = {&original}}, nullptr).output();
    copy.Rename(name);
    const onnx::TypeProto* type = original.DeclaredType();
    graph.InsertOutput(graph.outputs().size(), type != nullptr ? Port(copy, *type) : Port(copy));
    return name;
  }

  std::vector<std::unique_ptr<Model>> models_;
  std::vector<ChainLink> links_;
  std::map<ChainPort, std::string> new_names_;
};

void RunChainAsMerged(Call& call) {
  size_t index = 0;
  for (std::unique_ptr<Model>& model : ChainWiring(call).Wire())
    call.Produce(call.Argument("models")[index++]["name"].get<std::string>(), std::move(model));
}

const Registration kChainAsMerged({
    .name = "chainAsMerged",
    .kind = OperationKind::kUtility,
    .help = "Renames the models of a merge, so that as a chain they are wired as in it.",
    .parameters = {Required("models", Kind::kModels, "The models, in running order."),
                   Required("connections", Kind::kJson, "As the merge reported them."),
                   Optional("prefixes", Kind::kStrings, "As the merge was given them.")},
    .run = RunChainAsMerged,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
