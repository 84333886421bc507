#include "edits/common/call_expansion.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "graph/rewiring.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

constexpr size_t kLongestPrefix = 120;

// A symbol in a function stands for another size in each call, and not for the caller's symbol of that name.
void ForgetSymbols(onnx::ValueInfoProto& info) {
  if (!info.type().tensor_type().has_shape()) return;
  for (auto& dim : *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
    if (dim.has_dim_param()) dim.clear_dim_param();
  }
}

// Rewrites a body for one call: its names become the caller's or fresh ones, and attribute references get their values.
class BodyBinder {
 public:
  BodyBinder(Node& call, const onnx::FunctionProto& body, TensorMasks& masks)
      : model_(&call.model()), prefix_((call.name().empty() ? call.op_type() : call.name()).substr(0, kLongestPrefix)) {
    // A cut must not leave half a UTF-8 character.
    while (prefix_.size() > kLongestPrefix - 4 && (prefix_.back() & 0x80) != 0) prefix_.pop_back();
    for (int index = 0; index < body.input_size(); ++index) {
      const Value* actual = call.input(static_cast<size_t>(index));
      formals_[body.input(index)] = actual != nullptr ? actual->name() : "";
    }
    for (const auto& fallback : body.attribute_proto()) attributes_[fallback.name()] = fallback;
    for (const Attribute& given : call.attributes()) attributes_[given.name()] = ExportAttribute(given, masks.Writer());
  }

  std::string Bound(const std::string& name) {
    if (name.empty()) return name;
    if (const auto formal = formals_.find(name); formal != formals_.end()) return formal->second;
    std::string& fresh = locals_[name];
    // The model knows nothing of a name until its node is added, so it may offer one twice.
    for (std::string stem = Text(prefix_, "/", name); fresh.empty(); stem += '_') {
      const std::string candidate = model_->FreshValueName(stem);
      if (taken_.insert(candidate).second) fresh = candidate;
    }
    return fresh;
  }

  void Bind(onnx::NodeProto& node) {
    for (std::string& name : *node.mutable_input()) name = Bound(name);
    for (std::string& name : *node.mutable_output()) name = Bound(name);
    if (!node.name().empty()) node.set_name(Text(prefix_, "/", node.name()));
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> written;
    written.Swap(node.mutable_attribute());
    for (onnx::AttributeProto& attribute : written) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) Bind(*attribute.mutable_g());
        for (onnx::GraphProto& graph : *attribute.mutable_graphs()) Bind(graph);
        *node.add_attribute() = std::move(attribute);
      } else if (const auto given = attributes_.find(attribute.ref_attr_name()); given != attributes_.end()) {
        (*node.add_attribute() = given->second).set_name(attribute.name());
      }
    }
  }

 private:
  void Bind(onnx::GraphProto& graph) {
    // The subgraph's own inputs and initializers hide the function's inputs.
    std::vector<decltype(formals_)::node_type> hidden;
    for (const auto& input : graph.input()) hidden.push_back(formals_.extract(input.name()));
    for (const auto& tensor : graph.initializer()) hidden.push_back(formals_.extract(tensor.name()));
    for (auto* infos : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
      for (onnx::ValueInfoProto& info : *infos) {
        info.set_name(Bound(info.name()));
        ForgetSymbols(info);
      }
    }
    for (auto& tensor : *graph.mutable_initializer()) tensor.set_name(Bound(tensor.name()));
    for (auto& sparse : *graph.mutable_sparse_initializer())
      sparse.mutable_values()->set_name(Bound(sparse.values().name()));
    for (onnx::NodeProto& node : *graph.mutable_node()) Bind(node);
    for (auto& entry : hidden) formals_.insert(std::move(entry));
  }

  Model* model_;
  std::string prefix_;
  std::unordered_map<std::string, std::string> formals_;
  std::unordered_map<std::string, std::string> locals_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, onnx::AttributeProto> attributes_;
};

}  // namespace

std::vector<Node*> NodesWithin(Graph& graph) {
  std::vector<Node*> nodes;
  for (const Graph* scope : GraphsWithin(graph)) {
    for (Node* node = scope->first_node(); node != nullptr; node = node->next()) nodes.push_back(node);
  }
  return nodes;
}

std::vector<Node*> ExpandCall(Node& call, onnx::FunctionProto body, TensorMasks& masks) {
  if (std::ssize(call.inputs()) > body.input_size() || std::ssize(call.outputs()) > body.output_size()) {
    Refuse(Code::kBadModel, "Cannot inline ", Describe(call), ": it has more inputs or outputs than its function.");
  }
  Graph& graph = call.graph();
  BodyBinder binder(call, body, masks);
  for (onnx::NodeProto& node : *body.mutable_node()) binder.Bind(node);
  std::vector<Node*> added;
  for (onnx::NodeProto& node : *body.mutable_node()) {
    if (!node.name().empty()) node.set_name(call.model().FreshNodeName(node.name()));
    added.push_back(&ImportNode(graph, std::move(node), &call, masks.Reader()));
  }
  std::vector<Value*> results;
  for (size_t index = 0; index < call.outputs().size(); ++index) {
    const std::string& formal = body.output(static_cast<int>(index));
    results.push_back(call.output(index) != nullptr ? graph.Resolve(binder.Bound(formal)) : nullptr);
    if (call.output(index) != nullptr && results.back() == nullptr) {
      Refuse(Code::kBadModel, "Cannot inline ", Describe(call), ": its function never makes ", Quoted(formal), ".");
    }
  }
  BypassResults(call, std::move(results), added);
  call.Remove();
  return added;
}

void BypassResults(Node& node, std::vector<Value*> results, std::span<Node* const> body) {
  std::unordered_set<const Value*> inner;
  for (const Node* member : body) inner.insert(member->outputs().begin(), member->outputs().end());
  for (size_t index = 0; index < results.size(); ++index) {
    Value* output = node.output(index);
    Value* result = results[index];
    if (output == nullptr || output == result) continue;
    Value* carrier = output;
    // It yields to the name that the user knows.
    if (inner.erase(result) > 0) {
      result->producer()->SetOutput(result->output_index(), output);
      result->RedirectUses(*output);
    } else {
      carrier = &Bypass(*output, *result);
    }
    std::replace(results.begin(), results.end(), result, carrier);
  }
}

}  // namespace onnxsmith
