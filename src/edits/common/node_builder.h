#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "support/json.h"

namespace onnxsmith {

// Adds standard operators at one place, each in the form that the graph's opset needs. Every method returns the new
// node's result. Names are `stem/OpType`, made unique.
class NodeBuilder {
 public:
  // Before `position`, or at the end if that is null.
  NodeBuilder(Graph& graph, Node* position, std::string_view stem);
  // Before `node`, and named after it.
  explicit NodeBuilder(Node& node);

  Graph& graph() const { return *graph_; }
  const std::vector<Node*>& nodes() const { return nodes_; }

  Value& Add(std::string_view op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes = {});
  // An operator of ONNX Runtime's domain, which is imported if need be. Empty slots at the end are left out.
  Value& AddForRuntime(std::string_view op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes);
  Value& Constant(std::string_view role, Tensor tensor);
  // Add or Mul, with `right` broadcast to `left`.
  Value& Arithmetic(std::string_view op_type, Value& left, Value& right);
  Value& Cast(Value& data, ElementType type);
  Value& Concat(std::vector<Value*> parts, int64_t axis);
  Value& Reduce(std::string_view op_type, Value& data, int64_t axis, bool keep_axis);
  Value& Reshape(Value& data, const Shape& target);
  // A 0 in `shape` is a size, where the opset can say so.
  Value& ReshapeExactly(Value& data, Value& shape);
  Value& Slice(Value& data, int64_t axis, int64_t start, int64_t end);
  Value& Squeeze(Value& data, const std::vector<int64_t>& axes);
  Value& Transpose(Value& data, const std::vector<int64_t>& perm);
  Value& Unsqueeze(Value& data, const std::vector<int64_t>& axes);

  // The node that made `result` takes over the first output of `node`, which is removed with whatever only it read.
  void Replace(Node& node, Value& result);

 private:
  Value& WithAxes(std::string_view op_type, Value& data, const std::vector<int64_t>& axes);

  Graph* graph_;
  Node* position_;
  std::string stem_;
  std::vector<Node*> nodes_;
};

// The node's name or, if it has none, its first output's.
std::string StemOf(const Node& node);

// Appends to `result` the names of `nodes` under "nodes", and those of their outputs under "outputs".
void ReportNodes(Json& result, const std::vector<Node*>& nodes);

}  // namespace onnxsmith
