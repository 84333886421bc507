#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graph/node.h"
#include "graph/value.h"

namespace onnxsmith {

// An entry in a graph's inputs or outputs. The name in `info` is ignored: the value's is written.
struct Port {
  // Declares no type.
  explicit Port(Value& value);
  Port(Value& value, const onnx::TypeProto& type);
  Port(Value& value, onnx::ValueInfoProto info);

  Value* value;
  std::shared_ptr<const onnx::ValueInfoProto> info;
};

struct NewNode {
  std::string op_type;
  std::vector<Value*> inputs;
  std::vector<Attribute> attributes;
  // Made unique, and the stem of the outputs' names. Defaults to the operator type.
  std::string name;
  size_t output_count = 1;
  std::string domain;
};

// A scope: the main graph, a node's subgraph, or the body of a function.
class Graph {
 public:
  // A value_info entry that repeats another, or describes a value that this scope does not define.
  struct StrayInfo {
    Value* value;  // Null if the name means nothing.
    onnx::ValueInfoProto info;
    uint64_t position;
  };

  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  Id id() const { return id_; }
  Model& model() const { return *model_; }
  // The node whose attribute this is; null for the main graph and functions.
  Node* owner() const { return owner_; }
  Graph* parent() const { return owner_ != nullptr ? &owner_->graph() : nullptr; }
  // The main graph or the function that this lies in.
  Graph& Root();
  const Graph& Root() const;
  bool is_main() const;
  bool is_function() const { return function_ != nullptr; }
  // Whether `other` is this graph or lies within it.
  bool Encloses(const Graph& other) const;
  // The node of this graph that is `node` or holds it in a subgraph; null if there is none.
  Node* AncestorOf(Node& node) const;

  // The name, doc string, metadata, quantization annotations and unknown fields. Empty for a function.
  const onnx::GraphProto& header() const { return header_; }
  // Everything but inputs, outputs, nodes and value_info. Only for a function.
  const onnx::FunctionProto& function_header() const { return *function_; }
  const std::string& name() const { return is_function() ? function_->name() : header_.name(); }
  // The version that nodes here follow (a function has its own imports); 0 if the domain is not imported.
  int64_t Opset(std::string_view domain = "") const;

  Node* first_node() const { return first_; }
  size_t node_count() const { return node_count_; }
  // A copy, in file order, so the graph may change while it is walked.
  std::vector<Node*> Nodes() const;
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  // Inputs without an initializer.
  std::vector<Value*> FedInputs() const;
  // Dense and sparse, in file order.
  std::vector<Value*> Initializers() const;
  // Every value defined here, once: inputs, initializers, then nodes' outputs.
  std::vector<Value*> Values() const;
  // The value_info entries as they would be saved, in file order.
  std::vector<onnx::ValueInfoProto> ValueInfos() const;

  // What `name` means here, looking outward through the enclosing scopes; null if nothing.
  Value* Resolve(std::string_view name) const;

  // A value with no definition yet, named `stem` or, if any scope has that name, `stem_1`, `stem_2`, ...
  Value& NewValue(std::string_view stem);
  // Inserts before `before`, or at the end if that is null. Makes fresh outputs.
  Node& AddNode(NewNode description, Node* before);

  void InsertInput(size_t index, Port port);
  void RemoveInput(size_t index);
  void SetInput(size_t index, Port port);
  void InsertOutput(size_t index, Port port);
  void RemoveOutput(size_t index);
  void SetOutput(size_t index, Port port);
  void SetHeader(onnx::GraphProto header);
  void SetFunctionHeader(onnx::FunctionProto header);
  // Drops every value_info entry of this scope, stray ones too.
  void ClearValueInfos();

 private:
  friend class Importer;
  friend class Model;
  friend class Node;
  friend class Value;

  Graph(Id id, Model& model, Node* owner) : id_(id), model_(&model), owner_(owner) {}
  void TogglePort(std::vector<Port>& ports, size_t index, Port port, bool present);
  void SwapPort(std::vector<Port>& ports, size_t index, Port port);
  void CountPort(const std::vector<Port>& ports, const Port& port, bool present);
  void Link(Node& node, Node* before);
  void Unlink(Node& node);
  void Dismantle();

  Id id_;
  Model* model_;
  Node* owner_;
  onnx::GraphProto header_;
  std::unique_ptr<onnx::FunctionProto> function_;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  size_t node_count_ = 0;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::map<uint64_t, Value*> initializers_;
  std::vector<StrayInfo> stray_infos_;
};

// For messages: "the main graph", "function 'Gelu'", "'then_branch' of If node 'choose'".
std::string Describe(const Graph& graph);

}  // namespace onnxsmith
