#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attribute.h"
#include "graph/value.h"

namespace onnxsmith {

// "" and "ai.onnx".
bool IsDefaultDomain(std::string_view domain);

class Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() = default;

  Id id() const { return id_; }
  Graph& graph() const { return *graph_; }
  Model& model() const;
  // A removed node stays allocated and remembers its slots, so pointers in a work list remain safe to test.
  bool removed() const { return !linked_; }
  Node* previous() const { return previous_; }
  Node* next() const { return next_; }
  // Both must be in one graph. Constant time.
  bool IsBefore(const Node& other) const { return order_ < other.order_; }

  // Every field but the inputs, outputs and attributes.
  const onnx::NodeProto& header() const { return header_; }
  const std::string& name() const { return header_.name(); }
  const std::string& op_type() const { return header_.op_type(); }
  const std::string& domain() const { return header_.domain(); }
  // Whether it is this operator of the default domain.
  bool Is(std::string_view op_type) const { return header_.op_type() == op_type && IsDefaultDomain(domain()); }

  // An empty optional slot is null, as is a slot past the end.
  const std::vector<Value*>& inputs() const { return inputs_; }
  const std::vector<Value*>& outputs() const { return outputs_; }
  Value* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  Value* output(size_t index = 0) const { return index < outputs_.size() ? outputs_[index] : nullptr; }

  const std::vector<Attribute>& attributes() const { return attributes_; }
  const Attribute* attribute(std::string_view name) const;
  // These see no schema defaults and cannot resolve references: test HasAttributeReference before relying on them.
  int64_t Int(std::string_view name, int64_t fallback) const;
  float Float(std::string_view name, float fallback) const;
  std::string String(std::string_view name, std::string_view fallback = "") const;
  std::optional<std::vector<int64_t>> Ints(std::string_view name) const;
  bool HasAttributeReference() const;
  std::vector<Graph*> Subgraphs() const;

  // Its inputs and whatever its subgraphs read from outside it, each once.
  std::vector<Value*> Reads() const;

  void SetName(std::string_view name);
  void SetOpType(std::string_view op_type);
  void SetHeader(onnx::NodeProto header);
  // Grows the list with empty slots if needed.
  void SetInput(size_t index, Value* value);
  void SetInputs(const std::vector<Value*>& values);
  // Takes `value` from its producer, if it has one. The slot's old value is left undefined.
  void SetOutput(size_t index, Value* value);
  void SetOutputs(const std::vector<Value*>& values);
  // Adds it, or replaces the one of that name in place. Graphs come from ImportAttribute in proto_import.h.
  void SetAttribute(Attribute attribute);
  void RemoveAttribute(std::string_view name);

  // Moves it, with its outputs, before `before` in `graph` (null: to the end). Outputs that enter another scope are
  // renamed if their names occur elsewhere.
  void MoveTo(Graph& graph, Node* before);
  // Unlinks it and its subgraphs. By the end of the operation its outputs must be unread or have a new definition.
  void Remove();

 private:
  friend class Graph;
  friend class Model;
  friend class Importer;

  Node(Id id, Graph& graph, onnx::NodeProto header) : id_(id), graph_(&graph), header_(std::move(header)) {}
  void RequirePresent() const;
  void ToggleLinks(Node* before);
  void EditHeader(const std::function<void(onnx::NodeProto&)>& edit);
  void Resize(std::vector<Value*>& slots, size_t size);
  void AppendAttribute(Attribute attribute);

  Id id_;
  Graph* graph_;
  Node* previous_ = nullptr;
  Node* next_ = nullptr;
  uint64_t order_ = 0;
  bool linked_ = false;
  onnx::NodeProto header_;
  std::vector<Value*> inputs_;
  std::vector<Value*> outputs_;
  std::vector<Attribute> attributes_;
};

// For messages: "Conv node 'conv1'", or "the Conv node that makes 'y'" if it has no name.
std::string Describe(const Node& node);

}  // namespace onnxsmith
